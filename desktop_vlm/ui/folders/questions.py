"""The questions to put to every picture."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from desktop_vlm.errors import UsageError
from desktop_vlm.folders.request import YES_NO, Question
from desktop_vlm.language import tr
from desktop_vlm.ui.widgets.basic import button, column, row
from desktop_vlm.ui.widgets.controls import Menu, field


class QuestionRow(QWidget):
    removed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.text = field(tr("Question"), tr("Is there a person in the picture?"))
        kinds = [(tr("Any answer"), "free"), (tr("Yes or no"), "yes/no"), (tr("One of a list"), "list")]
        self.kind = Menu(tr("Kind of answer"), kinds, characters=11)
        self.choices = field(tr("Choices, with commas between them"), tr("Choices: indoors, outdoors, cannot tell"))
        self.remove = button(tr("Remove"), self.removed.emit, "quiet")
        self.remove.setAccessibleName(tr("Remove this question"))
        self.setLayout(column(row(self.text, self.kind, self.remove), self.choices, spacing=6))
        self.choices.hide()
        self.kind.currentIndexChanged.connect(lambda: self.choices.setVisible(self.kind.value == "list"))

    def question(self) -> Question:
        choices: tuple[str, ...] = YES_NO if self.kind.value == "yes/no" else ()
        if self.kind.value == "list":
            choices = tuple(dict.fromkeys(filter(None, map(str.strip, self.choices.text().split(",")))))
            if len(choices) < 2:
                self.choices.setFocus()
                raise UsageError(tr("A list needs two or more choices. Type them with commas between them."))
        return Question.asked(self.text.text(), choices)


class Questions(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[QuestionRow] = []
        self.add_button = button(tr("Add a question"), self.add)
        self._list = column(row(self.add_button, None))
        self.setLayout(self._list)

    @property
    def has_focus(self) -> bool:
        """Whether the last question has."""
        return bool(self.rows) and self.rows[-1].isAncestorOf(self.window().focusWidget())

    def add(self) -> None:
        new = QuestionRow()
        new.removed.connect(lambda: self._remove(new))
        self._list.insertWidget(len(self.rows), new)
        self.rows.append(new)
        new.show()
        new.text.setFocus()
        self.changed.emit()

    def questions(self) -> list[Question]:
        return [each.question() for each in self.rows if each.text.text().strip()]

    def controls(self) -> list[QWidget]:
        inner = (control for each in self.rows for control in (each.text, each.kind, each.choices, each.remove))
        return [*inner, self.add_button]

    def _remove(self, old: QuestionRow) -> None:
        self.add_button.setFocus()
        self.rows.remove(old)
        old.hide()
        old.deleteLater()
        self.changed.emit()

"""The questions and typed fields that a person adds to a job, a row for each."""

from collections.abc import Callable
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from desktop_vlm.errors import UsageError
from desktop_vlm.folders.request import YES_NO, Question
from desktop_vlm.language import tr
from desktop_vlm.pipelines.field_specs import Field, FieldType
from desktop_vlm.ui.widgets.basic import button, column, row
from desktop_vlm.ui.widgets.buttons import tool_button, with_icon
from desktop_vlm.ui.widgets.controls import ComboBox, field
from desktop_vlm.wording import one_line, whole_characters

_KINDS = [(tr("Any answer"), "free"), (tr("Yes or no"), "yes/no"), (tr("One of a list"), "list")]
_TYPES = [
    (tr("Text"), "text"),
    (tr("Number"), "number"),
    (tr("Money"), "money"),
    (tr("Date"), "date"),
    (tr("Yes or no"), "yes-no"),
]


class ColumnRow(QWidget):
    removed = Signal()

    def __init__(self, text: QLineEdit, kind: ComboBox, more: QLineEdit, removal: str) -> None:
        super().__init__()
        self.text, self.kind = text, kind
        self.remove = tool_button("x", removal, self.removed.emit)
        self.controls: list[QWidget] = [text, kind, more, self.remove]
        self.setLayout(row(*self.controls, stretch=(1, 0, 1)))

    def question(self) -> Question:
        raise NotImplementedError


class QuestionRow(ColumnRow):
    def __init__(self) -> None:
        text = field(tr("Question"), tr("Is there a person in the picture?"))
        choices = field(tr("Choices, with commas between them"), tr("indoors, outdoors, cannot tell"))
        super().__init__(text, ComboBox(tr("Kind of answer"), _KINDS, 11), choices, tr("Remove this question"))
        self.choices = choices
        choices.hide()
        self.kind.currentIndexChanged.connect(lambda: self.choices.setVisible(self.kind.value == "list"))

    def question(self) -> Question:
        choices: tuple[str, ...] = YES_NO if self.kind.value == "yes/no" else ()
        if self.kind.value == "list":
            choices = tuple(dict.fromkeys(filter(None, map(str.strip, self.choices.text().split(",")))))
            if len(choices) < 2:
                self.choices.setFocus()
                raise UsageError(tr("A list needs two or more choices. Type them with commas between them."))
        return Question.asked(self.text.text(), choices)


class FieldRow(ColumnRow):
    def __init__(self) -> None:
        name = field(tr("Column’s name"), tr("Name, such as Invoice number"))
        asked = field(tr("Question, if the name is not enough"), tr("Question (optional)"))
        super().__init__(name, ComboBox(tr("What the column holds"), _TYPES, 8), asked, tr("Remove this column"))
        self.asked = asked

    def question(self) -> Question:
        name, asked = (one_line(whole_characters(each.text())) for each in (self.text, self.asked))
        try:
            return Question.of_field(Field(name, cast(FieldType, self.kind.value), asked))
        except UsageError:
            self.text.setFocus()
            raise


class OwnColumns(QWidget):
    changed = Signal()

    def __init__(self, make: Callable[[], ColumnRow], addition: str) -> None:
        super().__init__()
        self._make = make
        self.rows: list[ColumnRow] = []
        self.add_button = with_icon(button(addition, self.add, "quiet"), "plus")
        self._list = column(row(self.add_button, None))
        self.setLayout(self._list)

    @property
    def filled(self) -> list[ColumnRow]:
        return [each for each in self.rows if each.text.text().strip()]

    def add(self, takes_focus: bool = True) -> None:
        new = self._make()
        new.removed.connect(lambda: self._remove(new))
        new.text.textChanged.connect(self.changed)
        self._list.insertWidget(len(self.rows), new)
        self.rows.append(new)
        new.show()
        self.changed.emit()
        if takes_focus:
            new.text.setFocus()

    def questions(self) -> list[Question]:
        return [each.question() for each in self.filled]

    def controls(self) -> list[QWidget]:
        return [*(control for each in self.rows for control in each.controls), self.add_button]

    def _remove(self, old: ColumnRow) -> None:
        self.add_button.setFocus()
        self.rows.remove(old)
        old.hide()
        old.deleteLater()
        self.changed.emit()

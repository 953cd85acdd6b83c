"""Choosing caption styles, and keeping prompts of one's own."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QGridLayout, QPlainTextEdit, QWidget

from desktop_vlm.errors import Error
from desktop_vlm.folders.request import Question
from desktop_vlm.history import prompts as saved_prompts
from desktop_vlm.history.database import Database
from desktop_vlm.language import tr
from desktop_vlm.styles import DEFAULT_STYLE, STYLES
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.results_model import title_of_style
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, label, row
from desktop_vlm.ui.widgets.controls import CheckBox, ComboBox, field
from desktop_vlm.wording import one_line

_ACROSS = 5
_LONGEST_NAME = 24  # characters of it that a tick box shows
_ABOUT = {
    "alt": tr("One plain sentence, for people who cannot see the picture."),
    "short": tr("One sentence on what the picture shows."),
    "detailed": tr("A paragraph on all that is in the picture. It takes several times as long."),
    "tags": tr("Keywords, with commas between them."),
    "text": tr("The print of every page, word for word."),
}


class StylePicker(QWidget):
    changed = Signal()
    failed = Signal(object)  # Error

    def __init__(self, database: Database, task_queue: TaskQueue) -> None:
        super().__init__()
        self._database, self._task_queue = database, task_queue
        self._saved: dict[str, str] = {}
        self.main = ComboBox(tr("Caption style"), characters=18)
        self.new_button = button(tr("My own wording…"), self._ask_for_prompt, "quiet")
        self.delete_button = button(tr("Delete prompt…"), self._delete, "quiet")
        self.also: dict[str, QCheckBox] = {}
        self._prompt, self._ticks = label("", "quiet"), QGridLayout()
        self._ticks.setHorizontalSpacing(18)
        self._ticks.setColumnStretch(_ACROSS + 1, 1)
        self._ticks.addWidget(label(tr("Also"), "quiet", wrap=False), 0, 0)
        layout = column(row(self.main, self.new_button, self.delete_button, None), self._prompt)
        layout.addLayout(self._ticks)
        self.setLayout(layout)
        self.main.currentIndexChanged.connect(self._show_choice)
        self._fill({}, DEFAULT_STYLE)

    def reload(self) -> None:
        self._task_queue.run(lambda: saved_prompts.saved(self._database), self._fill, self.failed.emit)

    def questions(self) -> list[Question]:
        """The main caption first."""
        ticked = [name for name, box in self.also.items() if box.isChecked()]
        return [self._question(name) for name in dict.fromkeys([str(self.main.value), *ticked]) if name]

    def choose(self, names: Sequence[str]) -> None:
        """The main caption first."""
        self.main.choose(names[0] if names else "")
        for name, box in self.also.items():
            box.setChecked(name in names[1:])

    def controls(self) -> list[QWidget]:
        return [self.main, self.new_button, self.delete_button, *self.also.values()]

    def _question(self, name: str) -> Question:
        return Question.of_style(name) if name in STYLES else Question.of_prompt(name, self._saved[name])

    def _fill(self, saved: dict[str, str], chosen: str | None = None) -> None:
        chosen, names = str(self.main.value) if chosen is None else chosen, [*STYLES, *saved]
        ticked = {name for name, box in self.also.items() if box.isChecked()}
        self._saved = saved
        for box in self.also.values():
            box.hide()
            box.deleteLater()
        self.also = {name: CheckBox(title_of_style(name)[:_LONGEST_NAME], name in ticked) for name in names}
        for box in self.also.values():
            box.setParent(self)
            box.toggled.connect(self.changed)
        self.main.fill([*((title_of_style(name), name) for name in names), (tr("No caption"), "")])
        self.main.choose(chosen if chosen in (*names, "") else DEFAULT_STYLE)
        self._show_choice()

    def _show_choice(self) -> None:
        chosen = str(self.main.value)
        own = one_line(self._saved.get(chosen, ""))
        self._prompt.setText(_ABOUT.get(chosen) or own[:300] + "…" * (len(own) > 300))
        self._prompt.setVisible(bool(chosen))
        self.delete_button.setVisible(chosen in self._saved)
        for box in self.also.values():
            self._ticks.removeWidget(box)
        for number, box in enumerate(box for name, box in self.also.items() if name != chosen):
            self._ticks.addWidget(box, number // _ACROSS, 1 + number % _ACROSS)
            box.show()
        if chosen:
            self.also[chosen].hide()
            self.also[chosen].setChecked(False)
        self.changed.emit()

    def _ask_for_prompt(self) -> None:
        def save(name: str, text: str) -> None:
            self._change(lambda: saved_prompts.save(self._database, name, text), name, dialog.show_error, dialog.accept)

        dialog = PromptDialog(self, lambda name: name in self._saved, save)
        dialog.open()

    def _delete(self) -> None:
        name = str(self.main.value)
        heading = tr("Delete the prompt “{name}”?", name=name)
        if dialogs.confirm(self, heading, tr("Jobs that used it keep their answers."), tr("Delete")):
            self._change(lambda: saved_prompts.remove(self._database, name), None, self.failed.emit, self.main.setFocus)

    def _change(
        self, change: Callable[[], None], chosen: str | None, failed: Callable[[Error], None], then: Callable[[], None]
    ) -> None:
        def work() -> dict[str, str]:
            change()
            return saved_prompts.saved(self._database)

        def done(saved: dict[str, str]) -> None:
            self._fill(saved, chosen)
            then()

        self._task_queue.run(work, done, failed)


class PromptDialog(QDialog):
    def __init__(self, parent: QWidget, is_taken: Callable[[str], bool], save: Callable[[str, str], None]) -> None:
        super().__init__(parent)
        self._is_taken, self._save = is_taken, save
        self.setObjectName("dialog")
        self.setWindowTitle(tr("New prompt"))
        self.name, self.fault = field(tr("Name"), tr("Name")), label("", "fault")
        self.text = QPlainTextEdit(placeholderText=tr("Describe the clothes in this picture."), tabChangesFocus=True)
        self.text.setAccessibleName(tr("Prompt"))
        self.save_button = button(tr("Save"), self._submit, "primary")
        self.save_button.setDefault(True)
        about = label(tr("It is offered beside the styles from now on, here and on the command line."), "quiet")
        buttons = row(None, button(tr("Cancel"), self.reject), self.save_button)
        parts = (label(tr("Save a prompt"), "heading"), about, self.name, self.text, self.fault, buttons)
        self.setLayout(column(*parts, margin=22, spacing=12))
        self.fault.hide()
        fit_screen(self, self.fontMetrics().averageCharWidth() * 76, self.fontMetrics().height() * 18)

    def show_error(self, error: Error) -> None:
        self.fault.setText(str(error))
        self.fault.show()
        announce(self, str(error), urgent=True)

    def _submit(self) -> None:
        if self._is_taken(name := one_line(self.name.text())):
            self.show_error(Error(tr("A prompt of that name is saved already. Choose another name, or delete it.")))
        else:
            self._save(name, self.text.toPlainText())

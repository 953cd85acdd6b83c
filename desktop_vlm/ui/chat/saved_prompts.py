"""The dialog that lists saved prompts, to ask, add or delete one."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QListWidget, QWidget

from desktop_vlm.history import prompts as stored
from desktop_vlm.language import tr
from desktop_vlm.ui.chat.history_controller import Recorder
from desktop_vlm.ui.folders.style_picker import PromptDialog
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import button, column, label, row
from desktop_vlm.wording import one_line

_SHOWN = 300  # characters of a prompt


class SavedPrompts(QDialog):
    chosen = Signal(str)  # a prompt's text

    def __init__(self, parent: QWidget, recorder: Recorder, typed: str, can_ask: bool) -> None:
        """A new prompt starts from what has been `typed`."""
        super().__init__(parent)
        self.setObjectName("settings")
        self.setWindowTitle(tr("Saved prompts"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._recorder, self._typed, self._can_ask = recorder, typed, can_ask
        self.list = QListWidget()
        self.list.setObjectName("changes")
        self.list.setAccessibleName(tr("Saved prompts"))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.new_button, self.delete_button = button(tr("New…"), self._add), button(tr("Delete…"), self._delete)
        self.ask_button = button(tr("Ask"), self._ask, "primary")
        self.ask_button.setDefault(True)
        about = label(tr("Questions that you ask often. The first four get a button above the question box."), "quiet")
        buttons = row(self.new_button, self.delete_button, None, button(tr("Close"), self.reject), self.ask_button)
        self.setLayout(column(label(tr("Saved prompts"), "heading"), about, self.list, buttons, margin=22, spacing=12))
        self.resize(self.fontMetrics().averageCharWidth() * 80, self.fontMetrics().lineSpacing() * 22)
        self.list.itemDoubleClicked.connect(lambda _: self._ask())
        recorder.prompts_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        self._names = list(self._recorder.prompts)
        self.list.clear()
        self.list.addItems([f"{name}\n{one_line(text)[:_SHOWN]}" for name, text in self._recorder.prompts.items()])
        self.list.setCurrentRow(0)
        self.delete_button.setEnabled(bool(self._names))
        self.ask_button.setEnabled(bool(self._names) and self._can_ask)
        (self.list if self._names else self.new_button).setFocus()

    def _ask(self) -> None:
        if self.ask_button.isEnabled():
            self.chosen.emit(self._recorder.prompts[self._names[self.list.currentRow()]])
            self.accept()

    def _add(self) -> None:
        def save(name: str, text: str) -> None:
            self._recorder.change_prompts(partial(stored.save, name=name, text=text), dialog.accept, dialog.complain)

        dialog = PromptDialog(self, lambda name: name in self._names, save)
        dialog.text.setPlainText(self._typed)
        dialog.open()

    def _delete(self) -> None:
        name, recorder = self._names[self.list.currentRow()], self._recorder
        if dialogs.confirm(
            self, tr("Delete the prompt “{name}”?", name=name), tr("Its answers are kept."), tr("Delete")
        ):
            recorder.change_prompts(partial(stored.remove, name=name), lambda: None, recorder.failed.emit)

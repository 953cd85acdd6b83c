"""Where a question is put: the one-click actions, the box and its buttons."""

from functools import partial
from itertools import islice

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QHideEvent, QKeyEvent, QShowEvent, QTextCursor
from PySide6.QtWidgets import QDialog, QFrame, QListWidget, QPushButton, QWidget

from desktop_vlm.history import prompts as stored
from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.shortcuts import native, note_keys
from desktop_vlm.ui.chat.conversation import OpenTurn
from desktop_vlm.ui.chat.history_controller import HistoryController
from desktop_vlm.ui.folders.style_picker import PromptDialog
from desktop_vlm.ui.viewer.mime_data import dropped_items
from desktop_vlm.ui.voice.listening_bar import VOICE_KEY, ListeningBar
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import (
    GAP,
    MARGIN,
    TIGHT,
    FlowLayout,
    Text,
    button,
    column,
    container,
    label,
    row,
    set_role,
)
from desktop_vlm.ui.widgets.buttons import chip, tool_button, with_icon
from desktop_vlm.wording import one_line

_SHOWN = 300  # characters of a prompt


class SavedPromptsDialog(QDialog):
    chosen = Signal(str)  # a prompt's text

    def __init__(self, parent: QWidget, history_controller: HistoryController, typed: str, can_ask: bool) -> None:
        """A new prompt starts from what has been `typed`."""
        super().__init__(parent)
        self.setObjectName("dialog")
        self.setWindowTitle(tr("Saved prompts"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._history_controller, self._typed, self._can_ask = history_controller, typed, can_ask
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
        history_controller.prompts_changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        self._names = list(self._history_controller.prompts)
        self.list.clear()
        self.list.addItems(
            [f"{name}\n{one_line(text)[:_SHOWN]}" for name, text in self._history_controller.prompts.items()]
        )
        self.list.setCurrentRow(0)
        self.delete_button.setEnabled(bool(self._names))
        self.ask_button.setEnabled(bool(self._names) and self._can_ask)
        (self.list if self._names else self.new_button).setFocus()

    def _ask(self) -> None:
        if self.ask_button.isEnabled():
            self.chosen.emit(self._history_controller.prompts[self._names[self.list.currentRow()]])
            self.accept()

    def _add(self) -> None:
        def save(name: str, text: str) -> None:
            self._history_controller.change_prompts(
                partial(stored.save, name=name, text=text), dialog.accept, dialog.show_error
            )

        dialog = PromptDialog(self, lambda name: name in self._names, save)
        dialog.text.setPlainText(self._typed)
        dialog.open()

    def _delete(self) -> None:
        name, history_controller = self._names[self.list.currentRow()], self._history_controller
        if dialogs.confirm(
            self, tr("Delete the prompt “{name}”?", name=name), tr("Its answers are kept."), tr("Delete")
        ):
            history_controller.change_prompts(
                partial(stored.remove, name=name), lambda: None, history_controller.failed.emit
            )


PROMPTS_IN_REACH = 4  # saved prompts with a button and a key of their own
_LONGEST_NAME = 20  # average characters of one that its button shows


class QuestionBox(Text):
    submitted = Signal()
    pictures_pasted = Signal(object)

    def __init__(self) -> None:
        super().__init__(tr("Your question"), most_lines=7)
        self.setReadOnly(False)
        note_keys(self, {"Return": tr("Ask"), "Shift+Return": tr("Start a new line")})

    def keyPressEvent(self, event: QKeyEvent) -> None:
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not shifted:
            self.submitted.emit()
        else:
            super().keyPressEvent(event)

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasImage() or super().canInsertFromMimeData(source)

    def insertFromMimeData(self, source: QMimeData) -> None:
        # Office programs put a picture of copied text beside the text itself.
        is_text = bool(source.text().strip()) and not source.hasUrls() and "://" not in source.text()
        if not is_text and (pictures := dropped_items(source)):
            self.pictures_pasted.emit(pictures)
        else:
            super().insertFromMimeData(source)

    def put(self, text: str) -> None:
        self.setPlainText(text)
        self.moveCursor(QTextCursor.MoveOperation.End)


class Composer(QWidget):
    action_chosen = Signal(str)  # a style
    prompt_chosen = Signal(int)  # its place among the saved ones
    prompts_requested = Signal()
    stop_requested = Signal()
    voice_requested = Signal()
    availability_changed = Signal(bool)  # whether it is on show

    def __init__(self) -> None:
        super().__init__()
        self.editing: OpenTurn | None = None
        self._draft = ""  # what the box held before a question was put in it to be edited
        titles = {
            "short": (tr("Describe"), tr("Describe"), "sparkles"),
            "detailed": (tr("In detail"), tr("Describe in detail"), "text-align-start"),
            "alt": (tr("Alt text"), tr("Alt text"), "accessibility"),
            "text": (tr("Read text"), tr("Read text"), "scan-text"),
            "tags": (tr("Tags"), tr("Tags"), "tags"),
        }
        self.buttons: dict[str, QPushButton] = {}
        for style, (title, name, picture) in titles.items():
            self.buttons[style] = chip(title, partial(self.action_chosen.emit, style), picture)
            self.buttons[style].setAccessibleName(name)
        self.saved = [chip("", partial(self.prompt_chosen.emit, place)) for place in range(PROMPTS_IN_REACH)]
        self.prompts_button = tool_button("bookmark", tr("Saved prompts"), self.prompts_requested.emit, role="subtle")
        self._editing_note = label("", "quiet")
        self.cancel_button = button(tr("Cancel"), self.end_editing, "quiet")
        self.cancel_button.setAccessibleName(tr("Cancel editing"))
        self.box = QuestionBox()
        self.ask_button = button(tr("Ask"), self.box.submitted.emit, "primary")
        self.stop_button = button(tr("Stop"), self.stop_requested.emit)
        self.listening_bar = ListeningBar()
        self.voice_button = tool_button("mic", tr("Ask by voice"), self.voice_requested.emit, keys=VOICE_KEY)
        self.voice_button.setAccessibleDescription(
            tr("Speak after the tone, then pause. Or hold {keys} while you speak.", keys=native(VOICE_KEY))
        )
        notice = row(self._editing_note, self.cancel_button, stretch=(1,))
        line = row(self.box, self.voice_button, self.stop_button, self.ask_button)
        for each in (self.voice_button, self.stop_button, self.ask_button):
            line.setAlignment(each, Qt.AlignmentFlag.AlignBottom)
        frame = QFrame()
        frame.setObjectName("composer")
        frame.setLayout(column(notice, self.listening_bar, line, margin=10, spacing=TIGHT))
        actions = container(FlowLayout(*self.buttons.values(), *self.saved, self.prompts_button, spacing=6))
        layout = column(actions, frame)
        layout.setContentsMargins(MARGIN, GAP, MARGIN, MARGIN)
        self.setLayout(layout)
        self.show_prompts({})
        self._show_editing("")

    def controls(self) -> list[QWidget]:
        actions = [*self.buttons.values(), *self.saved, self.prompts_button]
        above = [self.cancel_button, self.listening_bar.cancel_button]
        return [*actions, *above, self.box, self.voice_button, self.stop_button, self.ask_button]

    def showEvent(self, event: QShowEvent) -> None:
        self.availability_changed.emit(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self.availability_changed.emit(False)

    def show_listening(self, is_listening: bool) -> None:
        """Its name and state stay, as a screen reader would say a change into the microphone."""
        set_role(self.voice_button, "primary" if is_listening else "tool")
        with_icon(self.voice_button, "mic")

    def show_prompts(self, prompts: dict[str, str]) -> None:
        names, metrics = list(islice(prompts, PROMPTS_IN_REACH)), self.fontMetrics()
        for place, each in enumerate(self.saved):
            name = names[place] if place < len(names) else ""
            short = metrics.elidedText(name, Qt.TextElideMode.ElideRight, _LONGEST_NAME * metrics.averageCharWidth())
            each.setText(short.replace("&", "&&"))
            each.setAccessibleName(name)
            each.setVisible(bool(name))

    def show_state(self, has_picture: bool, is_document: bool, can_ask: bool, is_busy: bool) -> None:
        has_text = bool(self.box.toPlainText().strip())
        if is_busy:
            hint = tr("Ask another; it waits its turn…")
        elif is_document:
            hint = tr("Ask about the document…")
        else:
            hint = tr("Ask about the picture…") if has_picture else tr("Open a picture, then ask…")
        self.box.setPlaceholderText(hint)
        for each in (*self.buttons.values(), *self.saved):
            each.setEnabled(can_ask)
        if self.stop_button.hasFocus() and not is_busy:
            self.box.setFocus()
        self.ask_button.setEnabled(can_ask and has_text)
        self.ask_button.setVisible(has_text or not is_busy)
        self.stop_button.setVisible(is_busy)

    def begin_editing(self, question: OpenTurn, note: str) -> None:
        if not self.editing:
            self._draft = self.box.toPlainText()
        self.editing = question
        self._show_editing(note)
        self.box.put(question.turn.question)
        self.box.setFocus()

    def end_editing(self, keep_text: bool = False) -> None:
        if self.editing:
            self.editing = None
            self.box.setFocus()
            self._show_editing("")
            if not keep_text:
                self.box.put(self._draft)

    def _show_editing(self, note: str) -> None:
        self._editing_note.setText(note)
        self.box.setAccessibleDescription(note)
        for each in (self._editing_note, self.cancel_button):
            each.setVisible(bool(note))

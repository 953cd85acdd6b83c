"""The pane's editor, which always holds the current picture's text."""

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.folders.undo_keys import is_for_the_page
from desktop_vlm.ui.widgets.controls import claim_escape

_KEY = Qt.Key
_STEPS: dict[int, int] = {_KEY.Key_Return: 1, _KEY.Key_Enter: 1, _KEY.Key_PageDown: 1, _KEY.Key_PageUp: -1}


class CaptionBox(QPlainTextEdit):
    """What has been typed is saved before anything else takes its place."""

    saved = Signal(int, int, str)  # picture, column, text
    stepped = Signal(int)  # so many pictures on
    left = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True, readOnly=True)
        self.setAccessibleName(tr("Caption"))
        self.setAccessibleDescription(tr("Enter saves and goes to the next picture. Esc goes back to the pictures."))
        self.setAcceptDrops(False)
        self.subject: tuple[int, int] | None = None  # picture, column
        self._given = self._saved = ""  # as the page has it, and as the box spells that
        keys: dict[str, str] = {
            "Return PgDown": tr("Save, and edit the next picture"),
            "PgUp": tr("Save, and edit the previous picture"),
            "Shift+Return": tr("Start a new line"),
            "Esc": tr("Save, and go back to the pictures"),
        }
        note_keys(self, keys)

    @property
    def text(self) -> str:
        return self.document().toRawText().replace("\u2029", "\n").strip()  # toPlainText would lose no-break spaces

    def show_text(self, subject: tuple[int, int] | None, text: str) -> None:
        if subject != self.subject:
            self.save()
        elif text == self._given or self.text != self._saved:  # typing goes before an answer that comes meanwhile
            return
        self.subject, self._given = subject, text
        self.setPlainText(text)
        self._saved = self.text
        self.moveCursor(QTextCursor.MoveOperation.End)
        if not self.hasFocus():
            self.verticalScrollBar().setValue(0)

    def save(self) -> None:
        if self.subject and (text := self.text) != self._saved:
            self._given = self._saved = text
            self.document().clearUndoRedoStacks()  # it is one step of the page's from now on
            self.saved.emit(*self.subject, text)

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 2 * self.fontMetrics().lineSpacing() + 22)

    def sizeHint(self) -> QSize:
        return QSize(120, 4 * self.fontMetrics().lineSpacing() + 22)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent):
            if is_for_the_page(event, self.document().isUndoAvailable(), self.document().isRedoAvailable()):
                return False
            if claim_escape(event):
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.key() == _KEY.Key_Escape:
            self.left.emit()
        elif event.key() in _STEPS and not is_shifted:
            self.save()
            self.stepped.emit(_STEPS[event.key()])
        elif event.key() in (_KEY.Key_Return, _KEY.Key_Enter) and not self.isReadOnly():
            self.insertPlainText("\n")
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.save()

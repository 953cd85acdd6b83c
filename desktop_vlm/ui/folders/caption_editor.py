"""The box in which a caption is edited where it stands."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from desktop_vlm.language import tr

KEYS = tr("Enter saves  ·  Tab saves and edits the next  ·  Shift+Enter starts a new line  ·  Esc cancels")
_MOST_LINES = 12


class CaptionEditor(QPlainTextEdit):
    """It belongs to a picture, and not to a place in a view, so nothing that happens to the view can touch its text."""

    saved = Signal(int, int, str)  # picture, column, text
    ended = Signal(int)  # how many pictures further on to edit next, if any

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("editor")
        self.setAccessibleDescription(KEYS)
        self.setAcceptDrops(False)
        self.subject: tuple[int, int] | None = None  # picture, column
        self._saved = ""
        self.hide()

    def begin(self, picture: int, column: int, text: str, name: str) -> None:
        self.subject = (picture, column)
        self.setAccessibleName(name)
        self.setPlainText(text)
        self._saved = self._text()
        self.moveCursor(QTextCursor.MoveOperation.End)
        self.show()
        self.setFocus()

    def height_at(self, width: int) -> int:
        """What its text needs, with a line to spare."""
        metrics, flags = self.fontMetrics(), Qt.TextFlag.TextWordWrap
        needed = metrics.boundingRect(0, 0, width - 24, 0, flags, self.toPlainText()[:2000]).height()
        return min(needed + metrics.lineSpacing(), _MOST_LINES * metrics.lineSpacing()) + 10

    def save(self) -> None:
        if self.subject and (text := self._text()) != self._saved:
            self._saved = text
            self.saved.emit(*self.subject, text)

    def end(self, save: bool = True, step: int = 0) -> None:
        if self.subject:
            if save:
                self.save()
            self.subject = None
            if self.hasFocus() and (view := self.parentWidget()):
                view.setFocus()
            self.hide()
            self.ended.emit(step)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent):
            if event.type() == QEvent.Type.ShortcutOverride and event.key() == Qt.Key.Key_Escape:
                event.accept()  # or the window would take it to mean Back
                return True
            if event.type() == QEvent.Type.KeyPress and event.key() in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab):
                self.end(step=1 if event.key() == Qt.Key.Key_Tab else -1)
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.end(save=False)
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
        else:
            self.end()
        event.accept()  # no key is for the view underneath

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        will_return = event.reason() in (Qt.FocusReason.ActiveWindowFocusReason, Qt.FocusReason.PopupFocusReason)
        self.save() if will_return else self.end()

    def _text(self) -> str:
        return self.document().toRawText().replace("\u2029", "\n").strip()  # toPlainText would lose no-break spaces

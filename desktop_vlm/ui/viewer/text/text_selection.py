"""The caret and the selection in a page's print."""

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from desktop_vlm.language import tr
from desktop_vlm.page import Point
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.viewer.text.page_text import PageText, Span
from desktop_vlm.ui.widgets.controls import claim_escape

_READABLE = Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
_PAGE_KEYS: dict[int, int] = {Qt.Key.Key_PageUp: -1, Qt.Key.Key_PageDown: 1}


class TextSelection(QPlainTextEdit):
    """A text box of one pixel, whose caret and selection the viewer draws on the picture.

    So the keys are the system's own, and a screen reader reads the print as it does any other text.
    """

    moved = Signal()
    turned = Signal(int)  # by so many pages
    left = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.page_text: PageText | None = None
        self.is_dragged = False
        self.setAccessibleName(tr("Text on the page"))
        self.setReadOnly(True)
        self.setTextInteractionFlags(_READABLE)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTabChangesFocus(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFixedSize(1, 1)
        self.hide()
        self.cursorPositionChanged.connect(self.moved)
        self.selectionChanged.connect(self.moved)
        note_keys(
            self,
            {
                "Left Right Up Down": tr("Move through the text"),
                "Shift+Left Shift+Right Shift+Up Shift+Down": tr("Select text"),
                "Ctrl+A": tr("Select all the text"),
                "Ctrl+C": tr("Copy the selected text"),
                "PgUp PgDown": tr("Turn the page"),
                "Esc": tr("Back to the picture"),
            },
        )

    @property
    def has_text(self) -> bool:
        return bool(self.page_text and self.page_text.lines)

    @property
    def anchor(self) -> int:
        return self._offset(self.textCursor().anchor())

    @property
    def position(self) -> int:
        return self._offset(self.textCursor().position())

    @property
    def span(self) -> Span:
        return min(self.anchor, self.position), max(self.anchor, self.position)

    def show_text(self, new: PageText | None) -> None:
        """What is selected stays so while more of the page is read."""
        if (old := self.page_text) is new:
            return
        is_kept = old and new and old.lines and new.lines and (self.textCursor().hasSelection() or self.is_dragged)
        ends = [old.offset_in(new, end) for end in (self.anchor, self.position)] if old and new and is_kept else []
        self.page_text = new
        self.blockSignals(True)
        self.setPlainText(new.text if new else "")
        if ends:
            self.select(*ends)
        self.blockSignals(False)
        self.setVisible(self.has_text or self.hasFocus())

    def select(self, anchor: int, position: int) -> None:
        text, cursor = self.page_text.text if self.page_text else "", self.textCursor()
        for offset, mode in ((anchor, QTextCursor.MoveMode.MoveAnchor), (position, QTextCursor.MoveMode.KeepAnchor)):
            cursor.setPosition(len(text[:offset].encode("utf-16-le", "surrogatepass")) // 2, mode)
        self.setTextCursor(cursor)

    def deselect(self) -> None:
        self.select(self.position, self.position)

    def press(self, point: Point) -> None:
        if text := self.page_text:
            self.is_dragged = True
            self.select(offset := text.offset_at(point), offset)

    def drag(self, point: Point) -> None:
        if self.page_text and self.has_text:
            self.select(self.anchor, self.page_text.offset_at(point))

    def select_word(self, point: Point) -> None:
        if text := self.page_text:
            self.select(*text.word_at(text.offset_at(point)))

    def take_key(self, event: QKeyEvent) -> bool:
        """Whether it was Select all or Copy, which work from the picture too."""
        if event.matches(QKeySequence.StandardKey.SelectAll) and self.has_text:
            self.selectAll()
        elif not event.matches(QKeySequence.StandardKey.Copy):
            return False
        elif self.textCursor().hasSelection():
            self.copy()
            announce(self, tr("Copied"))
        else:
            announce(self, tr("No text is selected."))
        return True

    def createMimeDataFromSelection(self) -> QMimeData:
        """All of a page is copied as it is read: with its paragraphs joined, and its tick boxes and empty cells."""
        data, (start, end) = QMimeData(), self.span
        if text := self.page_text:
            data.setText(text.page.text if text.page and end - start == len(text.text) else text.text[start:end])
        return data

    def event(self, event: QEvent) -> bool:
        return claim_escape(event) or super().event(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.moved.emit()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.moved.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.deselect()
            self.left.emit()
        elif event.key() in _PAGE_KEYS:
            self.turned.emit(_PAGE_KEYS[event.key()])
        elif not self.take_key(event):
            super().keyPressEvent(event)
        event.accept()  # or the picture beneath would move, or begin a box

    def _offset(self, position: int) -> int:
        """Qt counts an emoji as two."""
        units = (self.page_text.text if self.page_text else "").encode("utf-16-le", "surrogatepass")
        return len(units[: 2 * position].decode("utf-16-le", "surrogatepass"))

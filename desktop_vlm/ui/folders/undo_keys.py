"""Text boxes that leave Undo and Redo to the page, once they have no typing of their own to take back."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit


def is_for_the_page(event: QEvent, can_undo: bool, can_redo: bool) -> bool:
    """For `QWidget.event`. Qt's boxes would claim those keys regardless."""
    if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
        return False
    is_redo = event.matches(QKeySequence.StandardKey.Redo) or QKeySequence(event.keyCombination()) == "Ctrl+Y"
    return (event.matches(QKeySequence.StandardKey.Undo) and not can_undo) or (is_redo and not can_redo)


class PageField(QLineEdit):
    def __init__(self, name: str) -> None:
        super().__init__(placeholderText=name)
        self.setAccessibleName(name)
        self.setAcceptDrops(False)  # drops are the window's

    def forget_typing(self) -> None:
        """Once it has been acted on, Undo is to take back that action."""
        self.setText(self.text())

    def event(self, event: QEvent) -> bool:
        is_theirs = isinstance(event, QKeyEvent) and is_for_the_page(
            event, self.isUndoAvailable(), self.isRedoAvailable()
        )
        return not is_theirs and super().event(event)

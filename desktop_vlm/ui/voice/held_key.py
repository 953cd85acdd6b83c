"""Whether the key that began a spoken question is being held, and Esc while the question is in hand."""

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent

from desktop_vlm.ui.widgets.controls import claim_escape


class HeldKey(QObject):
    released = Signal()
    escaped = Signal()

    def __init__(self, action: QAction) -> None:
        super().__init__(action)
        self.is_down = False
        self._action, self._is_watching = action, False
        action.setAutoRepeat(False)
        action.installEventFilter(self)

    def watch(self, is_watching: bool) -> None:
        """All of the program's keys, since the release goes to whatever has the focus."""
        self._is_watching, self.is_down = is_watching, self.is_down and is_watching
        if app := QCoreApplication.instance():
            app.installEventFilter(self) if is_watching else app.removeEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.Shortcut and watched is self._action:
            self.is_down = True
        elif kind == QEvent.Type.WindowDeactivate:  # the release will go to another program
            self.is_down = False
        elif self._is_watching and isinstance(event, QKeyEvent):
            if kind == QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Escape:
                self.escaped.emit()
                return True
            is_ours = event.key() == self._action.shortcut()[0].key()  # type: ignore[index]
            if kind == QEvent.Type.KeyRelease and is_ours and self.is_down and not event.isAutoRepeat():
                self.is_down = False
                self.released.emit()
            return claim_escape(event)
        return False

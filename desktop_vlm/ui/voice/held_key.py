"""Whether the key that began a spoken question is being held, and Esc while the question is in hand."""

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeyEvent

from desktop_vlm.ui.widgets.controls import claim_escape

# X11 repeats a held key as releases and presses, and a busy Qt takes some for real. Sound also arrives late.
_RELEASE_MS = 150


class HeldKey(QObject):
    released = Signal()
    escaped = Signal()

    def __init__(self, action: QAction) -> None:
        super().__init__(action)
        self.is_down = self._takes_escape = False
        self._action = action
        self._release = QTimer(self, singleShot=True, interval=_RELEASE_MS)
        self._release.timeout.connect(self._let_go)
        action.setAutoRepeat(False)
        action.installEventFilter(self)

    def take_escape(self, takes_escape: bool) -> None:
        self._takes_escape = takes_escape
        self._watch()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.Shortcut and watched is self._action:
            self.is_down = True
            self._watch()
        elif kind == QEvent.Type.WindowDeactivate and self.is_down:  # the release will go to another program
            self._release.start()
        elif isinstance(event, QKeyEvent):
            if self.is_down and event.key() == self._action.shortcut()[0].key():  # type: ignore[index]
                is_up = kind == QEvent.Type.KeyRelease and not event.isAutoRepeat()
                self._release.start() if is_up else self._release.stop()
                event.accept()  # which keeps a repeat from the shortcut
                return True
            if self._takes_escape and kind == QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Escape:
                self.escaped.emit()
                return True
            return self._takes_escape and claim_escape(event)
        return False

    def _let_go(self) -> None:
        self.is_down = False
        self._watch()
        self.released.emit()

    def _watch(self) -> None:
        """All of the program's keys, since they go to whatever has the focus; and no longer than is needed."""
        if app := QCoreApplication.instance():
            app.installEventFilter(self) if self.is_down or self._takes_escape else app.removeEventFilter(self)

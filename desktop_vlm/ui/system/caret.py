"""The text cursor stops blinking when nobody types. Qt's would wake the processor twice a second, all day."""

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QGuiApplication

BLINKING_MS = 8000
_THE_SYSTEMS = -1


class Caret(QObject):
    def __init__(self, app: QGuiApplication) -> None:
        super().__init__(app)
        self._timer = QTimer(self, singleShot=True, interval=BLINKING_MS)
        self._timer.timeout.connect(self._hold_still)
        app.focusObjectChanged.connect(self._blink)
        app.inputMethod().cursorRectangleChanged.connect(self._blink)

    def _blink(self) -> None:
        self._timer.start()
        QGuiApplication.styleHints().setCursorFlashTime(_THE_SYSTEMS)

    def _hold_still(self) -> None:
        QGuiApplication.styleHints().setCursorFlashTime(0)

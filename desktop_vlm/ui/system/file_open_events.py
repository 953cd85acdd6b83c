"""Files that the system hands to the running window: "Open with", and a drop on the Dock's icon."""

import os
import sys
from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QWidget

from desktop_vlm.ui.system.instance import TOKEN, Instance, Launch

_BATCH_MS = 150  # Explorer launches once for each chosen file, and Finder sends an event for each


class FileOpenEvents(QObject):
    _arrived = Signal(object)

    def __init__(self, window: QWidget, open_files: Callable[[list[str]], object], instance: Instance | None) -> None:
        super().__init__(window)
        self._window, self._open_files = window, open_files
        self._files: list[str] = []
        self._batch_timer = QTimer(self, singleShot=True, interval=_BATCH_MS)
        self._batch_timer.timeout.connect(self._open)
        self._arrived.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        if instance:
            instance.deliver_to(self._arrived.emit)
        # Only where it is needed, since every event of the program then passes through Python.
        if sys.platform == "darwin" and (app := QCoreApplication.instance()):
            app.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FileOpen and isinstance(event, QFileOpenEvent):
            self._receive(Launch([event.file() or event.url().toString()]))
            return True
        return False

    def _receive(self, launch: Launch) -> None:
        self._files += launch.files
        self._batch_timer.start()
        if launch.token:
            os.environ[TOKEN] = launch.token  # where Qt looks for it
        window = self._window
        window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
        window.show()
        front = QApplication.activeModalWidget() or window
        front.raise_()
        front.activateWindow()

    def _open(self) -> None:
        files, self._files = [*dict.fromkeys(self._files)], []
        self._open_files(files)

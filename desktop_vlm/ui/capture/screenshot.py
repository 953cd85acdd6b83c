"""Taking a screenshot with our own window out of the way."""

import os
import sys
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QCursor, QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.language import tr
from desktop_vlm.ui.capture import active_window, portal
from desktop_vlm.ui.capture.region_picker import RegionPicker
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.mime_data import Unsaved

_FADE_MS = 350  # desktops fade a window out, and tell nobody when they are done
_WAIT_MS, _MOST_WAITS = 25, 40


def needs_portal() -> bool:
    """Also under XWayland, where a grab would show only other X11 programs."""
    is_wayland = QGuiApplication.platformName().startswith("wayland")
    return sys.platform == "linux" and (is_wayland or os.environ.get("XDG_SESSION_TYPE") == "wayland")


def front_window() -> Unsaved:
    """For a worker thread."""
    if needs_portal():
        return Unsaved(tr("Screenshot"), portal.screenshot(portal.CaptureTarget.FRONT))
    return active_window.front_window()


class ScreenCapture(QObject):
    taken = Signal(object)  # Unsaved
    failed = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self.task_queue = TaskQueue(self)  # of its own, since a portal may wait for a person
        self.pickers: list[RegionPicker] = []
        self._is_capturing = False

    def capture(self, region: bool) -> None:
        """Of several screens, the person chooses one."""
        if self._is_capturing:
            return
        try:
            active_window.check_permission()
        except Error as error:
            self.failed.emit(str(error))
            return
        self._is_capturing = True
        self._geometry = self._window.saveGeometry()
        self._window.hide()
        QTimer.singleShot(_FADE_MS, self, partial(self._grab_once_hidden, region, _MOST_WAITS))

    def close(self) -> None:
        self.task_queue.close()
        self._drop_pickers()

    def _grab_once_hidden(self, region: bool, waits: int) -> None:
        """Qt notes late that the focus has left. A window that is back before then never becomes active again."""
        if waits and QGuiApplication.focusWindow() is self._window.windowHandle():
            QTimer.singleShot(_WAIT_MS, self, partial(self._grab_once_hidden, region, waits - 1))
        else:
            self._grab(region)

    def _grab(self, region: bool) -> None:
        if needs_portal():
            target = portal.CaptureTarget.AREA if region else portal.CaptureTarget.SCREEN
            self.task_queue.run(partial(portal.screenshot, target), self._finish, self._finish)
            return
        shots = [(screen, screen.grabWindow(0).toImage()) for screen in QGuiApplication.screens()]
        if not (shots := [(screen, shot) for screen, shot in shots if not shot.isNull()]):
            self._finish(Error(tr("The screen cannot be captured here. Take a screenshot, and paste it.")))
        elif len(shots) == 1 and not region:
            self._finish(shots[0][1])
        else:
            self.pickers = [RegionPicker(*shot, number, len(shots)) for number, shot in enumerate(shots, 1)]
            for picker, following in zip(self.pickers, [*self.pickers[1:], self.pickers[0]], strict=True):
                picker.picked.connect(self._finish)
                picker.passed.connect(following.take_focus)
            first = max(self.pickers, key=lambda picker: picker.geometry().contains(QCursor.pos()))
            for picker in sorted(self.pickers, key=lambda picker: picker is first):  # the newest window gets the focus
                picker.cover()
            first.take_focus()

    def _finish(self, outcome: QImage | bytes | Error | None) -> None:
        self._is_capturing = False
        self._drop_pickers()
        self._window.restoreGeometry(self._geometry)  # or a window manager places it anew
        self._window.show()
        self._window.raise_()
        self._window.activateWindow()
        if isinstance(outcome, QImage | bytes):
            self.taken.emit(Unsaved(tr("Screenshot"), outcome))
        elif outcome and not isinstance(outcome, Cancelled):
            self.failed.emit(str(outcome))

    def _drop_pickers(self) -> None:
        pickers, self.pickers = self.pickers, []
        for picker in pickers:
            picker.hide()
            picker.deleteLater()

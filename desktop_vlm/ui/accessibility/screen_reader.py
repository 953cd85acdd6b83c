"""Whether a screen reader is there to say what we announce."""

import ctypes
import sys

from PySide6.QtCore import QObject
from PySide6.QtGui import QAccessible, QGuiApplication

from desktop_vlm.ui.system.tasks import TaskQueue

_TIMEOUT_S = 2
_SPI_GETSCREENREADER = 0x46
_PROGRAMS = {"narrator.exe", "voiceover"}  # which set no flag


class ScreenReaderWatch(QObject):
    """Qt's own flag is also set by touch keyboards, magnifiers and window tilers, which say nothing."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._task_queue, self._is_found = TaskQueue(self), True
        if isinstance(app := QGuiApplication.instance(), QGuiApplication):
            app.focusWindowChanged.connect(self.look)

    @property
    def is_running(self) -> bool:
        return QAccessible.isActive() and self._is_found

    def look(self) -> None:
        if QAccessible.isActive() and not self._task_queue.is_busy:
            self._task_queue.run(_is_running, self._note, lambda _: None)

    def close(self) -> None:
        self._task_queue.close()

    def _note(self, is_found: bool) -> None:
        self._is_found = is_found


def wanted_events() -> str:
    """Those that programs have asked AT-SPI for. For a worker thread."""
    from jeepney import DBusAddress, DBusErrorResponse, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    def ask(bus: str, name: str, path: str, method: str) -> object:
        with open_dbus_connection(bus) as connection:
            call = new_method_call(DBusAddress(path, name, name), method)
            return unwrap_msg(connection.send_and_get_reply(call, timeout=_TIMEOUT_S))[0]

    try:
        bus = str(ask("SESSION", "org.a11y.Bus", "/org/a11y/bus", "GetAddress"))
        return str(ask(bus, "org.a11y.atspi.Registry", "/org/a11y/atspi/registry", "GetRegisteredEvents"))
    except (OSError, KeyError, ValueError, RuntimeError, DBusErrorResponse):
        return ""


def _is_running() -> bool:
    if sys.platform == "linux":
        events = wanted_events()
        return "Object:Announcement" in events or "Object:StateChanged:Showing" in events
    import psutil

    flag = ctypes.c_int()
    if sys.platform == "win32":
        ctypes.WinDLL("user32").SystemParametersInfoW(_SPI_GETSCREENREADER, 0, ctypes.byref(flag), 0)
    return bool(flag.value) or any(
        str(each.info["name"]).lower() in _PROGRAMS for each in psutil.process_iter(["name"])
    )

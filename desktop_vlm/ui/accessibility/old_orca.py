"""Orca 43, as in Debian 12, does not hear announcements. It does read out a notification that appears."""

from PySide6.QtCore import QObject
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QAccessibleWidget, QWidget
from shiboken6 import Shiboken

from desktop_vlm.ui.accessibility import announcer
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.basic import label

_PATIENCE_S = 2
_KEPT = 8  # the reader asks for a notification's text in its own time
_faces: list[QAccessibleWidget] = []  # Qt deletes each with its widget, and would crash if Python had done so first


class OldOrca(QObject):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window, self._task_queue = window, TaskQueue(self)
        self._shown: list[QWidget] = []
        announcer.listeners.append(self._pass_on)

    def close(self) -> None:
        if self._pass_on in announcer.listeners:
            announcer.listeners.remove(self._pass_on)
        self._task_queue.close()
        while self._shown:
            Shiboken.delete(self._shown.pop())

    def _pass_on(self, text: str) -> None:
        if QAccessible.isActive():
            self._task_queue.run(_is_listening, lambda is_old: self._notify(text) if is_old else None, lambda _: None)

    def _notify(self, text: str) -> None:
        notification = QWidget(self._window)
        _faces[:] = [*filter(Shiboken.isValid, _faces), QAccessibleWidget(notification, QAccessible.Role.Notification)]
        QAccessible.registerAccessibleInterface(_faces[-1])
        label(text).setParent(notification)
        notification.setGeometry(-2, -2, 1, 1)
        notification.show()
        self._shown.append(notification)
        if len(self._shown) > _KEPT:
            self._shown.pop(0).deleteLater()


def _is_listening() -> bool:
    """Whether some program has asked AT-SPI for events, and none for announcements."""
    from jeepney import DBusAddress, DBusErrorResponse, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    def ask(bus: str, name: str, path: str, method: str) -> object:
        with open_dbus_connection(bus) as connection:
            call = new_method_call(DBusAddress(path, name, name), method)
            return unwrap_msg(connection.send_and_get_reply(call, timeout=_PATIENCE_S))[0]

    try:
        bus = str(ask("SESSION", "org.a11y.Bus", "/org/a11y/bus", "GetAddress"))
        events = str(ask(bus, "org.a11y.atspi.Registry", "/org/a11y/atspi/registry", "GetRegisteredEvents"))
    except (OSError, KeyError, ValueError, RuntimeError, DBusErrorResponse):
        return False
    return "Object:StateChanged:Showing" in events and "Object:Announcement" not in events

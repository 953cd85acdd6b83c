"""Announcements: what a screen reader should say, though the focus has not moved."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QAccessibleWidget, QWidget
from shiboken6 import Shiboken

from desktop_vlm.ui.accessibility.screen_reader import wanted_events
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.basic import label

_KEPT = 8  # the reader asks for a notification's text in its own time
_wrappers: list[QAccessibleWidget] = []  # Qt deletes each with its widget, and would crash if Python had done so first

listeners: list[Callable[[str], None]] = []  # called with each announcement too
_held: list[list[tuple[QWidget, str, bool]]] = []  # has one list while announcements are held


def announce(widget: QWidget, text: str, urgent: bool = False) -> None:
    """Urgent text interrupts what is being read; other text waits its turn."""
    if not text.strip():
        return
    if _held:
        _held[0].append((widget.window(), text, urgent))
        return
    for listener in listeners:
        listener(text)
    if QAccessible.isActive():
        event = QAccessibleAnnouncementEvent(widget.window(), text)
        politeness = QAccessible.AnnouncementPoliteness
        event.setPoliteness(politeness.Assertive if urgent else politeness.Polite)
        QAccessible.updateAccessibility(event)


def hold_announcements(is_held: bool) -> None:
    """While the microphone is on, which would pick them up. They are made afterwards."""
    if is_held:
        _held[:] = _held or [[]]
    elif _held:
        for window, text, urgent in _held.pop():
            if Shiboken.isValid(window):
                announce(window, text, urgent)


class NotificationFallback(QObject):
    """Orca hears announcements from version 45. Debian 12 has 43 and Ubuntu 22.04 has 42, which read notifications."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window, self._task_queue = window, TaskQueue(self)
        self._shown: list[QWidget] = []
        listeners.append(self._forward)

    def close(self) -> None:
        if self._forward in listeners:
            listeners.remove(self._forward)
        self._task_queue.close()
        while self._shown:
            Shiboken.delete(self._shown.pop())

    def _forward(self, text: str) -> None:
        if QAccessible.isActive():
            self._task_queue.run(
                _is_needed, lambda is_needed: self._notify(text) if is_needed else None, lambda _: None
            )

    def _notify(self, text: str) -> None:
        notification = QWidget(self._window)
        _wrappers[:] = [
            *filter(Shiboken.isValid, _wrappers),
            QAccessibleWidget(notification, QAccessible.Role.Notification),
        ]
        QAccessible.registerAccessibleInterface(_wrappers[-1])
        label(text).setParent(notification)
        notification.setGeometry(-2, -2, 1, 1)
        notification.show()
        self._shown.append(notification)
        if len(self._shown) > _KEPT:
            self._shown.pop(0).deleteLater()


def _is_needed() -> bool:
    """Whether some program has asked AT-SPI for events, and none for announcements."""
    events = wanted_events()
    return "Object:StateChanged:Showing" in events and "Object:Announcement" not in events

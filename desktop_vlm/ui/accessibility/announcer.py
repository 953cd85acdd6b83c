"""Telling a screen reader something that the focus does not."""

from collections.abc import Callable

from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QWidget

listeners: list[Callable[[str], None]] = []  # told of each announcement too


def announce(widget: QWidget, text: str, urgent: bool = False) -> None:
    """Urgent text interrupts what is being read; other text waits its turn."""
    if not text.strip():
        return
    for listener in listeners:
        listener(text)
    if QAccessible.isActive():
        event = QAccessibleAnnouncementEvent(widget.window(), text)
        politeness = QAccessible.AnnouncementPoliteness
        event.setPoliteness(politeness.Assertive if urgent else politeness.Polite)
        QAccessible.updateAccessibility(event)

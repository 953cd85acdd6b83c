"""Buttons with icons, and the groups that they stand in."""

import html
from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QButtonGroup, QFrame, QPushButton

from desktop_vlm.ui.widgets.basic import button, row
from desktop_vlm.ui.widgets.controls import frame
from desktop_vlm.ui.widgets.icons import Tone, icon

_TONES: dict[str, Tone] = {"primary": "base", "quiet": "accent", "subtle": "quiet"}  # by role
_BESIDE_TEXT = 4  # px more than Qt leaves


def with_icon(widget: QPushButton, name: str) -> QPushButton:
    """Lucide's icon, in the colour of the button's text and as tall. Call it again after changing the role."""
    side = widget.fontMetrics().height()
    widget.setIcon(icon(name, _TONES.get(widget.property("role"), "text")))
    widget.setIconSize(QSize(side + _BESIDE_TEXT * bool(widget.text()), side))
    return widget


def tool_button(
    picture: str,
    name: str,
    act: Callable[[], object] = lambda: None,
    text: str = "",
    keys: str = "",
    role: str = "tool",
) -> QPushButton:
    """Flat, for a toolbar. `name` is for screen readers and the tooltip, which also shows `keys`."""
    widget = with_icon(button(text, act, role), picture)
    name_button(widget, name, keys)
    return widget


def name_button(widget: QPushButton, name: str, keys: str = "") -> None:
    spelt = QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
    widget.setAccessibleName(name)
    tip = f"{name} ({spelt})" if keys else name
    # A screen reader is given the tooltip too, so it is markup only where Qt might take it for that.
    widget.setToolTip(f"<nobr>{html.escape(tip)}</nobr>" if {"<", "&"} & set(tip) else tip)


def chip(text: str, act: Callable[[], object], picture: str = "") -> QPushButton:
    """`text` may be a person's own."""
    widget = button(text.replace("&", "&&"), act, "chip")
    return with_icon(widget, picture) if picture else widget


def segments(*buttons: QPushButton) -> QFrame:
    """A switch, in which one of the buttons is checked."""
    switch = frame("segments", row(*buttons, margin=2, spacing=0))
    group = QButtonGroup(switch)
    for each in buttons:
        each.setProperty("role", "segment")
        each.setCheckable(True)
        group.addButton(each)
    return switch


def divider() -> QFrame:
    """An upright line between groups of buttons."""
    widget = QFrame()
    widget.setObjectName("divider")
    widget.setFixedSize(1, widget.fontMetrics().height())
    return widget

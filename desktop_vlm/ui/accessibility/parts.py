"""F6: the next part of the window, without a Tab for each control on the way."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

# By the theme's names for them. Whatever lies in none of these is one more part.
_PARTS = {
    "banner",
    "history",
    "stage",
    "transcript",
    "composer",
    "header",
    "tools",
    "listing",
    "side",
    "footer",
    "grid",
    "table",
}


def tab_stops(start: QWidget, backwards: bool = False) -> Iterator[QWidget]:
    """Once round the window, in the order that Tab takes."""
    widget: QWidget | None = start
    while widget and (widget := widget.previousInFocusChain() if backwards else widget.nextInFocusChain()):
        takes_tab = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        if takes_tab and widget.isVisible() and widget.isEnabled() and widget.window() is start.window():
            yield widget
        if widget is start:
            return


def go_to_next_part(window: QWidget, backwards: bool = False) -> None:
    here = window.focusWidget() or window
    others = [stop for stop in tab_stops(here, backwards) if part_of(stop) is not part_of(here)]
    if others:
        part = part_of(others[0])
        next(stop for stop in tab_stops(here) if part_of(stop) is part).setFocus(Qt.FocusReason.TabFocusReason)


def part_of(widget: QWidget | None) -> QWidget | None:
    while widget and widget.objectName() not in _PARTS:
        widget = widget.parentWidget()
    return widget

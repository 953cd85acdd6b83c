"""What stands in for the pictures when none is on show: why, and a way on."""

from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.folders.listing import Listing
from desktop_vlm.ui.widgets.basic import button, column, label, row
from desktop_vlm.ui.widgets.icons import icon

_ICON_SIDE = 44  # px


@dataclass(frozen=True)
class Hint:
    icon: str  # Lucide's name
    heading: str
    text: str = ""
    action: str = ""  # a button's text
    act: Callable[[], object] = field(default=lambda: None, compare=False)
    is_passing: bool = False  # pictures may yet come


def usual_hint(listing: Listing, of_filter: str, show_all: Callable[[], object]) -> Hint:
    """`of_filter` says why the choice of what to show may leave nothing."""
    if not listing.is_filtered:
        return Hint("images", tr("There are no pictures here"), tr("Drop another folder on the window."))
    if listing.view.search:
        return Hint("search-x", nothing_for(listing), tr("Try fewer words."), tr("Show all pictures"), show_all)
    text = listing.narrowing.empty_text if listing.narrowing else of_filter
    return Hint("images", tr("No pictures to show"), text, tr("Show all pictures"), show_all)


def nothing_for(listing: Listing) -> str:
    return tr("Nothing found for “{words}”", words=listing.view.search[:80])


class EmptyState(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.hint: Hint | None = None
        self.heading, self.text = label("", "heading", centred=True), label("", "quiet", centred=True)
        self.button = button("", lambda: self.hint and self.hint.act())
        self._picture = QWidget()
        self._picture.setFixedHeight(_ICON_SIDE)
        parts = (self._picture, self.heading, self.text, row(None, self.button, None))
        self.setLayout(column(None, *parts, None, margin=24, spacing=12))
        self.hide()

    def show_hint(self, hint: Hint | None) -> None:
        self.hint = hint
        if hint:
            self.heading.setText(hint.heading)
            self.text.setText(hint.text)
            self.button.setText(hint.action.replace("&", "&&"))
            self.button.setVisible(bool(hint.action))
            self.update()
        self.setVisible(bool(hint))

    def paintEvent(self, event: QPaintEvent) -> None:
        """The icon is painted, and not held by a label, so that it follows the theme."""
        if self.hint:
            place = self._picture.geometry()
            place.setLeft(place.center().x() - _ICON_SIDE // 2)
            place.setWidth(_ICON_SIDE)
            with QPainter(self) as painter:
                icon(self.hint.icon, "quiet").paint(painter, place, Qt.AlignmentFlag.AlignCenter)

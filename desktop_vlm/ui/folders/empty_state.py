"""What stands in for the pictures when none is on show: why, and a way on."""

from collections.abc import Callable
from dataclasses import dataclass, field

from desktop_vlm.language import tr
from desktop_vlm.ui.folders.listing import Listing
from desktop_vlm.ui.widgets import cards
from desktop_vlm.ui.widgets.basic import button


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


class EmptyState(cards.EmptyState):
    def __init__(self) -> None:
        way_on = button("", lambda: self.hint and self.hint.act())
        super().__init__("images", "", "", way_on)
        self.button = way_on
        self.hint: Hint | None = None
        self.hide()

    def show_hint(self, hint: Hint | None) -> None:
        self.hint = hint
        if hint:
            self.say(hint.icon, hint.heading, hint.text)
            self.button.setText(hint.action.replace("&", "&&"))
            self.button.setVisible(bool(hint.action))
        self.setVisible(bool(hint))

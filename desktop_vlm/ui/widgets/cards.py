"""The larger pieces of a page: its toolbar, a card, and what stands in where there is nothing to show."""

from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.ui.widgets.basic import GAP, MARGIN, SECTION, TIGHT, Item, column, container, label, row
from desktop_vlm.ui.widgets.controls import frame
from desktop_vlm.ui.widgets.icons import IconView

_WIDEST_TEXT = 60  # characters


def toolbar(*items: Item) -> QFrame:
    return frame("header", row(*items, spacing=TIGHT), (MARGIN - TIGHT, GAP))


def card(*items: Item, spacing: int = GAP) -> QFrame:
    return frame("card", column(*items, margin=MARGIN, spacing=spacing))


class EmptyState(QWidget):
    """Says why there is nothing, and offers a way on."""

    def __init__(self, picture: str, heading: str = "", text: str = "", *buttons: QWidget) -> None:
        super().__init__()
        self._icon = IconView(picture, "accent", lines=3.2, is_on_tile=True)
        self.heading, self.text = label("", "name", centred=True), label("", "quiet", centred=True)
        words = container(column(self.heading, self.text, spacing=TIGHT))
        words.setMaximumWidth(_WIDEST_TEXT * self.fontMetrics().averageCharWidth())
        middle = (row(None, self._icon, None), row(None, words, None, spacing=0, stretch=(1, 1000)))
        self.setLayout(column(None, *middle, row(None, *buttons, None), None, margin=SECTION, spacing=MARGIN))
        self.say(picture, heading, text)

    def say(self, picture: str, heading: str, text: str = "") -> None:
        self._icon.show_icon(picture, "accent")
        self.heading.setText(heading)
        self.text.setText(text)
        self.text.setVisible(bool(text))

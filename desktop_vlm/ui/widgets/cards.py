"""The larger pieces of a page: its toolbar, a card, and what stands in where there is nothing to show."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QLayout, QPushButton, QSizePolicy, QWidget

from desktop_vlm.ui.widgets.basic import GAP, MARGIN, SECTION, TIGHT, Item, column, container, label, row
from desktop_vlm.ui.widgets.controls import frame
from desktop_vlm.ui.widgets.icons import IconView

_WIDEST_TEXT = 60  # characters


def toolbar(*items: Item) -> QFrame:
    return frame("header", row(*items, spacing=TIGHT), (MARGIN - TIGHT, GAP))


def card(*items: Item, spacing: int = GAP) -> QFrame:
    return frame("card", column(*items, margin=MARGIN, spacing=spacing))


class CardButton(QPushButton):
    """A card that is pressed as a whole."""

    def __init__(self, name: str, description: str, act: Callable[[], object], layout: QLayout) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setAutoDefault(True)  # so that Enter presses it too
        self.setAccessibleName(name)
        self.setAccessibleDescription(description)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)  # cards in a row are equally wide
        self.setLayout(layout)
        self.clicked.connect(lambda: act())

    def sizeHint(self) -> QSize:
        return QWidget.sizeHint(self)  # of its layout, and not of a button's text

    def minimumSizeHint(self) -> QSize:
        return QWidget.minimumSizeHint(self)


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

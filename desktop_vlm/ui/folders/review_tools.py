"""The row above the pictures: how they are shown, which of them, and the tools that work on them."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QButtonGroup, QFrame, QPushButton, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.folders.filter_bar import FilterBar
from desktop_vlm.ui.folders.listing import Listing
from desktop_vlm.ui.folders.picture_menu import PictureMenu
from desktop_vlm.ui.folders.replace_bar import ReplaceBar
from desktop_vlm.ui.widgets.basic import column, container, row
from desktop_vlm.ui.widgets.icons import icon

_LONGEST_CHIP = 60  # characters
_ROOMY = 150  # characters across. With less, the search box needs the room of a button's text


class ToolRow(QFrame):
    def __init__(self, filter_bar: FilterBar, replace_bar: ReplaceBar, photo_menu: PictureMenu) -> None:
        super().__init__()
        self.setObjectName("tools")
        self._filter_bar, self._replace_bar = filter_bar, replace_bar
        self.grid_button, self.table_button = _tool("layout-grid", tr("Grid")), _tool("table", tr("Table"))
        self.replace_button = _tool("replace", tr("Find and replace"))
        self.replace_button.clicked.connect(lambda: replace_bar.begin())
        self.pane_button = _tool("panel-right", tr("Side pane"))
        self.photo_button = _tool("sparkles", tr("Photo tools"))
        self.photo_button.clicked.connect(lambda: photo_menu.open_below(self.photo_button))
        self.narrowing_button = _tool("x", tr("Show all again"))
        self.narrowing_button.setProperty("role", "chip")
        self._narrowed = container(row(self.narrowing_button, None))
        switch = QButtonGroup(self)
        for each in (self.grid_button, self.table_button, self.pane_button):
            each.setCheckable(True)
        switch.addButton(self.grid_button)
        switch.addButton(self.table_button)
        views = row(self.grid_button, self.table_button, spacing=4)
        first = row(views, filter_bar, self.photo_button, self.replace_button, self.pane_button, stretch=(0, 1))
        layout = column(first, replace_bar, self._narrowed, spacing=10)
        layout.setContentsMargins(18, 8, 18, 8)
        self.setLayout(layout)
        self._narrowed.hide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_roomy = self.width() >= _ROOMY * self.fontMetrics().averageCharWidth()
        self.photo_button.setText(" " + self.photo_button.toolTip() if is_roomy else "")
        super().resizeEvent(event)

    def controls(self) -> list[QWidget]:
        return [
            *(self.grid_button, self.table_button, *self._filter_bar.controls()),
            *(self.photo_button, self.replace_button, self.pane_button, *self._replace_bar.controls()),
            self.narrowing_button,
        ]

    def show_listing(self, listing: Listing) -> None:
        self._filter_bar.show_relevance(bool(listing.found or listing.printed))
        self._filter_bar.order.setEnabled(not (listing.narrowing and listing.narrowing.is_ordered))
        if narrowing := listing.narrowing:
            title = narrowing.title[:_LONGEST_CHIP] + "…" * (len(narrowing.title) > _LONGEST_CHIP)
            self.narrowing_button.setText(title.replace("&", "&&"))
            self.narrowing_button.setAccessibleName(tr("{filter}. Show all again", filter=title))
        self._narrowed.setVisible(bool(narrowing))


def _tool(picture: str, name: str) -> QPushButton:
    widget = QPushButton(icon(picture), "")
    widget.setAutoDefault(True)  # so that Enter presses it too
    widget.setAccessibleName(name)
    widget.setToolTip(name)
    return widget

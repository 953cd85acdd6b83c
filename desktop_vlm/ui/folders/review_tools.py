"""The row above the pictures: how they are shown, which of them, and the tools that work on them."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.folders.filter_bar import FilterBar
from desktop_vlm.ui.folders.listing import Listing
from desktop_vlm.ui.folders.replace_bar import ReplaceBar
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, TIGHT, column, container, row
from desktop_vlm.ui.widgets.buttons import chip, segments, tool_button, with_icon

_PHOTO_TOOLS = tr("Photo tools")
_LONGEST_CHIP = 60  # characters
_ROOMY = 150  # characters across. With less, the search box needs the room of a button's text


class ToolRow(QFrame):
    def __init__(self, filter_bar: FilterBar, replace_bar: ReplaceBar) -> None:
        super().__init__()
        self.setObjectName("tools")
        self._filter_bar, self._replace_bar = filter_bar, replace_bar
        self.grid_button = tool_button("layout-grid", tr("Grid"), keys="Ctrl+1")
        self.table_button = tool_button("table", tr("Table"), keys="Ctrl+2")
        self.replace_button = tool_button("replace", tr("Find and replace"), replace_bar.begin, keys="Ctrl+H")
        self.pane_button = tool_button("panel-right", tr("Side pane"), keys="Ctrl+3")
        self.pane_button.setCheckable(True)
        self.photo_button = tool_button("sparkles", _PHOTO_TOOLS)
        self.narrowing_button = chip(tr("Show all again"), lambda: None, "x")
        self._narrowed = container(row(self.narrowing_button, None))
        tools = row(self.photo_button, self.replace_button, self.pane_button, spacing=TIGHT)
        first = row(segments(self.grid_button, self.table_button), filter_bar, tools, stretch=(0, 1))
        layout = column(first, replace_bar, self._narrowed)
        layout.setContentsMargins(MARGIN, GAP, MARGIN - TIGHT, GAP)
        self.setLayout(layout)
        self._narrowed.hide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_roomy = self.width() >= _ROOMY * self.fontMetrics().averageCharWidth()
        self.photo_button.setText(_PHOTO_TOOLS if is_roomy else "")
        with_icon(self.photo_button, "sparkles")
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

"""A row for each picture, and a column for each caption and question."""

from PySide6.QtCore import QModelIndex, QRect, Qt
from PySide6.QtGui import QPainter, QResizeEvent

from desktop_vlm.language import tr
from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.folders.results_view import Index, ResultsView
from desktop_vlm.ui.folders.thumbnails import Thumbnails

_NAME_WIDTH, _SHORT_WIDTH, _LONG_WIDTH = 250, 180, 260  # px, at least


class TableView(ResultsView):
    def __init__(self, results_model: ResultsModel, thumbnails: Thumbnails) -> None:
        super().__init__(results_model, thumbnails)
        self.setObjectName("table")
        self.setAccessibleName(tr("Table of answers"))
        self.setAccessibleDescription(tr("Arrow keys move, and Enter edits."))
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setHighlightSections(False)
        header.setSortIndicatorShown(True)
        header.sectionResized.connect(lambda: self.updateGeometries())
        header.sectionPressed.disconnect()  # a click sorts; it does not select the column
        self.verticalHeader().setDefaultSectionSize(3 * self.fontMetrics().lineSpacing() + 12)
        self.cells.modelReset.connect(self.share_width)

    def share_width(self) -> None:
        """Fields, and answers from a list, need little; the others share what is left."""
        is_short = [bool(each.field or each.sampling.choices) for each in self.results_model.questions]
        left = self.viewport().width() - _NAME_WIDTH - _SHORT_WIDTH * sum(is_short)
        long = max(_LONG_WIDTH, left // max(1, is_short.count(False)))
        name = _NAME_WIDTH + all(is_short) * max(left, -_NAME_WIDTH // 4)
        for section, width in enumerate([name, *(_SHORT_WIDTH if short else long for short in is_short)]):
            self.setColumnWidth(section, width)

    def shape(self) -> tuple[int, int]:
        return len(self.results_model.pictures), 1 + len(self.results_model.titles)

    def locate(self, index: Index) -> tuple[int, int]:
        return index.row(), index.column() - 1 if index.isValid() else 0

    def cell_of(self, position: int, column: int) -> QModelIndex:
        return self.cells.index(position, min(column + 1, len(self.results_model.titles)))

    def heading(self, section: int) -> str:
        return "".join([tr("Picture"), *self.results_model.titles][section : section + 1]).replace("&", "&&")

    def describe(self, index: Index) -> str:
        position, column = self.locate(index)
        if not (row := self.results_model.row(position)) or column < 0:
            return row.name if row else ""
        return row.cells[column].spoken

    def editor_place(self, cell: QRect) -> QRect:
        return cell.adjusted(1, 0, -1, 0)

    def paint_cell(self, painter: QPainter, place: QRect, index: Index) -> None:
        (position, column), colours = self.locate(index), self.colours
        painter.fillRect(place, colours.base)
        painter.fillRect(place.adjusted(0, place.height() - 1, 0, 0), colours.wash)
        if index == self.currentIndex():
            painting.ring(painter, place, colours.accent if self.hasFocus() else colours.faint, radius=6)
        if not (row := self.results_model.row(position)):
            return
        inner = place.adjusted(10, 5, -10, -5)
        if column < 0:
            picture = QRect(inner.left(), inner.top(), inner.height() * 4 // 3, inner.height())
            painting.picture(painter, picture, self.thumbnails.get(row.path), colours)
            painting.words(painter, inner.adjusted(picture.width() + 10, 0, 0, 0), row.name, colours.quiet, True)
        else:
            cell = row.cells[column]
            if cell.state in ("failed", "blank") and cell in row.cells[:column]:
                return  # once in a row is enough
            inner = painting.badge(painter, inner, cell, colours)
            painting.words(painter, inner, *painting.text_of(cell, colours), centred=True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.share_width()

"""Pictures as cards, each with one caption."""

from PySide6.QtCore import QModelIndex, QRect, Qt
from PySide6.QtGui import QPainter, QResizeEvent

from desktop_vlm.language import tr
from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.folders.results_view import Index, ResultsView
from desktop_vlm.ui.folders.thumbnails import Thumbnails

_NARROWEST, _PICTURE_HEIGHT, _GAP, _PADDING = 236, 140, 6, 9  # px
_LINES = 4


class GridView(ResultsView):
    _across = 1
    column = 0  # the one whose text the cards show

    def __init__(self, results_model: ResultsModel, thumbnails: Thumbnails) -> None:
        super().__init__(results_model, thumbnails)
        self.setObjectName("grid")
        self.setAccessibleName(tr("Pictures and their captions"))
        self.setAccessibleDescription(tr("Arrow keys move, and Enter edits."))
        self.horizontalHeader().hide()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    def show_column(self, column: int) -> None:
        self.column = max(column, 0)
        self.viewport().update()

    def shape(self) -> tuple[int, int]:
        return -(-len(self.results_model.pictures) // self._across), self._across

    def locate(self, index: Index) -> tuple[int, int]:
        return index.row() * self._across + index.column(), self.column

    def cell_of(self, position: int, column: int) -> QModelIndex:
        return self.cells.index(*divmod(position, self._across))

    def describe(self, index: Index) -> str:
        if not (row := self.results_model.row(self.locate(index)[0])):
            return ""
        return ". ".join(filter(None, (row.name, row.cells[self.column].spoken)))

    def editor_place(self, cell: QRect) -> QRect:
        return self._parts(cell)[3].adjusted(-5, -4, 5, 5)

    def paint_cell(self, painter: QPainter, place: QRect, index: Index) -> None:
        position, colours = self.locate(index)[0], self.colours
        if position >= len(self.results_model.pictures):
            return
        card, picture, name, caption = self._parts(place)
        is_selected = self.is_selected(position)
        painting.box(painter, card, colours.tint(colours.accent) if is_selected else colours.base, colours.line)
        if index == self.currentIndex():
            painting.ring(painter, card, colours.accent if self.hasFocus() or self.editor.subject else colours.faint)
        row = self.results_model.row(position)
        painting.picture(painter, picture, self.thumbnails.get(row.path) if row else None, colours)
        if row:
            cell = row.cells[self.column]
            name = painting.badge(painter, name, cell, colours)
            painter.setPen(colours.quiet)
            shortened = painter.fontMetrics().elidedText(row.name, Qt.TextElideMode.ElideMiddle, name.width())
            painter.drawText(name, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, shortened)
            painting.words(painter, caption, *painting.text_of(cell, colours))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        position, width = self.position, self.viewport().width()
        across = max(1, width // _NARROWEST)
        self.horizontalHeader().setDefaultSectionSize(width // across)
        text = (_LINES + 1) * self.fontMetrics().lineSpacing()
        self.verticalHeader().setDefaultSectionSize(_PICTURE_HEIGHT + text + 2 * (_GAP + _PADDING) + 14)
        self.thumbnails.side = round(256 * self.devicePixelRatioF())
        if across != self._across:
            self._across = across
            self.reshape(position)
        self.updateGeometries()

    def moveCursor(self, action: ResultsView.CursorAction, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """Left and Right run on from row to row, as in a line of text."""
        moves, last = self.CursorAction, len(self.results_model.pictures) - 1
        if step := {moves.MoveLeft: -1, moves.MoveRight: 1, moves.MoveDown: self._across}.get(action):
            return self.cell_of(max(0, min(self.position + step, last)), self.column)
        return super().moveCursor(action, modifiers)

    def _parts(self, cell: QRect) -> tuple[QRect, QRect, QRect, QRect]:
        """The card, and in it the picture, its name and its caption."""
        card = cell.adjusted(_GAP, 2 * _GAP, -_GAP, 0)
        inner = card.adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING)
        picture = QRect(inner.left(), inner.top(), inner.width(), _PICTURE_HEIGHT)
        name = QRect(inner.left(), picture.bottom() + 8, inner.width(), self.fontMetrics().lineSpacing())
        return card, picture, name, inner.adjusted(0, name.bottom() + 7 - inner.top(), 0, 0)

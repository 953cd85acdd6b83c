"""Pictures as cards, each with its stars and one caption."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from PySide6.QtCore import QEvent, QModelIndex, QPoint, QRect, Qt
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtGui import Qt as GuiQt
from PySide6.QtWidgets import QToolTip

from desktop_vlm.language import tr
from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.folders.painting import MOST_STARS
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.folders.results_view import Index, ResultsView
from desktop_vlm.ui.folders.thumbnails import Thumbnails

_NARROWEST, _PICTURE_HEIGHT, _GAP, _PADDING, _TICK = 224, 148, 6, 9, 22  # px
_LINES = 3


class _Parts(NamedTuple):
    card: QRect
    picture: QRect
    name: QRect
    stars: QRect
    caption: QRect


class GridView(ResultsView):
    _across = 1
    _starts: Sequence[int] = (0,)  # the first position in each row, and last the number of pictures
    column = 0  # the one whose text the cards show

    def __init__(self, results_model: ResultsModel, thumbnails: Thumbnails) -> None:
        super().__init__(results_model, thumbnails)
        self.setObjectName("grid")
        self.setAccessibleName(tr("Pictures and their captions"))
        self.setAccessibleDescription(tr("Arrow keys move, Enter edits, and 1 to 5 give stars."))
        self.horizontalHeader().hide()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    def show_column(self, column: int) -> None:
        self.column = max(column, 0)
        self.viewport().update()

    def shape(self) -> tuple[int, int]:
        """Each group begins a row, so that its pictures stand side by side."""
        pictures, narrowing = self.results_model.pictures, self.results_model.listing.narrowing
        starts, end = list[int](), 0
        if narrowing and narrowing.groups:
            counts = [len(list(group)) for _, group in groupby(pictures, narrowing.groups.get)]
        else:
            counts = [len(pictures)]
        for count in counts:
            starts += range(end, end := end + count, self._across)
        self._starts = [*starts, end]
        return len(starts), self._across

    def locate(self, index: Index) -> tuple[int, int]:
        """A cell that is left empty has a position beyond the last."""
        row, starts = index.row(), self._starts
        is_filled = 0 <= row < len(starts) - 1 and starts[row] + index.column() < starts[row + 1]
        return starts[row] + index.column() if is_filled else len(self.results_model.pictures), self.column

    def cell_of(self, position: int, column: int) -> QModelIndex:
        row = bisect_right(self._starts, position) - 1
        return self.cells.index(row, position - self._starts[row])

    def describe(self, index: Index) -> str:
        if not (row := self.results_model.row(self.locate(index)[0])):
            return ""
        selected = tr("Selected") if len(self.selection) > 1 and row.id in self.selection else ""
        return ". ".join(filter(None, (row.name, selected, self.marks(row.id).spoken, row.cells[self.column].spoken)))

    def editor_place(self, cell: QRect) -> QRect:
        return self._parts(cell).caption.adjusted(-5, -4, 5, 5)

    def paint_cell(self, painter: QPainter, place: QRect, index: Index) -> None:
        position, colours = self.locate(index)[0], self.colours
        if position >= len(self.results_model.pictures):
            return
        card, picture, name, stars, caption = self._parts(place)
        is_selected, row = self.is_selected(position), self.results_model.row(position)
        if is_selected:
            painting.box(painter, card, colours.tint(colours.accent), colours.accent)
        else:
            painting.box(painter, card, colours.base, colours.line)
        if index == self.currentIndex() and (self.hasFocus() or self.editor.subject):
            painting.ring(painter, card, colours.accent if is_selected else colours.text)
        painting.picture(painter, picture, self.thumbnails.get(row.path) if row else None, colours)
        if is_selected and len(self.selection) > 1:
            painting.tick(painter, QRect(picture.left() + 4, picture.top() + 4, _TICK, _TICK), colours)
        if row:
            cell, marks = row.cells[self.column], self.marks(row.id)
            name = painting.badge(painter, name, cell, colours)
            if marks.remark:
                name = painting.pill(
                    painter, name, marks.remark, colours.good if marks.is_best else colours.quiet, colours
                )
            painter.setPen(colours.quiet)
            shortened = painter.fontMetrics().elidedText(row.name, Qt.TextElideMode.ElideMiddle, name.width())
            painter.drawText(name, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, shortened)
            painting.stars(painter, stars, marks, colours, shows_empty=is_selected)
            painting.words(painter, caption, *painting.text_of(cell, colours))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        position, width = self.position, self.viewport().width()
        across = max(1, width // _NARROWEST)
        self.horizontalHeader().setDefaultSectionSize(width // across)
        text = (_LINES + 2) * self.fontMetrics().lineSpacing()
        self.verticalHeader().setDefaultSectionSize(_PICTURE_HEIGHT + text + 2 * (_GAP + _PADDING) + 16)
        self.thumbnails.side = round(256 * self.devicePixelRatioF())
        if across != self._across:
            self._across = across
            self.reshape(position)
        self.updateGeometries()

    def moveCursor(self, action: ResultsView.CursorAction, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """Left and Right run on from row to row, as in a line of text. No move ends on an empty cell."""
        moves, starts, now = self.CursorAction, self._starts, self.currentIndex()
        page = max(1, self.viewport().height() // self.verticalHeader().defaultSectionSize())
        downs = {moves.MoveUp: -1, moves.MoveDown: 1, moves.MovePageUp: -page, moves.MovePageDown: page}
        if not (now.isValid() and starts[-1]):
            return super().moveCursor(action, modifiers)
        if step := {moves.MoveLeft: -1, moves.MoveRight: 1}.get(action):
            return self.cell_of(max(0, min(self.position + step, starts[-1] - 1)), self.column)
        row = max(0, min(now.row() + downs.get(action, 0), len(starts) - 2))
        return self.cell_of(min(starts[row] + now.column(), starts[row + 1] - 1), self.column)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Only a card that is selected already takes stars, so that no click to select one can."""
        is_plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        if is_plain and (stars := self._star_at(event.position().toPoint())):
            self.setFocus()
            self.stars_given.emit(stars)
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self._star_at(event.position().toPoint()):
            super().mouseDoubleClickEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        row = self.results_model.row(self.locate(self.indexAt(event.pos()))[0])
        text = f"{row.name}\n{self.marks(row.id).spoken}".strip() if row else ""
        QToolTip.showText(event.globalPos(), text and GuiQt.convertFromPlainText(text), self)
        return True

    def _star_at(self, point: QPoint) -> int:
        index = self.indexAt(point)
        line = self._parts(self.visualRect(index)).stars
        star = 1 + (point.x() - line.left()) // line.height()
        return star if line.contains(point) and star <= MOST_STARS and self.is_selected(self.locate(index)[0]) else 0

    def _parts(self, cell: QRect) -> _Parts:
        card, line = cell.adjusted(_GAP, 2 * _GAP, -_GAP, 0), self.fontMetrics().lineSpacing()
        inner = card.adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING)
        picture = QRect(inner.left(), inner.top(), inner.width(), _PICTURE_HEIGHT)
        name = QRect(inner.left(), picture.bottom() + 8, inner.width(), line)
        stars = name.translated(0, line + 3)
        return _Parts(card, picture, name, stars, inner.adjusted(0, stars.bottom() + 6 - inner.top(), 0, 0))

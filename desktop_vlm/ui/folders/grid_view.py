"""Pictures as cards, each with its stars and one caption."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

from PySide6.QtCore import QEvent, QModelIndex, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtGui import Qt as GuiQt
from PySide6.QtWidgets import QToolTip

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.shortcuts import note_keys
from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.folders.card import Card
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.folders.results_view import Index, ResultsView
from desktop_vlm.ui.folders.thumbnails import Thumbnails

# For each zoom, the least width of a card in px, and the lines of its caption. At the last, one picture fills the view.
_ZOOMS = ((124, 0), (164, 2), (204, 3), (280, 3), (400, 2), (1 << 20, 2))
PHOTO_ZOOM, USUAL_ZOOM, LARGEST_ZOOM = 1, 2, len(_ZOOMS) - 1
_ZOOM_KEYS = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}
_NOTCH = 120  # of a wheel, as Qt counts


class GridView(ResultsView):
    zoomed = Signal(int)

    _across, _lines, _turned = 1, 0, 0
    _starts: Sequence[int] = (0,)  # the first position in each row, and last the number of pictures
    _group_rows: frozenset[int] = frozenset()  # those with which a group begins
    zoom = _former_zoom = USUAL_ZOOM
    column = 0  # the one whose text the cards show

    def __init__(self, results_model: ResultsModel, thumbnails: Thumbnails) -> None:
        super().__init__(results_model, thumbnails)
        self.setObjectName("grid")
        self.setAccessibleName(tr("Pictures and their captions"))
        self.setAccessibleDescription(tr("Arrow keys move, Enter edits, and 1 to 5 give stars."))
        self.horizontalHeader().hide()
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        bar = self.verticalScrollBar()  # it keeps its room, so that the cards keep their width
        bar.rangeChanged.connect(lambda _, most: bar.setEnabled(most > 0))
        bar.setEnabled(False)
        note_keys(self, {"+ -": tr("Larger or smaller pictures")})

    def show_column(self, column: int) -> None:
        self.column = max(column, 0)
        self.viewport().update()

    def set_zoom(self, zoom: int) -> None:
        if (zoom := max(0, min(zoom, LARGEST_ZOOM))) != self.zoom:
            self._former_zoom, self.zoom = self.zoom, zoom
            self.reshape(self.position)
            self.scrollTo(self.currentIndex(), self.ScrollHint.PositionAtCenter)
            self.zoomed.emit(zoom)

    def toggle_large(self) -> None:
        self.set_zoom(self._former_zoom if self.zoom == LARGEST_ZOOM else LARGEST_ZOOM)

    def shape(self) -> tuple[int, int]:
        """Each group begins a row, and its pictures stand side by side as large as the largest group allows."""
        pictures, narrowing = self.results_model.pictures, self.results_model.listing.narrowing
        self._across, counts = max(1, self.viewport().width() // _ZOOMS[self.zoom][0]), [len(pictures)]
        if narrowing and narrowing.groups and pictures:
            counts = [len(list(group)) for _, group in groupby(pictures, narrowing.groups.get)]
            self._across = min(self._across, max(counts))
        starts, group_rows, end = list[int](), list[int](), 0
        for count in counts:
            group_rows.append(len(starts))
            starts += range(end, end := end + count, self._across)
        self._starts, self._group_rows = [*starts, end], frozenset(group_rows[1:])
        self._size_cells()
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
        return self._card(cell).caption.adjusted(-5, -4, 5, 5)

    def paint_cell(self, painter: QPainter, place: QRect, index: Index) -> None:
        position, colours = self.locate(index)[0], self.colours
        if index.row() in self._group_rows:
            painter.fillRect(place.left(), place.top(), place.width(), 1, colours.line)
        if position >= len(self.results_model.pictures):
            return
        card, is_selected, row = self._card(place), self.is_selected(position), self.results_model.row(position)
        if is_selected:
            painting.box(painter, card.whole, colours.tint(colours.accent), colours.accent)
        if index == self.currentIndex() and (self.hasFocus() or self.editor.subject):
            painting.ring(painter, card.whole, colours.accent if is_selected else colours.text)
        if not row:
            painting.picture(painter, card.picture, None, colours)
            return
        cell, marks = row.cells[self.column], self.marks(row.id)
        card.paint_picture(painter, self.thumbnails.get(row.path), cell, marks, colours)
        card.paint_text(painter, row.name, cell, marks, colours, is_selected)
        if is_selected and len(self.selection) > 1:
            card.paint_tick(painter, colours)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        is_in_sight = self.visualRect(self.currentIndex()).intersects(QRect(QPoint(), event.oldSize()))
        position, across = self.position, self._across
        if self.shape()[1] != across:
            self.reshape(position)
        self.updateGeometries()
        if is_in_sight:
            self.scrollTo(self.currentIndex())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _ZOOM_KEYS.get(Qt.Key(event.key())):
            self.set_zoom(self.zoom + step)
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        self._turned += event.angleDelta().y()  # a touchpad sends small parts of a notch
        if notches := int(self._turned / _NOTCH):
            self._turned = 0
            self.set_zoom(self.zoom + notches)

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
        """On a picture it enlarges that, and on its caption it edits."""
        point = event.position().toPoint()
        if self._card(self.visualRect(self.currentIndex())).picture.contains(point):
            if event.button() == Qt.MouseButton.LeftButton and not event.modifiers():
                self.toggle_large()
        elif not self._star_at(point):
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
        return self._card(self.visualRect(index)).star_at(point) if self.is_selected(self.locate(index)[0]) else 0

    def _card(self, cell: QRect) -> Card:
        return Card.in_cell(cell, self.fontMetrics().lineSpacing(), self._lines)

    def _size_cells(self) -> None:
        """A picture's room is 4 by 3, unless a card would then be taller than the view."""
        width, self._lines = self.viewport().width() // self._across, _ZOOMS[self.zoom][1]
        side, rest = (
            Card.picture_width(width),
            Card.height_besides_picture(self.fontMetrics().lineSpacing(), self._lines),
        )
        tallest = max(self.viewport().height(), rest + _ZOOMS[0][0])
        self.horizontalHeader().setDefaultSectionSize(width)
        self.verticalHeader().setDefaultSectionSize(
            tallest if self.zoom == LARGEST_ZOOM else min(tallest, rest + side * 3 // 4)
        )
        longer = max(side, _ZOOMS[0][0]) * (1 if self._lines else 1.5)  # a cropped portrait is as wide as its room
        self.thumbnails.set_side(round(longer * self.devicePixelRatioF()))

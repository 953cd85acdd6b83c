"""One picture in the grid: where its parts lie, and painting them."""

from typing import NamedTuple, Self

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QImage, QPainter

from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.folders.painting import MOST_STARS, Marks
from desktop_vlm.ui.folders.results_model import DisplayCell
from desktop_vlm.ui.widgets.colours import Colours, blend

_GAP, _PADDING, _SPACE, _TICK = 3, 8, 6, 22  # px
_TILE = 0.06  # its share of the colour of text
_DIMMED = 0.35  # the opacity of a picture that is rejected or left out


class Card(NamedTuple):
    whole: QRect
    picture: QRect  # the room for it
    name: QRect
    stars: QRect  # the end of the name's line
    caption: QRect

    @staticmethod
    def height_besides_picture(line: int, lines: int) -> int:
        """`line` is the height of one, and the caption has `lines` of them."""
        return 2 * (_GAP + _PADDING) + _SPACE + line + (lines * line + _SPACE // 2 if lines else 0)

    @staticmethod
    def picture_width(cell_width: int) -> int:
        return cell_width - 2 * (_GAP + _PADDING)

    @classmethod
    def in_cell(cls, cell: QRect, line: int, lines: int) -> Self:
        whole = cell.adjusted(_GAP, _GAP, -_GAP, -_GAP)
        inner = whole.adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING)
        picture = QRect(inner)
        picture.setHeight(cell.height() - cls.height_besides_picture(line, lines))
        name = QRect(inner.left(), picture.bottom() + 1 + _SPACE, inner.width(), line)
        stars = name.adjusted(name.width() - MOST_STARS * line, 0, 0, 0)
        caption = QRect(inner.left(), name.bottom() + 1 + _SPACE // 2, inner.width(), lines * line)
        return cls(whole, picture, name, stars, caption)

    def star_at(self, point: QPoint) -> int:
        """0 for none."""
        return 1 + (point.x() - self.stars.left()) // self.stars.height() if self.stars.contains(point) else 0

    def paint_picture(
        self, painter: QPainter, image: QImage | None, cell: DisplayCell, marks: Marks, colours: Colours
    ) -> None:
        """With its labels. Small ones are cropped to fill their room; others lie whole on a tile, for an even grid."""
        painter.setOpacity(_DIMMED if marks.stars < 0 or cell.state == "excluded" else 1)
        painting.box(painter, self.picture, blend(colours.backdrop, colours.text, _TILE), radius=painting.CORNER)
        painting.picture(painter, self.picture, image, colours, fills=not self.caption.height())
        painter.setOpacity(1)
        line = self.picture.adjusted(0, self.picture.height() - self.name.height(), -_SPACE, 0).translated(0, -_SPACE)
        if cell.state:
            painting.badge(painter, line, cell, colours)
            line.translate(0, -line.height() - _SPACE)
        if marks.remark:
            painting.pill(painter, line, marks.remark, colours.good if marks.is_best else colours.quiet, colours)

    def paint_text(
        self, painter: QPainter, name: str, cell: DisplayCell, marks: Marks, colours: Colours, is_selected: bool
    ) -> None:
        room = painting.stars(painter, self.name, marks, colours, shows_empty=is_selected)
        if not self.caption.height():
            return
        if (metrics := painter.fontMetrics()).horizontalAdvance(name) > room.width():  # its end tells most
            name = metrics.elidedText(name.rpartition(".")[0] or name, Qt.TextElideMode.ElideLeft, room.width())
        painter.setPen(colours.quiet)
        painter.drawText(room, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, name)
        painting.words(painter, self.caption, *painting.text_of(cell, colours))

    def paint_tick(self, painter: QPainter, colours: Colours) -> None:
        painting.tick(painter, QRect(self.picture.left() + _SPACE, self.picture.top() + _SPACE, _TICK, _TICK), colours)

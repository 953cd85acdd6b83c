"""One picture in the grid: where its parts lie, and painting them."""

from typing import NamedTuple, Self

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QImage, QPainter

from desktop_vlm.ui.folders import painting
from desktop_vlm.ui.folders.painting import MOST_STARS, Marks
from desktop_vlm.ui.folders.results_model import DisplayCell
from desktop_vlm.ui.widgets.colours import Colours

_GAP, _PADDING, _SPACE, _TICK = 3, 8, 6, 22  # px
_LEAST_NAME = 48  # px. With less room, a name is left out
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
    ) -> QRect:
        """With its labels. Gives where the picture lies."""
        painter.setOpacity(_DIMMED if marks.stars < 0 or cell.state == "excluded" else 1)
        shown = painting.picture(painter, self.picture, image, colours)
        painter.setOpacity(1)
        line = QRect(self.picture.left(), 0, shown.right() - self.picture.left() - 4, self.name.height())
        if shown.width() < self.picture.width() // 2:  # too narrow for a label
            line.setRight(self.picture.right())
        line.moveBottom(shown.bottom() - _SPACE)
        if cell.state:
            painting.badge(painter, line, cell, colours)
            line.translate(0, -line.height() - _SPACE)
        if marks.remark:
            painting.pill(painter, line, marks.remark, colours.good if marks.is_best else colours.quiet, colours)
        return shown

    def paint_text(
        self, painter: QPainter, name: str, cell: DisplayCell, marks: Marks, colours: Colours, is_selected: bool
    ) -> None:
        room = painting.stars(painter, self.name, marks, colours, shows_empty=is_selected)
        if room.width() >= _LEAST_NAME:
            painter.setPen(colours.quiet)
            shortened = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, room.width())
            painter.drawText(room, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, shortened)
        if self.caption.height():
            painting.words(painter, self.caption, *painting.text_of(cell, colours))

    def paint_tick(self, painter: QPainter, shown: QRect, colours: Colours) -> None:
        painting.tick(painter, QRect(shown.left() + _SPACE, shown.top() + _SPACE, _TICK, _TICK), colours)

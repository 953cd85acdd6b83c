"""Drawing the parts of a cell."""

import math
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QPointF, QRect, QSize, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QImage,
    QPainter,
    QPainterPath,
    QPolygonF,
    QTextLayout,
    QTextLine,
    QTextOption,
    QTransform,
)

from desktop_vlm.language import tr, trn
from desktop_vlm.ui.folders.results_model import DisplayCell
from desktop_vlm.ui.widgets.colours import Colours
from desktop_vlm.ui.widgets.icons import icon
from desktop_vlm.wording import one_line

_MOST_CHARACTERS = 1000  # more than any cell has room for
CORNER = 5  # px, of a picture
MOST_STARS = 5


@dataclass(frozen=True)
class Marks:
    """What is shown of a picture besides its answers."""

    stars: int = 0  # a person's; -1 if they rejected it
    suggested: int = 0
    remark: str = ""
    is_best: bool = False  # of its group
    advice: str = ""

    @property
    def spoken(self) -> str:
        own = tr("Rejected") if self.stars < 0 else trn("{count} star", "{count} stars", self.stars)
        suggested = trn("{count} star suggested", "{count} stars suggested", self.suggested)
        return ". ".join(
            filter(None, (self.remark, own if self.stars else suggested if self.suggested else "", self.advice))
        )


def words(painter: QPainter, place: QRect, text: str, colour: QColor, centred: bool = False) -> None:
    """As many lines as fit; the last ends in an ellipsis if there is more."""
    text, metrics = one_line(text[:_MOST_CHARACTERS]), painter.fontMetrics()
    layout, option = QTextLayout(text, painter.font()), QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    lines: list[QTextLine] = []
    room = max(1, place.height() // metrics.lineSpacing())
    while len(lines) < room and (line := layout.createLine()).isValid():
        line.setLineWidth(place.width())
        lines.append(line)
    layout.endLayout()
    painter.setPen(colour)
    top = place.top() + centred * (place.height() - len(lines) * metrics.lineSpacing()) // 2
    for number, line in enumerate(lines):
        baseline = top + number * metrics.lineSpacing() + metrics.ascent()
        if number < room - 1:
            line.draw(painter, QPointF(place.left(), baseline - line.ascent()))
        else:
            rest = text.encode("utf-16-le")[2 * line.textStart() :].decode("utf-16-le", "ignore")  # as Qt counts
            painter.drawText(
                place.left(), baseline, metrics.elidedText(rest, Qt.TextElideMode.ElideRight, place.width())
            )


def picture(painter: QPainter, place: QRect, image: QImage | None, colours: Colours, fills: bool = False) -> None:
    """In the middle of `place`: whole, or cropped so that it `fills` that."""
    if image is None or image.isNull():
        box(painter, place, colours.wash, radius=CORNER)
        if image is not None:  # it cannot be read
            middle = QRect(0, 0, side := min(28, place.height() // 2), side)
            middle.moveCenter(place.center())
            icon("image-off", "quiet").paint(painter, middle)
        return
    fitted, modes = QRect(), Qt.AspectRatioMode
    mode = modes.KeepAspectRatioByExpanding if fills else modes.KeepAspectRatio
    fitted.setSize(image.size().scaled(place.size(), mode).expandedTo(QSize(2, 2)))
    fitted.moveCenter(place.center())
    brush = QBrush(image)  # unlike a clip, it leaves the corners smooth
    onto = QTransform.fromTranslate(fitted.left(), fitted.top())
    brush.setTransform(onto.scale(fitted.width() / image.width(), fitted.height() / image.height()))
    painter.setPen(colours.line)  # or a white page would have no edge
    painter.setBrush(brush)
    painter.drawRoundedRect((fitted & place).toRectF().adjusted(0.5, 0.5, -0.5, -0.5), CORNER, CORNER)


def box(painter: QPainter, place: QRect, fill: QColor, edge: QColor | None = None, radius: int = 10) -> None:
    painter.setPen(edge or Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawRoundedRect(place.toRectF().adjusted(0.5, 0.5, -0.5, -0.5), radius, radius)


def ring(painter: QPainter, place: QRect, colour: QColor, radius: int = 10) -> None:
    box(painter, place, QColor(0, 0, 0, 0), colour, radius)
    box(painter, place.adjusted(1, 1, -1, -1), QColor(0, 0, 0, 0), colour, radius - 1)


def badge(painter: QPainter, line: QRect, cell: DisplayCell, colours: Colours) -> QRect:
    """At the right of `line`. Gives what is left of that."""
    if not cell.state:
        return line
    marked = {"edited": colours.accent, "doubtful": colours.doubt, "cut": colours.doubt, "failed": colours.alarm}
    return pill(painter, line, cell.badge, marked.get(cell.state, colours.quiet), colours)


def pill(painter: QPainter, line: QRect, text: str, colour: QColor, colours: Colours) -> QRect:
    """As `badge`."""
    place = QRect(0, 0, painter.fontMetrics().horizontalAdvance(text) + 14, painter.fontMetrics().height() + 2)
    place.moveCenter(line.center())
    place.moveRight(line.right())
    box(painter, place, colours.tint(colour), radius=8)
    painter.setPen(colour)
    painter.drawText(place, Qt.AlignmentFlag.AlignCenter, text)
    return line.adjusted(0, 0, -place.width() - 6, 0)


def stars(painter: QPainter, line: QRect, marks: Marks, colours: Colours, shows_empty: bool = False) -> QRect:
    """As `badge`. A person's are filled and coloured; suggested ones are grey outlines."""
    if marks.stars < 0:
        return pill(painter, line, tr("Rejected"), colours.alarm, colours)
    side, drawn = line.height(), marks.stars or marks.suggested
    count = MOST_STARS if shows_empty else drawn
    left = line.right() + 1 - count * side
    painter.setPen(colours.accent if marks.stars else colours.quiet)
    painter.setBrush(colours.accent if marks.stars else Qt.BrushStyle.NoBrush)
    painter.drawPath(_star_path(side, drawn).translated(left, line.top()))
    for place in range(drawn, count):  # dots, which can be clicked
        dot = QRect(left + round((place + 0.45) * side) - 2, line.center().y() - 1, 5, 5)
        box(painter, dot, colours.faint, radius=2)
    return line.adjusted(0, 0, -count * side - 4, 0)


def tick(painter: QPainter, place: QRect, colours: Colours) -> None:
    """So that a selection is not told by colour alone."""
    box(painter, place, colours.accent, colours.base, radius=place.width() // 2)
    icon("check", "base").paint(painter, place.adjusted(4, 4, -4, -4))


@lru_cache(maxsize=64)
def _star_path(side: int, count: int) -> QPainterPath:
    path, corners = QPainterPath(), [(math.pi * step / 5, side * (0.19 if step % 2 else 0.42)) for step in range(11)]
    for place in range(count):
        x, y = (place + 0.45) * side, 0.54 * side
        path.addPolygon(
            QPolygonF([QPointF(x + far * math.sin(turn), y - far * math.cos(turn)) for turn, far in corners])
        )
    return path


def text_of(cell: DisplayCell, colours: Colours) -> tuple[str, QColor]:
    if cell.text:
        return cell.text, colours.text
    return cell.note, colours.alarm if cell.state == "failed" else colours.quiet

"""What is drawn over the print: an answer's evidence, what Find found, the selection, and what is read aloud.

The colours are fixed, and every outline has a dark and a light edge, since a page may be of any colour in any theme.
"""

from collections.abc import Iterable
from functools import lru_cache

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF, QTransform

from desktop_vlm.ui.viewer.text.page_text import PageText, Span
from desktop_vlm.ui.viewer.text.text_selection import TextSelection
from desktop_vlm.ui.viewer.viewport import PaneState, polygon_of
from desktop_vlm.ui.widgets.colours import EVIDENCE

MATCH, CURRENT_MATCH = QColor("#ffd400"), QColor("#e86a00")
SELECTED, SPOKEN = QColor("#2f7bff"), QColor("#009e54")
_MARGIN = 3  # px between print and its outline


def paint_marks(painter: QPainter, placing: QTransform, state: PaneState, selection: TextSelection) -> None:
    """`placing` takes shares of the page to the widget."""

    def outline(span: Span, colour: QColor) -> None:
        for corners in state.text.outlines(span) if state.text else ():
            _paint(painter, _grown(placing.map(polygon_of(corners))), colour, 45, 2)

    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if (text := state.text) and text.lines:
        if not text.page:
            _tint(painter, placing, [polygon_of(line.corners) for line in text.lines], SELECTED, 35)
        _tint(painter, placing, _outlines(text, (*state.matches,)), MATCH, 110)
        _tint(painter, placing, _outlines(text, (selection.span,)), SELECTED, 90)
        if state.match:
            outline(state.match, CURRENT_MATCH)
        if state.spoken:
            outline(state.spoken, SPOKEN)
        if selection.hasFocus():
            _paint(painter, placing.map(polygon_of(text.caret(selection.position))), QColor("black"), 0, 2)
    for mark in state.evidence:
        if mark.page == state.number:
            box = placing.mapRect(mark.area).adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)
            _paint(painter, QPolygonF(box), QColor(EVIDENCE), 25 * mark.is_current, 3 if mark.is_current else 1)
    painter.restore()


@lru_cache(maxsize=4)  # the matches and the selection of two panes. A page can have thousands of matches.
def _outlines(text: PageText, spans: tuple[Span, ...]) -> list[QPolygonF]:
    return [polygon_of(corners) for span in spans for corners in text.outlines(span)]


def _tint(painter: QPainter, placing: QTransform, outlines: Iterable[QPolygonF], colour: QColor, alpha: int) -> None:
    painter.save()
    painter.setTransform(placing, combine=True)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), alpha))
    for outline in outlines:
        painter.drawConvexPolygon(outline)
    painter.restore()


def _grown(outline: QPolygonF) -> QPolygonF:
    corners = outline.toList()

    def away(corner: QPointF, neighbour: QPointF) -> QPointF:
        return (corner - neighbour) * (_MARGIN / (QLineF(corner, neighbour).length() or 1))

    return QPolygonF(
        [each + away(each, corners[place - 1]) + away(each, corners[place - 3]) for place, each in enumerate(corners)]
    )


def _paint(painter: QPainter, polygon: QPolygonF, colour: QColor, alpha: int, edge: int) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour.red(), colour.green(), colour.blue(), alpha))
    painter.drawPolygon(polygon)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in (QPen(QColor("white"), edge + 2), QPen(colour, edge)) if edge else ():
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setPen(pen)
        painter.drawPolygon(polygon)

"""A box that is drawn, moved and resized by mouse or keyboard, over a picture or a frozen screen."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPainterPath, QPen

from desktop_vlm.language import tr
from desktop_vlm.ui.viewer.viewport import WHOLE, edges, share_at, within

ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
SHADE = QColor(0, 0, 0, 130)
_REACH = 8  # px: how near an edge is on it, and how small a box is taken for a slip of the hand
_STEP, _FINE_STEP = 0.05, 0.005  # of what is on show

Grip = tuple[bool, bool, bool, bool]  # which of the left, top, right and bottom edges follow the mouse
_NOTHING, _ALL = (False,) * 4, (True,) * 4


class SelectionBox:
    """`area` is in shares of the picture, and `place` is always where the whole picture lies in the widget."""

    def __init__(self) -> None:
        self.area: QRectF | None = None
        self._drag: tuple[Grip, QPointF, QRectF] | None = None
        self._before: QRectF | None = None

    @property
    def is_dragged(self) -> bool:
        return self._drag is not None

    def start_in(self, seen: QRectF) -> None:
        self.area = within(seen, QRectF(0.25, 0.25, 0.5, 0.5))

    def is_under(self, place: QRectF, point: QPointF) -> bool:
        return self._grip(place, point) != _NOTHING

    def cursor(self, place: QRectF, point: QPointF) -> Qt.CursorShape:
        shape = Qt.CursorShape
        left, top, right, bottom = grip = self._grip(place, point)
        if grip in (_NOTHING, _ALL):
            return shape.SizeAllCursor if left else shape.CrossCursor
        if (left or right) and (top or bottom):
            return shape.SizeFDiagCursor if left == top else shape.SizeBDiagCursor
        return shape.SizeHorCursor if left or right else shape.SizeVerCursor

    def press(self, place: QRectF, point: QPointF, anew: bool = False) -> None:
        self._before, start = self.area, share_at(place, point)
        if self.area is not None and not anew and self.is_under(place, point):
            self._drag = (self._grip(place, point), start, self.area)
        else:
            self._drag = ((False, False, True, True), start, QRectF(start, start))

    def drag(self, place: QRectF, point: QPointF) -> None:
        if self._drag:
            grip, start, first = self._drag
            by = share_at(place, point) - start
            if grip == _ALL:
                self.area = _moved(first, by.x(), by.y())
            else:
                area = first.adjusted(*(held * step for held, step in zip(grip, (by.x(), by.y()) * 2, strict=True)))
                area = area.normalized().intersected(WHOLE)
                box = within(place, area)
                is_meant = min(box.width(), box.height()) >= 2 and max(box.width(), box.height()) >= _REACH
                self.area = area if is_meant else self._before

    def release(self) -> bool:
        """Whether the drag changed the box."""
        was_dragged, self._drag = self.is_dragged, None
        return was_dragged and self.area != self._before

    def steer(self, event: QKeyEvent, seen: QRectF) -> bool:
        """Whether the key was an arrow, which moves the box, with Shift its far corner, and with Ctrl only a little."""
        if event.key() not in ARROWS:
            return False
        if self.area is None:
            self.start_in(seen)
            return True
        keys, (across, down) = event.modifiers(), ARROWS[event.key()]
        step = _FINE_STEP if keys & Qt.KeyboardModifier.ControlModifier else _STEP
        x, y = across * step * seen.width(), down * step * seen.height()
        if not keys & Qt.KeyboardModifier.ShiftModifier:
            self.area = _moved(self.area, x, y)
        elif self.area.width() + x > abs(x) / 2 and self.area.height() + y > abs(y) / 2:
            self.area = self.area.adjusted(0, 0, x, y).intersected(WHOLE)
        return True

    def in_words(self) -> str:
        left, top, right, bottom = (round(100 * edge) for edge in edges(self.area or WHOLE))
        return tr(
            "Box from {left} to {right}% across, and {top} to {bottom}% down",
            left=left,
            right=right,
            top=top,
            bottom=bottom,
        )

    def paint(self, painter: QPainter, place: QRectF, room: QRectF, is_settled: bool = True) -> None:
        """In black and white, one of which shows on any picture."""
        if self.area is None:
            return
        box, outside = within(place, self.area).intersected(room.adjusted(-9, -9, 9, 9)), QPainterPath()
        outside.addRect(place.intersected(room))
        outside.addRect(box.intersected(room))
        painter.fillPath(outside, SHADE)
        painter.setPen(QPen(QColor("black"), 4))
        painter.drawRect(box)
        painter.setPen(QPen(QColor("white"), 2, Qt.PenStyle.SolidLine if is_settled else Qt.PenStyle.DashLine))
        painter.drawRect(box)
        painter.setPen(QColor("black"))
        for corner in (box.topLeft(), box.topRight(), box.bottomLeft(), box.bottomRight()):
            handle = QRectF(corner.x() - 4, corner.y() - 4, 8, 8)
            painter.fillRect(handle, QColor("white"))
            painter.drawRect(handle)

    def _grip(self, place: QRectF, point: QPointF) -> Grip:
        if self.area is None:
            return _NOTHING
        box = within(place, self.area)
        if not box.adjusted(-_REACH, -_REACH, _REACH, _REACH).contains(point):
            return _NOTHING
        across, down = min(_REACH, box.width() / 4), min(_REACH, box.height() / 4)
        left, top, right, bottom = edges(box.adjusted(across, down, -across, -down))
        grip = (point.x() < left, point.y() < top, point.x() > right, point.y() > bottom)
        return grip if any(grip) else _ALL


def _moved(area: QRectF, x: float, y: float) -> QRectF:
    return area.translated(min(max(x, -area.left()), 1 - area.right()), min(max(y, -area.top()), 1 - area.bottom()))

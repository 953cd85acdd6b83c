"""A box that is drawn, moved and resized by mouse or keyboard, over a picture or a frozen screen."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPainterPath, QPen

from desktop_vlm.language import tr
from desktop_vlm.ui.viewer.viewport import WHOLE, edges, fraction_at, within

ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
SHADE = QColor(0, 0, 0, 130)
_GRIP_MARGIN = 8  # px: how near an edge is on it, and how small a box is taken for a slipped click
_STEP, _FINE_STEP = 0.05, 0.005  # of what is on show

Grip = tuple[bool, bool, bool, bool]  # which of the left, top, right and bottom edges follow the mouse
_NOTHING, _ALL = (False,) * 4, (True,) * 4


class SelectionBox:
    """`area` is in fractions of the picture, and `rect` is always where the whole picture lies in the widget."""

    def __init__(self) -> None:
        self.area: QRectF | None = None
        self._drag: tuple[Grip, QPointF, QRectF] | None = None
        self._before: QRectF | None = None

    @property
    def is_dragged(self) -> bool:
        return self._drag is not None

    def start_in(self, visible: QRectF) -> None:
        self.area = within(visible, QRectF(0.25, 0.25, 0.5, 0.5))

    def is_under(self, rect: QRectF, point: QPointF) -> bool:
        return self._grip(rect, point) != _NOTHING

    def cursor(self, rect: QRectF, point: QPointF) -> Qt.CursorShape:
        shape = Qt.CursorShape
        left, top, right, bottom = grip = self._grip(rect, point)
        if grip in (_NOTHING, _ALL):
            return shape.SizeAllCursor if left else shape.CrossCursor
        if (left or right) and (top or bottom):
            return shape.SizeFDiagCursor if left == top else shape.SizeBDiagCursor
        return shape.SizeHorCursor if left or right else shape.SizeVerCursor

    def press(self, rect: QRectF, point: QPointF, anew: bool = False) -> None:
        self._before, start = self.area, fraction_at(rect, point)
        if self.area is not None and not anew and self.is_under(rect, point):
            self._drag = (self._grip(rect, point), start, self.area)
        else:
            self._drag = ((False, False, True, True), start, QRectF(start, start))

    def drag(self, rect: QRectF, point: QPointF) -> None:
        if self._drag:
            grip, start, first = self._drag
            by = fraction_at(rect, point) - start
            if grip == _ALL:
                self.area = _moved(first, by.x(), by.y())
            else:
                area = first.adjusted(*(held * step for held, step in zip(grip, (by.x(), by.y()) * 2, strict=True)))
                area = area.normalized().intersected(WHOLE)
                box = within(rect, area)
                is_meant = min(box.width(), box.height()) >= 2 and max(box.width(), box.height()) >= _GRIP_MARGIN
                self.area = area if is_meant else self._before

    def release(self) -> bool:
        """Whether the drag changed the box."""
        was_dragged, self._drag = self.is_dragged, None
        return was_dragged and self.area != self._before

    def move_by_key(self, event: QKeyEvent, visible: QRectF) -> bool:
        """Whether the key was an arrow, which moves the box, with Shift its far corner, and with Ctrl only a little."""
        if event.key() not in ARROWS:
            return False
        if self.area is None:
            self.start_in(visible)
            return True
        keys, (across, down) = event.modifiers(), ARROWS[event.key()]
        step = _FINE_STEP if keys & Qt.KeyboardModifier.ControlModifier else _STEP
        x, y = across * step * visible.width(), down * step * visible.height()
        if not keys & Qt.KeyboardModifier.ShiftModifier:
            self.area = _moved(self.area, x, y)
        elif self.area.width() + x > abs(x) / 2 and self.area.height() + y > abs(y) / 2:
            self.area = self.area.adjusted(0, 0, x, y).intersected(WHOLE)
        return True

    def description(self) -> str:
        left, top, right, bottom = (round(100 * edge) for edge in edges(self.area or WHOLE))
        return tr(
            "Box from {left} to {right}% across, and {top} to {bottom}% down",
            left=left,
            right=right,
            top=top,
            bottom=bottom,
        )

    def paint(self, painter: QPainter, rect: QRectF, bounds: QRectF, is_committed: bool = True) -> None:
        """In black and white, one of which shows on any picture."""
        if self.area is None:
            return
        box, outside = within(rect, self.area).intersected(bounds.adjusted(-9, -9, 9, 9)), QPainterPath()
        outside.addRect(rect.intersected(bounds))
        outside.addRect(box.intersected(bounds))
        painter.fillPath(outside, SHADE)
        painter.setPen(QPen(QColor("black"), 4))
        painter.drawRect(box)
        painter.setPen(QPen(QColor("white"), 2, Qt.PenStyle.SolidLine if is_committed else Qt.PenStyle.DashLine))
        painter.drawRect(box)
        painter.setPen(QColor("black"))
        for corner in (box.topLeft(), box.topRight(), box.bottomLeft(), box.bottomRight()):
            handle = QRectF(corner.x() - 4, corner.y() - 4, 8, 8)
            painter.fillRect(handle, QColor("white"))
            painter.drawRect(handle)

    def _grip(self, rect: QRectF, point: QPointF) -> Grip:
        if self.area is None:
            return _NOTHING
        box = within(rect, self.area)
        if not box.adjusted(-_GRIP_MARGIN, -_GRIP_MARGIN, _GRIP_MARGIN, _GRIP_MARGIN).contains(point):
            return _NOTHING
        across, down = min(_GRIP_MARGIN, box.width() / 4), min(_GRIP_MARGIN, box.height() / 4)
        left, top, right, bottom = edges(box.adjusted(across, down, -across, -down))
        grip = (point.x() < left, point.y() < top, point.x() > right, point.y() > bottom)
        return grip if any(grip) else _ALL


def _moved(area: QRectF, x: float, y: float) -> QRectF:
    return area.translated(min(max(x, -area.left()), 1 - area.right()), min(max(y, -area.top()), 1 - area.bottom()))

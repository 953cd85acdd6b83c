"""Drawing a picture as sharply as its original allows, and the boxes that a model found in it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QTransform

from desktop_vlm.pictures.originals import Area, Size
from desktop_vlm.pipelines.boxes import ScoredBox
from desktop_vlm.types import Box
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import LoadedPicture, to_qt
from desktop_vlm.ui.viewer.viewport import Outlines, Viewport, edges, rect_of, rotating, within

# Light enough for black lettering, and apart also for the colour-blind. One label keeps one colour.
_BOX_COLOURS = ("#ffd23f", "#56c8ff", "#ff8fc7", "#5fe0a8", "#ff9d5c", "#c3a8ff")
_DASH = 10  # px, around a rough box


@dataclass(frozen=True)
class _Patch:
    area: Area  # of the original
    size: Size  # in the screen's own pixels, or the original's where those are fewer


class Canvas:
    """The preview at once, and over it the visible part from the original, as soon as a worker has cut that."""

    def __init__(self, shown: LoadedPicture, task_queue: TaskQueue, repaint: Callable[[], None]) -> None:
        self._preview, self._original = shown.preview, shown.original
        self._task_queue, self._repaint = task_queue, repaint
        self._scaled: tuple[tuple[QRect, QSize], QImage] | None = None
        self._wanted: _Patch | None = None
        self._cut: tuple[_Patch, QImage] | None = None
        self.is_loading_detail = False

    def paint(self, painter: QPainter, viewport: Viewport, rotation: int, ratio: float) -> None:
        painter.save()
        painter.rotate(rotation)  # about the origin, which keeps pixels on the screen's own
        rect = QTransform().rotate(-rotation).mapRect(viewport.rect)
        self._paint(painter, rect, rotating(-rotation).mapRect(viewport.visible), ratio)
        painter.restore()

    def _paint(self, painter: QPainter, rect: QRectF, visible: QRectF, ratio: float) -> None:
        preview = self._preview
        size = (preview.width(), preview.height())
        area = _around(visible, size)
        source, target = QRect(area[0], area[1], area[2] - area[0], area[3] - area[1]), _placed(rect, area, size)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if rect.width() * ratio < preview.width():  # a painter would skip pixels, and thin strokes with them
            target = _snapped(target, ratio)
            key = (source, (target.size() * ratio).toSize().expandedTo(QSize(1, 1)))
            if not self._scaled or self._scaled[0] != key:
                part = preview if source == preview.rect() else preview.copy(source)
                self._scaled = key, part.scaled(key[1], mode=Qt.TransformationMode.SmoothTransformation)
            painter.drawImage(target, self._scaled[1])
        else:
            painter.drawImage(target, preview, QRectF(source))
        self._wanted = self._patch(visible, rect.width() * ratio)
        if self._wanted and self._cut:
            painter.drawImage(_snapped(_placed(rect, self._cut[0].area, self._original.size), ratio), self._cut[1])
        self._load_detail()

    def _patch(self, visible: QRectF, drawn: float) -> _Patch | None:
        """None while the preview has all the pixels that the screen can show."""
        width, _ = self._original.size
        if min(width, drawn) <= self._preview.width():
            return None
        left, top, right, bottom = area = _around(visible, self._original.size)
        scale = min(1, drawn / width)
        return _Patch(area, (max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))))

    def _load_detail(self) -> None:
        """One cut at a time: those that a drag passes meanwhile are never made."""
        if not (patch := self._wanted) or self.is_loading_detail or (self._cut and self._cut[0] == patch):
            return

        def done(image: QImage) -> None:
            self._cut, self.is_loading_detail = (patch, image), False
            self._repaint()

        self.is_loading_detail = True
        original = self._original
        # After a fault the preview stays, and asking about a region reports the cause.
        self._task_queue.run(lambda: to_qt(original.cut(patch.area, patch.size)), done, lambda _: done(QImage()))


def paint_outlines(painter: QPainter, page: QRectF, bounds: QRectF, outlines: Outlines) -> None:
    if outlines.tint:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(page, outlines.tint)
    paint_boxes(painter, QTransform(page.width(), 0, 0, page.height(), page.left(), page.top()), bounds, outlines.boxes)


def paint_boxes(painter: QPainter, placing: QTransform, bounds: QRectF, boxes: Sequence[Box]) -> None:
    labels, metrics = list(dict.fromkeys(box.label for box in boxes)), painter.fontMetrics()
    colours = {label: QColor(_BOX_COLOURS[index % len(_BOX_COLOURS)]) for index, label in enumerate(labels)}
    marks = [(box.label, placing.mapRect(rect_of(box)), colours[box.label]) for box in boxes]
    for box, (_, frame, colour) in zip(boxes, marks, strict=True):
        is_rough = isinstance(box, ScoredBox) and box.is_rough
        for pen in (QPen(QColor("black"), 4), QPen(colour, 2)):
            if is_rough:
                pen.setCapStyle(Qt.PenCapStyle.FlatCap)
                pen.setDashPattern([_DASH / pen.width()] * 2)
            painter.setPen(pen)
            painter.drawRect(frame)
    painter.setPen(QColor("black"))
    taken: list[QRectF] = []
    for label, frame, colour in marks:
        if label and frame.adjusted(-1, -1, 1, 1).intersects(bounds):
            text = metrics.elidedText(label, Qt.TextElideMode.ElideRight, int(bounds.width() / 2))
            tag = QRectF(0, 0, metrics.horizontalAdvance(text) + metrics.height() / 2, metrics.height() + 2)
            tag.moveTo(max(0, min(frame.left() - 1, bounds.right() - tag.width())), max(0, frame.top() - tag.height()))
            while any(map(tag.intersects, taken)) and tag.bottom() < bounds.bottom() - tag.height():
                tag.translate(0, tag.height() + 1)
            taken.append(tag)
            painter.fillRect(tag, colour)
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextSingleLine, text)


def _around(visible: QRectF, size: Size) -> Area:
    """The pixels that are visible, even partly."""
    (left, top, right, bottom), (width, height) = edges(visible), size
    left, top = min(int(left * width), width - 1), min(int(top * height), height - 1)
    right, bottom = max(left + 1, math.ceil(right * width)), max(top + 1, math.ceil(bottom * height))
    return left, top, min(width, right), min(height, bottom)


def _placed(rect: QRectF, area: Area, size: Size) -> QRectF:
    return within(
        rect, QRectF(QPointF(area[0] / size[0], area[1] / size[1]), QPointF(area[2] / size[0], area[3] / size[1]))
    )


def _snapped(target: QRectF, ratio: float) -> QRectF:
    """To the screen's own pixels: what is drawn between them is blurred."""
    corner, size = (target.topLeft() * ratio).toPoint(), (target.size() * ratio).toSize()
    return QRectF(QPointF(corner) / ratio, QSizeF(size) / ratio)

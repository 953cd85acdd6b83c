"""Which part of a picture is on show, and how large. Positions in a picture are fractions of its width and height."""

from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRectF, QSizeF

from desktop_vlm.types import Box
from desktop_vlm.ui.viewer.image_loading import LoadedPicture

WHOLE = QRectF(0, 0, 1, 1)
_MOST_FIT = 4  # a small picture is enlarged, but not into a blur
_MOST_ZOOM = 8


@dataclass
class Viewport:
    picture: QSizeF  # in its own pixels
    bounds: QSizeF = field(default_factory=lambda: QSizeF(1, 1))
    chosen: float | None = None  # the zoom, unless the picture is fitted to the view
    centre: QPointF = field(default_factory=lambda: QPointF(0.5, 0.5))

    @property
    def fit(self) -> float:
        most = max(_MOST_FIT, 64 / max(self.picture.width(), self.picture.height()))
        return min(self.bounds.width() / self.picture.width(), self.bounds.height() / self.picture.height(), most)

    @property
    def zoom(self) -> float:
        return max(self.fit, self.chosen or 0)

    @property
    def most(self) -> float:
        return max(_MOST_ZOOM, 2 * self.fit)

    @property
    def rect(self) -> QRectF:
        """Of the whole picture, in the view. It is centred where it fits, and elsewhere leaves no gap."""

        def start(bounds: float, length: float, centre: float) -> float:
            return (
                (bounds - length) / 2
                if length <= bounds
                else min(0, max(bounds - length, bounds / 2 - centre * length))
            )

        size = (self.picture * self.zoom).expandedTo(QSizeF(2, 2))
        left = start(self.bounds.width(), size.width(), self.centre.x())
        return QRectF(QPointF(left, start(self.bounds.height(), size.height(), self.centre.y())), size)

    @property
    def visible(self) -> QRectF:
        far = QPointF(self.bounds.width(), self.bounds.height())
        return QRectF(self.fraction_at(QPointF()), self.fraction_at(far)).intersected(WHOLE)

    @property
    def can_pan(self) -> bool:
        return self.zoom > self.fit and self.visible != WHOLE

    def fraction_at(self, point: QPointF) -> QPointF:
        return fraction_at(self.rect, point)

    def zoom_to(self, zoom: float | None, anchor: QPointF | None = None) -> None:
        """What is at `anchor` stays there. The picture is never smaller than when it is fitted."""
        anchor = self._middle if anchor is None else anchor
        held = self.fraction_at(anchor)
        self.chosen = None if zoom is None or zoom <= self.fit * 1.001 else min(zoom, self.most)
        size, away = self.picture * self.zoom, self._middle - anchor
        self.centre = held + QPointF(away.x() / size.width(), away.y() / size.height())
        self.pan(QPointF())

    def pan(self, by: QPointF) -> None:
        """Move the picture, as far as its edges allow."""
        self.centre = self.fraction_at(self._middle - by)
        self.centre = self.fraction_at(self._middle)

    def reveal(self, area: QRectF) -> None:
        if not self.visible.contains(area):
            self.centre = area.center()

    @property
    def _middle(self) -> QPointF:
        return QPointF(self.bounds.width() / 2, self.bounds.height() / 2)


def fraction_at(rect: QRectF, point: QPointF) -> QPointF:
    return QPointF((point.x() - rect.left()) / rect.width(), (point.y() - rect.top()) / rect.height())


def within(rect: QRectF, fractions: QRectF) -> QRectF:
    width, height = rect.width(), rect.height()
    corner = rect.topLeft() + QPointF(fractions.left() * width, fractions.top() * height)
    return QRectF(corner, QSizeF(fractions.width() * width, fractions.height() * height))


def rect_of(box: Box) -> QRectF:
    return QRectF(QPointF(box.left, box.top), QPointF(box.right, box.bottom))


def edges(area: QRectF) -> tuple[float, float, float, float]:
    return area.left(), area.top(), area.right(), area.bottom()


@dataclass(eq=False)
class PaneState:
    """A picture that the user has opened, with its chosen page and region."""

    whole: LoadedPicture
    page: int | None = None  # the page turned to, until that has been drawn and is the `whole`
    area: QRectF | None = None  # the chosen region, in fractions of the whole
    part: LoadedPicture | None = None  # that region, once it has been cut
    boxes: tuple[Box, ...] = ()  # in fractions of the whole

    def choose(self, area: QRectF | None) -> None:
        self.area, self.part = area, None

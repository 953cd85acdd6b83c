"""Which part of a picture is on show, and how large. Places in a picture are shares of its width and height."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF, QSizeF

from desktop_vlm.ui.viewer.image_loading import LoadedPicture

if TYPE_CHECKING:
    from desktop_vlm.types import Box

WHOLE = QRectF(0, 0, 1, 1)
_MOST_FIT = 4  # a small picture is enlarged, but not into a blur
_MOST_ZOOM = 8


@dataclass
class Viewport:
    picture: QSizeF  # in its own pixels
    room: QSizeF = field(default_factory=lambda: QSizeF(1, 1))
    chosen: float | None = None  # the zoom, unless the picture is fitted to the room
    centre: QPointF = field(default_factory=lambda: QPointF(0.5, 0.5))

    @property
    def fit(self) -> float:
        most = max(_MOST_FIT, 64 / max(self.picture.width(), self.picture.height()))
        return min(self.room.width() / self.picture.width(), self.room.height() / self.picture.height(), most)

    @property
    def zoom(self) -> float:
        return max(self.fit, self.chosen or 0)

    @property
    def most(self) -> float:
        return max(_MOST_ZOOM, 2 * self.fit)

    @property
    def place(self) -> QRectF:
        """Of the whole picture, in the room. It is centred where it fits, and elsewhere leaves no gap."""

        def start(room: float, length: float, centre: float) -> float:
            return (room - length) / 2 if length <= room else min(0, max(room - length, room / 2 - centre * length))

        size = (self.picture * self.zoom).expandedTo(QSizeF(2, 2))
        left = start(self.room.width(), size.width(), self.centre.x())
        return QRectF(QPointF(left, start(self.room.height(), size.height(), self.centre.y())), size)

    @property
    def seen(self) -> QRectF:
        far = QPointF(self.room.width(), self.room.height())
        return QRectF(self.share_at(QPointF()), self.share_at(far)).intersected(WHOLE)

    @property
    def can_pan(self) -> bool:
        return self.zoom > self.fit and self.seen != WHOLE

    def share_at(self, point: QPointF) -> QPointF:
        return share_at(self.place, point)

    def zoom_to(self, zoom: float | None, anchor: QPointF | None = None) -> None:
        """What is at `anchor` stays there. The picture is never smaller than when it is fitted."""
        anchor = self._middle if anchor is None else anchor
        held = self.share_at(anchor)
        self.chosen = None if zoom is None or zoom <= self.fit * 1.001 else min(zoom, self.most)
        size, away = self.picture * self.zoom, self._middle - anchor
        self.centre = held + QPointF(away.x() / size.width(), away.y() / size.height())
        self.pan(QPointF())

    def pan(self, by: QPointF) -> None:
        """Move the picture, as far as its edges allow."""
        self.centre = self.share_at(self._middle - by)
        self.centre = self.share_at(self._middle)

    def reveal(self, area: QRectF) -> None:
        if not self.seen.contains(area):
            self.centre = area.center()

    @property
    def _middle(self) -> QPointF:
        return QPointF(self.room.width() / 2, self.room.height() / 2)


def share_at(place: QRectF, point: QPointF) -> QPointF:
    return QPointF((point.x() - place.left()) / place.width(), (point.y() - place.top()) / place.height())


def within(place: QRectF, shares: QRectF) -> QRectF:
    width, height = place.width(), place.height()
    corner = place.topLeft() + QPointF(shares.left() * width, shares.top() * height)
    return QRectF(corner, QSizeF(shares.width() * width, shares.height() * height))


def edges(area: QRectF) -> tuple[float, float, float, float]:
    return area.left(), area.top(), area.right(), area.bottom()


@dataclass(eq=False)
class PaneState:
    whole: LoadedPicture
    page: int | None = None  # the page turned to, until that has been drawn and is the `whole`
    area: QRectF | None = None  # the chosen region, in shares of the whole
    part: LoadedPicture | None = None  # that region, once it has been cut
    boxes: tuple["Box", ...] = ()  # in shares of the whole

    def choose(self, area: QRectF | None) -> None:
        self.area, self.part = area, None

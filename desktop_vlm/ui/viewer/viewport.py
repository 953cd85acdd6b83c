"""Which part of a picture is on show, and how large. Positions in a picture are fractions of its width and height."""

from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QImage, QPolygonF, QTransform

from desktop_vlm.errors import Error
from desktop_vlm.history.record import Placement
from desktop_vlm.page import Corners
from desktop_vlm.types import Box
from desktop_vlm.ui.viewer.image_loading import LoadedPicture
from desktop_vlm.ui.viewer.text.page_text import PageText, Span

WHOLE = QRectF(0, 0, 1, 1)
_MOST_FIT = 4  # a small picture is enlarged, but not into a blur
_MOST_ZOOM = 8
_ILLEGIBLE, _LEGIBLE = 5, 16  # px: the height of a line of print
_LINES_SOUGHT = 3  # of a passage: its start is what must be on show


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
            """On a whole pixel, or a picture at full size would be blurred."""
            if length <= bounds:
                return (bounds - length) // 2
            return min(0, max(bounds - length, round(bounds / 2 - centre * length)))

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

    def reveal_print(self, area: QRectF) -> None:
        """Print that is too small to read, as on a very long page, is enlarged up to the width of the view."""
        if (height := area.height() * self.rect.height()) < _ILLEGIBLE:
            widest = self.bounds.width() / self.picture.width()
            self.zoom_to(max(self.zoom, min(widest, self.zoom * _LEGIBLE / max(height, 1e-6))))
        if not self.visible.contains(area.intersected(WHOLE)):
            self.centre = area.center()
            self.pan(QPointF())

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


def polygon_of(corners: Corners) -> QPolygonF:
    return QPolygonF([QPointF(*corner) for corner in corners])


def rotating(rotation: int) -> QTransform:
    """From fractions of a picture to fractions of it when it has been rotated clockwise."""
    return QTransform().translate(0.5, 0.5).rotate(rotation).translate(-0.5, -0.5)


def placed(area: QRectF, placement: Placement) -> QRectF:
    """From fractions of a region or a rotated picture to fractions of the page that it was made from."""
    left, top, right, bottom = placement.area
    return within(QRectF(left, top, right - left, bottom - top), rotating(-placement.rotation).mapRect(area))


class Mark(NamedTuple):
    """A place on a page."""

    page: int
    area: QRectF
    is_current: bool = True


class Outlines(NamedTuple):
    """Of what the person has named, in fractions of the page as it is rotated for show."""

    boxes: tuple[Box, ...]
    tint: QImage | None  # over its very pixels


@dataclass(eq=False)
class PaneState:
    """A picture or document that the user has opened, with its page in view, its region and what is marked on it.

    Places are in fractions of the page as its file has it, however it is rotated for show.
    """

    opened: LoadedPicture
    is_guest: bool = False  # on show for an earlier answer's evidence; questions are not about it
    whole: LoadedPicture = field(init=False)  # the page in view
    page: int | None = None  # the page turned to, until that has been drawn and is the `whole`
    area: QRectF | None = None  # the chosen region
    part: LoadedPicture | None = None  # that region, or the page as the user has rotated it, once it has been made
    boxes: tuple[Box, ...] = ()
    outlines: Outlines | None = None
    evidence: tuple[Mark, ...] = ()
    sought: Mark | None = None  # to be scrolled to, once
    rotations: dict[int, int] = field(default_factory=dict)  # by page: the user's
    found_rotations: dict[int, int] = field(default_factory=dict)  # and the reader's
    searchable: dict[int, str | Error] = field(default_factory=dict)  # by page
    # Of the page in view:
    text: PageText | None = None
    fault: Error | None = None  # why it has no text
    matches: list[Span] = field(default_factory=list)
    match: Span | None = None
    spoken: Span | None = None

    def __post_init__(self) -> None:
        self.whole = self.opened.as_page(self.opened.picture) if self.opened.picture.document else self.opened

    @property
    def number(self) -> int:
        return self.whole.picture.page if self.opened.picture.document else 1

    @property
    def count(self) -> int:
        return self.opened.picture.pages if self.opened.picture.document else 1

    @property
    def rotation(self) -> int:
        return self.rotations.get(self.number, self.found_rotations.get(self.number, 0))

    @property
    def is_read(self) -> bool:
        return bool(self.fault or (self.text and self.text.page))

    @property
    def needs_part(self) -> bool:
        return not self.part and (self.area is not None or bool(self.rotations.get(self.number)))

    @property
    def subject(self) -> LoadedPicture:
        """What a typed question is about."""
        return self.opened if self.area is None and self.opened.picture.document else self.part or self.opened

    def choose(self, area: QRectF | None) -> None:
        self.area, self.part = area, None

    def resume(self, part: LoadedPicture, placement: Placement) -> None:
        """As it was when an earlier conversation left off. Its page may have yet to be drawn."""
        number = placement.page or 1
        self.area, self.part = None if placement.is_whole else placed(WHOLE, placement), part
        self.page = None if number == self.number else number
        if placement.rotation:
            self.rotations[number] = placement.rotation

    def turn_to(self, whole: LoadedPicture) -> None:
        if whole is not self.whole:
            self.whole, self.boxes = whole, ()
            self.forget_text()
        if not (self.part and self.part.placement and self.part.placement.page == self.number):
            self.choose(None)

    def forget_text(self) -> None:
        self.text, self.fault, self.matches, self.match, self.spoken = None, None, [], None, None

    def seek_text(self, span: Span) -> None:
        if self.text and (outlines := self.text.outlines(span)):
            areas = [polygon_of(corners).boundingRect() for corners in outlines]
            self.sought = Mark(self.number, reduce(QRectF.united, areas[:_LINES_SOUGHT]))

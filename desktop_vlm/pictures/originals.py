"""A part of a picture at the best resolution that there is of it, also where the picture was reduced on reading."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from PIL import Image

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures import sidecar
from desktop_vlm.pictures.decoded import reduction
from desktop_vlm.pictures.loader import USEFUL_SIDE, Picture, open_image, read_picture

Source = str | bytes | Image.Image
Size = tuple[int, int]
Area = tuple[int, int, int, int]  # left, top, right and bottom, in the original's upright pixels

_KEPT_S = 30  # 200 megapixels take seconds to decode, and 800 MB to keep


class Original(Protocol):
    @property
    def size(self) -> Size: ...

    @property
    def is_lost(self) -> bool:
        """Whether a cut has had to make do with fewer pixels than were asked for."""

    def cut(self, area: Area, size: Size) -> Image.Image:
        """This area, scaled to `size`. It may take seconds."""


class Photo:
    """`source` is what the picture was read from, if that is known. Make it on a worker thread."""

    def __init__(
        self, picture: Picture, source: Source | None = None, read: Callable[[Source], Image.Image] = open_image
    ) -> None:
        self._read = read
        self.size, self.is_lost = picture.full_size, False
        self._reduced = picture.image
        self._source = None if picture.image.size == picture.full_size else source
        self._stamp = self._stamp_now()
        self._whole: Image.Image | None = None
        self._expiry: threading.Timer | None = None
        self._lock = threading.Lock()

    def cut(self, area: Area, size: Size) -> Image.Image:
        left, top, right, bottom = area
        across, down = self._reduced.width / self.size[0], self._reduced.height / self.size[1]
        image, box = self._reduced, (left * across, top * down, right * across, bottom * down)
        is_enough = size[0] <= (right - left) * across + 0.5 and size[1] <= (bottom - top) * down + 0.5
        if not is_enough and image.size != self.size and (whole := self._read_whole()):
            image, box = whole, area
        if box == area and size == (right - left, bottom - top):
            return image.crop(area)
        box = (box[0], box[1], min(box[2], image.width), min(box[3], image.height))
        return image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=2)

    def _read_whole(self) -> Image.Image | None:
        with self._lock:
            if self._whole is None and self._source is not None and self._stamp_now() == self._stamp:
                with suppress(PictureError):
                    whole = self._read(self._source)
                    self._whole = whole if whole.size == self.size else None
            self.is_lost = self._whole is None
            if self._expiry:
                self._expiry.cancel()
            self._expiry = threading.Timer(_KEPT_S, self._drop_whole)
            self._expiry.daemon = True
            self._expiry.start()
            return self._whole

    def _drop_whole(self) -> None:
        with self._lock:
            self._whole = self._expiry = None

    def _stamp_now(self) -> tuple[int, int, int | None] | None:
        """A file that has been saved over, or turned in its sidecar, holds another picture than the one on show."""
        if isinstance(self._source, str):
            with suppress(OSError):
                status = Path(self._source).stat()
                return status.st_size, status.st_mtime_ns, sidecar.orientation(Path(self._source))
        return None


def area_of(fractions: tuple[float, float, float, float], size: Size) -> Area:
    """From left, top, right and bottom in fractions of the picture. It lies inside, and holds at least a pixel."""

    def span(start: float, end: float, length: int) -> tuple[int, int]:
        first = min(max(round(start * length), 0), length - 1)
        return first, min(max(round(end * length), first + 1), length)

    (left, right), (top, bottom) = span(fractions[0], fractions[2], size[0]), span(fractions[1], fractions[3], size[1])
    return left, top, right, bottom


def read_region(original: Original, area: Area, name: str) -> Picture:
    """Pixel for pixel, unless the region is itself so large that a file of its size would be reduced."""
    width, height = area[2] - area[0], area[3] - area[1]
    factor = reduction((width, height), USEFUL_SIDE)
    return read_picture(original.cut(area, (max(1, width // factor), max(1, height // factor))), name)

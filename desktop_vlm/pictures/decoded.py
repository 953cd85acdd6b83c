"""What each format's reader hands to the loader, and what readers share: limits, orientation and choosing a frame."""

import hashlib
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from PIL import Image, ImageChops, ImageFilter, ImageStat

from desktop_vlm.language import tr

MAX_PIXELS = 250_000_000

_SLIVER = 32  # pixels across, which is too few for print
_LONGEST = 16  # times the side that is asked for
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_INVERSES = {6: 8, 8: 6}  # every other turn undoes itself

_MOST_FRAMES, _MOST_FRAME_PIXELS = 300, 100_000_000  # that are looked through
_WHILE_EMPTY = 8  # times as many, if none has anything in it
_EMPTY = 0.5  # as `_detail` measures it
_CLEARLY_MORE = 1.05
_DETAIL_SIDE = 96


@dataclass(frozen=True)
class Decoded:
    """Orientations are EXIF's, from 1 to 8."""

    image: Image.Image  # in any mode, with its ICC profile in `info`
    orientation: int = 1  # the file's own
    applied: int = 1  # the one that the decoder has already given the pixels
    full_size: tuple[int, int] | None = None  # if the decoder reduced them
    notices: tuple[str, ...] = ()
    pages: int = 1
    is_turn_outside_exif: bool = False  # EXIF is silent on it, so a sidecar that says "upright" merely repeats EXIF


class TooLarge(Exception):
    """Its `args` are the width and the height."""


class NoHeifDecoder(Exception):
    """pi-heif is not made for Windows on Arm."""


class NoMergedPicture(Exception):
    """A Photoshop file was saved without "Maximize compatibility"."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise TooLarge(width, height)


def reduction(size: tuple[int, int], side: int | None) -> int:
    """What to divide a picture's sides by, for the longer to come to between `side` and twice that.

    A long picture keeps more, as its print is sized to its shorter side: as many pixels as a square one may.
    """
    if not side:
        return 1
    by_sides = max(size) // side if min(size) < _SLIVER else min(max(size), 2 * min(size)) // side
    return max(1, by_sides, max(size) // (_LONGEST * side), math.ceil(math.sqrt(size[0] * size[1]) / (2 * side)))


def turned(image: Image.Image, applied: int, wanted: int) -> Image.Image:
    """With one orientation in place of another."""
    for step in (_INVERSES.get(applied, applied), wanted) if wanted != applied else ():
        if step in _TURNS:
            image = image.transpose(_TURNS[step])
    return image


def digest(image: Image.Image) -> str:
    """Of its size and pixels. In strips, as all at once would need the picture's memory twice more."""
    result, rows = hashlib.sha256(repr(image.size).encode()), max(1, 2**20 // image.width)
    for top in range(0, image.height, rows):
        result.update(image.crop((0, top, image.width, min(top + rows, image.height))).tobytes())
    return result.hexdigest()


def representative_frame(frames: Iterable[tuple[int, Image.Image]]) -> tuple[int, Image.Image]:
    """The earliest with about the most detail, as an animation may begin blank. Frames after damage do not count."""
    remaining = iter(frames)
    chosen, frame = next(remaining)
    image, most = frame.copy(), _detail(frame)
    limit = min(_MOST_FRAMES, _MOST_FRAME_PIXELS // (frame.width * frame.height))
    with suppress(Exception):  # decoders raise all kinds on bad bytes
        for seen, (index, frame) in enumerate(remaining, 2):
            if (detail := _detail(frame)) > _CLEARLY_MORE * most:
                chosen, image, most = index, frame.copy(), detail
            if seen >= (limit if most > _EMPTY else _WHILE_EMPTY * limit):
                break
    return chosen, image


def frame_notice(index: int, count: int | None) -> str:
    if count is None:
        return tr("Only frame {number} of a long animation was read.", number=index + 1)
    return tr("Only frame {number} of {total} of the animation was read.", number=index + 1, total=count)


def _detail(frame: Image.Image) -> float:
    """The mean strength of its edges. Alpha is multiplied in, as a fade may be made with it."""
    small = frame.convert("RGBA").convert("RGBa").resize((_DETAIL_SIDE, _DETAIL_SIDE), Image.Resampling.BOX)
    return sum(ImageStat.Stat(ImageChops.difference(small, small.filter(ImageFilter.BoxBlur(2)))).mean)

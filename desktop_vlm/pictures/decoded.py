"""What the reader of each format hands to the loader."""

from dataclasses import dataclass

from PIL import Image

MAX_PIXELS = 250_000_000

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


class NoMergedPicture(Exception):
    """A Photoshop file was saved without "Maximize compatibility"."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise TooLarge(width, height)


def turned(image: Image.Image, applied: int, wanted: int) -> Image.Image:
    """With one orientation in place of another."""
    for step in (_INVERSES.get(applied, applied), wanted) if wanted != applied else ():
        if step in _TURNS:
            image = image.transpose(_TURNS[step])
    return image


def valid_orientation(value: object) -> int:
    return value if isinstance(value, int) and value in _TURNS else 1

"""The frame that stands for an animation, which may begin or end with nothing to see."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from PIL import Image, ImageChops, ImageFilter, ImageStat

from desktop_vlm.language import tr

_MOST_FRAMES, _MOST_PIXELS = 300, 100_000_000  # that are looked through
_WHILE_EMPTY = 8  # times as many, if none has anything in it
_EMPTY = 0.5  # as `_detail` measures it
_CLEARLY_MORE = 1.05
_SIDE = 96


def representative(frames: Iterable[tuple[int, Image.Image]]) -> tuple[int, Image.Image]:
    """The earliest with about the most detail, and its index. Frames that follow damage do not count."""
    remaining = iter(frames)
    chosen, frame = next(remaining)
    image, most = frame.copy(), _detail(frame)
    limit = min(_MOST_FRAMES, _MOST_PIXELS // (frame.width * frame.height))
    with suppress(Exception):  # decoders raise all kinds on bad bytes
        for seen, (index, frame) in enumerate(remaining, 2):
            if (detail := _detail(frame)) > _CLEARLY_MORE * most:
                chosen, image, most = index, frame.copy(), detail
            if seen >= (limit if most > _EMPTY else _WHILE_EMPTY * limit):
                break
    return chosen, image


def of_image(image: Image.Image) -> Iterator[tuple[int, Image.Image]]:
    """In order, as each is drawn over the one before."""
    index = 0
    while True:
        image.load()
        yield index, image
        index += 1
        try:
            image.seek(index)
        except EOFError:
            return


def notice(index: int, count: int | None) -> str:
    if count is None:
        return tr("Only frame {number} of a long animation was read.", number=index + 1)
    return tr("Only frame {number} of {total} of the animation was read.", number=index + 1, total=count)


def _detail(frame: Image.Image) -> float:
    """The mean strength of its edges. Alpha is multiplied in, as a fade may be made with it."""
    small = frame.convert("RGBA").convert("RGBa").resize((_SIDE, _SIDE), Image.Resampling.BOX)
    return sum(ImageStat.Stat(ImageChops.difference(small, small.filter(ImageFilter.BoxBlur(2)))).mean)

"""What can be found out about a picture without a model: whether there is anything in it, and whether it has print."""

import math
from typing import Literal

from PIL import Image, ImageChops, ImageFilter

from desktop_vlm.language import for_later

FAINTEST = 10  # levels, of 255, by which a feature stands out from its surroundings
_HUES = {
    15: for_later("red"),
    45: for_later("orange"),
    70: for_later("yellow"),
    165: for_later("green"),
    200: for_later("turquoise"),
    260: for_later("blue"),
    300: for_later("purple"),
    345: for_later("pink"),
}

_WORKING_SIDE = 2048  # of a square as large as what is searched for print
_BLOCK = 32  # pixels: about a word
_SOME_PRINT = 3  # blocks
_MUCH_PRINT = 0.04  # of the blocks that have anything in them

_PAGE_PRINT, _PAGE_BACKGROUND = 16, 0.7  # blocks, and the share of all pixels that are background
_DENSE_PRINT = 0.3  # as `_MUCH_PRINT`. This much makes a page on any background, such as a chart's bars

Print = Literal["none", "some", "much", "page"]  # a page is print and little else: a chart, a receipt, a screen


def blank_colour(picture: Image.Image) -> str | None:
    """The colour of a picture that has nothing in it but a sensor's noise or a smooth change of light."""
    import numpy as np  # here, as the window starts without it

    small = picture.reduce(math.ceil(max(picture.size) / 512))
    difference = ImageChops.difference(small.filter(ImageFilter.BoxBlur(1)), small.filter(ImageFilter.BoxBlur(16)))
    if np.asarray(difference).max() >= FAINTEST:
        return None
    hue, saturation, light = np.asarray(small.resize((1, 1), Image.Resampling.BOX).convert("HSV"))[0, 0] / 255
    if light < 0.12:
        return for_later("black")
    if saturation < 0.12:
        return for_later("white") if light > 0.88 else for_later("grey")
    return next((name for end, name in _HUES.items() if hue * 360 < end), for_later("red"))


def amount_of_print(picture: Image.Image) -> Print:
    """By small blocks with strokes of ink on an even background. Leaves and fur have no such background."""
    import numpy as np

    factor = math.ceil(math.sqrt(picture.width * picture.height) / _WORKING_SIDE)
    grey = np.asarray(picture.convert("L").reduce(factor))
    rows, columns = (side // _BLOCK for side in grey.shape)
    if not rows * columns:
        return "none"
    grid = grey[: rows * _BLOCK, : columns * _BLOCK].reshape(rows, _BLOCK, columns, _BLOCK)
    blocks = grid.swapaxes(1, 2).reshape(-1, _BLOCK, _BLOCK)
    background = np.median(blocks[:, ::4, ::4], axis=(1, 2), keepdims=True).astype(np.int16)
    away = np.abs(blocks - background)
    ink = away > 50
    even = (away <= 6).mean(axis=(1, 2))
    # An edge or a rule is crossed in one direction only, and letters in both.
    crossings = (np.diff(ink, axis=axis).sum(axis=(1, 2)) for axis in (1, 2))
    printed = ((even >= 0.5) & (np.minimum(*crossings) >= _BLOCK)).sum()
    filled = (even < 0.97).sum()
    if printed >= _PAGE_PRINT and (even.mean() >= _PAGE_BACKGROUND or printed >= _DENSE_PRINT * filled):
        return "page"
    if printed and printed >= _MUCH_PRINT * filled:
        return "much"
    return "some" if printed >= _SOME_PRINT else "none"

"""Telling pages from charts and photos, by their pixels."""

import numpy as np
from PIL import Image, ImageDraw

from desktop_vlm.page import Page

_SAMPLES = 64  # along each side
_FLAT_LEVELS, _FLAT_SHARE = 8, 0.6
_SIDE = 256  # at which marks are compared with print
_MARK = 24  # levels from the paper's colour
_MOST_MARKS = 0.1  # the area of what is not print, as a share of the print's


def is_flat(picture: Image.Image) -> bool:
    """Whether most of it is one colour, as a card, a sheet or a dialog is."""
    grey = np.asarray(picture.resize((_SAMPLES, _SAMPLES), Image.Resampling.NEAREST).convert("L"), np.int16)
    return bool((np.abs(grey - np.median(grey)) <= _FLAT_LEVELS).mean() >= _FLAT_SHARE)


def is_only_print(picture: Image.Image, page: Page) -> bool:
    """Whether little but paper lies between its lines."""
    small = np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BOX, reducing_gap=2), np.int16)
    mask = Image.new("1", (_SIDE, _SIDE))
    pen = ImageDraw.Draw(mask)
    for each in (*page.lines, *page.codes, *page.tick_boxes):
        pen.polygon([(x * _SIDE, y * _SIDE) for x, y in each.corners], fill=1)
    left, top, right, bottom = mask.getbbox() or (0, 0, _SIDE, _SIDE)
    printed, colours = np.asarray(mask)[top:bottom, left:right], small[top:bottom, left:right]
    if not len(between := colours[~printed]):
        return True
    marks = (np.abs(between - np.median(between, axis=0)).max(axis=1) > _MARK).sum()
    return bool(marks <= _MOST_MARKS * printed.sum())

"""Telling pages from charts and photos, by their pixels."""

import re
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from desktop_vlm.page import Page
from desktop_vlm.pipelines.receipts import is_receipt

Appearance = Literal["print", "chart", "mixed", "empty"]  # a letter; a graph; a web page or a sign; bare paper

_SAMPLES = 64  # along each side
_FLAT_LEVELS, _FLAT_SHARE, _EMPTY_SHARE = 8, 0.6, 0.997
_SIDE = 256  # at which marks are compared with print
_MARK = 24  # levels from the paper's colour
_RULE = 5  # pixels at that size, which a rule is thinner than
_MOST_DRAWN, _MOST_ON_RECEIPT = 0.05, 0.15
_FIGURE = re.compile(r"\W{0,2}\d[\d\W]*[A-Za-z]{0,2}|.{0,30}\d ?%")
_LEAST_FIGURES, _CHART_SHARE = 3, 0.2  # of a chart's lines


def is_flat(picture: Image.Image, share: float = _FLAT_SHARE) -> bool:
    """Whether most of it is one colour, as a card, a sheet or a dialog is."""
    grey = np.asarray(picture.resize((_SAMPLES, _SAMPLES), Image.Resampling.NEAREST).convert("L"), np.int16)
    return bool((np.abs(grey - np.median(grey)) <= _FLAT_LEVELS).mean() >= share)


def appearance_of(picture: Image.Image, page: Page) -> Appearance:
    if not page.lines:
        return "empty" if not (page.codes or page.has_unread_script) and is_flat(picture, _EMPTY_SHARE) else "mixed"
    if (drawn := _drawn_share(picture, page)) <= _MOST_DRAWN:
        return "print"
    if is_receipt(page):  # with a stamp or a logo; or a shop's web page
        return "print" if drawn <= _MOST_ON_RECEIPT else "mixed"
    figures = sum(bool(_FIGURE.fullmatch(line.text)) for line in page.lines)
    return "chart" if figures >= max(_LEAST_FIGURES, _CHART_SHARE * len(page.lines)) else "mixed"


def _drawn_share(picture: Image.Image, page: Page) -> float:
    """The area of what lies among its lines, over theirs. Thin grey marks, such as a table's rules, do not count."""
    small = np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BOX, reducing_gap=2), np.int16)
    mask = Image.new("1", (_SIDE, _SIDE))
    pen = ImageDraw.Draw(mask)
    for each in (*page.lines, *page.codes, *page.tick_boxes):
        pen.polygon([(x * _SIDE, y * _SIDE) for x, y in each.corners], fill=1)
    left, top, right, bottom = mask.getbbox() or (0, 0, _SIDE, _SIDE)
    printed, colours = np.asarray(mask)[top:bottom, left:right], small[top:bottom, left:right]
    if printed.all() or not printed.any():
        return 0
    away = (colours - np.median(colours[~printed], axis=0)) * ~printed[..., None]
    marks = Image.fromarray(np.abs(away).max(axis=2) > _MARK).convert("L")
    thick = np.asarray(marks.filter(ImageFilter.MinFilter(_RULE)).filter(ImageFilter.MaxFilter(_RULE))) > 0
    return float((thick | (np.ptp(away, axis=2) > _MARK)).sum() / printed.sum())

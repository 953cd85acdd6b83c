"""Whether pixels seem to hold print: a row of upright strokes, close together, on plain ground.

It is asked of a page drawn without its text. A wrong yes only sends the page to the reader, so it leans that way.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Grey = NDArray[np.uint8]
Indexes = NDArray[np.intp]

_CONTRAST = 28  # grey levels across an edge
_GAP = 14  # pixels between the edges of one word, at the most
_LEAST_EDGES = 4  # along a row of pixels: two strokes
_HEIGHTS = (4, 40)  # in pixels. Larger print is found in a reduced picture
_LEAST_SHAPE = 0.33  # the share of its contrast that level and upright rules cannot account for
# The least length of a word in heights, and of edges to a height. Sideways print is rarer, so more is asked of it.
_LEVEL, _SIDEWAYS = (1.9, 1.5), (3.0, 3.2)
_REDUCTION = 3
_MARGIN = 40  # pixels of a page's white border that are kept


def has_print(grey: Grey, may_be_sideways: bool) -> bool:
    rows, columns = np.flatnonzero(grey.min(axis=1) < 255), np.flatnonzero(grey.min(axis=0) < 255)
    if not len(rows):
        return False
    grey = grey[max(0, rows[0] - _MARGIN) : rows[-1] + _MARGIN, max(0, columns[0] - _MARGIN) : columns[-1] + _MARGIN]
    return _has_any_size(grey, may_be_sideways) and _has_any_size(_without_codes(grey), may_be_sideways)


def _without_codes(grey: Grey) -> Grey:
    """A QR code looks like print, and many a bill has one."""
    import zxingcpp

    grey = grey.copy()
    for code in zxingcpp.read_barcodes(
        grey, zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode), return_errors=True
    ):
        place = code.position
        corners = np.array(
            [(each.x, each.y) for each in (place.top_left, place.top_right, place.bottom_left, place.bottom_right)]
        )
        (left, top), (right, bottom) = np.maximum(corners.min(axis=0) - 2, 0), corners.max(axis=0) + 3
        grey[top:bottom, left:right] = grey[top, left]
    return grey


def _has_any_size(grey: Grey, may_be_sideways: bool) -> bool:
    while min(grey.shape) > 2 * _HEIGHTS[0]:
        if _has_rows_of_print(grey, *_LEVEL) or (may_be_sideways and _has_rows_of_print(grey.T, *_SIDEWAYS)):
            return True
        grey = np.asarray(Image.fromarray(grey).reduce(_REDUCTION))
    return False


def _has_rows_of_print(grey: Grey, least_length: float, least_edges: float) -> bool:
    rows, lefts, rights, counts = _busy_stretches(grey)
    if not len(rows):
        return False
    labels = _connected(rows, lefts, rights, grey.shape[1])
    order = np.argsort(labels, kind="stable")
    firsts = np.flatnonzero(np.r_[True, np.diff(labels[order]) != 0])
    top, bottom = np.minimum.reduceat(rows[order], firsts), np.maximum.reduceat(rows[order], firsts) + 1
    left, right = np.minimum.reduceat(lefts[order], firsts), np.maximum.reduceat(rights[order], firsts) + 3
    height, width, edges = bottom - top, right - left, np.add.reduceat(counts[order], firsts)
    is_likely = (height >= _HEIGHTS[0]) & (height <= _HEIGHTS[1]) & (width >= least_length * height)
    is_likely &= (edges >= 5 * height) & (edges >= least_edges * width)
    is_likely &= np.add.reduceat((rights - lefts + 3)[order], firsts) >= 0.55 * width * height
    return any(_is_print(grey, *box) for box in np.stack([left, top, right, bottom], axis=1)[is_likely].tolist())


def _busy_stretches(grey: Grey) -> tuple[Indexes, Indexes, Indexes, Indexes]:
    """Of rows of pixels, where light and dark follow each other closely: the row, its ends and its count of edges."""
    after, before = grey[:, 2:], grey[:, :-2]
    is_rising = after > before
    is_edge = np.maximum(after, before) - np.minimum(after, before) > _CONTRAST
    rows, columns = np.divmod(np.flatnonzero(is_edge), is_edge.shape[1])
    rising = is_rising[rows, columns]
    is_new = np.r_[True, (np.diff(rows) != 0) | (np.diff(columns) > _GAP)][: len(rows)]
    firsts = np.flatnonzero(is_new)
    if not len(firsts):
        return firsts, firsts, firsts, firsts
    counts = np.add.reduceat((is_new | np.r_[True, rising[1:] != rising[:-1]]).astype(np.intp), firsts)
    is_busy = counts >= _LEAST_EDGES
    lasts = np.r_[firsts[1:], len(rows)] - 1
    return rows[firsts][is_busy], columns[firsts][is_busy], columns[lasts][is_busy], counts[is_busy]


def _connected(rows: Indexes, lefts: Indexes, rights: Indexes, width: int) -> Indexes:
    """A label for each stretch, shared with those that it touches in the next row."""
    starts, ends = rows * width + lefts, rows * width + rights
    first, last = np.searchsorted(ends, starts + width), np.searchsorted(starts, ends + width, side="right")
    counts = np.maximum(last - first, 0)
    upper = np.repeat(np.arange(len(rows)), counts)
    lower = np.arange(len(upper)) - np.repeat(np.cumsum(counts) - counts - first, counts)
    labels = np.arange(len(rows))
    while (labels[upper] != labels[lower]).any():
        one, other = labels[upper], labels[lower]
        np.minimum.at(labels, np.maximum(one, other), np.minimum(one, other))
        while (labels[labels] != labels).any():
            labels = labels[labels]
    return labels


def _is_print(grey: Grey, left: int, top: int, right: int, bottom: int) -> bool:
    """Unlike texture, it has one plain ground above, below and between its strokes; unlike a grid, it has shapes."""
    patch = grey[top:bottom, left:right].astype(np.float32)
    spread, reach = float(patch.std()), max(3, (bottom - top) // 2)
    as_rules = np.outer(patch.mean(axis=1), patch.mean(axis=0)) / max(patch.mean(), 1)
    if (patch - as_rules).std() < _LEAST_SHAPE * spread:
        return False
    margins = grey[max(0, top - reach) : top, left:right], grey[bottom : bottom + reach, left:right]
    grounds = [margin[margin.std(axis=1).argmin()] for margin in margins if len(margin)]
    if not grounds or max(each.std() for each in grounds) > spread / 4:
        return False
    levels, extremes = np.array([each.mean() for each in grounds]), np.percentile(patch, (5, 95))
    return bool(np.ptp(levels) < spread and np.abs(extremes - levels.mean()).min() < 0.6 * spread)

"""From the detector's map of where print is to a box around each line (Differentiable Binarization)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from desktop_vlm.families.family import Pixels
from desktop_vlm.graph.weights import Floats

Detector = Callable[[Pixels], Floats]  # for each pixel, the probability that it is in the core of a line
Points = NDArray[np.float64]  # [..., 2]: x and y
Indexes = NDArray[np.intp]

_STRIDE = 32  # the detector's sides are multiples of this
_TILE_PIXELS = 1_000_000  # bounds its memory
_OVERLAP = 64  # pixels on either side of a seam between tiles
_THRESHOLD = 0.3
_LEAST_SCORE = 0.6
_UNCLIP = 1.6  # a line's box is its core, grown by this times the core's area over its perimeter


@dataclass(frozen=True)
class LineBox:
    """A rectangle in the picture's pixels."""

    x: float  # of its centre
    y: float
    length: float  # along the print
    height: float
    angle: float  # of the direction of reading, clockwise from rightwards, in radians
    score: float = 1.0

    @property
    def axes(self) -> Points:
        """Unit vectors along the print and down it."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]])

    def corners(self, start: float = 0, end: float = 1) -> Points:
        """Of the part between these shares of its length, clockwise from the print's top left."""
        shares = np.array([[start, 0], [end, 0], [end, 1], [start, 1]]) - 0.5
        return shares * (self.length, self.height) @ self.axes + (self.x, self.y)

    def turned(self, quarters: int) -> "LineBox":
        """The same rectangle, read in another direction."""
        length, height = (self.height, self.length) if quarters % 2 else (self.length, self.height)
        return replace(self, length=length, height=height, angle=self.angle + quarters * math.pi / 2)


def probability_map(picture: Image.Image, detect: Detector) -> NDArray[np.uint8]:
    """In 255ths. A large picture is seen in overlapping tiles, whose edges are left out."""
    width, height = picture.size
    pixels = np.pad(np.asarray(picture), ((0, -height % _STRIDE), (0, -width % _STRIDE), (0, 0)), "edge")
    found = np.empty(pixels.shape[:2], np.uint8)
    side = math.isqrt(_TILE_PIXELS)
    columns = _spans(pixels.shape[1], max(side * 3 // 2, _TILE_PIXELS // pixels.shape[0]))
    rows = _spans(pixels.shape[0], _TILE_PIXELS // max(seen.stop - seen.start for seen, _ in columns))
    for seen_rows, kept_rows in rows:
        for seen_columns, kept_columns in columns:
            tile = detect(np.ascontiguousarray(pixels[seen_rows, seen_columns]))
            found[seen_rows, seen_columns][kept_rows, kept_columns] = tile[kept_rows, kept_columns] * 255
    return found[:height, :width]


def _spans(length: int, most: int) -> list[tuple[slice, slice]]:
    """Along one side: what each tile sees, and the part of that which is kept."""
    count = 1 if length <= most else math.ceil(length / (most - 2 * _OVERLAP))
    cuts = [length // _STRIDE * index // count * _STRIDE for index in range(count + 1)]
    spans = []
    for start, end in pairwise(cuts):
        first = max(0, start - _OVERLAP)
        spans.append((slice(first, min(length, end + _OVERLAP)), slice(start - first, end - first)))
    return spans


def find_boxes(probabilities: NDArray[np.uint8]) -> list[LineBox]:
    """Each lies along its longer side, within a quarter turn of rightwards."""
    width = probabilities.shape[1] + 1
    flat = np.pad(probabilities, ((0, 0), (1, 0))).ravel()  # so that no run goes on into the next row
    edges = np.flatnonzero(np.diff(flat > _THRESHOLD * 255, append=False)) + 1
    if not len(edges):
        return []
    starts, ends = edges[::2], edges[1::2]
    sums = np.add.reduceat(np.append(flat, np.uint8(0)), edges, dtype=np.uint32)[::2]
    labels = _components(starts, ends, width)
    order = np.argsort(labels, kind="stable")
    boxes = []
    for runs in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        lengths = ends[runs] - starts[runs]
        score = sums[runs].sum() / lengths.sum() / 255
        if score >= _LEAST_SCORE and lengths.sum() >= 6:
            rows, lefts = np.divmod(starts[runs], width)
            boxes.append(_box_around(rows, lefts - 1, lengths, float(score)))
    return boxes


def _components(starts: Indexes, ends: Indexes, width: int) -> Indexes:
    """For each run of pixels, the first run of those that it is joined to."""
    first, last = np.searchsorted(ends, starts - width, "right"), np.searchsorted(starts, ends - width, "left")
    counts = last - first  # of the runs that it touches in the row above
    lower = np.repeat(np.arange(len(starts)), counts)
    upper = np.arange(len(lower)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    labels = np.arange(len(starts))
    while (apart := labels[lower] != labels[upper]).any():
        one, other = labels[lower[apart]], labels[upper[apart]]
        np.minimum.at(labels, np.maximum(one, other), np.minimum(one, other))
        while ((parents := labels[labels]) != labels).any():
            labels = parents
    return labels


def _box_around(rows: Indexes, lefts: Indexes, lengths: Indexes, score: float) -> LineBox:
    area = lengths.sum()
    xs, ys = lefts + lengths / 2, rows + 0.5
    dx, dy = xs - xs @ lengths / area, ys - ys @ lengths / area
    xx, yy, xy = (dx * dx + (lengths * lengths - 1) / 12) @ lengths, dy * dy @ lengths, dx * dy @ lengths
    angle = math.atan2(2 * xy, xx - yy) / 2
    cos, sin = math.cos(angle), math.sin(angle)
    points = np.stack([np.concatenate([lefts + 0.5, lefts + lengths - 0.5]), np.tile(ys, 2)], axis=1)
    along = points @ np.array([[cos, -sin], [sin, cos]])
    low, high = along.min(axis=0), along.max(axis=0)
    (length, height), (u, v) = (high - low + 1).tolist(), ((high + low) / 2).tolist()
    margin = _UNCLIP * length * height / (length + height)
    return LineBox(u * cos - v * sin, u * sin + v * cos, length + margin, height + margin, angle, score)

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
from desktop_vlm.pictures.components import Indexes, label_runs, runs_of

Detector = Callable[[Pixels], Floats]  # for each pixel, the probability that it is in the core of a line
Points = NDArray[np.float64]  # [..., 2]: x and y

_STRIDE = 32  # the detector's sides are multiples of this
_TILE_PIXELS = 640_000  # each takes 250 bytes in the detector
_OVERLAP = 64  # pixels on either side of a seam between tiles
_PLAIN = 14  # levels between the darkest and the lightest pixel of a square with nothing on it
_THRESHOLD = 0.3
_LEAST_SCORE, _LEAST_PIXELS = 0.45, 6  # of a core. Lone digits score low, so the recogniser has the last word
_SQUARISH, _SURE_OF_ANGLE = 1.4, 5  # heights. In a line shorter than the second, one tall letter tilts the axis
_MOST_TILT = math.radians(30)
_SLANTED = 1.4  # a line has an angle of its own if its neighbours' would make its box this much larger
_UNCLIP = 1.6  # a line's box is its core, grown by this times the core's area over its perimeter
_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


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
    def is_long(self) -> bool:
        return self.length >= 2 * self.height

    @property
    def axes(self) -> Points:
        """Unit vectors along the print and down it."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]])

    def corners(self) -> Points:
        """Clockwise from the print's top left."""
        corners: Points = _SQUARE * (self.length, self.height) @ self.axes + (self.x, self.y)
        return corners

    def holds(self, other: "LineBox") -> bool:
        """Whether the other's centre is inside it."""
        offsets = np.abs(self.axes @ (other.x - self.x, other.y - self.y))
        return bool((offsets < (self.length / 2, self.height / 2)).all())

    def part(self, start: float, end: float) -> "LineBox":
        """Between these shares of its length."""
        x, y = (self.axes[0] * self.length * ((start + end) / 2 - 0.5) + (self.x, self.y)).tolist()
        return replace(self, x=x, y=y, length=self.length * (end - start))

    def facing(self, angle: float) -> "LineBox":
        """The same rectangle, read in whichever of its four directions is nearest to this."""
        return self.turned(round((angle - self.angle) / (math.pi / 2)))

    def turned(self, quarters: int) -> "LineBox":
        """The same rectangle, read in another direction."""
        length, height = (self.height, self.length) if quarters % 2 else (self.length, self.height)
        return replace(self, length=length, height=height, angle=self.angle + quarters * math.pi / 2)


def probability_map(picture: Image.Image, detect: Detector) -> NDArray[np.uint8]:
    """In 255ths. A large picture is seen in overlapping tiles, whose edges are left out."""
    width, height = picture.size
    pixels = np.pad(np.asarray(picture), ((0, -height % _STRIDE), (0, -width % _STRIDE), (0, 0)), "edge")
    found = np.zeros(pixels.shape[:2], np.uint8)
    side = math.isqrt(_TILE_PIXELS)
    columns = _spans(pixels.shape[1], max(side * 3 // 2, _TILE_PIXELS // pixels.shape[0]))
    rows = _spans(pixels.shape[0], _TILE_PIXELS // max(seen.stop - seen.start for seen, _ in columns))
    for seen_rows, kept_rows in rows:
        for seen_columns, kept_columns in columns:
            tile = _detect_marked(pixels[seen_rows, seen_columns], detect)
            found[seen_rows, seen_columns][kept_rows, kept_columns] = tile[kept_rows, kept_columns]
    return found[:height, :width]


def _detect_marked(pixels: Pixels, detect: Detector) -> NDArray[np.uint8]:
    """Plain margins are not shown to the detector."""
    found = np.zeros(pixels.shape[:2], np.uint8)
    bands = pixels.reshape(len(pixels) // _STRIDE, _STRIDE, -1)
    highest, lowest = (
        pick(pick(bands, axis=1).reshape(len(bands), -1, _STRIDE, 3), axis=2) for pick in (np.max, np.min)
    )
    is_marked = (highest - lowest).max(axis=2) > _PLAIN
    if is_marked.any():
        rows, columns = (np.flatnonzero(is_marked.any(axis=axis)) * _STRIDE for axis in (1, 0))
        part = tuple(slice(max(0, each[0] - _STRIDE), each[-1] + 2 * _STRIDE) for each in (rows, columns))
        found[part] = detect(np.ascontiguousarray(pixels[part])) * 255
    return found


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
    """A long one lies along its longer side. A short one shows no direction, and takes that of level ones near it."""
    cores = _cores(probabilities)
    boxes = [core.box(core.angle) for core in cores]
    long = [box for box in boxes if box.is_long and abs(math.remainder(box.angle, math.pi / 2)) < _MOST_TILT]
    places, angles = np.array([(box.x, box.y) for box in long]), np.array([box.angle for box in long])
    lengths = np.array([box.length for box in long])
    for index, box in enumerate(boxes):
        if box.length < _SURE_OF_ANGLE * box.height:
            near = 0.0
            if long:
                weights = lengths**3 / (np.square(places - (box.x, box.y)).sum(axis=1) + lengths**2)
                near = float(np.angle(weights @ np.exp(4j * angles))) / 4  # a right angle makes no difference
            upright = cores[index].box(near)
            if (
                box.length < _SQUARISH * box.height
                or upright.length * upright.height < _SLANTED * box.length * box.height
            ):
                boxes[index] = upright if upright.length >= upright.height else upright.turned(1)
    return boxes


@dataclass(frozen=True)
class _Core:
    """Joined pixels of the map: the middle of a line."""

    outline: Points
    angle: float  # of its principal axis
    score: float

    @classmethod
    def of_runs(cls, rows: Indexes, lefts: Indexes, lengths: Indexes, score: float) -> "_Core":
        xs, ys = lefts + lengths / 2, rows + 0.5
        dx, dy = xs - xs @ lengths / lengths.sum(), ys - ys @ lengths / lengths.sum()
        xx, yy, xy = (dx * dx + (lengths * lengths - 1) / 12) @ lengths, dy * dy @ lengths, dx * dy @ lengths
        outline = np.stack([np.concatenate([lefts + 0.5, lefts + lengths - 0.5]), np.tile(ys, 2)], axis=1)
        return cls(outline, math.atan2(2 * xy, xx - yy) / 2, score)

    def box(self, angle: float) -> LineBox:
        cos, sin = math.cos(angle), math.sin(angle)
        along = self.outline @ np.array([[cos, -sin], [sin, cos]])
        low, high = along.min(axis=0), along.max(axis=0)
        (length, height), (u, v) = (high - low + 1).tolist(), ((high + low) / 2).tolist()
        margin = _UNCLIP * length * height / (length + height)
        return LineBox(u * cos - v * sin, u * sin + v * cos, length + margin, height + margin, angle, self.score)


def _cores(probabilities: NDArray[np.uint8]) -> list[_Core]:
    is_core = probabilities > round(_THRESHOLD * 255)
    rows, lefts, rights = runs_of(is_core)
    if not len(rows):
        return []
    lengths, labels = rights - lefts, label_runs(rows, lefts, rights)
    totals = np.add.reduceat(probabilities[is_core], lengths.cumsum() - lengths, dtype=np.uint32)
    order = np.argsort(labels, kind="stable")
    cores = []
    for runs in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        pixels = lengths[runs].sum()
        if pixels >= _LEAST_PIXELS and (score := float(totals[runs].sum() / pixels / 255)) >= _LEAST_SCORE:
            cores.append(_Core.of_runs(rows[runs], lefts[runs], lengths[runs], score))
    return cores

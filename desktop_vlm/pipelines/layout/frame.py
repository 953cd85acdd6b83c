"""The page's own frame: upright, level and seen from straight ahead, with reading going from left to right."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.page import Corners

Floats = NDArray[np.floating[Any]]

_LONG = 3  # heights: the direction of a shorter line is not to be trusted
_MOST_PAIRS = 600


@dataclass(frozen=True)
class Frame:
    """A homography from shares of the picture to the page, whose units are about the picture's pixels."""

    matrix: Floats
    is_mirrored: bool = False  # as for a script that is read from right to left

    def to_page(self, corners: Sequence[Corners] | Floats) -> Floats:
        return mapped(self.matrix, np.asarray(corners, dtype=float).reshape(-1, 4, 2))

    def to_picture(self, left: float, top: float, right: float, bottom: float) -> Corners:
        if self.is_mirrored:
            left, right = right, left
        box = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        first, second, third, fourth = ((x, y) for x, y in mapped(np.linalg.inv(self.matrix), box).tolist())
        return first, second, third, fourth


def find_frame(lines: Sequence[Corners], size: tuple[int, int], rotation: int, is_right_to_left: bool) -> Frame:
    matrix = np.array([[size[0], 0, -size[0] / 2], [0, size[1], -size[1] / 2], [0, 0, 1]])
    corners = np.asarray(lines, dtype=float).reshape(-1, 4, 2)
    matrix = _turn(_direction(mapped(matrix, corners), rotation)) @ matrix
    for correction in (_level_lines, _plumb_margins):
        if len(corners) >= 4:
            corrected = correction(mapped(matrix, corners)) @ matrix
            matrix = corrected if is_moderate(corrected) else matrix
    return Frame(np.diag([-1.0 if is_right_to_left else 1, 1, 1]) @ matrix, is_right_to_left)


def is_moderate(matrix: Floats) -> bool:
    """Its horizon is neither in nor near the picture."""
    depths = np.array([(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]) @ matrix[2]
    return bool(depths.min() > 0.3 * depths.max())


def direction_of(lines: Sequence[Corners], size: tuple[int, int], rotation: int) -> float:
    """In which the print runs, in degrees clockwise from rightwards."""
    return math.degrees(_direction(np.asarray(lines, dtype=float).reshape(-1, 4, 2) * size, rotation))


def axes_of(corners: Floats) -> tuple[Floats, Floats, Floats]:
    """The middles of each line's first and last edges, and its height."""
    starts, ends = (corners[:, 0] + corners[:, 3]) / 2, (corners[:, 1] + corners[:, 2]) / 2
    across = (corners[:, 3] + corners[:, 2] - corners[:, 0] - corners[:, 1]) / 2
    return starts, ends, np.maximum(np.hypot(*across.T), 1e-3)


def mapped(matrix: Floats, points: Floats) -> Floats:
    result: Floats = (points @ matrix[:2, :2].T + matrix[:2, 2]) / (points @ matrix[2, :2] + matrix[2, 2])[..., None]
    return result


def _turn(angle: float) -> Floats:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def _direction(corners: Floats, rotation: int) -> float:
    """The weighted median of the lines' directions."""
    upright = -math.radians(rotation)
    starts, ends, heights = axes_of(corners)
    along = ends - starts
    lengths = np.hypot(*along.T)
    if not (is_long := lengths > 1.5 * heights).any():
        return upright
    angles = (np.arctan2(along[is_long, 1], along[is_long, 0]) - upright + math.pi) % math.tau - math.pi
    order = np.argsort(angles)
    weights = np.cumsum(lengths[is_long][order] ** 2)
    return upright + float(angles[order][np.searchsorted(weights, weights[-1] / 2)])


def _level_lines(corners: Floats) -> Floats:
    """Seen from one side, lines fan out from a vanishing point: slope = tilt + fan * (y - slope * x)."""
    starts, ends, heights = axes_of(corners)
    along = ends - starts
    is_long = (along[:, 0] > _LONG * heights) & (np.abs(along[:, 1]) < 0.4 * along[:, 0])
    if is_long.sum() < 4:
        return np.eye(3)
    slopes, (x, y) = along[is_long, 1] / along[is_long, 0], (starts + ends)[is_long].T / 2
    noise = 0.1 * heights[is_long] / along[is_long, 0] + 0.002
    terms = np.stack([np.ones_like(y), y - slopes * x], axis=1)
    weights = 1 / noise
    for _ in range(4):  # reweighted least squares, so that a stamp or a signature does not count
        fit = np.linalg.lstsq(terms * weights[:, None], slopes * weights, rcond=None)[0]
        errors = (slopes - terms @ fit) / noise
        weights = 1 / noise / np.sqrt(1 + errors**2)
    tilt, fan = fit
    if abs(fan) * np.ptp(y) < 0.01 or np.minimum(errors**2, 9).sum() + 6 > np.minimum((slopes / noise) ** 2, 9).sum():
        return np.eye(3)
    return np.array([[1, 0, 0], [-tilt, 1, 0], [fan, 0, 1]])


def _plumb_margins(corners: Floats) -> Floats:
    """Seen from below, margins converge: dx/dy = lean + taper * x. Find the two that line up the most ends of lines."""
    starts, ends, heights = axes_of(corners)
    height, margins = float(np.median(heights)), np.outer(heights, (0.2, 0))  # a taller box has wider margins
    x, dx, dy = np.concatenate([_pairs(points, height) for points in (starts + margins, ends - margins)], axis=1)
    if len(x) < 6:
        return np.eye(3)
    x, dx, dy = (each[:: len(x) // _MOST_PAIRS + 1].astype(np.float32) for each in (x, dx, dy))
    reach = max(float(np.abs(np.concatenate([starts, ends])[:, 0]).max()), height)

    def aligned(leans: Floats, tapers: Floats) -> Floats:
        slopes = leans.astype(np.float32)[:, None] + tapers.astype(np.float32)[:, None] * (x / reach)
        counts: Floats = np.maximum(1 - ((dx - slopes * dy) / (0.25 * height)) ** 2, 0).sum(axis=1)
        return counts * (1 - 0.15 * np.abs(tapers) - 0.1 * np.abs(leans))  # of equals, the least change

    lean = taper = 0.0
    for step, count in ((0.03, 10), (0.006, 4)):
        steps = np.arange(-count, count + 1) * step
        leans, tapers = (each.ravel() for each in np.meshgrid(lean + steps, taper + steps))
        scores = aligned(leans, tapers)
        lean, taper = float(leans[scores.argmax()]), float(tapers[scores.argmax()])
    if scores.max() < 1.15 * aligned(np.zeros(1), np.zeros(1))[0] + 5:
        return np.eye(3)
    return np.array([[1, -lean, 0], [0, 1, 0], [0, taper / reach, 1]])


def _pairs(points: Floats, height: float) -> Floats:
    """The x, dx and dy of points that may be on one margin, some lines apart."""
    points = points[np.argsort(points[:, 1])][:: len(points) // 400 + 1]
    dx, dy = (points[None, :, axis] - points[:, None, axis] for axis in (0, 1))
    upper, lower = np.nonzero((dy > 0.6 * height) & (dy < 12 * height) & (np.abs(dx) < 0.4 * dy))
    return np.stack([(points[upper, 0] + points[lower, 0]) / 2, dx[upper, lower], dy[upper, lower]])

"""Correcting a page's frame by its pixels, where the lines' boxes are too short or too few to give it.

In the right frame, the edges of letters, rules and margins pile up on few rows and columns (projection profiles).
"""

import math

import numpy as np
from PIL import Image

from desktop_vlm.pipelines.layout.frame import Floats, Frame, is_moderate, mapped

_LINE_HEIGHT = 14  # pixels, at which edges are looked for
_MOST_POINTS = 7000
_STAGES = ((0.024, 5, 3), (0.008, 2, 5), (0.0027, 2, 9))  # the step in slope, steps each way, and bins to a line
_UPRIGHT_POWER = 1.4  # under 2, lest the paper's edge outweigh all the margins and rules
_SWAP = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, 1]])


def straightened(frame: Frame, square: Frame, grey: Image.Image, lines: Floats, height: float) -> Frame:
    """`square` is the picture with nothing corrected but quarter turns. `lines` are corners, in the picture."""
    points, gradients = _edges(grey, height)
    outline = frame.to_page(lines).reshape(-1, 2)
    on_page = mapped(frame.matrix, points)
    is_near = ((on_page > outline.min(axis=0) - height) & (on_page < outline.max(axis=0) + height)).all(axis=1)
    down = frame.matrix[1, :2] / grey.size
    is_level = np.abs(gradients @ down) > 0.75 * np.hypot(*gradients.T) * np.hypot(*down)
    level, upright = (points[is_near & each] for each in (is_level, ~is_level))
    level, upright = (each[:: len(each) // _MOST_POINTS + 1] for each in (level, upright))
    if min(len(level), len(upright)) < 200:
        return frame
    matrix, still = frame.matrix, np.zeros((1, 2))
    if _piles(mapped(square.matrix, level), still, height / 9) >= _piles(mapped(matrix, level), still, height / 9):
        matrix = square.matrix
        slopes = np.array([(0, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)]) * 0.003
        if not _piles(mapped(matrix, level), slopes, height / 9).argmax():  # as in a screenshot
            return square if _is_plumb(square, frame, upright, height) else frame
    matrix = _levelled(mapped(matrix, level), height, is_level=True) @ matrix
    # The margins that the boxes suggested may be chance, so start from a frame without them too.
    starts = (_SWAP @ matrix, _SWAP @ _unsheared(matrix, grey.size))
    ends = [_levelled(mapped(each, upright), height, is_level=False) @ each for each in starts]
    matrix = _SWAP @ max(ends, key=lambda each: _piles(mapped(each, upright), still, height / 9, _UPRIGHT_POWER)[0])
    return Frame(matrix, frame.is_mirrored) if is_moderate(matrix) else frame


def _unsheared(matrix: Floats, size: tuple[int, int]) -> Floats:
    """With the same level lines, and parallel upright ones that are square to them in the middle of the picture."""
    inverse = np.linalg.inv(matrix)
    x, y = mapped(matrix, np.array([0.5, 0.5]))
    dx, dy = np.diff(mapped(inverse, np.array([(x, y), (x + 1, y)])), axis=0)[0] * size
    across, down, depth = matrix @ np.array([-dy / size[0], dx / size[1], 0])  # where upright lines meet
    result: Floats = np.array([[1, -across / down, 0], [0, 1, 0], [0, -depth / down, 1]]) @ matrix
    return result


def _is_plumb(square: Frame, frame: Frame, upright: Floats, height: float) -> bool:
    one, other = (
        _piles(mapped(_SWAP @ each.matrix, upright), np.zeros((1, 2)), height / 5) for each in (square, frame)
    )
    return bool(1.2 * one[0] >= other[0])


def _edges(grey: Image.Image, height: float) -> tuple[Floats, Floats]:
    """Points where the brightness changes sharply, in shares of the picture, and the direction of each change."""
    factor = max(1, int(height / _LINE_HEIGHT), math.isqrt(grey.width * grey.height // 3_000_000))
    pixels = np.asarray(grey.reduce(factor), np.int16)
    dx, dy = pixels[1:-1, 2:] - pixels[1:-1, :-2], pixels[2:, 1:-1] - pixels[:-2, 1:-1]
    places = np.flatnonzero(np.abs(dx) + np.abs(dy) > 20)
    random = np.random.default_rng(0)
    places = random.choice(places, min(len(places), 6 * _MOST_POINTS), replace=False, shuffle=True)
    y, x = np.divmod(places, max(dx.shape[1], 1))
    points = np.stack([x, y], axis=1) + 1 + random.random((len(x), 2))  # anywhere in its pixel, lest the grid count
    return points * factor / grey.size, np.stack([dx.ravel()[places], dy.ravel()[places]], axis=1).astype(float)


def _piles(points: Floats, slopes: Floats, width: float, power: float = 2) -> Floats:
    """How sharply the points fall into rows, for each pair of slopes: at their top, and at their bottom."""
    x, y = (points - (points.min(axis=0) + points.max(axis=0)) / 2).astype(np.float32).T / np.float32(width)
    tilts, fans = (each.astype(np.float32)[:, None] for each in _tilt_and_fan(slopes, float(np.ptp(y))))
    rows = (y - tilts * x) / np.maximum(1 + fans * x, 0.2)
    count = int(np.ptp(rows)) + 2
    bins = (rows - rows.min()).astype(np.intp) + count * np.arange(len(slopes))[:, None]
    counts = np.bincount(bins.ravel(), minlength=count * len(slopes)).reshape(-1, count)
    counts = counts[:, 1:] + counts[:, :-1]  # so that it matters less where the bins part
    piles: Floats = (np.abs(counts[:, 2:] - counts[:, :-2]).astype(np.float32) ** power).sum(axis=1)
    return piles


def _tilt_and_fan(slopes: Floats, extent: float) -> tuple[Floats, Floats]:
    return slopes.mean(axis=1), (slopes[:, 1] - slopes[:, 0]) / max(extent, 1e-6)


def _levelled(points: Floats, height: float, is_level: bool) -> Floats:
    """The homography that piles these points into rows, if one does so clearly better than none."""
    best, power = np.zeros(2), 2 if is_level else _UPRIGHT_POWER
    for step, count, bins in _STAGES:
        steps = np.arange(-count, count + 1) * step
        slopes = best + np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 2)
        some = points[:: 1 + (count > 2)]
        best = slopes[(_piles(some, slopes, height / bins, power) * (1 - 0.5 * np.abs(slopes).sum(axis=1))).argmax()]
    before, after = _piles(points, np.array([(0, 0), best]), height / bins, power)
    if after < 1.1 * before + len(points) * (1 if is_level else 0.25):
        return np.eye(3)
    (tilt,), (fan,) = _tilt_and_fan(best[None], float(np.ptp(points[:, 1])))
    x, y = (points.min(axis=0) + points.max(axis=0)) / 2
    centring = np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]])
    correction: Floats = np.array([[1, tilt * is_level, 0], [-tilt, 1, 0], [fan, 0, 1]]) @ centring
    return correction

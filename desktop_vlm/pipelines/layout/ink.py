"""The picture as the page's frame shows it, and the rules that are drawn on it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from desktop_vlm.pictures.components import bounds_of, label_runs, runs_of
from desktop_vlm.pipelines.layout.frame import Frame
from desktop_vlm.pipelines.layout.pieces import Rule

Grey = NDArray[np.uint8]

_LINE_HEIGHT = 17  # pixels: a picture is reduced while its usual line stays this high
_MOST_PIXELS = 12_000_000
_MOST_RULES = 1500  # each way


@dataclass(frozen=True)
class Ink:
    """Dark print on light, whichever the picture has. A pixel's place on the page is `origin + scale * (x, y)`."""

    grey: Grey
    origin: tuple[float, float]
    scale: int
    height: float  # of the usual line, in these pixels
    noise: float  # the standard deviation of blank paper


def ink_of(grey: Image.Image, frame: Frame, height: float) -> Ink:
    corners = frame.to_page([((0, 0), (1, 0), (1, 1), (0, 1))])[0]
    origin, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    scale = max(1, int(height / _LINE_HEIGHT), math.ceil(math.sqrt(extent.prod() / _MOST_PIXELS)))
    small = grey.reduce(scale)
    paper = int(np.median(np.asarray(small)[::7, ::7]))
    to_small = np.diag([grey.width / scale, grey.height / scale, 1]) @ np.linalg.inv(frame.matrix)
    matrix = to_small @ np.array([[scale, 0, origin[0]], [0, scale, origin[1]], [0, 0, 1]])
    matrix /= matrix[2, 2]
    size = (max(1, round(extent[0] / scale)), max(1, round(extent[1] / scale)))
    if not np.allclose(matrix, np.eye(3), atol=1e-6):
        factors = matrix.ravel()[:8].tolist()
        small = small.transform(size, Image.Transform.PERSPECTIVE, factors, Image.Resampling.BILINEAR, fillcolor=paper)
    pixels = np.asarray(small)
    sample = pixels[::5].astype(np.int16)
    noise = float(np.median(np.abs(sample[:, 2::5] - sample[:, :-2:5]))) if pixels.shape[1] > 2 else 0
    return Ink(pixels if paper >= 100 else ~pixels, (float(origin[0]), float(origin[1])), scale, height / scale, noise)


def find_rules(ink: Ink) -> tuple[list[Rule], list[Rule]]:
    """The level ones and the upright ones, each in order."""
    x, y = ink.origin
    return _rules(ink, ink.grey, 2.5, y, x), _rules(ink, ink.grey.T, 1.1, x, y)


def _rules(ink: Ink, grey: Grey, shortest: float, across: float, along: float) -> list[Rule]:
    """By long, straight changes of brightness, so that the edge of a shaded row counts as a drawn line does."""
    chunk = 4
    if grey.shape[0] < 3 or grey.shape[1] < chunk:
        return []
    above, below = grey[:-2, : grey.shape[1] // chunk * chunk], grey[2:, : grey.shape[1] // chunk * chunk]
    is_edge = np.maximum(above, below) - np.minimum(above, below) > min(max(7, 3 * ink.noise), 100)
    counts = sum(is_edge[:, start::chunk].view(np.uint8) for start in range(chunk))
    is_straight = np.asarray(counts) >= chunk - 1
    rows, lefts, rights = runs_of(is_straight)
    is_long = (rights - lefts) * chunk >= 0.8 * ink.height
    runs = rows[is_long], lefts[is_long], rights[is_long]
    bounds = bounds_of(*runs, label_runs(*runs)) * [chunk, 1, chunk, 1]
    lengths, thicknesses = bounds[:, 2] - bounds[:, 0], bounds[:, 3] - bounds[:, 1]
    is_rule = thicknesses < 0.4 * ink.height + 0.015 * lengths + 2
    bounds = bounds[is_rule][np.argsort(-lengths[is_rule])[: 8 * _MOST_RULES]]
    parts = [Rule((top + bottom) / 2 + 1, left, right) for left, top, right, bottom in bounds.tolist()]
    rules = [rule for rule in _joined(parts, ink.height) if rule.end - rule.start >= shortest * ink.height]
    rules = sorted(rules, key=lambda rule: rule.start - rule.end)[:_MOST_RULES]
    return sorted(Rule(across + at * ink.scale, along + a * ink.scale, along + b * ink.scale) for at, a, b in rules)


def _joined(parts: list[Rule], height: float) -> list[Rule]:
    """The two edges of a line, and its parts between crossings and breaks."""
    reach = max(0.25 * height, 4)
    rules: list[Rule] = []
    latest: dict[int, int] = {}  # by band, the rule that was last added to
    for part in sorted(parts, key=lambda part: part.start):
        band = round(part.at / reach)
        near = (latest[each] for each in (band, band - 1, band + 1) if each in latest)
        for place in near:
            rule = rules[place]
            if abs(rule.at - part.at) <= reach and part.start <= rule.end + 0.5 * height:
                share = (part.end - part.start) / (part.end - part.start + rule.end - rule.start)
                rules[place] = Rule(rule.at + (part.at - rule.at) * share, rule.start, max(rule.end, part.end))
                break
        else:
            place = len(rules)
            rules.append(part)
        latest[band] = place
    return rules

"""The picture as the page's frame shows it, and the rules that are drawn on it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from desktop_vlm.pictures.components import bounds_of, label_runs, runs_of
from desktop_vlm.pipelines.layout.frame import Floats, Frame
from desktop_vlm.pipelines.layout.pieces import Rule

Grey = NDArray[np.uint8]

_LINE_HEIGHT = 19  # pixels: a picture is reduced while its usual line stays this high
_BEYOND = np.array([30, 5])  # heights beside and under the print in which its boxes and rules may lie
_MOST_PIXELS = 12_000_000
_CHUNK = 4  # pixels along a rule that are judged together, as the bytes of one word
_MOST_RULES = 1500  # each way


@dataclass(frozen=True)
class Ink:
    """Dark print on light, whichever the picture has. A pixel's place on the page is `origin + scale * (x, y)`."""

    grey: Grey
    origin: tuple[float, float]
    scale: int
    height: float  # of the usual line, in these pixels
    noise: float  # the standard deviation of blank paper


def ink_of(grey: Image.Image, frame: Frame, lines: Floats, height: float) -> Ink:
    """`lines` are the corners of the print, in the picture."""
    whole, printed = frame.to_page([((0, 0), (1, 0), (1, 1), (0, 1))])[0], frame.to_page(lines).reshape(-1, 2)
    origin = whole.min(axis=0) + ((printed.min(axis=0) - _BEYOND * height - whole.min(axis=0)).clip(0) // 12 * 12)
    extent = (np.minimum(whole.max(axis=0), printed.max(axis=0) + _BEYOND * height) - origin).clip(1)
    scale = max(1, int(height / _LINE_HEIGHT), math.ceil(math.sqrt(extent.prod() / _MOST_PIXELS)))
    small = grey.reduce(scale)
    paper, is_dark = _paper(np.asarray(small), lines)
    to_small = np.diag([grey.width / scale, grey.height / scale, 1]) @ np.linalg.inv(frame.matrix)
    matrix = to_small @ np.array([[scale, 0, origin[0]], [0, scale, origin[1]], [0, 0, 1]])
    matrix /= matrix[2, 2]
    size = (max(1, round(extent[0] / scale)), max(1, round(extent[1] / scale)))
    if np.allclose(matrix[:, :2], np.eye(3)[:, :2], atol=1e-9):
        left, top = matrix[:2, 2].round().astype(int).tolist()
        small = small.crop((left, top, min(left + size[0], small.width), min(top + size[1], small.height)))
    else:
        factors = matrix.ravel()[:8].tolist()
        small = small.transform(size, Image.Transform.PERSPECTIVE, factors, Image.Resampling.BILINEAR, fillcolor=paper)
    pixels = np.asarray(small)
    sample = pixels[::5].astype(np.int16)
    noise = float(np.median(np.abs(sample[:, 2::5] - sample[:, :-2:5]))) if pixels.shape[1] > 2 else 0
    return Ink(~pixels if is_dark else pixels, (float(origin[0]), float(origin[1])), scale, height / scale, noise)


def _paper(pixels: Grey, lines: Floats) -> tuple[int, bool]:
    """Its brightness, and whether the print is lighter; from the lines alone, as a page may lie on a dark table."""
    shares = np.random.default_rng(0).random((2, 40, 1, 1))
    points = lines[:, 0] + shares[0] * (lines[:, 1] - lines[:, 0]) + shares[1] * (lines[:, 3] - lines[:, 0])
    x, y = (points.clip(0, 0.9999) * pixels.shape[::-1]).astype(int).T
    low, paper, high = np.percentile(pixels[y, x], (3, 50, 97), axis=1)
    return int(np.median(paper)), bool((high - paper).sum() > (paper - low).sum())


def find_rules(ink: Ink, lines: Floats) -> tuple[list[Rule], list[Rule]]:
    """The level ones and the upright ones, each in order. `lines` are the corners of the print, on the page."""
    boxes = (np.concatenate([lines.min(axis=1), lines.max(axis=1)], axis=1) - np.tile(ink.origin, 2)) / ink.scale
    owners = np.full([side // _CHUNK + 1 for side in ink.grey.shape], -1, np.int32)
    for place, (left, top, right, bottom) in enumerate((boxes / _CHUNK).round().clip(0).astype(int).tolist()):
        owners[top:bottom, left:right] = place
    x, y = ink.origin
    level = _rules(_strokes(ink, ink.grey, owners, boxes[:, ::2]), ink.height, 2.5)
    upright = _rules(_strokes(ink, np.ascontiguousarray(ink.grey.T), owners.T, boxes[:, 1::2]), ink.height, 1.1)
    return (
        [Rule(y + at * ink.scale, x + start * ink.scale, x + end * ink.scale) for at, start, end in level],
        [Rule(x + at * ink.scale, y + start * ink.scale, y + end * ink.scale) for at, start, end in upright],
    )


def _strokes(ink: Ink, grey: Grey, owners: NDArray[np.int32], extents: Floats) -> list[Rule]:
    """Long, level changes of brightness, so that the edge of a shaded row counts as a drawn line does."""
    grey = grey[:, : grey.shape[1] // _CHUNK * _CHUNK].astype(np.int16)
    change, least = grey[2:] - grey[:-2], max(7, round(3 * ink.noise))
    found = []
    for is_edge in (change > least, change < -least):
        is_straight = np.bitwise_count(is_edge.view(np.uint32)) >= _CHUNK - 1
        is_straight[:, 2:-2] |= is_straight[:, :-4] & is_straight[:, 1:-3] & is_straight[:, 3:-1] & is_straight[:, 4:]
        rows, lefts, rights = runs_of(is_straight)  # over the crossings of other rules
        is_long = (rights - lefts) * _CHUNK >= 0.8 * ink.height
        runs = rows[is_long], lefts[is_long], rights[is_long]
        found.append(bounds_of(*runs, label_runs(*runs)) * [_CHUNK, 1, _CHUNK, 1])
    left, top, right, bottom = np.concatenate(found).T
    at = (top + bottom) / 2 + 1
    owner = owners[(at // _CHUNK).astype(int), (left + right) // (2 * _CHUNK)]
    is_letter = (owner >= 0) & (left > extents[owner, 0] - _CHUNK) & (right < extents[owner, 1] + _CHUNK)
    kept = np.flatnonzero(~is_letter & (bottom - top < 0.4 * ink.height + 0.015 * (right - left) + 2))
    kept = kept[np.argsort((left - right)[kept])[: 8 * _MOST_RULES]]
    return list(map(Rule, at[kept].tolist(), left[kept].tolist(), right[kept].tolist()))


def _rules(strokes: list[Rule], height: float, shortest: float) -> list[Rule]:
    rules = [rule for rule in _joined(strokes, height) if rule.end - rule.start >= shortest * height]
    return sorted(sorted(rules, key=lambda rule: rule.start - rule.end)[:_MOST_RULES])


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

"""Finding a printed page that lies on something darker, and the sides on which it leaves the picture."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from desktop_vlm.pictures.components import label_runs, runs_of
from desktop_vlm.pipelines.ranking.masks import (
    Bounds,
    Levels,
    Mask,
    Side,
    box_of,
    from_each_side,
    largest_region,
    spread,
)

_SIDE = 320  # pixels along the longer side, at which print is still marks
_STROKE = 3  # pixels each way: darker marks narrower than twice this are print
_INK = 0.88  # of the paper's level
_LEAST_AREA, _LEAST_TABLE = 0.03, 0.12  # of the picture
_LEAST_CONTRAST = 1.2  # of the paper with what it lies on
_DARKEST = 70  # levels
_MOST_DENT = 2.5  # pixels by which the outline may lie inside a straight one, on average
_LEAST_MARKS, _LEAST_LINES = 8, 4
_MARK, _BARE_TABLE = 0.2, 0.002  # of the paper's level; and the share of a bare table that may be marked
_LEAST_INK, _MOST_INK = 0.01, 0.5
_MOST_ROUGH, _MOST_COLOUR = 0.035, 0.3  # of bare paper, as shares of its level
_LEAST_CONTACT = 0.3  # of the page's own length: less is a corner of a page that lies askew
_MARGIN = 0.03  # of the longer side: print that comes this near an edge runs off it


@dataclass(frozen=True)
class Paper:
    cut: tuple[Side, ...]
    box: Bounds
    is_alone: bool  # nothing around it has marks like print, as the rest of a screen does


def find_paper(image: Image.Image) -> Paper | None:
    """None also for a page that fills the picture: nothing tells that from a scan."""
    small = image.copy()
    small.thumbnail((_SIDE, _SIDE), Image.Resampling.BOX)
    if min(small.size) < 16 * _STROKE:
        return None
    colours = np.asarray(small)
    grey = np.minimum(np.minimum(colours[..., 0], colours[..., 1]), colours[..., 2])  # so that pale wood is darker
    bare = ~spread(~spread(grey, _STROKE), _STROKE)  # a closing, which wipes the print out
    middle = _split(bare)
    for threshold in (_split(bare[bare >= middle]), middle):  # the higher one parts it from pale things beside it
        if paper := _paper_in(largest_region(bare > threshold), colours, grey, bare):
            return paper
    return None


def _paper_in(region: Mask, colours: Levels, grey: Levels, bare: Levels) -> Paper | None:
    sheet = _filled(region)
    if not _LEAST_AREA <= sheet.mean() <= 1 - _LEAST_TABLE or not _is_convex(sheet):
        return None
    inner = region & ~spread(~sheet, 2)
    ink = (grey < _INK * bare) & inner
    level = float(np.median(bare[region]))
    table = np.percentile(bare[spread(sheet, _STROKE + 1) & ~spread(sheet, _STROKE - 1)], 75)
    rim = np.percentile(bare[spread(~sheet, _STROKE + 1) & ~spread(~sheet, _STROKE - 1)], 25)
    if rim < max(_LEAST_CONTRAST * table, _DARKEST) or not _is_printed(colours, bare, inner, ink, level):
        return None
    rest = ~spread(sheet, 2 * _STROKE)
    opened = spread(~spread(~grey, _STROKE), _STROKE)
    is_alone = bool((bare - opened > _MARK * level)[rest].sum() <= _BARE_TABLE * rest.sum())
    if _lines(ink) < (1 if is_alone and sheet.mean() < 0.5 else _LEAST_LINES):  # small, faint print runs together
        return None
    return Paper(_cut_sides(sheet, ink), box_of(sheet), is_alone)


def _cut_sides(sheet: Mask, ink: Mask) -> tuple[Side, ...]:
    margin = round(_MARGIN * max(sheet.shape))
    touched, overrun = [], []
    for side, paper in from_each_side(sheet).items():
        if paper[:, 0].sum() >= _LEAST_CONTACT * paper.any(axis=1).sum():
            touched.append(side)
            if from_each_side(ink)[side][:, :margin].sum() >= margin:
                overrun.append(side)
    # A page that was scanned lies against two or three edges of the glass, and has its margins.
    return tuple(touched if len(touched) == 1 or (overrun and len(touched) == 2) else overrun)


def _is_printed(colours: Levels, bare: Levels, inner: Mask, ink: Mask, level: float) -> bool:
    """Smooth, pale and with many small marks, as a sky, a wall or a plate is not."""
    if not inner.any() or not _LEAST_INK <= ink.sum() / inner.sum() <= _MOST_INK:
        return False
    tint = np.median(colours[inner & ~ink][::7], axis=0)
    steps = np.abs(bare[4:, 4:].astype(np.int16) - bare[:-4, :-4])[inner[4:, 4:] & inner[:-4, :-4]]
    is_paper = (
        steps.size and np.ptp(tint) <= _MOST_COLOUR * tint.max() and np.percentile(steps, 40) <= _MOST_ROUGH * level
    )
    return bool(is_paper and len(np.unique(label_runs(*runs_of(ink)))) >= _LEAST_MARKS)


def _lines(ink: Mask) -> int:
    """How many lines of marks there are with gaps between them, at the angle that shows them best."""
    chance = np.random.default_rng(0)
    points = chance.permutation(np.argwhere(ink))[:3000]
    rows, columns = (points + chance.random(points.shape)).T  # or the grid of pixels would show as slanting lines
    angles = np.radians(np.arange(0, 180, 1.5))[:, None]
    places = (rows * np.cos(angles) + columns * np.sin(angles) + 1.5 * _SIDE).astype(np.intp)
    profiles = np.stack([np.bincount(each, minlength=3 * _SIDE) for each in places])
    profile = profiles[(np.diff(profiles, axis=1) ** 2).sum(axis=1).argmax()]
    windows = sliding_window_view(profile, 4 * _STROKE + 1)
    middle, before, after = windows[:, 2 * _STROKE], windows[:, : 2 * _STROKE], windows[:, 2 * _STROKE + 1 :]
    rise = middle - np.maximum(before.min(axis=1), after.min(axis=1))
    is_top = (middle > before[:, -2:].max(axis=1)) & (middle >= after[:, :2].max(axis=1))
    return int((is_top & (rise >= np.maximum(0.6 * middle, 3.5 * np.sqrt(middle)))).sum())


def _split(levels: Levels) -> int:
    """Otsu's threshold."""
    shares = np.bincount(levels.ravel(), minlength=256) / levels.size
    below, sums = shares.cumsum(), (shares * np.arange(256)).cumsum()
    return int(np.argmax((sums[-1] * below - sums) ** 2 / np.maximum(below * (1 - below), 1e-9)))


def _filled(region: Mask) -> Mask:
    """With the pictures that are printed on it, also those that an edge of the photo runs through."""
    spans = (
        np.maximum.accumulate(region, axis) & np.flip(np.maximum.accumulate(np.flip(region, axis), axis), axis)
        for axis in (0, 1)
    )
    filled: Mask = next(spans) | next(spans)
    return filled if region.sum() >= 0.7 * filled.sum() else region


def _is_convex(sheet: Mask) -> bool:
    """Whether it fills the polygon of its outermost points, as a sheet with straight sides does."""
    rows = np.flatnonzero(sheet.any(axis=1))
    lefts, rights = sheet[rows].argmax(axis=1), sheet.shape[1] - sheet[rows, ::-1].argmax(axis=1)
    points = np.concatenate([lefts + 1j * rows, rights + 1j * rows])
    corners = points[(points[:, None] * np.exp(-2j * np.pi * np.arange(90) / 90)).real.argmax(axis=0)]
    area = abs((corners.conj() * np.roll(corners, 1)).imag.sum()) / 2
    outline = (spread(sheet, 1) & ~sheet).sum()  # which leaves out the picture's own edges
    return bool(area - sheet.sum() <= _MOST_DENT * outline)

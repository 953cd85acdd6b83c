"""Small squares and circles in a page's ink, and what is in them. Which are tick boxes is for the print to say."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from desktop_vlm.pictures.components import Indexes, bounds_of, label_runs, runs_of
from desktop_vlm.pipelines.layout.ink import Ink

Mask = NDArray[np.bool_]
Bounds = tuple[int, int, int, int]  # left, top, right, bottom
Content = Literal["empty", "marked", "solid", "light tick"]

_SMALLEST, _LARGEST = 0.36, 2.6  # in heights of the usual line
_MOST = 3000  # blots that are looked at
_AROUND = np.linspace(0, math.tau, 32, endpoint=False)


@dataclass(frozen=True)
class Shape:
    """In the page's frame."""

    left: float
    top: float
    right: float
    bottom: float
    is_round: bool
    content: Content
    clearance: float  # to the nearest ink on its left or right, as a share of its size
    room: float  # the same, on its other side
    is_exact: bool  # as a letter is not: as wide as high, and truly round, or with straight sides and corners alike

    @property
    def size(self) -> float:
        return (self.right - self.left + self.bottom - self.top) / 2

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2


def find_shapes(ink: Ink) -> list[Shape]:
    around = np.asarray(Image.fromarray(ink.grey).filter(ImageFilter.BoxBlur(round(ink.height))))
    mask = around - np.minimum(ink.grey, around) > min(max(14, 3.5 * ink.noise), 100)
    rows = mask[:, :-2] | mask[:, 2:]
    with_middle = rows | mask[:, 1:-1]
    mask[1:-1, 1:-1] &= rows[1:-1] | with_middle[:-2] | with_middle[2:]  # without lone specks
    bridged = mask.copy()  # a scan's thin lines have breaks
    bridged[:, 1:] |= mask[:, :-1]
    bridged[1:] |= bridged[:-1].copy()
    runs = runs_of(bridged)
    blots = bounds_of(*runs, label_runs(*runs)) - [0, 0, 1, 1]
    widths, heights = (blots[:, 2:] - blots[:, :2]).T
    short, long = np.minimum(widths, heights), np.maximum(widths, heights)
    is_fit = (short >= max(_SMALLEST * ink.height, 9)) & (long <= 1.6 * _LARGEST * ink.height) & (long <= 2.2 * short)
    is_fit &= (long <= 1.35 * short) | (short >= 0.6 * ink.height)  # only a mark that overshoots makes it oblong
    shapes: dict[Bounds, Shape | None] = {}
    clean = []
    for left, top, right, bottom in _standing_apart(mask, blots[is_fit])[:_MOST].tolist():
        blot, own = (left, top, right, bottom), mask[top:bottom, left:right]
        shapes[blot], is_round = None, _is_circle(own)
        outline = (
            (0, 0, *own.shape[::-1])
            if is_round
            else _square_in(own, bridged[top : bottom + 1, left : right + 1], ink.height)
        )
        if outline:
            box = (left + outline[0], top + outline[1], left + outline[2], top + outline[3])
            shapes[blot] = shape = _shape(ink, mask, blot, box, is_round)
            if shape.content == "empty" and shape.is_exact and shape.room > 0.6:
                clean.append((box, is_round))
    unclear = [blot for blot, each in shapes.items() if not each or (each.content != "empty" and not each.is_exact)]
    for blot, box, is_round in _overdrawn(mask, bridged, unclear, clean):
        known, shape = shapes[blot], _shape(ink, mask, blot, box, is_round)
        if not known or (is_round and shape.size > 0.85 * known.size):  # a ring with a cross on it has corners
            shapes[blot] = replace(shape, is_exact=False)
    return [*filter(None, shapes.values())]


def _standing_apart(mask: Mask, blots: Indexes) -> Indexes:
    """Without most letters, which have another close beside them; for speed alone."""
    left, top, right, bottom = blots.T[:, :, None, None]
    rows = (top + (bottom - top) * np.linspace(0.25, 0.8, 9)[:, None]).astype(int)

    def is_clear(reach: float) -> Mask:
        steps = (np.minimum(right - left, bottom - top) * reach * np.linspace(0.25, 1, 4)).astype(int)
        sides = np.clip([left - 1 - steps, right + steps], 0, mask.shape[1] - 1)
        return np.asarray(mask[rows, sides].any(axis=3).sum(axis=2) <= 2)

    return blots[is_clear(0.13).all(axis=0) & is_clear(0.4).any(axis=0)]


def _is_circle(blot: Mask) -> bool:
    height, width = blot.shape
    if abs(height - width) > 0.1 * height + 1 or blot[[0, 0, -1, -1], [0, -1, 0, -1]].any():
        return False

    def ring(inset: float) -> Mask:
        x, y = (width / 2 - inset) * np.cos(_AROUND) + width / 2, (height / 2 - inset) * np.sin(_AROUND) + height / 2
        return np.asarray(blot[y.astype(int).clip(0, height - 1), x.astype(int).clip(0, width - 1)])

    is_closed = (ring(0.5) | ring(1.3) | ring(1 + 0.05 * width)).mean() > 0.9
    return bool(is_closed and not ring(-max(0.07 * width, 1.2))[4::8].any())


def _square_in(blot: Mask, bridged: Mask, line_height: float) -> Bounds | None:
    """Its sides are the outermost rows and columns that are mostly ink; a pen's strokes cross them at a slant."""
    rows, columns = (
        np.flatnonzero(counts >= 0.62 * counts.max()) for counts in (bridged.sum(axis=1), bridged.sum(axis=0))
    )
    left, top, right, bottom = int(columns[0]), int(rows[0]), int(columns[-1]), int(rows[-1])
    width, height = right - left, bottom - top
    if not (
        0.8 * height <= width <= 1.45 * height and max(_SMALLEST * line_height, 10) <= height <= _LARGEST * line_height
    ):
        return None
    box, band, corner = bridged[top : bottom + 1, left : right + 1], 2 + height // 12, max(1, round(0.17 * height))
    sides = (box[:band], box[-band:], box.T[:band], box.T[-band:])
    if min(side[:, corner:-corner].any(axis=0).mean() for side in sides) < 0.88:
        return None
    inner, steps = blot[top:bottom, left:right], np.arange(round(0.1 * height) + 1)
    corners = (inner[y * (2 * steps + 1) + steps, x * (2 * steps + 1) + steps] for y in (0, -1) for x in (0, -1))
    return (
        (left, top, right, bottom)
        if sum(each.any() for each in corners) >= 4 - (height > 14 and width > 0.93 * height)
        else None
    )


def _overdrawn(
    mask: Mask, bridged: Mask, blots: list[Bounds], clean: list[tuple[Bounds, bool]]
) -> Iterator[tuple[Bounds, Bounds, bool]]:
    """Outlines that a mark hides too well, found by those that stand in line with them."""
    if not clean:
        return
    boxes = np.array([box for box, _ in clean])
    sizes = boxes[:, 2:] - boxes[:, :2]
    for blot in blots:
        holds = (boxes[:, :2] >= np.array(blot[:2]) - 1) & (boxes[:, 2:] <= np.array(blot[2:]) + 1)
        fits = holds.any(axis=1) & (sizes <= np.subtract(blot[2:], blot[:2]) + 1).all(axis=1)
        fits &= (1.9 * sizes >= np.subtract(blot[2:], blot[:2])).all(axis=1)
        if not fits.any():
            continue
        nearest = int(np.where(fits, np.abs(boxes - blot).sum(axis=1), np.inf).argmin())
        (left, top, right, bottom), is_round = clean[nearest]
        outline = mask[top:bottom, left:right]
        area = np.pad(bridged[blot[1] : blot[3] + 1, blot[0] : blot[2] + 1], ((1, 0), (1, 0)))
        matches = np.lib.stride_tricks.sliding_window_view(area, outline.shape)[:, :, outline].mean(axis=2)
        y, x = divmod(int(matches.argmax()), matches.shape[1])
        x, y = max(blot[0] + x - 1, 0), max(blot[1] + y - 1, 0)
        outside = (
            mask[blot[1] : blot[3], blot[0] : blot[2]].sum() - mask[y : y + bottom - top, x : x + right - left].sum()
        )
        if matches.max() > 0.88 and outside < 0.7 * outline.sum():
            yield blot, (x, y, x + right - left, y + bottom - top), is_round


def _shape(ink: Ink, mask: Mask, blot: Bounds, box: Bounds, is_round: bool) -> Shape:
    left, top, right, bottom = box
    size = bottom - top
    rows = mask[top + size // 5 : bottom - size // 5]
    before, after = rows[:, max(blot[0] - size, 0) : blot[0]][:, ::-1], rows[:, blot[2] : blot[2] + size]
    overshoots = (left - blot[0], blot[2] - right)
    clearance, room = sorted(
        (_gap(side, size) + over) / size for side, over in zip((before, after), overshoots, strict=True)
    )
    around = ink.grey[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3].ravel()
    darkness = (float(np.sort(around)[len(around) * 9 // 10]) - ink.grey[top:bottom, left:right]).clip(0)
    is_exact = abs(right - left - size) <= (0.04 if is_round else 0.1) * size + 0.6 and (
        is_round or _is_straight(darkness)
    )
    x, y = ink.origin
    edges = (x + left * ink.scale, y + top * ink.scale, x + right * ink.scale, y + bottom * ink.scale)
    return Shape(*edges, is_round, _content(darkness, is_round, ink.noise), clearance, room, is_exact)


def _gap(side: Mask, size: int) -> int:
    """The columns up to the first letter; a speck is none."""
    counts = side.sum(axis=0)
    is_letter = (counts[:-1] > 0) & (counts[:-1] + counts[1:] > 1 + size // 8)
    return int(is_letter.argmax()) if is_letter.any() else size


def _is_straight(darkness: NDArray[np.float64]) -> bool:
    band, corner = 2 + len(darkness) // 16, max(1, round(0.15 * len(darkness)))
    sides = [
        side[:band, corner:-corner].sum(axis=0) for side in (darkness, darkness[::-1], darkness.T, darkness.T[::-1])
    ]
    usual = sorted(side.mean() for side in sides)[1]
    patch = max(2, len(darkness) // 6)
    least, second, *_ = sorted(darkness[::y, ::x][:patch, :patch].sum() for y in (1, -1) for x in (1, -1))
    is_even = all(np.sort(side)[len(side) // 10] > 0.6 * min(usual, side.mean()) for side in sides)
    return bool(is_even and second > 0.7 * usual * patch and least > 0.6 * second)


def _content(darkness: NDArray[np.float64], is_round: bool, noise: float) -> Content:
    height, width = darkness.shape
    y, x = np.abs(np.linspace(-1, 1, height))[:, None], np.abs(np.linspace(-1, 1, width))
    reach = np.hypot(x, y) if is_round else np.maximum(x, y)
    outline = float(np.median([*darkness[: 2 + height // 8].max(axis=0)[width // 3 : -width // 3]]))
    is_dark = darkness > max(min(0.55 * outline, 70), 4 * noise)
    # The outline's own width, where it is thinnest.
    middles = (is_dark[:, width // 2], is_dark[::-1, width // 2], is_dark[height // 2], is_dark[height // 2, ::-1])
    stroke = sorted(int(np.append(~each[2:], True).argmax()) + 2 for each in middles)[1]
    if stroke < 0.28 * height:
        inside = is_dark[reach <= min(1 - 2 * (stroke + 0.6) / height, 0.66)]
        return "marked" if inside.sum() >= max(0.07 * inside.size, 3) else "empty"
    is_light = (darkness < 0.55 * outline) & (reach < 0.85) & (x + y < 1.45)
    return "light tick" if _is_tick(is_light) else "solid"


def _is_tick(mask: Mask) -> bool:
    """A short stroke down, then a long one up."""
    columns = np.flatnonzero(mask.any(axis=0))
    if len(columns) < max(0.4 * mask.shape[1], 5):
        return False
    counts = mask.sum(axis=0)[columns]
    path = (mask * np.arange(len(mask))[:, None]).sum(axis=0)[columns] / counts
    lowest = int(path.argmax())
    is_thin = counts.max() < 0.5 * len(mask)
    return bool(is_thin and 0.15 < lowest / len(path) < 0.55 and path[-1] < path[0] < path[lowest] - 0.08 * len(mask))

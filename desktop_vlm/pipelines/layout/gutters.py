"""Upright strips of white between lines, and what stands next to them."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from desktop_vlm.pipelines.layout.pieces import Piece, Row, merged

_MOST_BINS = 1500


@dataclass(frozen=True)
class Stretch:
    """Some rows, and those of their lines that stand next to a gutter."""

    start: int
    end: int
    left: list[Piece]
    right: list[Piece]

    @property
    def has_both(self) -> bool:
        return bool(self.left and self.right)

    @property
    def has_block(self) -> bool:
        return any(line.block for line in self.left + self.right)


def find_gutters(rows: Sequence[Row], height: float) -> Iterator[tuple[int, int, float]]:
    """The first row, the end and the x of each upright strip of white with print on both sides; tallest first."""
    places, lefts, rights = np.array([(place, p.left, p.right) for place, row in enumerate(rows) for p in row]).T
    origin, step = lefts.min(), max(height / 5, (rights.max() - lefts.min()) / _MOST_BINS)
    margin = np.minimum(0.1 * height, (rights - lefts) / 2)
    firsts, ends = (((edges - origin) / step).astype(int) for edges in (lefts + margin, rights - margin + step))
    begun, ended = np.zeros((2, len(rows), ends.max() + 1), np.int16)
    np.add.at(begun, (places.astype(int), firsts), 1)
    np.add.at(ended, (places.astype(int), ends), 1)
    begun, ended = begun.cumsum(axis=1, dtype=np.int16), ended.cumsum(axis=1, dtype=np.int16)
    bins, edges = np.nonzero(np.diff((begun == ended).T, axis=1, prepend=False, append=False))
    bins, starts, stops = bins[::2], edges[::2], edges[1::2]
    on_left, with_left, with_right = (
        np.pad(each.cumsum(axis=0, dtype=np.int32), ((1, 0), (0, 0)))
        for each in (ended, ended > 0, begun < begun[:, -1:])
    )
    counts = [each[stops, bins] - each[starts, bins] for each in (with_left, with_right)]
    chosen = np.flatnonzero((np.minimum(*counts) >= 1) & (np.maximum(*counts) >= 2))
    chosen = chosen[np.lexsort(((starts - stops)[chosen], -np.minimum(*counts)[chosen]))]
    tried: list[list[tuple[int, int]]] = [[] for _ in rows]  # for each row: the end and the bin of its gutters
    for start, end, at in zip(starts[chosen].tolist(), stops[chosen].tolist(), bins[chosen].tolist(), strict=True):
        parted = on_left[end] - on_left[start]
        if not any(end <= stop and parted[other] == parted[at] for stop, other in tried[start]):
            for place in range(start, end):
                tried[place].append((end, at))
            yield start, end, origin + (at + 0.5) * step


def stretches_along(rows: Sequence[Row], start: int, end: int, x: float, height: float) -> list[Stretch]:
    """Cut wherever a band of white crosses both sides."""
    left, right = (_beside(rows[start:end], x, is_left, height) for is_left in (True, False))
    middles = ([line.middle for line in side if line] for side in (left, right))
    pitches = sorted(lower - upper for each in middles for upper, lower in pairwise(each)) or [height]
    band = min(max(1.4 * pitches[len(pitches) // 3], 1.3 * height), 3 * height) - height
    cuts, reach = [], -np.inf
    for place, row in enumerate(rows[start:end]):
        if min(piece.top if piece.block else piece.middle - height / 2 for piece in row) - reach > band:
            cuts.append(place)
        reach = max(reach, *(piece.bottom if piece.block else piece.middle + height / 2 for piece in row))
    return [
        Stretch(start + first, start + last, [*filter(None, left[first:last])], [*filter(None, right[first:last])])
        for first, last in pairwise([*cuts, end - start])
    ]


def _beside(rows: Sequence[Row], x: float, is_left: bool, height: float) -> list[Piece | None]:
    """For each row, what it has in the nearest stack of lines on one side."""
    sides = []
    for row in rows:
        place = bisect(row, 2 * x, key=lambda piece: piece.left + piece.right)
        sides.append(row[max(place - 4, 0) : place] if is_left else row[place : place + 4])

    def span(piece: Piece) -> tuple[float, float]:
        return (x - piece.right, x - piece.left) if is_left else (piece.left - x, piece.right - x)

    spans = sorted(span(piece) for side in sides for piece in side)
    nearest, reach = spans[0] if spans else (0, 0)
    for near, far in spans:
        if near > reach + (1.5 * height if reach - nearest < 1.5 * height else 0):  # a list's bullets are no stack
            break
        reach = max(reach, far)
    return [merged(own) if (own := [p for p in side if span(p)[1] <= reach]) else None for side in sides]

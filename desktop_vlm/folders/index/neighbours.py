"""For each of many pictures, the few that are nearest in meaning and in layout: the only ones worth comparing."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders.index.files import LAYOUT_SIDE
from desktop_vlm.folders.index.vectors import Bytes, Floats, unpacked

_NEAREST = 8
_LEAST_CLOSENESS = 0.77  # a cropped copy comes to 0.81 or more
_SHARE_OF_LAYOUT, _GRID = 0.25, 4  # so coarse a grid that cropping moves little
_ALL_PAIRS = 4000  # pictures. Beyond this, each is compared only within its nearest cells
_CELL, _PROBES = 400, 3  # pictures for each cell, and cells for each picture
_AT_ONCE = 1024

Rows = NDArray[np.intp]


def near_pairs(vectors: Bytes, layouts: Sequence[bytes], cancel: Cancel) -> dict[tuple[int, int], float]:
    """Pairs of places, the lower first, with how close they are. 1 is the closest."""
    grids = np.zeros((len(layouts), _GRID**2), np.float32)
    for grid, layout in zip(grids, layouts, strict=True):
        grid[:] = np.frombuffer(layout, np.uint8).reshape((_GRID, LAYOUT_SIDE // _GRID) * 2).mean(axis=(1, 3)).ravel()
    grids -= grids.mean(axis=1, keepdims=True)
    grids = np.hstack([grids, np.full((len(grids), 1), 4, np.float32)])  # which makes two even pictures alike
    grids *= _SHARE_OF_LAYOUT**0.5 / np.linalg.norm(grids, axis=1, keepdims=True)

    def features(rows: Rows) -> Floats:
        return np.hstack([unpacked(vectors[rows]) * np.float32((1 - _SHARE_OF_LAYOUT) ** 0.5), grids[rows]])

    everything = np.arange(len(vectors))
    cells = [everything]
    if len(vectors) > _ALL_PAIRS:
        # Centres are drawn from the pictures, so that cells are small where pictures are crowded.
        centres = features(np.random.default_rng(0).choice(everything, len(vectors) // _CELL, replace=False))
        homes = np.vstack([_greatest(features(rows) @ centres.T, _PROBES) for rows in _pieces(everything, cancel)])
        cells = [np.flatnonzero((homes == cell).any(axis=1)) for cell in range(len(centres))]
    found: dict[tuple[int, int], float] = {}
    for members in cells:
        of_members = features(members)
        for piece in _pieces(np.arange(len(members)), cancel):
            closeness = of_members[piece] @ of_members.T
            closeness[np.arange(len(piece)), piece] = -1
            close = np.flatnonzero(closeness.max(axis=1) >= _LEAST_CLOSENESS)
            columns = _greatest(closeness[close], _NEAREST)
            values = closeness[close[:, None], columns]
            rows, places = np.nonzero(values >= _LEAST_CLOSENESS)
            ones, others = members[piece[close[rows]]], members[columns[rows, places]]
            pairs = zip(np.minimum(ones, others).tolist(), np.maximum(ones, others).tolist(), strict=True)
            found.update(zip(pairs, values[rows, places].tolist(), strict=True))
    return found


def _greatest(scores: Floats, count: int) -> Rows:
    """The columns of each row's greatest, in no order."""
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:].copy()


def _pieces(rows: Rows, cancel: Cancel) -> Iterator[Rows]:
    for start in range(0, len(rows), _AT_ONCE):
        cancel.check()
        yield rows[start : start + _AT_ONCE]

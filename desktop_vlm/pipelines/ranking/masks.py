"""Regions of a picture, as masks."""

from typing import Literal, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.pictures.components import label_runs, runs_of

Side = Literal["left", "top", "right", "bottom"]
SIDES: tuple[Side, ...] = get_args(Side)
Bounds = tuple[float, float, float, float]  # left, top, right and bottom, from 0 to 1
Mask = NDArray[np.bool_]
Levels = NDArray[np.uint8]
Grid = TypeVar("Grid", Mask, Levels)


def spread(values: Grid, reach: int) -> Grid:
    """The greatest value within `reach` of each pixel."""
    for _ in range(2):
        padded = np.pad(values, ((reach, reach), (0, 0)), mode="edge")
        values = np.max([padded[start : start + len(values)] for start in range(2 * reach + 1)], axis=0).T
    return values


def largest_region(mask: Mask) -> Mask:
    rows, lefts, rights = runs_of(mask)
    labels = label_runs(rows, lefts, rights)
    largest = np.zeros_like(mask)
    if len(labels):
        largest[mask] = np.repeat(labels == np.bincount(labels, rights - lefts).argmax(), rights - lefts)
    return largest


def box_of(mask: Mask) -> Bounds:
    rows, columns = np.flatnonzero(mask.any(axis=1)).tolist(), np.flatnonzero(mask.any(axis=0)).tolist()
    height, width = mask.shape
    return columns[0] / width, rows[0] / height, (columns[-1] + 1) / width, (rows[-1] + 1) / height


def from_each_side(mask: Mask) -> dict[Side, Mask]:
    """Turned so that the side is on the left."""
    return {side: np.rot90(mask, turns) for turns, side in enumerate(SIDES)}

"""From a map of how well each point fits some words, to the regions that do."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from desktop_vlm.graph.weights import Floats
from desktop_vlm.types import Box

_SIDE = 112  # regions are traced on a grid of this size
_LEAST_SHARE = 0.1  # of the strongest region's weight; below it a region is a speck


@dataclass(frozen=True)
class Region:
    box: Box
    peak: float


def regions_of(fit: Floats, label: str, edge: float, least_peak: float) -> list[Region]:
    """The connected parts above `edge` that reach `least_peak`, strongest first."""
    fit, found = resized(fit, _SIDE), []
    for rows, columns in _connected(fit >= edge):
        if (values := fit[rows, columns]).max() >= least_peak:
            edges = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / _SIDE
            found.append((float((values - edge).sum()), Region(Box(label, *edges.tolist()), float(values.max()))))
    found.sort(key=lambda each: -each[0])
    return [region for weight, region in found if weight >= _LEAST_SHARE * found[0][0]]


def resized(fit: Floats, side: int) -> Floats:
    return np.asarray(Image.fromarray(fit.astype(np.float32)).resize((side, side), Image.Resampling.BILINEAR))


def _connected(is_in: NDArray[np.bool_]) -> Iterator[NDArray[np.intp]]:
    """The rows and the columns of each part."""
    unvisited = {(row, column) for row, column in np.argwhere(is_in).tolist()}
    while unvisited:
        part = [unvisited.pop()]
        for row, column in part:
            near = unvisited & {(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)}
            unvisited -= near
            part += near
        yield np.array(part).T

"""How wide a picture's edges are, cell by cell. Contrast does not enter into it, so a dim picture can be sharp."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.graph.weights import Floats

GRID = 14  # cells along each side, as the embedder has patches
WIDEST = 12.0  # pixels across which an edge's height is taken

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_FAINTEST = 0.12  # of the picture's highest edge; lower ones are mostly noise
_LEAST_HEIGHT = 6  # levels
_SHARPEST_SHARE = 0.15  # of the edges, which is all that a shallow depth of field may leave in focus


@dataclass(frozen=True)
class Edges:
    """Each is [direction, row, column]. A shaken camera widens the edges of only some directions."""

    widths: Floats  # in pixels
    weights: Floats  # 0 for a cell without an edge
    contrast: float  # the highest edge, from 0 to 1

    @property
    def is_plain(self) -> NDArray[np.bool_]:
        """For each cell."""
        return np.asarray(self.weights.max(axis=0) == 0)

    def width(self, where: Floats | None = None) -> float:
        """That of the sharpest edges, in the worst direction. `where` weighs the cells."""
        weights = self.weights if where is None else self.weights * where
        totals = weights.sum(axis=(1, 2))
        # Stripes or a horizon have no edges along themselves, which says nothing of focus.
        telling = np.flatnonzero(totals > 0.15 * totals.max())
        return max((_least(self.widths[each], weights[each]) for each in telling), default=WIDEST)


def find_edges(grey: NDArray[np.uint8]) -> Edges:
    """An edge's width is its height over its steepest slope."""
    reach = int(WIDEST) // 2
    padded = np.pad(grey, reach + 1, mode="edge").astype(np.int16)
    slopes, heights = [], []
    for down, right in _DIRECTIONS:
        # Three pixels along the edge are summed, which lowers noise and leaves the edge as it is.
        summed = _shifted(padded, 1, 0, 0) + _shifted(padded, 1, right, -down) + _shifted(padded, 1, -right, down)
        step = float(np.hypot(down, right))
        far = round(reach / step)
        slope = _shifted(summed, reach, down, right) - _shifted(summed, reach, 0, 0)
        slopes.append(_cell_peaks(slope) / (3 * step))
        spans = (
            _shifted(summed, reach, lag * down, lag * right) - _shifted(summed, reach, -lag * down, -lag * right)
            for lag in (1, far // 2, far)  # thin lines, as of print, fall between the ends of a long span
        )
        heights.append(np.max([_cell_peaks(span) for span in spans], axis=0) / 3)
    height = np.stack(heights)
    widths = (height / np.maximum(np.stack(slopes), 1e-3)).clip(1, WIDEST)
    weights = np.maximum(height - max(_FAINTEST * height.max(), _LEAST_HEIGHT), 0)
    return Edges(widths.astype(np.float32), weights.astype(np.float32), float(height.max()) / 255)


def _shifted(array: NDArray[np.int16], margin: int, down: int, right: int) -> NDArray[np.int16]:
    height, width = array.shape
    return array[margin + down : height - margin + down, margin + right : width - margin + right]


def _cell_peaks(differences: NDArray[np.int16]) -> Floats:
    rows, columns = (np.arange(GRID) * size // GRID for size in differences.shape)
    across = np.maximum.reduceat(np.abs(differences), columns, axis=1)
    return np.maximum.reduceat(across, rows, axis=0).astype(np.float32)


def _least(widths: Floats, weights: Floats) -> float:
    """The mean of the narrowest."""
    order = np.argsort(widths, axis=None)
    shares = np.minimum(weights.ravel()[order].cumsum() / weights.sum(), _SHARPEST_SHARE)
    return float(widths.ravel()[order] @ np.diff(shares, prepend=0) / _SHARPEST_SHARE)

"""Where a picture's main subject is, from the embedder's patches."""

from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.weights import Floats
from desktop_vlm.pipelines.embedder import Embedding
from desktop_vlm.pipelines.ranking.masks import Bounds, Mask, Side, box_of, from_each_side, largest_region, spread
from desktop_vlm.pipelines.ranking.mixture import softmax
from desktop_vlm.pipelines.ranking.prompts import Prompts

_LIKENESS = 6  # how much more a patch listens to those that resemble it
_THRESHOLD = 0.4  # deviations above the mean


@dataclass(frozen=True)
class Subject:
    cells: Mask
    alone: float  # its share of all that stands out
    contrast: float  # in logits: how much more it looks like a thing than the rest does

    @property
    def box(self) -> Bounds:
        return box_of(self.cells)

    @property
    def core(self) -> Mask:
        """Its cells that hold nothing of what is behind it, if there are enough."""
        inner = ~spread(~self.cells, 1)
        return inner if inner.sum() >= 4 else self.cells

    def contact(self) -> dict[Side, float]:
        """With each of the picture's edges, as a share of its own length along that edge."""
        turned = from_each_side(self.cells)
        return {side: float(cells[:, 0].sum() / max(4, cells.any(axis=1).sum())) for side, cells in turned.items()}


def find_subject(embedding: Embedding, is_plain: Mask, prompts: Prompts) -> Subject | None:
    """The model keeps notes on the whole picture in its plain patches, so those do not count."""
    if embedding.patches is None:
        return None
    attention = embedding.attention
    rows = embedding.patches.reshape(attention.size, -1)
    things, around = (np.logaddexp.reduce(rows @ each.T, axis=1) for each in (prompts.things, prompts.surroundings))
    own = rows - rows.mean(axis=0)
    own /= np.linalg.norm(own, axis=1, keepdims=True) + 1e-6
    likeness = _LIKENESS * own @ own.T
    np.fill_diagonal(likeness, -np.inf)
    votes = _standard(things - around) + 0.5 * _standard(np.log(attention.ravel() + 1e-9)) - 2 * is_plain.ravel()
    heat = _smoothed(_standard(softmax(likeness) @ votes).reshape(attention.shape))
    standing = heat > max(_THRESHOLD, heat.max() / 3)
    if not (cells := largest_region(standing)).any():
        return None
    margins = (things - around).reshape(cells.shape)
    return Subject(cells, float(cells.sum() / standing.sum()), float(margins[cells].mean() - margins[~cells].mean()))


def _standard(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() + 1e-6), np.float32)


def _smoothed(grid: Floats) -> Floats:
    for _ in range(2):
        padded = np.pad(grid, ((1, 1), (0, 0)), mode="edge")
        grid = np.asarray((padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4, np.float32).T
    return grid

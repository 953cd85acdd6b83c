"""Where some words fit, by the embedder's patches. It was trained on whole pictures, so this is only an estimate."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Floats
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.boxes import overlap
from desktop_vlm.pipelines.embedder import Embedder, Embedding
from desktop_vlm.pipelines.locate.choosing import crop
from desktop_vlm.pipelines.locate.regions import resized
from desktop_vlm.types import Box

EDGE, LEAST_PEAK = 0.55, 0.8  # of a region, in a map that runs from 0 to 1

_GRID, _TILE = 56, 32  # four tiles overlap, and show each thing nearly twice as large
_CORNERS = [(row, column) for row in (0, _GRID - _TILE) for column in (0, _GRID - _TILE)]
_TILE_WEIGHT = 2
_SAME_MEANING = 0.915  # the cosine of two texts: Katze and cat have 0.95, and shirt and person 0.84
# Some patches fit any text well. What these have in common is taken off.
_COMMONPLACES = "wall floor sky ground grass road water tree building furniture food clothes person animal object"


class RoughMaps:
    """Those of one picture."""

    def __init__(self, picture: Picture, embedder: Embedder, cancel: Cancel) -> None:
        self._picture, self._embedder, self._cancel = picture, embedder, cancel

    def of(self, words: str) -> Floats:
        """1 where they fit best, whether or not the thing is there."""
        commonplace = self._embedder.texts(_COMMONPLACES.split(), self._cancel, keep=True).mean(axis=0)
        text = self._embedder.texts([words], self._cancel, may_cut=True)[0] - commonplace
        tiled, covers = np.zeros((2, _GRID, _GRID), np.float32)
        for (row, column), tile in zip(_CORNERS, self._tiles, strict=True):
            tiled[row : row + _TILE, column : column + _TILE] += _fit(tile, text, _TILE)
            covers[row : row + _TILE, column : column + _TILE] += 1
        whole = _fit(self._embedder.dense(self._picture, self._cancel), text, _GRID)
        fit = _smoothed(whole + _TILE_WEIGHT * tiled / covers)
        fit = fit - np.quantile(fit, 0.25)
        return (fit / max(fit.max(), 1e-9)).clip(0)

    def tightened(self, box: Box, detected: Sequence[Box]) -> Box:
        """To the edges of what the detector saw there under another name, unless the box is of a part of that."""
        nearest = max(detected, key=lambda each: overlap(each, box), default=None)
        if not nearest or overlap(nearest, box) < 0.25:
            return box
        words, label = self._embedder.texts([box.label, nearest.label], self._cancel, may_cut=True)
        is_same = overlap(nearest, box) >= 0.6 or words @ label >= _SAME_MEANING
        return replace(nearest, label=box.label) if is_same else box

    @cached_property
    def _tiles(self) -> list[Embedding]:
        boxes = (Box("", *(np.array([x, y, x + _TILE, y + _TILE]) / _GRID)) for y, x in _CORNERS)
        return self._embedder.embed([crop(self._picture.image, box) for box in boxes], self._cancel, with_patches=True)


def _fit(embedding: Embedding, text: Floats, side: int) -> Floats:
    assert embedding.patches is not None
    return resized(embedding.patches @ text, side)


def _smoothed(fit: Floats) -> Floats:
    """Over about one patch."""
    return resized(resized(fit, len(fit) // 3), len(fit))

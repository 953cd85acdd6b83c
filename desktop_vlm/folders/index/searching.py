"""Searching an index, by words or by a picture."""

import os
import random
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import open_image
from desktop_vlm.folders.index.files import describe
from desktop_vlm.folders.index.picture_index import PictureIndex
from desktop_vlm.folders.index.store import Fact
from desktop_vlm.folders.index.vectors import Floats, unpacked

# Nonsense fits every picture fairly well, even one of nothing, so a match must make up half of that fit too.
_SHARE_OF_NOTHING, _LEAST_LOGIT = 0.5, -1.6
_LEAST_LIKENESS = 0.72  # a cosine between pictures
_NOTHING = b"nothing 1"  # the key of that fact


class Hit(NamedTuple):
    path: Path
    score: float  # a cosine: about 0.1 to 0.2 for words that fit, and up to 1 for a picture
    is_match: bool


def by_words(
    index: PictureIndex, words: str, cancel: Cancel, top: int | None = None, among: Collection[Path] | None = None
) -> list[Hit]:
    """Best first: the `top` best, or without that, all that match."""
    if not words.strip() or not len(index):
        return []
    text = index.embedder.texts([words], cancel)
    bias, whole, of_nothing = index.embedder.logits(np.stack([0 * text[0], text[0], _nothing(index, cancel)]), text)
    least = (_LEAST_LOGIT + _SHARE_OF_NOTHING * of_nothing - bias) / (whole - bias)
    return _best(*index.table.cosines(text[0], among), least.item(), top)


def by_picture(
    index: PictureIndex,
    picture: Path | Image.Image,
    cancel: Cancel,
    top: int | None = None,
    among: Collection[Path] | None = None,
) -> list[Hit]:
    """As `by_words`. A path is not among its own hits."""
    vector = None
    if isinstance(picture, Path):
        with suppress(KeyError):
            vector = unpacked(index.table.rows([picture]))[0]
    if vector is None:
        image = describe(picture)[1] if isinstance(picture, Path) else open_image(picture)
        vector = index.embedder.images([image], cancel)[0]
    hits = _best(*index.table.cosines(vector, among), _LEAST_LIKENESS, top and top + 1)
    if isinstance(picture, Path):
        hits = [hit for hit in hits if hit.score < 0.99 or os.path.realpath(hit.path) != os.path.realpath(picture)]
    return hits[:top]


def _best(paths: list[Path], scores: Floats, least: float, top: int | None) -> list[Hit]:
    """Equal scores go by path, so that the order does not depend on which was indexed first."""
    floor = least
    if top is not None:
        floor = np.partition(scores, -top)[-top] if 0 < top < len(scores) else -np.inf
    rows = np.flatnonzero(scores >= floor)
    pairs = zip(rows.tolist(), scores[rows].clip(-1, 1).tolist(), strict=True)
    hits = [Hit(paths[row], score, score >= least) for row, score in pairs]
    return sorted(hits, key=lambda hit: (-hit.score, str(hit.path)))[:top]


def _nothing(index: PictureIndex, cancel: Cancel) -> Floats:
    """The mean vector of a grey picture and one of coloured blotches."""
    if not (stored := index.store.facts([_NOTHING], index.vector_kind).get(_NOTHING)):
        blotches = Image.frombytes("RGB", (16, 16), random.Random(0).randbytes(16 * 16 * 3))
        images = [Image.new("RGB", (224, 224), "grey"), blotches.resize((224, 224), Image.Resampling.BICUBIC)]
        stored = index.embedder.images(images, cancel).mean(axis=0).tobytes()
        index.store.put(facts=[Fact(_NOTHING, index.vector_kind, stored)])
    return np.frombuffer(stored, np.float32)

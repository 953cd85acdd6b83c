"""The keywords' text vectors. Those of our vocabulary come with the app, since they would take minutes to make."""

import io
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.families.siglip2_types import unit
from desktop_vlm.graph.weights import Floats
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.pipelines.keywords.vocabulary import Keyword
from desktop_vlm.progress import ProgressCounter

SHIPPED = "keywords/siglip2-base.npz"
NEUTRAL = Keyword("a photo")
# A list is kept on disk in parts that depend on the words alone, so that an edit or a kill costs little of it.
_PARTS = 64


def texts_of(keywords: Sequence[Keyword]) -> list[str]:
    """Bare words: "a photo of" ranked labelled things no better, and would tie a list to English."""
    return list(dict.fromkeys(text for each in keywords for text in _texts(each)))


def keyword_vectors(keywords: Sequence[Keyword], embedder: Embedder, cancel: Cancel) -> Floats:
    """[keywords, width]: the mean of each one's name and synonyms, at unit length."""
    known, parts = dict(shipped(embedder.space)), defaultdict(list)
    for text in sorted(set(texts_of(keywords)) - known.keys()):
        parts[zlib.crc32(text.encode()) % _PARTS].append(text)
    counter = ProgressCounter("keywords", sum(map(len, parts.values())), embedder.specialist.report)
    for texts in parts.values():
        known.update(zip(texts, embedder.texts(texts, cancel, may_cut=True, keep=True), strict=True))
        counter.add(len(texts))
    return unit(np.stack([np.sum([known[text] for text in _texts(each)], 0) for each in keywords]))


def _texts(keyword: Keyword) -> list[str]:
    """With a hyphen, a word fits every picture better."""
    return [word.lower().replace("-", " ").replace("_", " ") for word in (keyword.name, *keyword.synonyms)]


def pack(space: str, texts: Sequence[str], vectors: Floats) -> bytes:
    """In 8 bits. Text vectors are much alike, so only what sets each apart from their mean is rounded."""
    mean = vectors.mean(0)
    scales = np.abs(vectors - mean).max(1, keepdims=True) / 127
    codes = np.rint((vectors - mean) / scales).astype(np.int8)
    np.savez_compressed(file := io.BytesIO(), space=space, texts=texts, mean=mean, scales=scales, codes=codes)
    return file.getvalue()


@lru_cache(1)
def shipped(space: str) -> dict[str, Floats]:
    """By text. There are none for other weights than those that they were made with."""
    with np.load(paths.asset(SHIPPED)) as stored:
        if stored["space"] != space:
            return {}
        vectors = unit(stored["codes"] * stored["scales"] + stored["mean"])
        return dict(zip(stored["texts"].tolist(), vectors, strict=True))

"""Tiles' features, kept by the content of the tile so that none is encoded twice."""

from collections import OrderedDict
from pathlib import Path

import numpy as np

from desktop_vlm.engine import feature_files
from desktop_vlm.engine.feature_files import DISK_BYTES
from desktop_vlm.graph.weights import Floats

_MEMORY_BYTES = 16_000_000  # and the newest tile, however large


class FeatureCache:
    """`encoder` tells one encoder's features from another's. Without a `folder`, nothing goes to disk."""

    def __init__(self, encoder: str, folder: Path | None, limit: int = DISK_BYTES) -> None:
        self._encoder, self._folder, self._limit = encoder, folder, limit
        self.is_private = False  # while this is set, the disk is neither read nor written
        self._recent: OrderedDict[str, Floats] = OrderedDict()

    def get(self, key: str, tokens: int) -> Floats | None:
        if key in self._recent:
            self._recent.move_to_end(key)
            return self._recent[key]
        if (features := self._read(key, tokens)) is not None:
            self._remember(key, features)
        return features

    def put(self, key: str, features: Floats) -> None:
        self._remember(key, features)
        if self._folder and not self.is_private:
            feature_files.write(feature_files.path(self._folder, key, self._encoder), features.tobytes(), self._limit)

    def _remember(self, key: str, features: Floats) -> None:
        self._recent[key] = features
        self._recent.move_to_end(key)
        while len(self._recent) > 1 and sum(each.nbytes for each in self._recent.values()) > _MEMORY_BYTES:
            self._recent.popitem(last=False)

    def _read(self, key: str, tokens: int) -> Floats | None:
        if not self._folder or self.is_private:
            return None
        stored = feature_files.read(feature_files.path(self._folder, key, self._encoder))
        return np.frombuffer(stored, np.float32).reshape(tokens, -1) if stored else None

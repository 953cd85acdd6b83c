"""Tiles' features, kept by the content of the tile so that none is encoded twice."""

import contextlib
import hashlib
import os
from collections import OrderedDict
from pathlib import Path

import numpy as np

from desktop_vlm import paths
from desktop_vlm.engine.feature_files import tile_key
from desktop_vlm.engine.integrity import read_checked, write_checked
from desktop_vlm.graph.weights import Floats

DISK_BYTES = 256_000_000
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
            with contextlib.suppress(OSError):  # a full or read-only disk only makes the next time slower
                paths.make_private(self._folder)  # the files' names tell which pictures were opened
                write_checked(self._path(self._folder, key), features.tobytes(), durable=False, private=True)
                self._trim(self._folder)

    def _remember(self, key: str, features: Floats) -> None:
        self._recent[key] = features
        self._recent.move_to_end(key)
        while len(self._recent) > 1 and sum(each.nbytes for each in self._recent.values()) > _MEMORY_BYTES:
            self._recent.popitem(last=False)

    def _read(self, key: str, tokens: int) -> Floats | None:
        if self._folder and not self.is_private:
            with contextlib.suppress(OSError):
                path = self._path(self._folder, key)
                if stored := read_checked(path):
                    os.utime(path)
                    return np.frombuffer(stored, np.float32).reshape(tokens, -1)
        return None

    def _path(self, folder: Path, key: str) -> Path:
        return folder / tile_key(key, hashlib.sha256(f"{self._encoder} {key}".encode()).hexdigest()[:32])

    def _trim(self, folder: Path) -> None:
        files = sorted(((path.stat(), path) for path in folder.iterdir()), key=lambda file: -file[0].st_mtime_ns)
        used = 0
        for status, path in files:
            used += status.st_size
            if used > self._limit:
                path.unlink(missing_ok=True)

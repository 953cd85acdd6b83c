"""The vectors of the pictures at hand, in memory at a byte a number."""

import threading
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.backends import system

Floats = NDArray[np.float32]
Bytes = NDArray[np.int8]

_ROWS_AT_ONCE = 512  # NumPy multiplies only floats quickly. This many stay in a core's cache, and on one thread
_ROWS_A_THREAD = 20_000


def packed(vector: Floats) -> bytes:
    """Its numbers as bytes, then the float that gives those unit length. A cosine moves by about 0.001."""
    levels = np.rint(vector * (127 / np.abs(vector).max()))
    return bytes(levels.astype(np.int8).tobytes() + np.array(1 / np.linalg.norm(levels), "<f4").tobytes())


def unpacked(rows: Bytes) -> Floats:
    """Of rows that are each as `packed` made it."""
    floats: Floats = rows[:, :-4] * rows[:, -4:].view("<f4")
    return floats


def _cosines(rows: Bytes, query: Floats) -> Floats:
    scores, floats = np.empty(len(rows), np.float32), np.empty((_ROWS_AT_ONCE, len(query)), np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        end = min(start + _ROWS_AT_ONCE, len(rows))
        floats[: end - start] = rows[start:end, :-4]
        np.matmul(floats[: end - start], query, out=scores[start:end])
    scores *= rows[:, -4:].view("<f4")[:, 0]
    return scores


class Vectors:
    """Threads may search while another adds."""

    def __init__(self, width: int) -> None:
        self._lock = threading.Lock()
        self._table: Bytes = np.zeros((0, width + 4), np.int8)
        self._paths: list[Path] = []
        self._keys: list[bytes] = []
        self._rows: dict[Path, int] = {}

    def __len__(self) -> int:
        return len(self._paths)

    def __contains__(self, path: object) -> bool:
        return path in self._rows

    def keys(self) -> dict[Path, bytes]:
        with self._lock:
            return dict(zip(self._paths, self._keys, strict=True))

    def copy(self) -> "Vectors":
        other = Vectors(0)
        with self._lock:
            other._table, other._rows = self._table[: len(self)].copy(), self._rows.copy()
            other._paths, other._keys = self._paths.copy(), self._keys.copy()
        return other

    def reserve(self, count: int) -> None:
        """Room for this many more. It takes no memory until it is used."""
        with self._lock:
            self._reserve(count)

    def put(self, path: Path, key: bytes, vector: bytes) -> None:
        with self._lock:
            if (row := self._rows.get(path)) is None:
                self._reserve(1)
                row = self._rows[path] = len(self._paths)
                self._paths.append(path)
                self._keys.append(key)
            self._table[row], self._keys[row] = np.frombuffer(vector, np.int8), key

    def discard(self, paths: Iterable[Path]) -> None:
        with self._lock:
            for path in paths:
                if (row := self._rows.pop(path, None)) is not None:
                    last, key = self._paths.pop(), self._keys.pop()
                    if row < len(self._paths):
                        self._table[row] = self._table[len(self._paths)]
                        self._paths[row], self._keys[row], self._rows[last] = last, key, row

    def rows(self, paths: Sequence[Path]) -> Bytes:
        with self._lock:
            return self._table[[self._rows[path] for path in paths]]

    def cosines(self, query: Floats, among: Collection[Path] | None = None) -> tuple[list[Path], Floats]:
        with self._lock:
            count = len(self._paths)
            shares = np.array_split(self._table[:count], min(system.cores(), 1 + count // _ROWS_A_THREAD))
            with ThreadPoolExecutor(len(shares)) as pool:
                scores = np.concatenate(list(pool.map(partial(_cosines, query=query), shares)))
            if among is None:
                return self._paths.copy(), scores
            chosen = [path for path in dict.fromkeys(among) if path in self._rows]
            return chosen, scores[[self._rows[path] for path in chosen]]

    def _reserve(self, count: int) -> None:
        if (used := len(self._paths)) + count > len(self._table):
            table = np.zeros((max(used + count, used * 3 // 2), self._table.shape[1]), np.int8)
            table[:used] = self._table[:used]
            self._table = table

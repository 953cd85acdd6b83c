"""A decoder whose cache is written in place."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from desktop_vlm.backends.faults import running
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.backends.ort.session import Session
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Floats

_GROWTH = 512  # positions; the cache is copied only when it grows


class SharedCacheDecoder:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._binding = session.native.io_binding()
        _, self._heads, _, self._head_size = session.shapes["past.0"]
        self._vocabulary = session.shapes["logits"][-1]
        self._buffers: list[Any] = [None] * session.cache_slots  # each [batch, heads, capacity, head size]
        self._batch = self._capacity = self.length = 0

    @running()
    def extend(self, embeddings: Floats, cancel: Cancel) -> Floats:
        batch, new, _ = embeddings.shape
        if batch > 1 and new > 1 and self.length:  # GroupQueryAttention refuses this as one call
            return self._extend_singly(embeddings, cancel)
        total = self.length + new
        if batch != self._batch or total > self._capacity:
            self._allocate(range(batch), total + -total % _GROWTH)
        logits = np.empty((batch, 1, self._vocabulary), np.float32)
        self._binding.bind_cpu_input("embeddings", np.ascontiguousarray(embeddings))
        self._binding.bind_cpu_input("last_positions", np.full(batch, total - 1, np.int32))
        self._binding.bind_cpu_input("total_length", np.array([total], np.int32))
        self._binding.bind_ortvalue_output("logits", ort.OrtValue.ortvalue_from_numpy(logits))
        self._session.run(self._binding, cancel)
        self.length = total
        return logits[:, 0]

    def rewind(self, length: int) -> None:
        self.length = min(self.length, length)

    @running()
    def reorder(self, rows: Sequence[int]) -> None:
        self._allocate(rows, self._capacity)

    def _extend_singly(self, embeddings: Floats, cancel: Cancel) -> Floats:
        start = self.length
        try:
            return [self.extend(embeddings[:, [index]], cancel) for index in range(embeddings.shape[1])][-1]
        except BaseException:
            self.rewind(start)
            raise

    def _allocate(self, rows: Sequence[int], capacity: int) -> None:
        for slot, old in enumerate(self._buffers):
            fresh = np.zeros((len(rows), self._heads, capacity, self._head_size), self._session.dtype)
            if self.length:
                fresh[:, :, : self.length] = old.numpy()[list(rows), :, : self.length]
            self._buffers[slot] = buffer = ort.OrtValue.ortvalue_from_numpy(fresh, self._session.memory, 0)
            self._binding.bind_ortvalue_input(f"past.{slot}", buffer)
            self._binding.bind_ortvalue_output(f"present.{slot}", buffer)
        self._batch, self._capacity = len(rows), capacity

"""Decoders whose cache is written in place."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.backends.faults import running
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.backends.ort.session import Session
from desktop_vlm.backends.protocols import NOTHING, BatchCache, CachePosition, ExtraInputs
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Arrays, Floats

# Positions; the cache is copied only when it grows. A mask costs time for the unused part too, so keep that short.
_GROWTH, _MASKED_GROWTH = 512, 128
_BATCH_GROWTH = 64  # less, as every sequence of a batch pays for it


class SharedCacheDecoder:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._binding = session.native.io_binding()
        self._position = CachePosition.of(session.facts)
        self._is_masked = "distances" in session.shapes
        _, self._heads, _, self._head_size = session.shapes["past.0"]
        self._buffers: list[Any] = [None] * session.cache_slots  # each [batch, heads, capacity, head size]
        self._batch = self._capacity = self.length = 0
        self._shared_length = 0  # leading positions that are the same in every sequence

    @running()
    def extend(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        batch, new, _ = embeddings.shape
        if batch > 1 and new > 1 and self.length:  # GroupQueryAttention refuses this as one call
            return self._extend_singly(embeddings, cancel, extra_inputs)
        return self._run(embeddings, cancel, extra_inputs, wanted=1)[:, 0]

    def rewind(self, length: int) -> None:
        self.length = min(self.length, length)
        self._shared_length = min(self._shared_length, length)

    @running()
    def reorder(self, rows: Sequence[int]) -> None:
        if len(rows) == self._batch and self._session.memory == "cpu":
            for buffer in self._buffers:  # beams differ in their last few positions only
                differing = buffer.numpy()[:, :, self._shared_length : self.length]
                differing[:] = differing[list(rows)]
        else:
            self._allocate(rows, self._capacity)
        if len(set(rows)) == 1:
            self._shared_length = self.length

    def _run(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs, wanted: int) -> Floats:
        batch, new, _ = embeddings.shape
        total = self.length + new
        capacity = total + -total % (_MASKED_GROWTH if self._is_masked else _GROWTH)
        if batch != self._batch or capacity > self._capacity or (capacity < self._capacity and not self.length):
            self._allocate(range(batch), capacity)
        inputs = {**self._position_inputs(batch, new), **extra_inputs.inputs}
        logits = _run_decoder(self._session, self._binding, embeddings, inputs, wanted, cancel)
        self.length = total
        return logits

    def _position_inputs(self, batch: int, new: int) -> Arrays:
        start, total = self.length, self.length + new
        if not self._is_masked:
            return {"positions": np.arange(start, total, dtype=np.int64), **_ends([total] * batch)}
        places = np.moveaxis(np.indices((batch, self._heads, new), np.int64), 0, -1) + np.array([0, 0, start])
        return {"places": places, **self._position.inputs(start, new, self._capacity)}

    def _extend_singly(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs) -> Floats:
        start = self.length
        try:
            places = (np.s_[:, index : index + 1] for index in range(embeddings.shape[1]))
            return [self.extend(embeddings[place], cancel, extra_inputs[place]) for place in places][-1]
        except BaseException:
            self.rewind(start)
            raise

    def _allocate(self, rows: Sequence[int], capacity: int) -> None:
        for slot, old in enumerate(self._buffers):
            fresh = np.zeros((len(rows), self._heads, capacity, self._head_size), self._session.dtype)
            if self.length:
                fresh[:, :, : self.length] = old.numpy()[list(rows), :, : self.length]
            self._buffers[slot] = _bind_cache(self._session, self._binding, slot, fresh)
        self._batch, self._capacity = len(rows), capacity


def _bind_cache(session: Session, binding: Any, slot: int, cache: NDArray[Any]) -> Any:
    buffer = ort.OrtValue.ortvalue_from_numpy(cache, session.memory, 0)
    binding.bind_ortvalue_input(f"past.{slot}", buffer)
    binding.bind_ortvalue_output(f"present.{slot}", buffer)
    return buffer


def _ends(lengths: Sequence[int]) -> Arrays:
    """Fused attention's inputs for each sequence's length, new positions included."""
    return {"last_positions": np.array(lengths, np.int32) - 1, "total_length": np.array([max(lengths)], np.int32)}


def _run_decoder(
    session: Session, binding: Any, embeddings: Floats, rest: Arrays, wanted: int, cancel: Cancel
) -> Floats:
    """The logits of the last few positions, [batch, wanted, vocabulary]."""
    batch, new, _ = embeddings.shape
    logits = np.empty((batch, wanted, session.shapes["logits"][-1]), np.float32)
    session.bind(binding, {"embeddings": embeddings, "wanted": np.arange(new - wanted, new, dtype=np.int64), **rest})
    binding.bind_ortvalue_output("logits", ort.OrtValue.ortvalue_from_numpy(logits))
    session.run(binding, cancel)
    return logits


def is_flexible(session: Session) -> bool:
    """A graph that takes `positions` has one row of them for all sequences."""
    return "wanted" in session.shapes and "positions" not in session.shapes


class FlexibleDecoder(SharedCacheDecoder):
    """On the CPU: checks speculated tokens in one step, and batches sequences of different lengths."""

    @running()
    def extend_each(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        logits: Floats = self._run(embeddings, cancel, extra_inputs, wanted=embeddings.shape[1])[0]
        return logits

    def batch_cache(self) -> BatchCache:
        return _BatchCache(
            self._session, lambda: [buffer.numpy()[0, :, : self.length].copy() for buffer in self._buffers]
        )


class _BatchCache:
    """Sequences are copied aside as they come, and laid side by side at the next step, when their number is known."""

    def __init__(self, session: Session, copy: Callable[[], list[Floats]]) -> None:
        self._session, self._copy = session, copy
        self._binding = session.native.io_binding()
        self._lengths: list[int] = []
        # For each slot, each sequence's cache: [heads, its length or more, head size].
        self._caches: list[list[Floats]] = [[] for _ in range(session.cache_slots)]
        self._buffers: list[Floats] = []  # once they lie side by side, each slot's [sequences, heads, capacity, size]

    @running()
    def add(self) -> None:
        for caches, cache in zip(self._caches, self._copy(), strict=True):
            caches.append(cache)
        self._lengths.append(self._caches[0][-1].shape[1])
        self._buffers = []

    @running()
    def keep(self, rows: Sequence[int]) -> None:
        self._lengths = [self._lengths[row] for row in rows]
        self._caches = [[caches[row] for row in rows] for caches in self._caches]
        if self._buffers and rows:  # close the gaps in place, since fresh memory is slow to touch
            unmoved = sum(new == old for new, old in enumerate(rows))
            for slot, buffer in enumerate(self._buffers):
                self._move(slot, buffer[: len(rows)], unmoved)

    @running()
    def step(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        lengths = [length + 1 for length in self._lengths]
        if not self._buffers or max(lengths) > self._buffers[0].shape[2]:
            heads, _, size = self._caches[0][0].shape
            self._buffers = []
            for slot in range(len(self._caches)):
                self._buffers.append(np.zeros((len(lengths), heads, max(lengths) + _BATCH_GROWTH, size), np.float32))
                self._move(slot, self._buffers[-1], 0)
        logits = _run_decoder(
            self._session, self._binding, embeddings, {**_ends(lengths), **extra_inputs.inputs}, 1, cancel
        )
        self._lengths = lengths
        return logits[:, 0]

    def _move(self, slot: int, buffer: Floats, first: int) -> None:
        """Make `buffer` the home of a slot's caches. Those before `first` are there already."""
        for row in range(first, len(buffer)):
            buffer[row, :, : self._lengths[row]] = self._caches[slot][row][:, : self._lengths[row]]
        self._caches[slot] = list(buffer)
        _bind_cache(self._session, self._binding, slot, buffer)

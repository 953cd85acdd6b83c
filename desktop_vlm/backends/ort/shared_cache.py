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
_PANEL = 32  # positions that kernels/causal.c stores together, so they are copied together
_LINE = 64  # bytes of the processor's cache


class SharedCacheDecoder:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._binding = session.native.io_binding()
        self._position = CachePosition.of(session.facts)
        self._is_masked = "distances" in session.shapes
        self._heads = session.shapes["past.0"][1]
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
                differing = buffer.numpy()[:, :, _panels(self._shared_length, self.length)]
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
            fresh = _empty_cache(self._session, slot, len(rows), capacity)
            if self.length:
                used = _panels(0, self.length)
                fresh[:, :, used] = old.numpy()[list(rows), :, used]
            self._buffers[slot] = _bind_cache(self._session, self._binding, slot, fresh)
        self._batch, self._capacity = len(rows), capacity


def _panels(start: int, end: int) -> slice:
    return slice(start - start % _PANEL, end + -end % _PANEL)


def _empty_cache(session: Session, slot: int, rows: int, capacity: int) -> NDArray[Any]:
    """It starts on a line of the processor's cache, or half of the vectors that are read would span two."""
    _, heads, _, width = session.shapes[f"past.{slot}"]
    size = rows * heads * capacity * width * np.dtype(session.dtype).itemsize
    memory = np.zeros(size + _LINE, np.uint8)
    start = -memory.ctypes.data % _LINE
    return memory[start : start + size].view(session.dtype).reshape(rows, heads, capacity, width)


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

    @property
    def is_exact(self) -> bool:
        """With our operators, and so without the runtime's attention, which alone takes this input."""
        return "total_length" not in self._session.shapes

    @running()
    def extend_each(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        logits: Floats = self._run(embeddings, cancel, extra_inputs, wanted=embeddings.shape[1])[0]
        return logits

    def batch_cache(self) -> BatchCache:
        return _BatchCache(self._session, lambda: (self.length, [buffer.numpy()[0] for buffer in self._buffers]))


class _BatchCache:
    """Sequences fill the first rows of buffers that have some to spare, so that one can join by a single copy."""

    def __init__(self, session: Session, newest: Callable[[], tuple[int, list[Floats]]]) -> None:
        self._session, self._newest = session, newest
        self._binding = session.native.io_binding()
        self._buffers: list[Floats] = []  # each slot's [rows, heads, capacity, width]
        self._lengths: list[int] = []
        self._bound = 0  # rows

    @running()
    def add(self) -> None:
        length, caches = self._newest()
        row = len(self._lengths)
        self._make_room(row + 1, max([length, *self._lengths]) + 1)
        self._write(row, caches, length)
        self._lengths.append(length)

    @running()
    def keep(self, rows: Sequence[int]) -> None:
        self._lengths = [self._lengths[row] for row in rows]
        for new, old in enumerate(rows):
            if new != old:
                self._write(new, [buffer[old] for buffer in self._buffers], self._lengths[new])
        if not rows:
            self._buffers, self._binding = [], self._session.native.io_binding()

    @running()
    def step(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        lengths = [length + 1 for length in self._lengths]
        self._make_room(len(lengths), max(lengths))
        if self._bound != len(lengths):
            for slot, buffer in enumerate(self._buffers):
                _bind_cache(self._session, self._binding, slot, buffer[: len(lengths)])
            self._bound = len(lengths)
        inputs = {**_ends(lengths), **extra_inputs.inputs}
        logits = _run_decoder(self._session, self._binding, embeddings, inputs, 1, cancel)
        self._lengths = lengths
        return logits[:, 0]

    def _write(self, row: int, caches: Sequence[Floats], length: int) -> None:
        used = _panels(0, length)
        for buffer, cache in zip(self._buffers, caches, strict=True):
            buffer[row, :, used] = cache[:, used]

    def _make_room(self, rows: int, length: int) -> None:
        if self._buffers and rows <= len(self._buffers[0]) and length <= self._buffers[0].shape[2]:
            return
        capacity = _panels(0, length + max(_BATCH_GROWTH, length // 4)).stop
        held, used = len(self._lengths), _panels(0, max(self._lengths, default=0))
        old, self._buffers = self._buffers, []
        self._binding, self._bound = self._session.native.io_binding(), 0
        for slot in range(self._session.cache_slots):
            self._buffers.append(_empty_cache(self._session, slot, 1 << (rows - 1).bit_length(), capacity))
            if held:  # each old one is freed at once
                self._buffers[slot][:held, :, used] = old.pop(0)[:held, :, used]

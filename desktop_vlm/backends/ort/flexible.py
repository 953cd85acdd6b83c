"""A decoder on the CPU that checks speculated tokens in one step, and batches sequences of different lengths."""

from collections.abc import Callable, Sequence

import numpy as np

from desktop_vlm.backends.faults import running
from desktop_vlm.backends.ort.session import Session
from desktop_vlm.backends.ort.shared_cache import SharedCacheDecoder, bind_cache, ends, run_decoder
from desktop_vlm.backends.protocols import NOTHING, BatchCache, ExtraInputs
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Floats

_GROWTH = 64  # positions. It is paid for in every sequence of a batch, so it is less than a lone sequence's.


def is_flexible(session: Session) -> bool:
    """A graph that takes `positions` has one row of them for all sequences."""
    return "wanted" in session.shapes and "positions" not in session.shapes


class FlexibleDecoder(SharedCacheDecoder):
    @running()
    def extend_each(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        logits: Floats = self._run(embeddings, cancel, extra_inputs, wanted=embeddings.shape[1])[0]
        return logits

    def lanes(self) -> BatchCache:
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
                self._buffers.append(np.zeros((len(lengths), heads, max(lengths) + _GROWTH, size), np.float32))
                self._move(slot, self._buffers[-1], 0)
        logits = run_decoder(
            self._session, self._binding, embeddings, {**ends(lengths), **extra_inputs.inputs}, 1, cancel
        )
        self._lengths = lengths
        return logits[:, 0]

    def _move(self, slot: int, buffer: Floats, first: int) -> None:
        """Make `buffer` the home of a slot's caches. Those before `first` are there already."""
        for row in range(first, len(buffer)):
            buffer[row, :, : self._lengths[row]] = self._caches[slot][row][:, : self._lengths[row]]
        self._caches[slot] = list(buffer)
        bind_cache(self._session, self._binding, slot, buffer)

"""A decoder for the `fixed` form of cache: few shapes, and a cache that stays on the device.

Each run leaves a new cache and never changes the old, so sequences can share one, and reordering copies nothing.
The session allocates all of it: on DirectML, Python's own allocations go to the first GPU, which may be the wrong one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from desktop_vlm.backends.faults import running
from desktop_vlm.backends.ort.session import Session
from desktop_vlm.backends.protocols import NOTHING, CachePosition, ExtraInputs
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Floats

_RUN_LENGTHS = (1, 16, 128)  # new positions are padded to one of these, and a longer prefix to a multiple of the last
_LEAST_CAPACITY = 256  # and the cache doubles from this


class FixedCacheDecoder:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._position = CachePosition.of(session.facts)
        self._caches: list[Any] = []  # for each sequence, the IO binding whose outputs are its cache
        self.length = 0

    @running()
    def extend(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        batch, new, _ = embeddings.shape
        longest = new if self._position.prefix and not self.length else _RUN_LENGTHS[-1]
        caches, logits = [], []
        for row in range(batch):
            cache: Any = self._caches[row] if self.length else None
            for offset in range(0, new, longest):
                place = np.s_[row : row + 1, offset : offset + longest]
                cache = self._run(cache, self.length + offset, embeddings[place], extra_inputs[place], cancel)
            caches.append(cache)
            logits.append(cache.get_outputs()[-1].numpy()[0, 0].copy())
        self._caches = caches
        self.length += new
        return np.stack(logits)

    def rewind(self, length: int) -> None:
        self.length = min(self.length, length)

    def reorder(self, rows: Sequence[int]) -> None:
        self._caches = [self._caches[row] for row in rows]

    def _run(self, cache: Any, start: int, embeddings: Floats, extra_inputs: ExtraInputs, cancel: Cancel) -> Any:
        session, new = self._session, embeddings.shape[1]
        padded = next((length for length in _RUN_LENGTHS if length >= new), new + -new % _RUN_LENGTHS[-1])
        binding = session.native.io_binding()
        capacity = self._bind_cache(binding, cache, start + padded)
        places = np.stack([np.zeros(padded, np.int64), np.arange(start, start + padded)], axis=-1)[None]
        each = {"embeddings": embeddings, **extra_inputs.each}
        inputs = {name: np.pad(array, ((0, 0), (0, padded - new), (0, 0))) for name, array in each.items()}
        inputs |= {"places": places, "last": np.array([new - 1], np.int64), **extra_inputs.whole}
        session.bind(binding, {**inputs, **self._position.inputs(start, new, capacity, padded - new)})
        binding.bind_output("logits")
        session.run(binding, cancel)
        binding.clear_binding_inputs()  # lets go of the old cache
        return binding

    def _bind_cache(self, binding: Any, cache: Any, needed: int) -> int:
        session, slots = self._session, range(self._session.cache_slots)
        held = cache.get_outputs() if cache else None
        capacity: int = held[0].shape()[1] if held else 0
        if held and capacity >= needed:
            for slot in slots:
                binding.bind_ortvalue_input(f"past.{slot}", held[slot])
        else:
            empty = np.zeros((1, 0, session.shapes["past.0"][2]), session.dtype)
            old = cache.copy_outputs_to_cpu() if cache else [empty for _ in slots]
            capacity = max(_LEAST_CAPACITY, 1 << (needed - 1).bit_length())
            for slot in slots:
                grown = np.pad(old[slot], ((0, 0), (0, capacity - old[slot].shape[1]), (0, 0)))
                binding.bind_cpu_input(f"past.{slot}", grown)
        for slot in slots:
            binding.bind_output(f"present.{slot}", session.memory)
        return capacity

"""A decoder for the `fixed` form of cache: few shapes, and a cache that stays on the device.

Each run leaves a new cache and never changes the old, so sequences can share one, and reordering copies nothing.
The session allocates all of it: on DirectML, Python's own allocations go to the first GPU, which may be the wrong one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from desktop_vlm.backends.faults import running
from desktop_vlm.backends.ort.session import Session
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Floats

_RUN_LENGTHS = (1, 16, 128)  # new positions are padded to one of these
_LEAST_CAPACITY = 256  # and the cache doubles from this
_HIDDEN = -30000.0  # leaves f16 room to add a score


class FixedCacheDecoder:
    def __init__(self, session: Session) -> None:
        self._session = session
        facts = session.native.get_modelmeta().custom_metadata_map
        self._group, self._context = int(facts["group"]), int(facts["context"])
        self._caches: list[Any] = []  # for each sequence, the IO binding whose outputs are its cache
        self.length = 0

    @running()
    def extend(self, embeddings: Floats, cancel: Cancel) -> Floats:
        caches, logits = [], []
        for row, sequence in enumerate(embeddings):
            cache: Any = self._caches[row] if self.length else None
            for offset in range(0, len(sequence), _RUN_LENGTHS[-1]):
                cache = self._run(cache, self.length + offset, sequence[offset : offset + _RUN_LENGTHS[-1]], cancel)
            caches.append(cache)
            logits.append(cache.get_outputs()[-1].numpy()[0, 0].copy())
        self._caches = caches
        self.length += embeddings.shape[1]
        return np.stack(logits)

    def rewind(self, length: int) -> None:
        self.length = min(self.length, length)

    def reorder(self, rows: Sequence[int]) -> None:
        self._caches = [self._caches[row] for row in rows]

    def _run(self, cache: Any, start: int, embeddings: Floats, cancel: Cancel) -> Any:
        session, new = self._session, len(embeddings)
        padded = next(length for length in _RUN_LENGTHS if length >= new)
        binding = session.native.io_binding()
        capacity = self._bind_cache(binding, cache, start + padded)
        positions = np.arange(start, start + padded, dtype=np.int64)
        mask = np.where(np.arange(capacity) <= positions[:, None], 0, _HIDDEN).astype(session.dtype)
        inputs = {
            "embeddings": np.pad(embeddings, ((0, padded - new), (0, 0)))[None],
            "positions": positions.clip(max=self._context - 1),
            "places": np.stack([np.zeros_like(positions), positions], axis=-1)[None],
            "mask": np.tile(mask.repeat(self._group, axis=0), (1, session.shapes["mask"][1], 1, 1)),
            "last": np.array([new - 1], np.int64),
        }
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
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

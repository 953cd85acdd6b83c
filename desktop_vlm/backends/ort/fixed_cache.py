"""Decoders for the `fixed` form of cache: few shapes, and a cache that stays on the device.

Each run leaves a new cache and never changes the old, so sequences can share one, and reordering copies nothing.
The session allocates all of it: on DirectML, Python's own allocations go to the first GPU, which may be the wrong one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from desktop_vlm.backends.faults import running
from desktop_vlm.backends.ort.session import Session
from desktop_vlm.backends.protocols import NOTHING, CachePosition, ExtraInputs
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.padding import padding_inputs
from desktop_vlm.graph.weights import Arrays, Floats

_LONGEST_RUN = 128  # positions; a longer prefix is padded to a multiple of this
_LEAST_PROMPT = 64  # positions of a text encoder's `memory`, which doubles from this


@dataclass(frozen=True)
class _Cache:
    """One sequence's: the outputs of an IO binding."""

    binding: Any
    session: Session  # which must outlive the binding

    @property
    def capacity(self) -> int:
        return int(self.binding.get_outputs()[0].shape()[1])


class FixedCacheDecoder:
    _RUN_LENGTHS: Sequence[int] = (1, 16, _LONGEST_RUN)  # new positions are padded to one of these

    def __init__(self, session: Session) -> None:
        self._session = session
        self._position = CachePosition.of(session.facts)
        self._caches: list[_Cache] = []  # for each sequence
        self._least_capacity, self._least_prompt = 256, _LEAST_PROMPT
        self.length = 0

    @running()
    def extend(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        batch, new, _ = embeddings.shape
        longest = new if self._position.prefix and not self.length else _LONGEST_RUN
        if not self.length:
            self._caches = []
        caches, logits = [], []
        for row in range(batch):
            cache: Any = self._caches[row] if self.length else None
            for offset in range(0, new, longest):
                place = np.s_[row : row + 1, offset : offset + longest]
                cache = self._run(cache, self.length + offset, embeddings[place], extra_inputs[place], cancel)
            caches.append(cache)
            logits.append(cache.binding.get_outputs()[-1].numpy()[0, 0].copy())
        self._caches = caches
        self.length += new
        return np.stack(logits)

    def rewind(self, length: int) -> None:
        self.length = min(self.length, length)

    def reorder(self, rows: Sequence[int]) -> None:
        self._caches = [self._caches[row] for row in rows]

    def _session_for(self, new: int, capacity: int, prompt: int) -> Session:
        return self._session

    def _run(
        self, cache: _Cache | None, start: int, embeddings: Floats, extra_inputs: ExtraInputs, cancel: Cancel
    ) -> _Cache:
        new = embeddings.shape[1]
        padded = next((length for length in self._RUN_LENGTHS if length >= new), new + -new % _LONGEST_RUN)
        capacity = _doubled(max(self._least_capacity, cache.capacity if cache else 0), start + padded)
        each = {"embeddings": embeddings, **extra_inputs.each}
        inputs = {name: np.pad(array, ((0, 0), (0, padded - new), (0, 0))) for name, array in each.items()}
        inputs |= self._position.inputs(start, new, capacity, padded - new)
        inputs |= _with_padded_memory(extra_inputs.whole, self._least_prompt)
        inputs["places"] = np.stack([np.zeros(padded, np.int64), np.arange(start, start + padded)], axis=-1)[None]
        inputs["last"] = np.array([new - 1], np.int64)
        session = self._session_for(padded, capacity, inputs["memory"].shape[2] if "memory" in inputs else 0)
        binding = session.native.io_binding()
        _bind_cache(session, binding, cache, capacity)
        session.bind(binding, inputs)
        binding.bind_output("logits")
        session.run(binding, cancel)
        binding.clear_binding_inputs()  # lets go of the old cache
        return _Cache(binding, session)


class StaticStepDecoder(FixedCacheDecoder):
    """For DirectML, which keeps a compiled kernel only for the first shape that a session gives it.

    So one session reads, always as many positions, and another, whose every dimension is fixed, takes the steps. Each
    holds the weights. A larger cache needs new sessions, so it starts large and never shrinks.
    """

    _RUN_LENGTHS = (1, _LONGEST_RUN)

    def __init__(self, open_session: Callable[[Mapping[str, int]], Session]) -> None:
        """`open_session` takes the dimensions to fix, by name."""
        super().__init__(open_session({}))
        self._open_session, self._least_capacity = open_session, 2048
        self._step_session: Session | None = self._open_step_session()

    def _session_for(self, new: int, capacity: int, prompt: int) -> Session:
        if capacity > self._least_capacity or prompt > self._least_prompt:
            self._step_session = None  # first, to make room
            self._session = self._open_session({})
            self._least_capacity, self._least_prompt = capacity, max(prompt, self._least_prompt)
        if new > 1:
            return self._session
        self._step_session = self._step_session or self._open_step_session()
        return self._step_session

    def _open_step_session(self) -> Session:
        capacity, prompt = self._least_capacity, self._least_prompt
        return self._open_session({"batch": 1, "new": 1, "capacity": capacity, "keys": capacity, "prompt": prompt})


def _doubled(size: int, needed: int) -> int:
    """`size` is a power of two."""
    return max(size, 1 << (needed - 1).bit_length())


def _with_padded_memory(inputs: Arrays, least: int) -> Arrays:
    """A text encoder's results are as long as the prompt, and would give each question a shape of its own."""
    if (memory := inputs.get("memory")) is None:
        return inputs
    prompt = memory.shape[2]
    padded = _doubled(least, prompt)
    memory = np.pad(memory, ((0, 0), (0, 0), (0, padded - prompt), (0, 0)))
    return {**inputs, "memory": memory, **padding_inputs(prompt, padded)}


def _bind_cache(session: Session, binding: Any, cache: _Cache | None, capacity: int) -> None:
    slots = range(session.cache_slots)
    if cache and cache.session is session and cache.capacity == capacity:
        held = cache.binding.get_outputs()
        for slot in slots:
            binding.bind_ortvalue_input(f"past.{slot}", held[slot])
    else:  # through the CPU, as one session's allocations need not be good in another
        empty = np.zeros((1, 0, session.shapes["past.0"][2]), session.dtype)
        old = cache.binding.copy_outputs_to_cpu() if cache else [empty for _ in slots]
        for slot in slots:
            grown = np.pad(old[slot], ((0, 0), (0, capacity - old[slot].shape[1]), (0, 0)))
            binding.bind_cpu_input(f"past.{slot}", grown)
    for slot in slots:
        binding.bind_output(f"present.{slot}", session.memory)

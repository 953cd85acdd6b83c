"""A decoder some of whose layers keep a state of fixed size, which cannot be cut back as a KV cache can.

A run takes each state as `state.NAME` and writes the next into `next_state.NAME`; graph/delta_net.py has the other end.
To rewind, we go back to a snapshot of the states, and read again from there. Any back end's decoder does the runs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from desktop_vlm.backends.faults import running
from desktop_vlm.backends.protocols import NOTHING, BatchCache, Decoder, ExtraInputs, SpeculatingDecoder
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.delta_net import LONGEST_RUN
from desktop_vlm.graph.weights import Arrays, Floats

MOST_SNAPSHOTS = 4  # 20 MB each for Qwen3.5 0.8B and 2B

Shapes = Mapping[str, tuple[int, ...]]  # of one sequence's states
_Extend = Callable[[Floats, Cancel, ExtraInputs], Floats]


def with_states(decoder: Decoder, shapes: Shapes) -> Decoder:
    if not shapes:
        return decoder
    return (FlexibleRecurrentDecoder if isinstance(decoder, SpeculatingDecoder) else RecurrentDecoder)(decoder, shapes)


class _States:
    """Those of some sequences, each [sequences, ...]. A run never changes the ones that it reads."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._is_kept = False
        self._spare: Arrays = {}  # the last run's inputs take the next one's results, since fresh memory is slow

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def snapshot(self) -> Arrays:
        self._is_kept = True
        return self.arrays

    def restore(self, snapshot: Arrays) -> None:
        self.arrays, self._is_kept = snapshot, True

    def reorder(self, rows: Sequence[int]) -> None:
        if list(rows) != list(range(len(self))):
            chosen = self._room(len(rows))
            for name, array in self.arrays.items():
                np.take(array, rows, axis=0, out=chosen[name], mode="clip")  # any other mode copies twice
            self._replace(chosen)

    def run(self, extend: _Extend, inputs: Arrays, settled: int, cancel: Cancel) -> Floats:
        """Only the first `settled` of the new positions enter the states."""
        each = dict(inputs)
        embeddings = each.pop("embeddings")
        batch, new, _ = embeddings.shape
        order = np.tile(np.arange(1, new + 1, dtype=np.int32)[:, None], (batch, 1, 1))
        each |= {"order": order, "is_settled": (order <= settled).astype(np.float32)}
        results = self._room(batch)
        carried = {f"state.{name}": array for name, array in self.arrays.items()}
        carried |= {f"next_state.{name}": array for name, array in results.items()}
        logits = extend(embeddings, cancel, ExtraInputs(each, {"settled": np.array([settled], np.int32)}, carried))
        self._replace(results)
        return logits

    def _room(self, count: int) -> Arrays:
        if not any(len(array) == count for array in self._spare.values()):
            self._spare = {name: np.empty((count, *array.shape[1:]), np.float32) for name, array in self.arrays.items()}
        return self._spare

    def _replace(self, arrays: Arrays) -> None:
        self._spare = {} if self._is_kept else self.arrays
        self.arrays, self._is_kept = arrays, False


@dataclass
class _Run:
    start: int
    inputs: Arrays  # each [sequences, positions, width], or [1, ...] where all sequences are the same

    @property
    def end(self) -> int:
        return int(self.start + self.inputs["embeddings"].shape[1])

    def between(self, start: int, end: int, batch: int) -> Arrays:
        some = np.s_[:, max(0, start - self.start) : end - self.start]
        return {name: np.broadcast_to(x[some], (batch, *x[some].shape[1:])) for name, x in self.inputs.items()}


class RecurrentDecoder:
    """Rewinds are put off until the next `extend`."""

    def __init__(self, inner: Decoder, shapes: Shapes) -> None:
        self._inner = inner
        self._empty = {name: np.zeros((1, *shape), np.float32) for name, shape in shapes.items()}
        self._runs: list[_Run] = []  # all that has been read
        self._snapshots: dict[int, Arrays] = {}  # by position; taken only while there is one sequence
        self._states = _States(self._empty)
        self._states.snapshot()
        self._settled = 0  # positions that are in those states
        self._batch, self.length = 1, 0

    @running()
    def extend(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        start, (batch, new, _) = self.length, embeddings.shape
        self._batch = batch
        try:
            self._catch_up(cancel)
            if new > 1:  # where a prompt goes on is where the next one is likely to differ
                self._take_snapshot()
            self._record(embeddings, extra_inputs)
            return self._read(self._runs[-1], cancel)
        except BaseException:
            self._recover(start)
            raise

    def rewind(self, length: int) -> None:
        self.length = length = min(self.length, length)
        while self._runs and self._runs[-1].start >= length:
            self._runs.pop()
        if self._runs and (last := self._runs[-1]).end > length:
            last.inputs = {name: array[:, : length - last.start] for name, array in last.inputs.items()}
        self._snapshots = {place: states for place, states in self._snapshots.items() if place <= length}
        if self._settled > length or not length:
            self._settled = max(self._snapshots, default=0)
            self._states.restore(self._snapshots.get(self._settled, self._empty))
        self._inner.rewind(self._settled)

    @running()
    def reorder(self, rows: Sequence[int]) -> None:
        if not self.length:
            return
        if len(rows) > 1:
            self._take_snapshot()
        if self._inner.length:
            self._inner.reorder(rows)
        if len(self._states) > 1:
            self._states.reorder(rows)
        for run in self._runs:
            run.inputs = {name: array[list(rows)] if len(array) > 1 else array for name, array in run.inputs.items()}
        self._batch = len(rows)

    def _record(self, embeddings: Floats, extra_inputs: ExtraInputs) -> None:
        inputs = {"embeddings": embeddings, **extra_inputs.each}
        self._runs.append(_Run(self.length, {name: array.copy() for name, array in inputs.items()}))
        self.length = self._runs[-1].end

    def _recover(self, start: int) -> None:
        """After a run that did not end. Some decoders have then lost their cache."""
        self.rewind(start if self._inner.length >= self._settled else min(start, self._inner.length))

    def _unsettled(self) -> list[_Run]:
        first = len(self._runs)
        while first and self._runs[first - 1].end > self._settled:
            first -= 1
        return self._runs[first:]

    def _joined(self, runs: Sequence[_Run]) -> Arrays:
        parts = [run.between(self._settled, run.end, self._batch) for run in runs]
        return {name: np.concatenate([part[name] for part in parts], axis=1) for name in parts[0]}

    def _catch_up(self, cancel: Cancel) -> None:
        self._inner.rewind(self._settled)
        if runs := self._unsettled():
            self._read(_Run(self._settled, self._joined(runs)), cancel)

    def _read(self, run: _Run, cancel: Cancel) -> Floats:
        if len(self._states) != self._batch:
            self._states.reorder([0] * self._batch)
        while self._settled < run.end:
            # Some decoders would cut up a longer run of several sequences, and give each piece the same states.
            count = min(1 if self._batch > 1 and self._settled else LONGEST_RUN, run.end - self._settled)
            inputs = run.between(self._settled, self._settled + count, self._batch)
            logits = self._states.run(self._inner.extend, inputs, count, cancel)
            self._settled += count
        return logits

    def _take_snapshot(self) -> None:
        if not self._settled or len(self._states) > 1:
            return
        self._snapshots[self._settled] = self._states.snapshot()
        if len(self._snapshots) > MOST_SNAPSHOTS:  # of the earlier ones, drop that which is quickest to make again
            gaps = {place: place - before for before, place in pairwise([0, *sorted(self._snapshots)[:-1]])}
            del self._snapshots[min(gaps, key=gaps.__getitem__)]


class FlexibleRecurrentDecoder(RecurrentDecoder):
    """Speculated tokens do not enter the states. Those that prove right are read again with the next step's."""

    @property
    def _flexible(self) -> SpeculatingDecoder:
        assert isinstance(self._inner, SpeculatingDecoder)
        return self._inner

    @running()
    def extend_each(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        start, new = self.length, embeddings.shape[1]
        self._batch = 1
        try:
            if start - self._settled > 2 * new + 8:  # more than a draft
                self._catch_up(cancel)
            self._inner.rewind(self._settled)
            self._record(embeddings, extra_inputs)
            inputs, certain = self._joined(self._unsettled()), start + 1 - self._settled
            logits = self._states.run(self._flexible.extend_each, inputs, certain, cancel)
        except BaseException:
            self._recover(start)
            raise
        self._settled += certain
        return logits[-new:]

    def batch_cache(self) -> BatchCache:
        def first_sequence() -> Arrays:
            self._catch_up(Cancel())
            return {name: array[:1].copy() for name, array in self._states.arrays.items()}

        return _BatchCache(self._flexible.batch_cache(), first_sequence)


class _BatchCache:
    def __init__(self, inner: BatchCache, first_sequence: Callable[[], Arrays]) -> None:
        self._inner, self._first_sequence = inner, first_sequence
        self._states: _States | None = None
        self._added: list[Arrays] = []  # since the last step

    @running()
    def add(self) -> None:
        self._added.append(self._first_sequence())
        self._inner.add()

    @running()
    def keep(self, rows: Sequence[int]) -> None:
        self._inner.keep(rows)
        if rows:
            self._together().reorder(rows)
        else:
            self._states, self._added = None, []

    @running()
    def step(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        return self._together().run(self._inner.step, {"embeddings": embeddings, **extra_inputs.each}, 1, cancel)

    def _together(self) -> _States:
        if self._added:
            parts = [self._states.arrays, *self._added] if self._states else self._added
            self._states = _States({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
            self._added = []
        assert self._states
        return self._states

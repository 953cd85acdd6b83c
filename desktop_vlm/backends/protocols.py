"""What every runtime offers. A cancelled call raises `Cancelled`, and any other failure `DeviceError`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.deferred import NDArray, np
from desktop_vlm.graph.target import Target
from desktop_vlm.graph.weights import Arrays, Floats


@dataclass(frozen=True)
class ExtraInputs:
    """What a decoder's graph takes beside the embeddings, by name."""

    each: Arrays = field(default_factory=dict)  # for each position: [batch, new, width]
    whole: Arrays = field(default_factory=dict)
    # For each sequence: [batch, ...]. One that is named for an output of the graph is filled with that output.
    carried: Arrays = field(default_factory=dict)

    @property
    def inputs(self) -> Arrays:
        return {**self.each, **self.whole, **self.carried}

    def __getitem__(self, place: tuple[slice, slice]) -> "ExtraInputs":
        whole = {**self.whole, **{name: array[place[0]] for name, array in self.carried.items()}}
        return ExtraInputs({name: array[place] for name, array in self.each.items()}, whole)


NOTHING = ExtraInputs()


@dataclass(frozen=True)
class CachePosition:
    """The inputs that say what each position may attend to; graph/caches.py has their other end."""

    context: int
    prefix: bool

    @classmethod
    def of(cls, facts: Mapping[str, str]) -> "CachePosition":
        return cls(int(facts["context"]), facts["prefix"] == "1")

    def inputs(self, start: int, new: int, keys: int, padding: int = 0) -> Arrays:
        """For `new` positions from `start` on, and the padding after them, in a cache with room for `keys`."""
        positions = np.arange(start, start + new + padding, dtype=np.int64)
        distances = (positions[:, None] + 1 - np.arange(keys)).clip(0, self.context).astype(np.int32)
        if self.prefix and start == 0:
            distances[:new, :new] = 1
        return {"positions": positions.clip(max=self.context - 1), "distances": distances}


class Encoder(Protocol):
    def encode(self, inputs: Arrays, cancel: Cancel) -> Floats:
        """Run a graph without a cache on a batch of one; return its result, less that axis."""


class Decoder(Protocol):
    """A language model with a cache of one or more sequences of the same length."""

    @property
    def length(self) -> int:
        """Positions in the cache. A cancelled `extend` leaves no more than it found, and may leave fewer."""

    def extend(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        """Append [batch, new, width]; return the last position's logits, [batch, vocabulary].

        An empty cache takes any batch; after that only `reorder` changes it. A model with a prefix, or with a text
        encoder, takes what an empty cache is given as its whole prompt, which is then rewound whole or not at all.
        """

    def rewind(self, length: int) -> None:
        """Forget all but the first `length` positions."""

    def reorder(self, rows: Sequence[int]) -> None:
        """Make sequence i a copy of sequence rows[i]."""


class BatchCache(Protocol):
    """Sequences of different lengths that go on together, each with a cache of its own."""

    def add(self) -> None:
        """A copy of the decoder's first sequence, as it stands."""

    def keep(self, rows: Sequence[int]) -> None:
        """Drop all but these, which are in rising order."""

    def step(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        """Append [sequences, 1, width]; return the logits, [sequences, vocabulary]."""


@runtime_checkable
class SpeculatingDecoder(Protocol):
    """What some decoders offer besides. Reading the weights is most of a step's time, and both of these share it."""

    def extend_each(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        """As `extend`, for one sequence; returns the logits of every new position, [new, vocabulary]."""

    def batch_cache(self) -> BatchCache: ...


@dataclass(frozen=True)
class Port:
    shape: tuple[int, ...]  # 0 where any size will do
    dtype: "np.dtype[Any]"


class Program(Protocol):
    """A graph with named inputs and outputs: ours or an export. exported.py makes an `Encoder` or a `Decoder` of it."""

    @property
    def name(self) -> str: ...

    @property
    def inputs(self) -> Mapping[str, Port]: ...

    @property
    def outputs(self) -> Sequence[str]: ...

    def run(self, feeds: Arrays, cancel: Cancel) -> dict[str, NDArray[Any]]:
        """Raises the runtime's own faults, for the caller to translate."""

    def cut_state(self, length: int) -> None:
        """If the graph keeps a cache within itself, forget all but the first `length` positions."""


@dataclass(frozen=True)
class Hardware:
    name: str
    software: bool = False  # a CPU that poses as a GPU


class Backend(Protocol):
    """A module that runs graphs on `unit`, which is its own name for a processor. A graph is given by its folder.

    What the runtime compiles may be kept in the folder `compiled`, and taken from there.
    """

    def probe(self, unit: str) -> Hardware:
        """Raises `DeviceError` with what is lacking."""

    def open_encoder(self, unit: str, folder: Path, target: Target, compiled: Path | None) -> Encoder: ...

    def open_decoder(self, unit: str, folder: Path, target: Target, compiled: Path | None) -> Decoder: ...

    def open_program(self, unit: str, file: Path, exact: bool, compiled: Path | None) -> Program:
        """With `exact`, nothing is rounded for speed."""

    def open_specialist(
        self, unit: str, folder: Path, target: Target, is_parallel: bool, compiled: Path | None
    ) -> Program:
        """If it `is_parallel`, any number of threads may run it at once, and on a CPU each run takes one core."""

"""What every runtime offers. A cancelled call raises `Cancelled`, and any other failure `DeviceError`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.target import Target
from desktop_vlm.graph.weights import Floats


class Encoder(Protocol):
    def encode(self, pixel_values: Floats, cancel: Cancel) -> Floats:
        """One tile, [1, 3, side, side], to its features, [tokens, width]."""


class Decoder(Protocol):
    """A language model with a cache of one or more sequences of the same length."""

    @property
    def length(self) -> int:
        """Positions in the cache. A cancelled `extend` leaves no more than it found, and may leave fewer."""

    def extend(self, embeddings: Floats, cancel: Cancel) -> Floats:
        """Append [batch, new, width]; return the last position's logits, [batch, vocabulary].

        An empty cache takes any batch; after that only `reorder` changes it.
        """

    def rewind(self, length: int) -> None:
        """Forget all but the first `length` positions."""

    def reorder(self, rows: Sequence[int]) -> None:
        """Make sequence i a copy of sequence rows[i]."""


@dataclass(frozen=True)
class Hardware:
    name: str
    software: bool = False  # a CPU that poses as a GPU


class Backend(Protocol):
    """A module that runs graphs on `unit`, which is its own name for a processor. A graph is given by its folder."""

    def probe(self, unit: str) -> Hardware:
        """Raises `DeviceError` with what is lacking."""

    def open_encoder(self, unit: str, folder: Path, target: Target) -> Encoder: ...

    def open_decoder(self, unit: str, folder: Path, target: Target) -> Decoder: ...

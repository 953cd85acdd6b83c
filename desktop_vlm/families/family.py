"""What the engine needs of a family."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from desktop_vlm.graph.builder import Graph
from desktop_vlm.graph.weights import Checkpoint, Floats

Detail = Literal["auto", "low", "high"]
Part = Literal["encoder", "decoder"]
Pixels = NDArray[np.uint8]  # [side, side, 3]


@dataclass(frozen=True)
class Control:
    """A control token, by name. Only a family makes these: text is never searched for them."""

    name: str


@dataclass(frozen=True, eq=False)
class Tile:
    """One input of the vision encoder."""

    pixels: Pixels


Piece = str | Control | Tile


@dataclass(frozen=True)
class Exchange:
    """A turn as a family sees it. The last has no answer, and no question while that is still being typed."""

    pictures: Sequence[Sequence[Piece]]
    question: str | None
    answer: str | None


class Family(Protocol):
    """Made from a bundle's folder."""

    context: int  # positions that the decoder can hold
    tile_side: int
    tile_tokens: int
    placeholder: Control  # the token whose places a tile's features take
    controls: Sequence[Control]
    stops: Sequence[Control]

    def part_of(self, weight: str) -> Part: ...

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        """An encoder maps `pixel_values` to `features`, and a decoder `embeddings` to `logits`."""

    def embedding_table(self) -> tuple[str, tuple[int, int]]:
        """The name and shape of the weight that holds a row for each token."""

    def split(self, picture: Image.Image, detail: Detail) -> list[Piece]:
        """A picture as it stands in a prompt: tiles, and the markers between them."""

    def pixel_values(self, tile: Pixels) -> Floats: ...

    def prompt(self, exchanges: Sequence[Exchange]) -> list[Piece]: ...

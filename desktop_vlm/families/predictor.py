"""What the engine needs of a specialist: a model that turns a picture into findings, with no tokenizer or decoder."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from PIL import Image

from desktop_vlm.families.family import Part
from desktop_vlm.graph.weights import Arrays, Checkpoint
from desktop_vlm.types import Finding

if TYPE_CHECKING:
    from desktop_vlm.graph.builder import Graph

Run = Callable[[Part, Arrays], Arrays]  # one of a predictor's graphs, from its named inputs to its named outputs


class Predictor(Protocol):
    """Made from a bundle's folder. The members that have a value here need not be given."""

    parts: Sequence[Part] = ("encoder",)
    labels: Sequence[str] = ()  # all that it can find, if that is a fixed list

    def part_of(self, weight: str) -> Part:
        return "encoder"

    def build(self, part: Part, graph: "Graph", checkpoint: Checkpoint) -> None: ...

    def predict(self, picture: Image.Image, run: Run) -> Sequence[Finding]:
        """`run` may be called any number of times."""

"""What the engine needs of a family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar, cast

from PIL import Image

from desktop_vlm.errors import UsageError
from desktop_vlm.graph.deferred import NDArray, np
from desktop_vlm.graph.weights import Arrays, Checkpoint, EmbeddingTable, Floats, Weights
from desktop_vlm.language import tr
from desktop_vlm.types import Box, Detail, Message

if TYPE_CHECKING:
    from desktop_vlm.backends.protocols import Port
    from desktop_vlm.graph.builder import Graph

# A family's graphs, in the order that they run:
# - encoder: `encoder_inputs` to `features`;
# - bridge: if there is one, those `patches` to the real `features`. It is small, and always f32;
# - reader: if there is one, the prompt's `embeddings` to the decoder's `memory`;
# - decoder: `embeddings` to `logits`.
# A specialist's run in any order, and it may have the others.
Part = Literal["encoder", "bridge", "reader", "decoder", "detector", "recogniser", "text_encoder", "head"]
Pixels = NDArray["np.uint8"]  # [height, width, 3]


@dataclass(frozen=True)
class Control:
    """A control token, by name. Only a family makes these: text is never searched for them."""

    name: str


@dataclass(frozen=True, eq=False)
class Tile:
    """One input of the vision encoder."""

    pixels: Pixels
    tokens: int


Piece = str | Control | Tile
Messages = Sequence[Message[Sequence[Piece]]]  # each picture as `split` gave it


@dataclass(frozen=True)
class Feature:
    """One row of a tile's features. Equal features stand for equal pixels."""

    key: str
    row: int
    tile: Tile = field(compare=False)


Position = int | Feature  # what the decoder reads: a token, or a feature


@dataclass(frozen=True)
class ParsedAnswer:
    text: str
    boxes: tuple[Box, ...] = ()


@dataclass(frozen=True)
class ExportSpec:
    """What must be known to run the graphs that others export from a family."""

    cache: tuple[int, int] = (0, 0)  # heads and their size, for a decoder that leaves them open
    patches: int = 0  # along a tile's side, if an encoder may ask about each
    scale: float = 1  # of tokens' embeddings. An export may have applied it in any of its parts.
    first_position: int = 0


class Family(Protocol):
    """Made from a bundle's folder. The members that have a value here need not be given."""

    context: int  # positions that the decoder can hold
    placeholder: int  # the token that stands for a feature in transformers' prompts
    controls: Sequence[Control]  # which a question must not be able to spell
    stops: Sequence[Control]
    parts: Sequence[Part] = ("encoder", "decoder")
    reads_whole: bool = False  # whether each position of a prompt depends on all of it, so that none can be reused
    takes_text: bool = False  # whether it can use a picture's print, given as text after the picture
    knows_only_english: bool = False  # a question in another language is then said to be so
    start: int = 0  # with a reader, the token that the decoder begins with
    sampling: Mapping[str, float] = {}  # what its model card asks for, by the names of `Sampling`
    states: Mapping[str, tuple[int, ...]] = {}  # the shapes of what recurrent layers keep, for one sequence
    exports: ExportSpec | None = None  # None if only our own exports of it run

    def part_of(self, weight: str) -> Part: ...

    def build(self, part: Part, graph: "Graph", checkpoint: Checkpoint) -> None: ...

    def embedding_table(self, w: Weights) -> EmbeddingTable: ...

    def split(self, picture: Image.Image, detail: Detail) -> list[Piece]:
        """A picture as it stands in a prompt: tiles, and the markers between them."""

    def shows_more(self, size: tuple[int, int], detail: Detail) -> bool:
        """Whether `high` would give the model more of a picture of this size."""
        return False

    def encoder_inputs(self, tile: Pixels) -> Arrays: ...

    def prompt(self, messages: Messages) -> list[Piece]:
        """Up to where the answer begins. The last message is the user's, and has no text while that is being typed."""

    def decoder_inputs(self, positions: Sequence[Position], rows: Sequence[Floats]) -> Arrays:
        """`embeddings` and anything else, each [new, width], given the rows of the last few `positions`."""
        return {"embeddings": np.stack(rows)}

    def reply(self, written: str, is_whole: bool) -> ParsedAnswer:
        """What people are shown of what the model has written so far. It may only ever grow."""
        return ParsedAnswer(written)


def pieces_of(message: Message[Sequence[Piece]]) -> list[Piece]:
    return [piece for picture in message.pictures for piece in picture]


def since_newest_picture(messages: Messages) -> Messages:
    """For a model that was trained on tasks about one picture at a time, and would mix it up with earlier ones."""
    if messages[0].role == "system":
        raise UsageError(tr("This model takes no system message. Leave it out, or use SmolVLM or Qwen3-VL."))
    if not (shown := [index for index, message in enumerate(messages) if message.pictures]):
        raise UsageError(tr("There is no picture to ask about, and this model needs one. Add one first."))
    return messages[shown[-1] :]


Run = Callable[[Part, Arrays], Arrays]  # one of a predictor's graphs, from its named inputs to its named outputs

Query = TypeVar("Query")  # both go through a pipe, so they must pickle
Result_co = TypeVar("Result_co", covariant=True)


class Predictor(Protocol[Query, Result_co]):
    """Made from a bundle's folder. The members that have a value or a body here need not be given."""

    parts: Sequence[Part] = ("encoder",)  # each is built and opened at its first run
    labels: Sequence[str] = ()  # all that it can find, if that is a fixed list
    is_quantised: bool = False  # on a CPU; elsewhere, and otherwise, it is in f32
    needs_kernels: bool = False  # it is quantised only where our own operators run
    parallel_parts: Sequence[Part] = ()  # which several threads run at once, each on one core
    graph_file: Path | None = None  # someone else's export, which is run as it is, as the `encoder`

    def part_of(self, weight: str) -> Part:
        return "encoder"

    def build(self, part: Part, graph: "Graph", checkpoint: Checkpoint) -> None:
        """Needed unless there is a `graph_file`."""
        return

    def use_weights(self, checkpoint: Checkpoint) -> None:
        """Called when it is loaded, for tables that are looked up on disk."""
        return

    def use_ports(self, inputs: Mapping[str, "Port"], outputs: Sequence[str]) -> None:
        """Called when its `graph_file` is loaded. Raises `ModelError` if that is not of the kind expected."""
        return

    def self_test(self, run: Run) -> None:
        """Run once on each form of its graphs. Raises `ModelError` if its results are senseless."""
        return

    def sample_queries(self, card: Image.Image) -> Sequence[Query]:
        """About a drawn picture, for checking an accelerator against the CPU. They should run every part."""
        return [cast(Query, card)]

    def predict(self, query: Query, run: Run, /) -> Result_co:
        """`run` may be called any number of times."""


def has_self_test(specialist: object) -> bool:
    """A speech family is no `Predictor`, and has none."""
    return getattr(type(specialist), "self_test", Predictor.self_test) is not Predictor.self_test

"""What the engine needs of a family that turns speech into text."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from desktop_vlm.cancel import Cancel
from desktop_vlm.families.family import Part
from desktop_vlm.graph.weights import Arrays, Checkpoint, EmbeddingTable, Floats, Weights

if TYPE_CHECKING:
    from desktop_vlm.backends.protocols import Program
    from desktop_vlm.graph.builder import Graph


class SpeechNetworks(Protocol):
    """An encoder, and a decoder with a cache that attends to it."""

    def encode(self, inputs: Arrays, cancel: Cancel) -> None:
        """Take in a piece of sound, and empty the decoder's cache."""

    def extend(self, tokens: Sequence[Sequence[int]], cancel: Cancel) -> Floats:
        """Append [sequences, new] tokens; return the last position's logits, [sequences, vocabulary]."""

    def reorder(self, rows: Sequence[int]) -> None:
        """Make sequence i a copy of sequence rows[i]. Their number may change."""


@dataclass(frozen=True)
class Opening:
    """Where the words begin."""

    logits: Floats  # [1, vocabulary]
    room: int  # the most tokens that may follow
    language: str = ""  # its code, if the model tells it
    no_speech: float = 0.0  # how likely the model finds it that nobody spoke


class SpeechFamily(Protocol):
    """Made from a bundle's folder. The members that have a value or a body here need not be given.

    Its `encoder` graph takes `encoder_inputs`. Its `decoder` graph takes `embeddings` and each output of the encoder,
    by name, and gives `logits`.
    """

    longest_s: float  # of a piece of sound; a longer recording is split at its pauses
    stops: Collection[int]
    is_quantised: bool = True
    beams: int = 1
    length_penalty: float = 0.0  # as `PrunedBeamSearch` applies it
    smoothing: float = 1.0  # logits are divided by this
    end_penalty: float = 1.0  # the log-probability of a stop is multiplied by this
    least_log_probability: float = -math.inf  # of the mean token; words that are less likely are only guesses
    graph_files: Mapping[Part, Path] = {}  # someone else's export, which `exported` runs in place of our graphs

    def part_of(self, weight: str) -> Part: ...

    def build(self, part: Part, graph: "Graph", checkpoint: Checkpoint) -> None: ...

    def embedding_table(self, w: Weights) -> EmbeddingTable: ...

    def exported(self, programs: Mapping[Part, "Program"]) -> SpeechNetworks:
        """Needed if there are `graph_files`. Raises `ModelError` if they are not of the kind expected."""
        raise NotImplementedError

    def encoder_inputs(self, samples: Floats) -> Arrays:
        """From one channel at `SAMPLE_RATE`, between -1 and 1."""

    def begin(self, samples: Floats, read: Callable[[Sequence[int]], Floats]) -> Opening:
        """Give the decoder its prompt, in one or more calls of `read`, which returns the logits that follow."""

    def banned(self, said: Sequence[int]) -> Sequence[int]:
        """Tokens that may not come next."""
        return ()

    def text(self, tokens: Sequence[int]) -> str:
        """Of the tokens before the stop."""

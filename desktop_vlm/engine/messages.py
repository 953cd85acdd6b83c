"""What the supervisor and the child say to each other.

A question carries its whole conversation. The child keeps only caches, so a new child can take over at any point.
"""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from PIL import Image

from desktop_vlm.backends.protocols import Hardware
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import Error
from desktop_vlm.graph.weights import Floats
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.progress import Progress
from desktop_vlm.types import Box, Detail, Message, Stop

MOST_ANSWERS = 8  # in a batch. More would gain little, and be more to wait for and to lose.


@dataclass(frozen=True)
class Load:
    bundle: Bundle
    device: str
    precision: str
    cache: bool


@dataclass(frozen=True)
class View:
    """How the model is shown a picture whose print the parent has looked into."""

    has_unread_print: bool = False
    text: str = ""  # follows the picture, for a family that takes text
    is_glance: bool = False  # that text says it all, so under `auto` low detail will do


@dataclass(frozen=True)
class Ask:
    """If the last message has no text yet, the conversation is only prefilled, and nothing is written."""

    messages: Sequence[Message[str]]  # pictures by their keys
    dropped: int  # leading questions that were left out before
    detail: Detail
    sampling: Sampling = field(default_factory=Sampling)
    begun: Sequence[int] = ()  # tokens of this answer that an earlier child wrote
    images: Mapping[str, Image.Image] = field(default_factory=dict)
    is_private: bool = False  # its pictures' features stay off the disk
    views: Mapping[str, View] = field(default_factory=dict)
    banned: Sequence[str] = ()  # words that the answer must not have

    @property
    def pictures(self) -> list[str]:
        return [key for message in self.messages for key in message.pictures]


@dataclass(frozen=True)
class JoinBatch:
    """Read a question, and put off writing its answer until that can be done with others'. Answered with `BatchEvent`s.

    Any answers that have been put off may come with it. One that the child has lost never comes.
    """

    tag: int
    ask: Ask
    is_first: bool  # whatever an earlier batch left unwritten is dropped


@dataclass(frozen=True)
class Flush:
    """Write the answers that were put off. Answered with `BatchEvent`s."""


@dataclass(frozen=True)
class Interrupt:
    """Cancel the job with this message's number."""


@dataclass(frozen=True)
class Probe:
    """Answered with the device's `Hardware`. Needs no model."""

    device: str


@dataclass(frozen=True)
class CheckDevice:
    """Answered with the loaded model's `Speed`, if it gives the known answer. The reference writes that instead."""

    known_answer: Path | None
    is_reference: bool


@dataclass(frozen=True)
class Decode:
    """Answered with the `Picture`. Needs no model."""

    source: str | bytes
    name: str
    is_whole: bool  # not reduced, however large


@dataclass(frozen=True)
class Predict:
    """Answered with `Predicted`. The specialist is loaded if this child does not hold it yet."""

    bundles: tuple[Bundle, ...]  # a text reader's, one for each script; or one of any other specialist
    device: str
    query: object  # whatever its family's `predict` takes; with None it is only loaded


@dataclass(frozen=True)
class Transcribe:
    """Answered with `Predicted`, which holds a `Transcript`. The model is loaded even if there are no samples."""

    bundle: Bundle
    device: str
    samples: Floats


@dataclass(frozen=True)
class Predicted:
    """A text reader also sends these while it reads. The last is the result."""

    found: object


Request = Predict | Transcribe | Load | Ask | JoinBatch | Flush | Probe | CheckDevice | Decode


@dataclass(frozen=True)
class Speed:
    tile_s: float
    read_per_s: float  # tokens of a prompt
    write_per_s: float

    @property
    def question_s(self) -> float:
        """A middling question: three tiles, 220 tokens of prompt and 40 of answer."""
        return 3 * self.tile_s + 220 / self.read_per_s + 40 / self.write_per_s


@dataclass(frozen=True)
class Planned:
    device: str
    prompt: Sequence[int]
    reused: int  # positions that were already in the KV cache
    tiles: int
    dropped: int
    pictures_dropped: int
    has_shrunk_print: bool = False  # a new picture is seen at a scale that may be too small for the print in it
    can_look_closer: bool = False


@dataclass(frozen=True)
class Token:
    token: int
    log_probability: float
    written: str  # what the model wrote with it
    text: str  # what more is shown
    stop: Stop | None
    seconds: float  # since the token before, by the child's clock: a slow reader does not slow the model
    boxes: tuple[Box, ...] = ()  # all of the answer's so far


@dataclass(frozen=True)
class BatchEvent:
    """Part of the answer to the `JoinBatch` with this tag."""

    tag: int
    event: Planned | Token


@dataclass(frozen=True)
class Heartbeat:
    """A sign of life. The next may take this many times as long as usual."""

    effort: float = 1.0


@dataclass(frozen=True)
class Done:
    """The last event of a job that ran to its end."""


@dataclass(frozen=True)
class Failed:
    """The last event of any other job."""

    error: Error


Event = Predicted | Progress | Planned | Token | BatchEvent | Heartbeat | Hardware | Speed | Picture | Done | Failed


class PicturesNeeded(Error):
    """Ask again with the images whose keys are this error's `args`."""


def send(pipe: IO[bytes], job: int, message: object) -> None:
    pickle.dump((job, message), pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[int, Any] | None:
    """None once the other side has gone. Both ends of the pipe are this program's, so pickles are safe."""
    try:
        job, message = pickle.load(pipe)
    except (EOFError, OSError, ValueError, pickle.UnpicklingError):
        return None
    return job, message

"""The values that cross every layer, and the pipe to the children, unchanged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, Never, TypeVar

from desktop_vlm.language import Notice as Notice
from desktop_vlm.language import for_later

Detail = Literal["auto", "low", "high"]
Role = Literal["system", "user", "assistant"]
Stop = Literal["end", "length", "loop", "cancelled", "blank"]

CUT_SHORT: dict[Stop, str] = {
    "length": for_later("The answer was cut off at the length limit."),
    "loop": for_later("The answer was cut off because the model began to repeat itself."),
    "cancelled": for_later("Stopped."),
}
UNSURE = for_later("The model is unsure of this.")  # the doubt of an answer whose confidence is low


P = TypeVar("P", covariant=True)


@dataclass(frozen=True)
class Message(Generic[P]):
    """One turn of a conversation. Its pictures come before its text.

    A picture is whatever the layer has of it: a source, a `Picture`, its key on the pipe, or its tiles in a family.
    """

    role: Role
    text: str = ""
    pictures: Sequence[P] = ()
    style: str = field(default="", kw_only=True)  # of the caption that the text asks for; a family may word it anew
    dropped: int = field(default=0, kw_only=True)  # on an answer: leading questions that the context could not hold


@dataclass(frozen=True)
class Box:
    """Where a model found something, in shares of the upright picture's width and height."""

    label: str
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class Finding:
    """What a specialist found in a picture."""

    kind: Literal["text", "object", "code"]
    box: Box
    confidence: float


@dataclass(frozen=True)
class Evidence(Box):
    """What an answer rests on. Its label is the line of print, or what a code holds."""

    kind: Literal["text", "object", "code"] = "text"
    page: int = 1
    picture: int = 0  # its place among the conversation's pictures


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    stop: Stop
    confidence: float  # 0 to 1: the geometric mean of its tokens' probabilities
    model: str
    device: str
    tiles: int
    prompt_tokens: int
    new_tokens: int
    first_token_s: float
    tokens_per_s: float
    notices: tuple[str, ...]  # what the person should be told beside the answer
    boxes: tuple[Box, ...] = field(default=(), kw_only=True)  # of the things that the model was asked to find
    evidence: tuple[Evidence, ...] = field(default=(), kw_only=True)
    doubts: tuple[str, ...] = field(default=(), kw_only=True)  # sentences on what could not be confirmed
    is_doubtful: bool = field(default=False, kw_only=True)
    doubtful_spans: tuple[tuple[int, int], ...] = field(default=(), kw_only=True)  # of words in `text`
    can_look_closer: bool = field(default=False, kw_only=True)  # whether high detail would show the model more
    _dropped: int = field(default=0, kw_only=True, repr=False)
    _prompt: tuple[int, ...] = field(repr=False)
    _tokens: tuple[int, ...] = field(repr=False)
    _reused: int = field(repr=False)
    _log_probabilities: tuple[float, ...] = field(default=(), repr=False)

    @property
    def message(self) -> Message[Never]:
        """To add to the conversation, ahead of a follow-up."""
        return Message("assistant", self.text, dropped=self._dropped)

    def __str__(self) -> str:
        return self.text

"""The values that cross every layer, and the pipe to the children, unchanged."""

from dataclasses import dataclass, field
from typing import Literal

from desktop_vlm.language import for_later

Detail = Literal["auto", "low", "high"]
Stop = Literal["end", "length", "loop", "cancelled", "blank"]

CUT_SHORT: dict[Stop, str] = {
    "length": for_later("The answer was cut off at the length limit."),
    "loop": for_later("The answer was cut off because the model began to repeat itself."),
    "cancelled": for_later("Stopped."),
}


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
    is_doubtful: bool = field(default=False, kw_only=True)
    doubtful_spans: tuple[tuple[int, int], ...] = field(default=(), kw_only=True)  # of words in `text`
    _prompt: tuple[int, ...] = field(repr=False)
    _tokens: tuple[int, ...] = field(repr=False)
    _reused: int = field(repr=False)
    _log_probabilities: tuple[float, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return self.text

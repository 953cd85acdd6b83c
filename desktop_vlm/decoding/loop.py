"""The decoding loop."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from desktop_vlm.decoding.sampling import Sampling, log_probability
from desktop_vlm.graph.weights import Floats

Stop = Literal["end", "length", "loop", "cancelled"]

# A loop is a phrase said at least three times running. A short one, such as a digit or a dash in a rule, must also
# fill this many tokens, since honest text repeats those too.
_LOOP_REPEATS, _LOOP_TOKENS, _LONGEST_PHRASE = 3, 48, 128


@dataclass(frozen=True)
class Choice:
    token: int
    log_probability: float  # the model's own, before temperature
    stop: Stop | None  # set on the last


def generate(
    logits: Floats,
    step: Callable[[int], Floats],
    sampling: Sampling,
    stops: Collection[int],
    room: int,
    begun: Sequence[int] = (),
) -> Iterator[Choice]:
    """Continue from `logits`; `step` feeds a token back. With `begun`, the answer has at most `room` tokens."""
    tokens = list(begun)
    while True:
        token = sampling.choose(logits, len(tokens))
        tokens.append(token)
        stop: Stop | None = None
        if token in stops:
            stop = "end"
        elif len(tokens) >= min(sampling.max_tokens, room):
            stop = "length"
        elif is_looping(tokens):
            stop = "loop"
        yield Choice(token, log_probability(logits, token), stop)
        if stop:
            return
        logits = step(token)


def is_looping(tokens: Sequence[int]) -> bool:
    for period in range(1, min(_LONGEST_PHRASE, len(tokens) // _LOOP_REPEATS) + 1):
        span = max(period * _LOOP_REPEATS, _LOOP_TOKENS)
        if (
            span <= len(tokens)
            and tokens[-1] == tokens[-1 - period]
            and tokens[period - span :] == tokens[-span:-period]
        ):
            return True
    return False

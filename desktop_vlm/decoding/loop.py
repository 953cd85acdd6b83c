"""The decoding loop."""

from collections.abc import Callable, Collection, Iterator, Sequence

from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.decoding.search import BeamSearch, Bias, ChosenToken, Hypothesis, Search, SingleSearch
from desktop_vlm.graph.weights import Floats
from desktop_vlm.types import Stop

# Given the sequences that go on, as rows of the last logits, and a token for each: [those sequences, vocabulary].
Step = Callable[[Sequence[int], Sequence[int]], Floats]

# A loop is a phrase said at least three times running. A short one, such as a digit or a dash in a rule, must also
# fill this many tokens, since honest text repeats those too.
_LOOP_REPEATS, _LOOP_TOKENS, _LONGEST_PHRASE = 3, 48, 128


def unbiased(said: Sequence[int], odds: Floats) -> float:
    return 0.0


def generate(
    logits: Floats,
    step: Step,
    sampling: Sampling,
    stops: Collection[int],
    room: int,
    begun: Sequence[int] = (),
    bias: Bias = unbiased,
    beam_search: type[BeamSearch] = BeamSearch,
) -> Iterator[ChosenToken]:
    """Continue from `logits`, [1, vocabulary]. With `begun`, the answer has at most `room` tokens.

    A token is given out as soon as it is certain, which with beams is when all that can still win agree on it.
    """

    def stop(tokens: Sequence[int]) -> Stop | None:
        if tokens[-1] in stops:
            return "end"
        if len(tokens) >= min(sampling.max_tokens, room):
            return "length"
        return "loop" if not sampling.schema and loop_length(tokens) else None

    search: Search = (
        beam_search(sampling, stop, bias, len(stops)) if sampling.beams > 1 else SingleSearch(sampling, stop, bias)
    )
    paths, given = [Hypothesis(tuple(begun))], 0
    while True:
        paths = search.advance(paths, logits)
        contenders = [*paths, *search.ended]
        for choices in zip(*(path.choices[given:] for path in contenders), strict=False):
            if len({choice.token for choice in choices}) > 1:
                break
            given += 1
            yield choices[0]
        if not paths:
            return
        logits = step([path.parent for path in paths], [path.tokens[-1] for path in paths])


def loop_length(tokens: Sequence[int], least: int = _LOOP_TOKENS) -> int:
    """How many of the last tokens are one phrase said over and over, or 0."""
    for period in range(1, min(_LONGEST_PHRASE, len(tokens) // _LOOP_REPEATS) + 1):
        span = max(period * _LOOP_REPEATS, least)
        if (
            span <= len(tokens)
            and tokens[-1] == tokens[-1 - period]
            and tokens[period - span :] == tokens[-span:-period]
        ):
            return span
    return 0

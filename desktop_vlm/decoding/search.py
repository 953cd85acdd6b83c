"""Which ways of going on are followed: one, or several beams."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from desktop_vlm.decoding.sampling import Sampling, log_softmax
from desktop_vlm.graph.deferred import np
from desktop_vlm.graph.weights import Floats
from desktop_vlm.types import Stop

StopRule = Callable[[Sequence[int]], Stop | None]
Bias = Callable[[Sequence[int], Floats], Floats | float]  # given the answer so far and the odds, what to add to them


@dataclass(frozen=True)
class ChosenToken:
    token: int
    log_probability: float  # the model's own, before temperature and penalties
    stop: Stop | None  # set on the last


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[int, ...]  # of the whole answer
    choices: tuple[ChosenToken, ...] = ()  # of those that this search made
    score: float = 0.0
    parent: int = 0  # its place among the paths of the step before

    def then(self, token: int, odds: Floats, stop: StopRule, score: float = 0.0, parent: int = 0) -> "Hypothesis":
        tokens = (*self.tokens, token)
        return Hypothesis(tokens, (*self.choices, ChosenToken(token, float(odds[token]), stop(tokens))), score, parent)

    @property
    def has_ended(self) -> bool:
        return self.choices[-1].stop is not None


class Search(Protocol):
    ended: list[Hypothesis]  # those that have, and may still be the answer

    def advance(self, paths: Sequence[Hypothesis], logits: Floats) -> list[Hypothesis]:
        """The paths that go on, each a token longer. When there are none, the one that has `ended` is the answer."""


class SingleSearch:
    """Greedy or sampled."""

    def __init__(self, sampling: Sampling, stop: StopRule, bias: Bias) -> None:
        self._sampling, self._stop, self._bias = sampling, stop, bias
        self.ended: list[Hypothesis] = []

    def advance(self, paths: Sequence[Hypothesis], logits: Floats) -> list[Hypothesis]:
        (path,) = paths
        bias = self._bias(path.tokens, odds := log_softmax(logits[0]))
        token = self._sampling.choose(self._sampling.without_repeats(logits[0] + bias, path.tokens), len(path.tokens))
        path = path.then(token, odds + bias, self._stop)
        self.ended = [path] if path.has_ended else []
        return [] if self.ended else [path]


class BeamSearch:
    """By the rules of transformers, so that the same settings give the same answers."""

    def __init__(self, sampling: Sampling, stop: StopRule, bias: Bias, stop_tokens: int) -> None:
        self._sampling, self._stop, self._bias = sampling, stop, bias
        self._tried = sampling.beams * max(2, 1 + stop_tokens)  # enough to fill the beams though each may end
        self._kept: list[Hypothesis] = []  # the best that have ended
        self.ended: list[Hypothesis] = []

    def advance(self, paths: Sequence[Hypothesis], logits: Floats) -> list[Hypothesis]:
        width, tried = self._sampling.beams, self._continuations(paths, logits)
        ended = [*self._kept, *(path for path in tried[:width] if path.has_ended)]
        self._kept = sorted(ended, key=self._merit, reverse=True)[:width]
        self.ended = self._kept[:1]
        going = [path for path in tried if not path.has_ended][:width]
        if going and len(self._kept) == width and self._merit(going[0]) <= self._merit(self._kept[-1]):
            return []
        return going

    def _continuations(self, paths: Sequence[Hypothesis], logits: Floats) -> list[Hypothesis]:
        """The likeliest first."""
        odds = [log_softmax(row) for row in logits]
        odds = [row + self._bias(path.tokens, row) for path, row in zip(paths, odds, strict=True)]
        fresh = (self._sampling.without_repeats(odds[row], path.tokens) for row, path in enumerate(paths))
        scores = np.concatenate([path.score + row for path, row in zip(paths, fresh, strict=True)])
        top = np.argpartition(-scores, min(self._tried, len(scores)) - 1)[: self._tried]
        tried = []
        for index in sorted(top[np.isfinite(scores[top])].tolist() or [0], key=lambda index: (-scores[index], index)):
            parent, token = divmod(index, logits.shape[1])
            tried.append(paths[parent].then(token, odds[parent], self._stop, float(scores[index]), parent))
        return tried

    def _merit(self, path: Hypothesis) -> float:
        return float(path.score / len(path.choices) ** self._sampling.length_penalty)


class PrunedBeamSearch(BeamSearch):
    """As speech recognisers search: a path that has ended takes up a beam until likelier ones push it out.

    Length counts only in the final choice, by the penalty of Wu and others (2016).
    """

    def advance(self, paths: Sequence[Hypothesis], logits: Floats) -> list[Hypothesis]:
        ranked = sorted([*self.ended, *self._continuations(paths, logits)], key=lambda path: -path.score)
        beams = ranked[: self._sampling.beams]
        going = [path for path in beams if not path.has_ended]
        self.ended = [path for path in beams if path.has_ended] if going else [max(beams, key=self._merit)]
        return going

    def _merit(self, path: Hypothesis) -> float:
        length = 1 + sum(choice.stop != "end" for choice in path.choices)  # with the token that it starts from
        return float(path.score / ((5 + length) / 6) ** self._sampling.length_penalty)

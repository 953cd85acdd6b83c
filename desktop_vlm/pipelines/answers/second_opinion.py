"""Doubting a free answer by the same question asked again for a brief one.

In a sentence, much of the model's hesitation is about the wording. The odds of a brief answer, and whether it says the
same, tell more about the picture.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from desktop_vlm.language import tr
from desktop_vlm.pipelines.answers.confidence import LEAST_MEAN, Judgement
from desktop_vlm.pipelines.answers.questions import Question, is_among, terms_of
from desktop_vlm.pipelines.answers.word_lists import NUMBERS
from desktop_vlm.types import UNSURE, Answer

BRIEFLY = "{}\nGive a very brief answer."
_SURE = 0.8  # odds that need no second opinion
_LEAST = 0.5  # for the mean of the two answers' odds, in which one that differs counts as 0


@dataclass(frozen=True)
class Opinion:
    text: str
    odds: float


class SecondOpinion:
    def __init__(self, ask: Callable[[], Opinion]) -> None:
        self._ask = cache(ask)
        self._both: tuple[Judgement, Opinion] | None = None

    @classmethod
    def of(cls, question: Question, ask: Callable[[], Opinion]) -> "SecondOpinion | None":
        """None where the first answer is brief already, or is checked against the print."""
        is_useful = question.wants_fact and not (question.is_brief or question.is_yes_or_no or question.wants_print)
        return cls(ask) if is_useful else None

    def prepare(self) -> None:
        """For a batch, whose answers come when the pictures are gone."""
        self._ask()

    def consider(self, answer: Answer, own: Judgement) -> None:
        """Not an answer that is sure, nor one that is in doubt whatever a second says."""
        if answer.stop == "end" and own.odds < _SURE and answer.confidence >= LEAST_MEAN:
            self._both = (own, self._ask())

    def applied(self, answer: Answer) -> Answer:
        if not self._both or any(doubt is not UNSURE for doubt in answer.doubts):
            return answer
        (own, second), said = self._both, _terms(answer.text)
        agrees = any(is_among(term, said) for term in _terms(second.text))
        if (own.odds + second.odds * agrees) / 2 >= _LEAST:
            return replace(answer, doubts=(), doubtful_spans=())
        is_rival = not agrees and second.odds >= _LEAST
        doubt = tr("Asked again, the model said “{words}”.", words=second.text.rstrip(".")) if is_rival else UNSURE
        return replace(answer, doubts=(doubt,), doubtful_spans=own.carriers)


def _terms(text: str) -> list[str]:
    return terms_of(" ".join(str(NUMBERS.get(word.strip(".,"), word)) for word in text.lower().split()))

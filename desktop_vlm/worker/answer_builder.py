"""An answer as it arrives."""

import math
import re
import time
from collections.abc import Sequence

from desktop_vlm.engine.messages import Planned, Token
from desktop_vlm.language import for_later, joined, tr
from desktop_vlm.types import Answer, Stop

# How sure the model was of an answer, and of each of its words. docs/accuracy.md says how well this predicts.
_SHORT = 4  # words
# Below these an answer, and a word, are doubtful. A sentence has rivals that are just as right, so it is held to less.
_IF_SHORT, _IF_LONG = (0.85, 0.6), (0.4, 0.25)

_WORD = re.compile(r"\w(?:\S*\w)?")
# Doubt about these is about how to put it, and not about the picture.
_JOINING = frozenset(
    re.findall(
        r"\w+",
        "a also an and appears are as at be been being but by can for from has have image in includes is it its may of"
        " on or photo picture see seems shows some that the their there these they this to we which while with",
    )
)


def confidence_of(tokens: Sequence[Token]) -> float:
    return math.exp(sum(token.log_probability for token in tokens) / len(tokens)) if tokens else 0.0


def is_doubtful(text: str, confidence_of: float) -> bool:
    return bool(text) and confidence_of < _levels(text)[0]


def doubtful_spans(text: str, tokens: Sequence[Token]) -> tuple[tuple[int, int], ...]:
    """Where the words lie whose tokens, together, were unlikely."""
    if not "".join(token.written for token in tokens).startswith(text):
        return ()  # what is shown is not in the model's own words
    odds, end = [0.0] * len(text), 0
    for token in tokens:
        # A token counts for the word that it begins in. One that ends no character counts for the next.
        start, end = end + len(token.written) - len(token.written.lstrip()), end + len(token.written)
        if start < len(odds):
            odds[start] += token.log_probability
    level = _levels(text)[1]
    words = (word for word in _WORD.finditer(text) if word[0].lower() not in _JOINING)
    return tuple(word.span() for word in words if math.exp(sum(odds[word.start() : word.end()])) < level)


def _levels(text: str) -> tuple[float, float]:
    return _IF_SHORT if len(text.split()) <= _SHORT else _IF_LONG


def shrunk_print(plan: Planned, closer_look: str = "") -> list[str]:
    """The notice, if one is due. `closer_look` says how to get high detail, in place of the usual words."""
    if not plan.has_shrunk_print:
        return []
    shrunk = tr("The picture was shrunk for the model, so small print in it may be misread.")
    closer_look = closer_look or tr("Use high detail, or crop it.")
    cure = closer_look if plan.can_look_closer else tr("Crop it to the part that matters.")
    return [joined(" ", [shrunk, cure])]


class AnswerBuilder:
    def __init__(self, question: str, read_s: float) -> None:
        self._question, self._start = question, time.perf_counter() - read_s
        self.plan = Planned("", (), 0, 0, 0, 0)
        self._tokens: list[Token] = []
        self._blank = ""
        self._first_token_s = 0.0

    def take(self, event: Planned | Token) -> None:
        if isinstance(event, Planned):
            self.plan = event
        else:
            self._first_token_s = self._first_token_s or time.perf_counter() - self._start
            self._tokens.append(event)

    @property
    def is_whole(self) -> bool:
        return bool(self._tokens and self._tokens[-1].stop)

    def take_blank(self, colour: str) -> str:
        """In place of the model's answer, which would be a scene of its own invention."""
        self._first_token_s = time.perf_counter() - self._start
        self._blank = for_later(
            "This picture is blank: it is plain {colour}, with nothing in it to describe.", colour=colour
        )
        return self._blank

    def answer(self, model: str, device: str, notices: list[str]) -> Answer:
        tokens, plan = self._tokens, self.plan
        text, seconds = self._blank or "".join(token.text for token in tokens), sum(each.seconds for each in tokens[1:])
        stop: Stop = "blank" if self._blank else (tokens[-1].stop if tokens else None) or "cancelled"
        confidence = 1.0 if self._blank else confidence_of(tokens)
        return Answer(
            question=self._question,
            text=text,
            stop=stop,
            confidence=confidence,
            model=model,
            device=plan.device or device,
            tiles=plan.tiles,
            prompt_tokens=len(plan.prompt),
            new_tokens=len(tokens),
            first_token_s=self._first_token_s,
            tokens_per_s=(len(tokens) - 1) / seconds if seconds else 0.0,
            notices=tuple(notices),
            boxes=tokens[-1].boxes if tokens else (),
            is_doubtful=is_doubtful(text, confidence),
            doubtful_spans=doubtful_spans(text, tokens),
            _prompt=tuple(plan.prompt),
            _tokens=tuple(token.token for token in tokens),
            _reused=plan.reused,
            _log_probabilities=tuple(token.log_probability for token in tokens),
        )

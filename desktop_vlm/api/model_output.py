"""What the language model writes, with its confidence and its notices."""

import math
import re
import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from desktop_vlm.api.request import Query
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.messages import Ask, Planned, Token
from desktop_vlm.errors import Cancelled
from desktop_vlm.language import for_later, joined, tr, trn
from desktop_vlm.types import Answer, Stop
from desktop_vlm.worker.supervisor import Supervisor

# How sure the model was of an answer, and of each of its words. docs/performance.md says how well this predicts.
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


def is_doubtful(text: str, confidence: float) -> bool:
    return bool(text) and confidence < _levels(text)[0]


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


class ModelOutput:
    """It comes through `pieces`, or from a batch through `begin` and `take`."""

    def __init__(self, supervisor: Supervisor, query: Query, closer_look: str, cancel: Cancel) -> None:
        self.supervisor, self._query, self._closer_look, self._cancel = supervisor, query, closer_look, cancel
        self._start: float | None = None  # until the model is asked
        self._plan = Planned("", (), 0, 0, query.ask.dropped, 0)
        self._tokens: list[Token] = []
        self._blank = ""  # in place of the model's answer, which would be a scene of its own invention
        self._device_notices: list[str] = []
        self._first_token_s = 0.0

    def pieces(self, start: float) -> Generator[str, None, None]:
        """Closing this ends the answer. One that has been written already comes as a single piece."""
        if self._start is not None:
            yield from filter(None, [self.text])
            return
        ask, colour = self.begin(start), self._query.blank_colour
        if colour and not ask.sampling.choices and not self._cancel.is_set:
            self._time_first_token()
            self._blank = for_later(
                "This picture is blank: it is plain {colour}, with nothing in it to describe.", colour=colour
            )
            yield self._blank
            return
        try:
            with closing(self.supervisor.answer(ask, self._cancel)) as events, suppress(Cancelled):
                self._cancel.check()
                for event in events:
                    self.take(event)
                    if isinstance(event, Token) and event.text:
                        yield event.text
        finally:
            if not self.is_whole:
                self.supervisor.stop_prefill(ask)

    def answer(self) -> Answer:
        """What there is of it."""
        tokens, plan, text = self._tokens, self._plan, self.text
        stop: Stop = (tokens[-1].stop if tokens else None) or "cancelled"
        confidence, seconds = confidence_of(tokens), sum(each.seconds for each in tokens[1:])
        if self._query.blank_colour and text:  # our own sentence, or a choice that the model had to make
            stop, confidence = "blank", 1.0 if self._blank else 0.0
        return Answer(
            question=self._query.question,
            text=text,
            stop=stop,
            confidence=confidence,
            model=self.supervisor.selector.bundle.name,
            device=plan.device or self.supervisor.current_choice.device,
            tiles=plan.tiles,
            prompt_tokens=len(plan.prompt),
            new_tokens=len(tokens),
            first_token_s=self._first_token_s,
            tokens_per_s=(len(tokens) - 1) / seconds if seconds else 0.0,
            notices=tuple(self._notices()),
            boxes=tokens[-1].boxes if tokens else (),
            is_doubtful=is_doubtful(text, confidence),
            doubtful_spans=doubtful_spans(text, tokens),
            can_look_closer=plan.can_look_closer and not self._query.blank_colour,
            _dropped=plan.dropped,
            _prompt=tuple(plan.prompt),
            _tokens=tuple(token.token for token in tokens),
            _reused=plan.reused,
            _log_probabilities=tuple(token.log_probability for token in tokens),
        )

    @property
    def can_be_batched(self) -> bool:
        return not self._query.blank_colour

    @property
    def tokens(self) -> Sequence[Token]:
        return self._tokens

    @property
    def is_whole(self) -> bool:
        return bool(self._tokens and self._tokens[-1].stop)

    def begin(self, start: float) -> Ask:
        """Hand over the request, whose pixels are not kept here. `start` is when the wait for it began."""
        self._start, ask = start, self._query.ask
        self._query = replace(self._query, ask=replace(ask, images={}))
        return ask

    def take(self, event: Planned | Token) -> None:
        if isinstance(event, Planned):
            self._plan = event
        else:
            self._time_first_token()
            self._tokens.append(event)

    @property
    def text(self) -> str:
        return self._blank or "".join(token.text for token in self._tokens)

    def _time_first_token(self) -> None:
        assert self._start is not None
        self._first_token_s = self._first_token_s or time.perf_counter() - self._start

    def _notices(self) -> Generator[str, None, None]:
        plan, query = self._plan, self._query
        self._device_notices += self.supervisor.take_notices()
        yield from self._device_notices
        if plan.dropped > query.ask.dropped:
            yield _outgrown(plan.dropped, plan.pictures_dropped)
        yield from query.notices
        if plan.has_shrunk_print:
            closer_look = self._closer_look or tr("Use high detail, or crop it.")
            cure = closer_look if plan.can_look_closer else tr("Crop it to the part that matters.")
            yield joined(" ", [tr("The picture was shrunk for the model, so small print in it may be misread."), cure])
        if not query.blank_colour:
            for name in query.blank_names if plan.tiles else ():
                yield tr("{name} is blank, so anything that is said of it is invented.", name=name)
        elif self.text and not self._blank:
            yield tr("The picture is blank, so this choice is a guess.")


def _outgrown(questions: int, pictures: int) -> str:
    lost = trn("{count:,} question", "{count:,} questions", questions)
    if pictures:
        lost = trn("{questions} and {count:,} picture", "{questions} and {count:,} pictures", pictures, questions=lost)
    return tr(
        "This conversation has outgrown the model's context, so its oldest turns were dropped: "
        "the model no longer sees the first {lost}.",
        lost=lost,
    )

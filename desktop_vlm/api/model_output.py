"""What the language model writes, with its confidence and its notices."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace

from desktop_vlm.api.request import Query
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.messages import Ask, Planned, Token
from desktop_vlm.errors import Cancelled
from desktop_vlm.language import for_later, joined, tr, trn
from desktop_vlm.pipelines.answers.confidence import Judgement, confidence_of, judge
from desktop_vlm.pipelines.answers.questions import Question
from desktop_vlm.types import Answer, Stop
from desktop_vlm.worker.supervisor import Supervisor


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
        if colour and not ask.sampling.is_constrained and not self._cancel.is_set:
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
        judgement = self.judgement
        if self._query.blank_colour and text:  # our own sentence, or a choice that the model had to make
            stop, confidence, judgement = "blank", 1.0 if self._blank else 0.0, Judgement(not self._blank)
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
            is_doubtful=judgement.is_doubtful,
            doubtful_spans=judgement.carriers if judgement.is_doubtful else (),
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
    def judgement(self) -> Judgement:
        if self._query.ask.sampling.schema:
            from desktop_vlm.pipelines.answers.json_answers import (
                judge_json,  # with NumPy, which the window starts without
            )

            return judge_json(self.text, self._tokens)
        question = Question(self._query.question, self._query.ask.messages[-1].style)
        return judge(question, self.text, self._tokens, bool(self._query.ask.sampling.choices))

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
            if query.ask.sampling.choices:
                yield tr("The picture is blank, so this choice is a guess.")
            else:
                yield tr("The picture is blank, so these values are guesses.")


def _outgrown(questions: int, pictures: int) -> str:
    lost = trn("{count:,} question", "{count:,} questions", questions)
    if pictures:
        lost = trn("{questions} and {count:,} picture", "{questions} and {count:,} pictures", pictures, questions=lost)
    return tr(
        "This conversation has outgrown the model's context, so its oldest turns were dropped: "
        "the model no longer sees the first {lost}.",
        lost=lost,
    )

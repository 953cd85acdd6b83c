"""An answer as it arrives: from the print alone, or from the language model and checked by the specialists."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from desktop_vlm.api.model_output import ModelOutput
from desktop_vlm.api.request import Messages, Options, Query
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.stop_texts import StopFilter
from desktop_vlm.engine.messages import Ask
from desktop_vlm.errors import Cancelled, PictureError
from desktop_vlm.language import tr, translated
from desktop_vlm.types import UNSURE, Answer, Message, Stop
from desktop_vlm.worker.supervisor import Supervisor

if TYPE_CHECKING:  # the window appears before these, and NumPy with them, are imported
    from desktop_vlm.api.grounding import Grounding
    from desktop_vlm.pipelines.answers.checking import Checker
    from desktop_vlm.pipelines.answers.direct import Printed
    from desktop_vlm.pipelines.captions.verification import Verdict, Verifier

_MOST_REWRITES = 2


class Generative(Protocol):
    """What a chat and a batch need of a `Model`."""

    def generate(self, messages: Messages, options: Options, cancel: Cancel, /) -> "Generation": ...

    def prefill(self, messages: Messages, options: Options) -> Callable[[], None]: ...


class Generation:
    """Made by `Model.generate`. Iterate over it for the answer in pieces, or call `answer` for the whole."""

    def __init__(self, supervisor: Supervisor, grounding: "Grounding", cancel: Cancel) -> None:
        self._supervisor, self._grounding, self._cancel = supervisor, grounding, cancel
        self._output: ModelOutput | None = None
        self._checker: Checker | None = None
        self._printed: Printed | None = None
        self._things: Verdict | None = None  # of a caption, once it is whole
        self._shortened = ""  # in place of the model's words
        self._asked: Sequence[Message[str]] = ()  # of a batch
        self._pieces: list[str] | None = None  # until it is read
        self._is_batched = self._has_ended = False
        self._first_piece_s = 0.0

    def __iter__(self) -> Generator[str, None, None]:
        """Leaving the loop ends the answer. One that has been written already comes as a single piece."""
        if self._pieces is not None:
            yield from filter(None, [self._text])
            return
        self._supervisor.require_open()
        self._pieces, start = [], self._start
        with self._supervisor.busy(), suppress(Cancelled), closing(self._write()) as pieces:
            for piece in filter(None, _until_stop(pieces, self._grounding.options.sampling.stop)):
                self._first_piece_s = self._first_piece_s or time.perf_counter() - start
                self._pieces.append(piece)
                yield piece
            self._has_ended = True

    def answer(self) -> Answer:
        """Waits for the whole answer; or, once the iteration has begun, gives what there is of it."""
        if self._pieces is None:
            for _ in self:
                pass
        grounding, text = self._grounding, self._text
        output = self._output or ModelOutput(self._supervisor, grounding.unread_query(), "", self._cancel)
        answer = output.answer()
        answer = replace(answer, doubts=(UNSURE,) * answer.is_doubtful)
        if printed := self._printed:
            stop: Stop = "blank" if printed.is_blank else "end"
            answer = replace(answer, stop=stop, confidence=printed.confidence, evidence=printed.evidence)
            answer = replace(answer, doubts=printed.doubts, doubtful_spans=printed.spans)
        elif self._checker:
            answer = _with_verdict(answer, self._checker, output.judgement.odds)
            answer = self._things.added_to(answer) if self._things else answer
            answer = answer if self._has_ended else replace(answer, stop="cancelled")
        answer = answer if printed else grounding.reviewed(answer)
        if (warning := self._supervisor.warning) and self._output:
            answer = replace(answer, doubts=(warning, *answer.doubts))
        is_own_time = self._first_piece_s and not self._is_batched
        return replace(
            answer,
            text=text,
            first_token_s=self._first_piece_s if is_own_time else answer.first_token_s,
            notices=tuple(dict.fromkeys((*answer.notices, *grounding.notices(answer.evidence, bool(self._output))))),
            doubts=tuple(each if each is UNSURE else translated(each) for each in answer.doubts),
            is_doubtful=bool(answer.doubts),
        )

    # For a folder job, which shows nothing of a caption until it is final.

    @property
    def may_be_revised(self) -> bool:
        specialists = self._grounding.specialists
        return bool(self._verifier and (specialists.detector or specialists.embedder))

    def revised(self) -> Answer:
        """The whole answer. A caption is written again without what could not be found, if that passes the check."""
        from desktop_vlm.pipelines.captions.nouns import words_like

        answer, latest, left_out = self.answer(), self, dict[str, None]()
        for _ in range(_MOST_REWRITES):
            if not (latest._things and latest._things.missing):
                break
            left_out |= dict.fromkeys(each.noun for each in latest._things.missing)
            latest = latest._rewritten([word for noun in left_out for word in words_like(noun)])
            again = latest.answer()
            if again.stop == "cancelled":
                return again
            is_worse = not again.text or again.stop not in ("end", answer.stop)
            if latest._things and not (latest._things.missing or is_worse):
                told = (
                    tr("The caption was written again without “{thing}”, which I could not find.", thing=noun)
                    for noun in left_out
                )
                notices = tuple(dict.fromkeys((*answer.notices, *again.notices, *told)))
                return replace(again, first_token_s=answer.first_token_s, notices=notices)
        return answer

    def _rewritten(self, banned: Sequence[str]) -> "Generation":
        """The words are kept out by the decoder. Naming them in the prompt would only suggest them."""
        from desktop_vlm.pipelines.captions.shortening import shortened

        assert self._things
        again = Generation(self._supervisor, self._grounding, self._cancel)
        again._verifier = self._verifier
        if text := shortened(self._text, self._things.missing):
            again._output, again._shortened = self._output, text
        else:
            query = self._grounding.query()
            again._output = self._output_of(replace(query, ask=replace(query.ask, banned=banned)))
        return again

    # For a batch.

    @property
    def can_be_batched(self) -> bool:
        """This reads the print first, if that is needed. A fault is left for the iteration to meet."""
        _ = self._start
        with self._supervisor.busy(), suppress(PictureError):
            return not (self._grounding.is_transcript or self._grounding.direct) and self.output.can_be_batched
        return False

    @property
    def output(self) -> ModelOutput:
        if not self._output:
            self._output = self._output_of(self._grounding.query())
        return self._output

    def begin(self) -> Ask:
        """Hand over the request, and let go of the pixels."""
        ask, self._is_batched = self.output.begin(self._start), True
        self._asked = ask.messages
        if self._verifier:
            self._verifier.look_ahead()
        self._grounding.drop_pictures()
        return ask

    @property
    def is_ready(self) -> bool:
        """Whether the batch has written it, and it can be checked without the pixels."""
        checker, text = self._grounding.checker(), self.output.text
        needs_reader = checker and self._grounding.has_unread_pictures and checker.has_claims(text)
        needs_detector = self._verifier and self._verifier.needs_pixels("".join(self._plain([text])))
        return self.output.is_whole and not (needs_reader or needs_detector)

    def take_over(self, batched: "Generation") -> None:
        """Check what a batch wrote, if that was about the same pictures, and do not write it again."""
        if batched.output.is_whole and self.can_be_batched and self._grounding.query().ask.messages == batched._asked:
            self._output, self._is_batched = batched._output, True
            if self._verifier and batched._verifier:
                self._verifier.take_over(batched._verifier)

    def _output_of(self, query: Query) -> ModelOutput:
        return ModelOutput(self._supervisor, query, self._grounding.options.closer_look, self._cancel)

    @cached_property
    def _is_description(self) -> bool:
        from desktop_vlm.pipelines.captions.requests import wants_description

        grounding = self._grounding
        is_prose = bool(grounding.checker()) and not grounding.options.sampling.schema
        return is_prose and wants_description(grounding.question)

    @cached_property
    def _verifier(self) -> "Verifier | None":
        """For a description of photos."""
        from desktop_vlm.pipelines.answers.sightings import MOST_PHOTOS
        from desktop_vlm.pipelines.captions.verification import Verifier

        grounding = self._grounding
        may_name_things = self._is_description or (grounding.options.sampling.schema and grounding.checker())
        is_checked = may_name_things and (grounding.has_only_photos or not grounding.is_about_page)
        return Verifier(grounding) if is_checked and 0 < len(grounding.photos) <= MOST_PHOTOS else None

    @cached_property
    def _start(self) -> float:
        return time.perf_counter() - self._grounding.read_s

    @property
    def _text(self) -> str:
        """A single piece stays as it is, since it may be a `Notice`."""
        pieces = self._pieces or []
        return pieces[0] if len(pieces) == 1 else "".join(pieces)

    def _write(self) -> Generator[str, None, None]:
        grounding = self._grounding
        if not self._is_batched:
            self._cancel.check()
            if grounding.is_transcript:
                self._printed = yield from grounding.transcribe()
                return
            if printed := grounding.direct:
                self._printed = printed
                yield printed.text
                return
        with closing(self.output.pieces(self._start)) as pieces:
            self._checker = checker = grounding.checker() if self.output.can_be_batched else None
            if checker:
                yield from map(checker.add, [self._shortened] if self._shortened else self._plain(pieces))
            else:
                yield from pieces
        if self.output.is_whole and self.output.can_be_batched:
            if checker:
                yield checker.finish()
            grounding.review(self.output)
            if checker and self._verifier:
                self._things = self._verifier.verdict(checker.text)

    def _plain(self, pieces: Iterable[str]) -> Generator[str, None, None]:
        from desktop_vlm.pipelines.captions.boilerplate import BoilerplateFilter

        if not self._is_description:
            yield from pieces
            return
        stream = BoilerplateFilter()
        yield from map(stream.add, pieces)
        if self.output.is_whole:
            yield stream.finish()


def _until_stop(pieces: Iterable[str], stops: Sequence[str]) -> Iterable[str]:
    """The model stops by itself, but an answer may come from the print or a specialist."""
    if not stops:
        yield from pieces
        return
    stream = StopFilter(stops)
    yield from map(stream.add, pieces)
    yield stream.add("", is_last=True)


def _with_verdict(answer: Answer, checker: "Checker", odds: float) -> Answer:
    verdict = checker.verdict(odds)
    doubts = verdict.doubts or (() if verdict.is_confirmed else answer.doubts)
    own = answer.doubtful_spans if checker.text == answer.text and UNSURE in doubts else ()
    return replace(answer, evidence=verdict.evidence, doubts=doubts, doubtful_spans=(*verdict.spans, *own))

"""An answer as it arrives: from the print alone, or from the language model and checked against the print."""

import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from desktop_vlm.api.model_output import ModelOutput
from desktop_vlm.api.request import Messages, Options
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.messages import Ask
from desktop_vlm.errors import Cancelled, PictureError
from desktop_vlm.language import translated
from desktop_vlm.types import UNSURE, Answer, Stop
from desktop_vlm.worker.supervisor import Supervisor

if TYPE_CHECKING:  # the window appears before these, and NumPy with them, are imported
    from desktop_vlm.api.grounding import Grounding
    from desktop_vlm.pipelines.answers.checking import Checker
    from desktop_vlm.pipelines.answers.direct import Printed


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
            for piece in filter(None, pieces):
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
            answer = _with_verdict(answer, self._checker, grounding.is_about_page)
            answer = answer if self._has_ended else replace(answer, stop="cancelled")
        is_own_time = self._first_piece_s and not self._is_batched
        return replace(
            answer,
            text=text,
            first_token_s=self._first_piece_s if is_own_time else answer.first_token_s,
            notices=tuple(dict.fromkeys((*answer.notices, *grounding.notices(answer.evidence, bool(self._output))))),
            doubts=tuple(each if each is UNSURE else translated(each) for each in answer.doubts),
            is_doubtful=bool(answer.doubts),
        )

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
            closer_look = self._grounding.options.closer_look
            self._output = ModelOutput(self._supervisor, self._grounding.query(), closer_look, self._cancel)
        return self._output

    def begin(self) -> Ask:
        """Hand over the request, and let go of the pixels."""
        ask, self._is_batched = self.output.begin(self._start), True
        self._grounding.drop_pictures()
        return ask

    @property
    def is_ready(self) -> bool:
        """Whether the batch has written it, and it can be checked without the pixels."""
        checker = self._grounding.checker()
        needs_pixels = checker and self._grounding.has_unread_pictures and checker.has_claims(self.output.text)
        return self.output.is_whole and not needs_pixels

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
            if not (self.output.can_be_batched and (checker := grounding.checker())):
                yield from pieces
                return
            self._checker = checker
            yield from map(checker.add, pieces)
        if self.output.is_whole:
            yield checker.finish()


def _with_verdict(answer: Answer, checker: "Checker", is_about_page: bool) -> Answer:
    verdict = checker.verdict(answer.confidence)
    doubts = verdict.doubts or (() if verdict.is_confirmed else answer.doubts)
    # The model's own marks fall on any unlikely word. On a page, only what could be checked is marked.
    own = answer.doubtful_spans if checker.text == answer.text else ()
    if is_about_page:
        own = tuple(span for span in own if doubts and not verdict.doubts and checker.is_in_claim(span))
    apart = (span for span in own if all(span[1] <= start or end <= span[0] for start, end in verdict.spans))
    return replace(
        answer, evidence=verdict.evidence, doubts=doubts, doubtful_spans=tuple(sorted((*verdict.spans, *apart)))
    )

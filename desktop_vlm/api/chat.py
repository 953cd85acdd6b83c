"""A conversation that keeps its own messages, on top of `Model.generate`."""

import weakref
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

from desktop_vlm.api.generation import Generative
from desktop_vlm.api.request import Options, Pictures, clean_question, read_pictures
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.choices import with_choices
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import UsageError, require_type
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.types import Answer, Detail, Message


class Chat:
    """Made by `Model.chat`. One thread asks at a time; any thread may call `stop`."""

    def __init__(self, model: Generative, options: Options, system: str) -> None:
        require_type("system", system, str, tr("text"))
        self._model, self._options = model, options
        self._messages: list[Message[Picture]] = [Message("system", system)] if system else []
        self._waiting: list[Picture] = []  # shown with the next question
        self._answers: list[Answer] = []
        self._can_look_closer = self._is_answering = False
        self._stop_prefill: Callable[[], None] = lambda: None
        self._unanswered: tuple[weakref.ref[Cancel], ...] = ()  # replaced whole, since other threads read it

    @property
    def answers(self) -> tuple[Answer, ...]:
        """Every answer so far, oldest first."""
        return tuple(self._answers)

    @property
    def detail(self) -> Detail:
        """May be changed between questions."""
        return self._options.detail

    @detail.setter
    def detail(self, detail: Detail) -> None:
        self._options = replace(self._options, detail=detail)

    @property
    def can_look_closer(self) -> bool:
        """Whether the last question, asked again at high detail, would show the model more."""
        return self._can_look_closer

    def add(self, *pictures: Pictures) -> None:
        """Show more pictures with the next question. The model starts on them at once."""
        if added := read_pictures(pictures, len(self._waiting)):
            self._waiting += added
            messages = [*self._messages, Message("user", "", self._waiting)]
            self._stop_prefill = self._model.prefill(messages, self._options)

    def ask(self, question: str, **options: Any) -> Answer:
        """The whole answer at once. Takes the options of `stream`."""
        for _ in self.stream(question, **options):
            pass
        return self._answers[-1]

    def stream(self, question: str, **options: Any) -> Generator[str, None, None]:
        """The answer in pieces. When they end, or the loop is left, the whole of it is in `answers[-1]`.

        The options are the fields of `Sampling`.
        """
        sampling, cancel = Sampling.of(options), Cancel()
        self._unanswered = (*(each for each in self._unanswered if each()), weakref.ref(cancel))
        return self._pieces(clean_question(question), sampling, cancel)

    def stop(self) -> None:
        """End the answer that has been asked for, keeping what there is of it, and stop looking at pictures.

        A question counts from the call of `stream` or `ask`. One that is asked later is not affected.
        """
        for reference in self._unanswered:
            if cancel := reference():
                cancel.set()
        self._stop_prefill()

    def undo(self) -> Answer:
        """Take back the last question and its answer, so that it can be asked again. Its pictures stay."""
        if not self._answers or self._is_answering:
            raise UsageError(tr("There is no finished question to take back."))
        *self._messages, question, _ = self._messages
        self._waiting[:0] = [replace(picture, read_s=0) for picture in question.pictures]
        return self._answers.pop()

    def _pieces(self, question: str, sampling: Sampling, cancel: Cancel) -> Generator[str, None, None]:
        if self._is_answering:
            raise UsageError(tr("This chat is still answering. Read that answer to its end, or close it, first."))
        message = Message("user", question, tuple(self._waiting))
        options = replace(self._options, sampling=sampling)
        generation = self._model.generate([*self._messages, message], options, cancel)
        self._is_answering = True
        try:
            yield from generation
        except (GeneratorExit, KeyboardInterrupt):
            self._keep(message, sampling, generation.answer())
            raise
        finally:
            self._is_answering = False
            self._unanswered = tuple(each for each in self._unanswered if each() is not cancel)
        self._keep(message, sampling, generation.answer())

    def _keep(self, question: Message[Picture], sampling: Sampling, answer: Answer) -> None:
        self._messages += [replace(question, text=with_choices(question.text, sampling.choices)), answer.message]
        self._answers.append(answer)
        self._can_look_closer = answer.can_look_closer
        del self._waiting[: len(question.pictures)]

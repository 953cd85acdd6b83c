"""A conversation about one or more pictures."""

import math
import time
from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import Any, get_args

from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.messages import Ask, Planned, Token, Turn
from desktop_vlm.errors import Cancelled, UsageError
from desktop_vlm.families.family import Detail
from desktop_vlm.pictures.loader import Picture, Source, read_picture
from desktop_vlm.wording import plural, whole_characters
from desktop_vlm.worker.answer import Answer
from desktop_vlm.worker.supervisor import Supervisor

Pictures = Source | Picture | list[Source | Picture] | tuple[Source | Picture, ...]


class Chat:
    """Made by `Model.chat`. One thread asks at a time; any thread may call `stop`."""

    def __init__(self, supervisor: Supervisor, detail: Detail) -> None:
        if detail not in get_args(Detail):
            raise UsageError(f"detail must be one of {', '.join(get_args(Detail))}, not {detail!r}.")
        self._supervisor, self._detail = supervisor, detail
        self._pictures: dict[str, Picture] = {}
        self._waiting: list[Picture] = []  # shown with the next question
        self._turns: list[Turn] = []
        self._answers: list[Answer] = []
        self._forgotten = 0
        self._streaming: Cancel | None = None

    @property
    def answers(self) -> tuple[Answer, ...]:
        """Every answer so far, oldest first."""
        return tuple(self._answers)

    def add(self, *pictures: Pictures) -> None:
        """Show more pictures with the next question. The model starts on them at once."""
        added = [read_picture(source) for source in _flatten(pictures)]
        self._waiting += added
        self._pictures.update({picture.key: picture for picture in added})
        if added:
            ask = Ask([*self._turns, self._next_turn(None)], self._forgotten, self._detail)
            self._supervisor.read_ahead(self, replace(ask, images={picture.key: picture.image for picture in added}))

    def ask(self, question: str, **options: Any) -> Answer:
        """The whole answer at once. Takes the options of `stream`."""
        for _ in self.stream(question, **options):
            pass
        return self._answers[-1]

    def stream(
        self,
        question: str,
        *,
        max_tokens: int = Sampling.max_tokens,
        temperature: float = Sampling.temperature,
        top_p: float = Sampling.top_p,
        top_k: int = Sampling.top_k,
        seed: int | None = None,
        beams: int = Sampling.beams,
        length_penalty: float = Sampling.length_penalty,
        repetition_penalty: float = Sampling.repetition_penalty,
        no_repeat_ngram: int = Sampling.no_repeat_ngram,
    ) -> Generator[str, None, None]:
        """The answer in pieces. When they end, or the loop is left, the whole of it is in `answers[-1]`."""
        searching = (beams, length_penalty, repetition_penalty, no_repeat_ngram)
        return self._stream(question, Sampling(max_tokens, temperature, top_p, top_k, seed, *searching), Cancel())

    def stop(self) -> None:
        """End the answer being written, keeping what there is of it, and stop looking at pictures."""
        if streaming := self._streaming:
            streaming.set()
        self._supervisor.stop_reading_ahead(self)

    def undo(self) -> Answer:
        """Take back the last question and its answer, so that it can be asked again. Its pictures stay."""
        if not self._turns or self._streaming:
            raise UsageError("There is no finished question to take back.")
        self._waiting[:0] = [replace(self._pictures[key], read_s=0) for key in self._turns.pop().pictures]
        self._forgotten = min(self._forgotten, len(self._turns))
        return self._answers.pop()

    def _stream(self, question: str, sampling: Sampling, cancel: Cancel) -> Generator[str, None, None]:
        question = clean_question(question)
        if not self._pictures:
            raise UsageError("There is no picture to ask about. Add one first.")
        return self._pieces(question, sampling.seeded(), cancel)

    def _pieces(self, question: str, sampling: Sampling, cancel: Cancel) -> Generator[str, None, None]:
        if self._streaming:
            raise UsageError("This chat is still answering. Read that answer to its end, or close it, first.")
        turn = self._next_turn(question)
        ask = Ask([*self._turns, turn], self._forgotten, self._detail, sampling)
        images = {key: picture.image for key, picture in self._pictures.items()}
        draft = _Draft(sum(picture.read_s for picture in self._waiting))
        self._streaming = cancel
        events = self._supervisor.answer(self, ask, images, cancel)
        try:
            for event in events:
                draft.take(event)
                if isinstance(event, Token) and event.text:
                    yield event.text
        except Cancelled:
            self.stop()
        except (GeneratorExit, KeyboardInterrupt):
            self.stop()
            self._keep(turn, draft)
            raise
        finally:
            events.close()
            self._streaming = None
        self._keep(turn, draft)

    def _next_turn(self, question: str | None) -> Turn:
        return Turn([picture.key for picture in self._waiting], question)

    def _keep(self, turn: Turn, draft: "_Draft") -> None:
        plan, tokens, notices = draft.plan, draft.tokens, self._supervisor.take_notices()
        if plan.forgotten > self._forgotten:
            pictures = f" and {plural(plan.pictures_forgotten, 'picture')}" if plan.pictures_forgotten else ""
            notices.append(
                "This conversation has outgrown the model's context, so its oldest turns were dropped: "
                f"the model no longer sees the first {plural(plan.forgotten, 'question')}{pictures}."
            )
            self._forgotten = plan.forgotten
        answer = Answer(
            question=turn.question or "",
            text="".join(token.text for token in tokens),
            stop=(tokens[-1].stop if tokens else None) or "cancelled",
            confidence=math.exp(sum(token.log_probability for token in tokens) / len(tokens)) if tokens else 0.0,
            model=self._supervisor.chooser.bundle.name,
            device=plan.device or self._supervisor.standing.device,
            tiles=plan.tiles,
            prompt_tokens=len(plan.prompt),
            new_tokens=len(tokens),
            first_token_s=draft.first_token_s,
            tokens_per_s=draft.tokens_per_s,
            notices=tuple(notices),
            boxes=tokens[-1].boxes if tokens else (),
            _prompt=tuple(plan.prompt),
            _tokens=tuple(token.token for token in tokens),
            _reused=plan.reused,
        )
        self._turns.append(replace(turn, answer=answer.text))
        self._answers.append(answer)
        del self._waiting[: len(turn.pictures)]


class _Draft:
    """An answer as it arrives."""

    def __init__(self, read_s: float) -> None:
        self._start = time.perf_counter() - read_s
        self.plan = Planned("", (), 0, 0, 0, 0)
        self.tokens: list[Token] = []
        self.first_token_s = 0.0

    @property
    def tokens_per_s(self) -> float:
        seconds = sum(token.seconds for token in self.tokens[1:])
        return (len(self.tokens) - 1) / seconds if seconds else 0.0

    def take(self, event: Planned | Token) -> None:
        if isinstance(event, Planned):
            self.plan = event
        else:
            self.first_token_s = self.first_token_s or time.perf_counter() - self._start
            self.tokens.append(event)


def clean_question(question: str) -> str:
    if not isinstance(question, str) or not question.strip():
        raise UsageError("The question is empty. Type what you want to know about the picture.")
    return whole_characters(question).replace("\r\n", "\n").strip()


def _flatten(pictures: Iterable[Pictures]) -> list[Source | Picture]:
    return [each for item in pictures for each in (item if isinstance(item, list | tuple) else [item])]

"""A conversation about one or more pictures."""

import weakref
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Any, get_args

from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.choices import with_choices
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.messages import Ask, PromptTurn, Token
from desktop_vlm.errors import Cancelled, UsageError, require_type
from desktop_vlm.language import tr, trn
from desktop_vlm.pictures.content import blank_colour
from desktop_vlm.pictures.loader import Picture, Source, read_picture
from desktop_vlm.types import Answer, Detail
from desktop_vlm.wording import whole_characters
from desktop_vlm.worker.answer_builder import AnswerBuilder, shrunk_print
from desktop_vlm.worker.supervisor import Supervisor

Pictures = Source | Picture | list[Source | Picture] | tuple[Source | Picture, ...]

_MOST_PICTURES = 120  # with one question: what the default model's context holds at low detail


class Chat:
    """Made by `Model.chat`. One thread asks at a time; any thread may call `stop`."""

    def __init__(self, supervisor: Supervisor, detail: Detail) -> None:
        self._supervisor, self.detail = supervisor, detail
        self._can_look_closer = self._is_private = False
        self._blanks: dict[str, str | None] = {}  # the colour of each picture that is blank
        self._pictures: dict[str, Picture] = {}
        self._waiting: list[Picture] = []  # shown with the next question
        self._turns: list[PromptTurn] = []
        self._turn_pictures: list[Sequence[Picture]] = []  # those that came with each turn
        self._answers: list[Answer] = []
        self._forgotten = 0
        self._is_answering = False
        self._unanswered: tuple[weakref.ref[Cancel], ...] = ()  # replaced whole, since other threads read it

    @property
    def answers(self) -> tuple[Answer, ...]:
        """Every answer so far, oldest first."""
        return tuple(self._answers)

    @property
    def detail(self) -> Detail:
        """May be changed between questions."""
        return self._detail

    @detail.setter
    def detail(self, detail: Detail) -> None:
        if not isinstance(detail, str) or detail not in get_args(Detail):
            names = ", ".join(get_args(Detail))
            raise UsageError(
                tr("{option} must be one of {names}, not {value!r}.", option="detail", names=names, value=detail)
            )
        self._detail = detail

    @property
    def can_look_closer(self) -> bool:
        """Whether the last question, asked again at high detail, would show the model more."""
        return self._can_look_closer

    def add(self, *pictures: Pictures) -> None:
        """Show more pictures with the next question. The model starts on them at once."""
        sources = _flatten(pictures)
        require_few_enough(len(self._waiting) + len(sources))
        added = [read_picture(source) for source in sources]
        self._waiting += added
        self._hold(added)
        if added:
            self._prefetch(added)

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
        choices: Sequence[str] = (),
        whole_sentences: bool = False,
    ) -> Generator[str, None, None]:
        """The answer in pieces. When they end, or the loop is left, the whole of it is in `answers[-1]`."""
        require_type("whole_sentences", whole_sentences, int, tr("True or False"))
        rest = (beams, length_penalty, repetition_penalty, no_repeat_ngram, choices, whole_sentences)
        return self._stream(question, Sampling(max_tokens, temperature, top_p, top_k, seed, *rest), Cancel())

    def stop(self) -> None:
        """End the answer that has been asked for, keeping what there is of it, and stop looking at pictures.

        A question counts from the call of `stream` or `ask`. One that is asked later is not affected.
        """
        for reference in self._unanswered:
            if cancel := reference():
                cancel.set()
        self._supervisor.stop_prefetching(self)

    def undo(self) -> Answer:
        """Take back the last question and its answer, so that it can be asked again. Its pictures stay."""
        if not self._turns or self._is_answering:
            raise UsageError(tr("There is no finished question to take back."))
        self._turns.pop()
        self._waiting[:0] = [replace(picture, read_s=0) for picture in self._turn_pictures.pop()]
        self._forgotten = min(self._forgotten, len(self._turns))
        return self._answers.pop()

    def _hold(self, pictures: Sequence[Picture]) -> None:
        for picture in pictures:
            self._pictures[picture.key] = picture
            if picture.key not in self._blanks:
                self._blanks[picture.key] = blank_colour(picture.image)

    def _prefetch(self, new: Sequence[Picture]) -> None:
        if not self._blank_colour():
            images = {picture.key: picture.image for picture in new}
            self._supervisor.prefetch(self, replace(self._ask(self._next_turn(None), Sampling()), images=images))

    def _ask(self, turn: PromptTurn, sampling: Sampling) -> Ask:
        return Ask([*self._turns, turn], self._forgotten, self._detail, sampling, is_private=self._is_private)

    def _stream(self, question: str, sampling: Sampling, cancel: Cancel) -> Generator[str, None, None]:
        question = clean_question(question)
        if not self._pictures:
            raise UsageError(tr("There is no picture to ask about. Add one first."))
        self._unanswered = (*(each for each in self._unanswered if each()), weakref.ref(cancel))
        return self._pieces(question, sampling.seeded(), cancel)

    def _pieces(self, question: str, sampling: Sampling, cancel: Cancel) -> Generator[str, None, None]:
        if self._is_answering:
            raise UsageError(tr("This chat is still answering. Read that answer to its end, or close it, first."))
        turn = self._next_turn(with_choices(question, sampling.choices))
        builder = AnswerBuilder(question, sum(picture.read_s for picture in self._waiting))
        colour = self._blank_colour()
        if colour and not sampling.choices and not cancel.is_set:
            text = builder.take_blank(colour)
            self._keep(turn, builder)
            yield text
            return
        ask = self._ask(turn, sampling)
        images = {key: picture.image for key, picture in self._pictures.items()}
        self._is_answering = True
        events = self._supervisor.answer(self, ask, images, cancel)
        try:
            cancel.check()
            for event in events:
                builder.take(event)
                if isinstance(event, Token) and event.text:
                    yield event.text
        except Cancelled:
            self._supervisor.stop_prefetching(self)
        except (GeneratorExit, KeyboardInterrupt):
            self._supervisor.stop_prefetching(self)
            self._keep(turn, builder, is_guess=bool(colour))
            raise
        finally:
            events.close()
            self._is_answering = False
            self._unanswered = tuple(each for each in self._unanswered if each() is not cancel)
        self._keep(turn, builder, is_guess=bool(colour))

    def _next_turn(self, question: str | None) -> PromptTurn:
        return PromptTurn([picture.key for picture in self._waiting], question)

    def _blank_colour(self) -> str | None:
        """If the pictures that come with the next question are all blank; or, when none does, all so far."""
        colours = [self._blanks[key] for key in [picture.key for picture in self._waiting] or self._pictures]
        return colours[-1] if all(colours) else None

    def _keep(self, turn: PromptTurn, builder: AnswerBuilder, is_guess: bool = False) -> None:
        """`is_guess` is for a choice that the model had to make about blank pictures."""
        plan, notices = builder.plan, self._supervisor.take_notices()
        if plan.forgotten > self._forgotten:
            notices.append(_outgrown(plan.forgotten, plan.pictures_forgotten))
            self._forgotten = plan.forgotten
        pictures = self._waiting[: len(turn.pictures)]
        new = [*self._unseen(), *pictures]
        notices += _of_pictures(new, is_one_of_several=max(len(new), len(self._pictures)) > 1)
        notices += shrunk_print(plan, self._cure_for_shrunk_print())
        answer = builder.answer(self._supervisor.selector.bundle.name, self._supervisor.current_choice.device, notices)
        if is_guess and answer.text:
            guess = tr("The picture is blank, so this choice is a guess.")
            answer = replace(answer, stop="blank", confidence=0.0, is_doubtful=True, notices=(*notices, guess))
        elif plan.tiles and not is_guess:
            blank = dict.fromkeys(each.name for each in new if self._blanks[each.key])
            invented = [tr("{name} is blank, so anything that is said of it is invented.", name=name) for name in blank]
            answer = replace(answer, notices=(*notices, *invented))
        self._can_look_closer = plan.can_look_closer and not is_guess
        self._turns.append(replace(turn, answer=answer.text))
        self._turn_pictures.append(pictures)
        self._answers.append(answer)
        del self._waiting[: len(pictures)]

    def _unseen(self) -> list[Picture]:
        """The pictures of the latest questions, if those were stopped before their first word."""
        unseen: list[Picture] = []
        for turn, pictures in zip(self._turns, self._turn_pictures, strict=True):
            unseen = [] if turn.answer else [*unseen, *pictures]
        return unseen

    def _cure_for_shrunk_print(self) -> str:
        return ""  # the usual one


def require_few_enough(count: int, most: int = _MOST_PICTURES) -> None:
    """Called before any picture is decoded."""
    if count > most:
        raise UsageError(
            tr(
                "That is {count:,} pictures, and a conversation takes {most} at once. Choose fewer.",
                count=count,
                most=most,
            )
        )


def _of_pictures(pictures: Sequence[Picture], is_one_of_several: bool) -> list[str]:
    return [
        tr("For the picture {name}: {cause}", name=picture.name, cause=notice) if is_one_of_several else notice
        for picture in pictures
        for notice in picture.notices
    ]


def _outgrown(questions: int, pictures: int) -> str:
    lost = trn("{count:,} question", "{count:,} questions", questions)
    if pictures:
        lost = trn("{questions} and {count:,} picture", "{questions} and {count:,} pictures", pictures, questions=lost)
    return tr(
        "This conversation has outgrown the model's context, so its oldest turns were dropped: "
        "the model no longer sees the first {lost}.",
        lost=lost,
    )


def clean_question(question: str) -> str:
    require_type("question", question, str, tr("text"))
    if not question.strip():
        raise UsageError(tr("The question is empty. Type what you want to know about the picture."))
    return whole_characters(question).replace("\r\n", "\n").strip()


def _flatten(pictures: Iterable[Pictures]) -> list[Source | Picture]:
    return [each for item in pictures for each in (item if isinstance(item, list | tuple) else [item])]

"""A conversation as the window holds it, with its pictures' pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Literal

from desktop_vlm.cancel import Cancel
from desktop_vlm.history.record import Entry, ModelChange, Pictures, Placement, Record, Reply, StoredPicture, Turn
from desktop_vlm.language import Notice, tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.offers import offered_model
from desktop_vlm.types import CUT_SHORT, Answer, Message
from desktop_vlm.ui.viewer.image_loading import LoadedPicture


@dataclass(eq=False)
class OpenTurn:
    turn: Turn
    state: Literal["waiting", "answering", "done"] = "waiting"
    is_varied: bool = False  # sampled, since greedy decoding would only repeat the answer that it replaces
    is_closer: bool = False
    answer: Answer | None = None
    seen: tuple[StoredPicture, ...] = ()  # what the model was shown with it, in order
    cancel: Cancel = field(default_factory=Cancel)

    @property
    def can_look_closer(self) -> bool:
        return bool(self.answer and self.answer.can_look_closer)

    @property
    def missed(self) -> dict[str, str]:
        """The specialists that would have helped with its answer, each with the reason."""
        notices = self.answer.notices if self.answer else ()
        return {name: _without_command(notice) for notice in notices if (name := offered_model(notice))}

    @property
    def is_transcript(self) -> bool:
        return self.turn.style == "text" and not self.turn.is_reworded

    def message(self, pictures: Sequence[Picture]) -> Message[Picture]:
        return Message("user", self.turn.question, pictures, style="" if self.turn.is_reworded else self.turn.style)

    def amend(self, **changes: str) -> None:
        self.turn = replace(self.turn, reply=replace(self.turn.reply, **changes))  # type: ignore[arg-type]

    def take(self, answer: Answer) -> None:
        ending = CUT_SHORT.get(answer.stop, "" if answer.text else tr("The model gave no answer."))
        kept = {each.name: getattr(answer, each.name) for each in fields(Reply) if hasattr(answer, each.name)}
        reply = replace(
            Reply(**kept),
            notices=tuple(filter(None, (*map(_without_command, answer.notices), ending))),
            evidence=() if self.is_transcript else answer.evidence,  # which would be the whole page
            is_printed=not answer.new_tokens,
        )
        sources = self.turn.sources if self.turn.about else self.seen * bool(reply.evidence)
        self.answer, self.turn = answer, replace(self.turn, reply=reply, sources=sources)


Line = Pictures | OpenTurn | ModelChange


@dataclass(eq=False)
class Conversation:
    head: Record = field(default_factory=Record)  # all of its record but the entries
    lines: list[Line] = field(default_factory=list)
    shown: dict[str, LoadedPicture] = field(default_factory=dict)  # by key
    is_private: bool = False  # once set, it stays so

    @classmethod
    def of(cls, record: Record, shown: Mapping[str, LoadedPicture]) -> "Conversation":
        lines = [OpenTurn(entry, "done") if isinstance(entry, Turn) else entry for entry in record.entries]
        return cls(replace(record, entries=()), lines, dict(shown))

    @property
    def record(self) -> Record:
        entries: list[Entry] = [line.turn if isinstance(line, OpenTurn) else line for line in self.lines]
        return replace(self.head, entries=tuple(entries))

    @property
    def questions(self) -> list[OpenTurn]:
        return [line for line in self.lines if isinstance(line, OpenTurn)]

    @property
    def pictures(self) -> dict[str, Picture]:
        kept = {each.key for each in self.record.copied}
        return {key: shown.picture for key, shown in self.shown.items() if key in kept}

    @property
    def seen(self) -> list[StoredPicture]:
        return _seen_in(self.lines)

    @property
    def is_whole(self) -> bool:
        """Whether it has pictures, and the pixels of them all."""
        seen, about = self.seen, (key for question in self.questions for key in question.turn.about)
        return bool(seen) and all(key in self.shown for key in (*(each.key for each in seen), *about))

    @property
    def in_play(self) -> list[Line]:
        """Since the last page or region, if there has been one."""
        return _since_alone(self.lines)

    @property
    def staged(self) -> list[LoadedPicture]:
        return [shown for seen in _seen_in(self.in_play) if seen.key in self.shown for shown in self.left_of(seen)]

    def left_of(self, seen: StoredPicture) -> list[LoadedPicture]:
        """Just that picture; or, of a document that is no longer to be had, the pages that have been kept."""
        first = self.shown[seen.key]
        if not seen.document or first.picture.document:
            return [first]
        pages = (each for each in self.shown.values() if each.placement == Placement(seen.key, each.picture.page))
        return sorted(pages, key=lambda each: each.picture.page)

    def drop_unasked_pictures(self) -> list[Line]:
        """Take out the pictures that have come since the last question."""
        dropped: list[Line] = []
        while self.lines and isinstance(self.lines[-1], Pictures):
            dropped.append(self.lines.pop())
        kept = {each.key for each in self.record.copied}
        self.head = replace(self.head, glimpsed=tuple(sorted({*self.head.glimpsed, *self.shown} - kept)))
        self.shown = {key: shown for key, shown in self.shown.items() if key in kept}
        return dropped

    def add(self, pictures: Sequence[LoadedPicture], is_alone: bool = False) -> Pictures:
        self.shown |= {shown.picture.key: shown for shown in pictures}
        self.lines.append(line := Pictures(tuple(each.stored for each in pictures), is_alone))
        return line

    def up_to(self, question: OpenTurn) -> "Conversation":
        """A new conversation that begins as this one did."""
        branch = Conversation(
            Record(detail=self.head.detail), self.lines[: self.lines.index(question)], {}, self.is_private
        )
        keys = (*(each.key for each in branch.record.copied), *question.turn.about)
        branch.shown = {key: self.shown[key] for key in keys}
        return branch

    def messages(self, question: OpenTurn | None = None) -> list[Message[Picture]]:
        """What the model is to see, up to this question, or up to the next, which has no text yet."""
        if question and question.turn.about:
            # Shown its earlier answers, a small model repeats them, where an action is after something else.
            pages = self._pictures_of([self.shown[key] for key in question.turn.about])
            return [question.message([replace(page, document=None) for page in pages])]
        messages: list[Message[Picture]] = []
        waiting: tuple[Picture, ...] = ()
        for line in _since_alone(self.lines[: self.lines.index(question) if question else None]):
            if isinstance(line, Pictures):
                waiting += self._pictures_of([shown for seen in line.seen for shown in self.left_of(seen)])
            elif isinstance(line, ModelChange):
                messages, waiting = [], (*(picture for each in messages for picture in each.pictures), *waiting)
            elif text := line.turn.reply.text:
                messages += [line.message(waiting), line.answer.message if line.answer else Message("assistant", text)]
                waiting = ()
        return [*messages, question.message(waiting) if question else Message("user", "", waiting)]

    def singled_out(self, question: OpenTurn) -> list[str]:
        """The names of the pictures that an action was about, if there were others."""
        lines = _since_alone(self.lines[: self.lines.index(question)])
        if question.turn.about and any(each not in _seen_in(lines) for each in question.turn.sources):  # single pages
            return [each.name for each in question.turn.sources]
        names = {seen.key: seen.name for seen in _seen_in(lines)}
        about = [name for key, name in names.items() if key in question.turn.about]
        return about if len(about) < len(names) else []

    def last_model(self) -> str:
        """Of the answers that the model is shown, if there are any."""
        for line in reversed(self.in_play):
            if isinstance(line, ModelChange):
                break
            if isinstance(line, OpenTurn) and line.turn.reply.model:
                return line.turn.reply.model
        return ""

    def _pictures_of(self, shown: Sequence[LoadedPicture]) -> tuple[Picture, ...]:
        """They were read before the question was asked, so that time is no part of the wait for its answer."""
        return tuple(replace(each.picture, read_s=0) for each in shown)


def _without_command(notice: str) -> str:
    """An offer of a model names the command that gets it. The window has a button."""
    cause = notice.values["cause"] if isinstance(notice, Notice) and offered_model(notice) else None
    return cause if isinstance(cause, str) else notice


def _seen_in(lines: list[Line]) -> list[StoredPicture]:
    return [seen for line in lines if isinstance(line, Pictures) for seen in line.seen]


def _since_alone(lines: list[Line]) -> list[Line]:
    starts = [index for index, line in enumerate(lines) if isinstance(line, Pictures) and line.is_alone]
    return lines[max(starts, default=0) :]

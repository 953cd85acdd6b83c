"""The conversation in hand: puts its questions to the model one at a time, and has it kept as it goes."""

import time
from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakSet

from PySide6.QtCore import QObject, Signal

from desktop_vlm.api.request import Options
from desktop_vlm.decoding.sampling import PUBLISHED, Sampling
from desktop_vlm.errors import Error
from desktop_vlm.history.record import ModelChange, Pictures, Reply, Turn
from desktop_vlm.language import tr
from desktop_vlm.models.inventory import title_of
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.settings import Settings
from desktop_vlm.styles import STYLES
from desktop_vlm.types import Answer, Message
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.chat.conversation import Conversation, Line, OpenTurn
from desktop_vlm.ui.chat.history_controller import HistoryController
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.viewer.image_loading import LoadedPicture

_KEEP_EVERY_S = 3.0  # while an answer is being written
_VARIED = (0.7, 0.9)  # temperature and top-p


class ChatController(QObject):
    began = Signal()  # `talk` is another
    added = Signal(object)  # Line, at the end
    replaced = Signal(object, object)  # a Question by another, or any Line by None
    asked = Signal(object)  # Question
    wrote = Signal(object, str)  # Question, and a piece of its answer
    answered = Signal(object)  # Question
    changed = Signal()  # what can be done may have

    def __init__(
        self,
        model_controller: ModelController,
        history_controller: HistoryController,
        preferences: Preferences,
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._model_controller, self._history_controller = model_controller, history_controller
        self._preferences = preferences
        self.conversation = Conversation(is_private=preferences.current.is_private)
        self._sent: tuple[Conversation, OpenTurn] | None = None  # which may by now be of an earlier conversation
        self._kept_at = 0.0
        self._spoken: WeakSet[OpenTurn] = WeakSet()
        self.is_answering_speech = False  # of the question last put to the model
        model_controller.loaded.connect(self._loaded)
        model_controller.unloading.connect(self.changed)
        model_controller.wrote.connect(self._write)
        model_controller.answered.connect(self._finish)
        history_controller.deleting.connect(self._leave_if_deleted)
        preferences.watch("is_private", self._set_private)

    @property
    def is_busy(self) -> bool:
        return any(question.state != "done" for question in self.conversation.questions)

    @property
    def last(self) -> OpenTurn | None:
        """The question that can be asked again in its place."""
        line = self.conversation.lines[-1] if self.conversation.lines else None
        return line if isinstance(line, OpenTurn) and line.state == "done" and self.conversation.is_whole else None

    def begin(self, conversation: Conversation) -> None:
        """Leave the conversation in hand for this one. The model starts on it at `prepare`."""
        for question in self.conversation.questions:
            if question.state == "waiting":
                question.state = "done"
            question.cancel.set()
        self._model_controller.stop()
        self._keep_viewed_pages()
        conversation.is_private |= self._preferences.current.is_private
        self.conversation = conversation
        self._mark_another_model()
        self.began.emit()
        self.changed.emit()

    def show(self, pictures: Sequence[LoadedPicture], afresh: bool) -> None:
        if afresh or not self.conversation.is_whole:
            (conversation := Conversation()).add(pictures)
            self.begin(conversation)
        else:
            self.added.emit(self.conversation.add(pictures))
            self._keep(self.conversation)
        self.prepare()
        self.changed.emit()

    def turn_to(self, pictures: Sequence[LoadedPicture]) -> None:
        """A region, or the whole again. With the whole still before it, a small model would answer about that."""
        if not self.conversation.is_whole:
            self.show(pictures, afresh=True)
            return
        for line in self.conversation.drop_unasked_pictures():
            self.replaced.emit(line, None)
        self.added.emit(self.conversation.add(pictures, is_alone=True))
        self.prepare()
        self.changed.emit()

    def prepare(self) -> None:
        """Have the model read all that there is so far, unless it has."""
        if self.conversation.is_whole and not self.is_busy:
            self._model_controller.prefill(self._messages(), self._options())

    def ask(self, text: str, is_spoken: bool = False) -> None:
        question = OpenTurn(Turn(text))
        if is_spoken:
            self._spoken.add(question)
        self._queue(question)

    def act(self, style: str, about: Sequence[LoadedPicture]) -> None:
        keys = tuple(self.conversation.shown.setdefault(shown.picture.key, shown).picture.key for shown in about)
        sources = tuple(shown.stored for shown in about)
        self._queue(OpenTurn(Turn(STYLES[style].prompt, style=style, about=keys, sources=sources)))

    def ask_again(self) -> None:
        if old := self.last:
            has_ended = old.turn.reply.stop not in ("", "cancelled")
            self._replace(old, OpenTurn(replace(old.turn, reply=Reply()), is_varied=has_ended))

    def look_closer(self) -> None:
        if (old := self.last) and old.can_look_closer:
            self.conversation.head = replace(self.conversation.head, detail="high")
            self._replace(old, OpenTurn(replace(old.turn, reply=Reply()), is_closer=True))

    def edit(self, old: OpenTurn, text: str) -> None:
        """A question with others after it starts a new conversation, so that their answers are not lost."""
        is_reworded = old.turn.is_reworded or text != old.turn.question
        new = OpenTurn(replace(old.turn, question=text, reply=Reply(), is_reworded=is_reworded))
        if old.state == "waiting" or old is self.last:
            self._replace(old, new)
        else:
            self.begin(self.conversation.up_to(old))
            self._queue(new)

    def withdraw(self, question: OpenTurn) -> None:
        if question.state == "waiting":
            self.conversation.lines.remove(question)
            self.replaced.emit(question, None)
            self._keep(self.conversation)
            self.changed.emit()

    def stop(self) -> None:
        """The answer being written; or, while the model is not there to answer, the questions that wait for it."""
        if self._sent and self._sent[0] is self.conversation:
            self._sent[1].cancel.set()
        else:
            for question in self.conversation.questions:
                self.withdraw(question)
        self._model_controller.stop()

    def close(self) -> None:
        self._keep_viewed_pages()
        if self._sent:
            self._keep(self._sent[0])

    def _queue(self, question: OpenTurn) -> None:
        self.conversation.lines.append(question)
        self.added.emit(question)
        self._keep(self.conversation)
        self._advance()

    def _replace(self, old: OpenTurn, new: OpenTurn) -> None:
        self.conversation.lines[self.conversation.lines.index(old)] = new
        self.replaced.emit(old, new)
        self._keep(self.conversation)
        self._advance()

    def _advance(self) -> None:
        question = next((each for each in self.conversation.questions if each.state == "waiting"), None)
        if question and self._model_controller.is_loaded and not self._sent:
            question.state, self._sent = "answering", (self.conversation, question)
            messages, shown = self._messages(question), self.conversation.shown
            question.seen = tuple(shown[each.key].stored for message in messages for each in message.pictures)
            self._model_controller.ask(messages, self._options(question), question.cancel)
            self.is_answering_speech = question in self._spoken
            self.asked.emit(question)
        self.changed.emit()

    def _options(self, question: OpenTurn | None = None) -> Options:
        settings, sampling = self._preferences.current, self._sampling(question) if question else Sampling()
        detail = self.conversation.head.detail or settings.detail
        is_checked = settings.is_checked or bool(question and question.is_transcript)  # which is the reader's work
        closer_look = tr("Press {keys} to ask again at high detail.", keys=native("Ctrl+K"))
        return Options(sampling, detail, self.conversation.is_private, is_checked, settings.script, closer_look)

    def _messages(self, question: OpenTurn | None = None) -> list[Message[Picture]]:
        """A one-click action has a form of its own, and so gets no instructions."""
        instructions = "" if question and question.turn.about else self._preferences.current.instructions
        system: list[Message[Picture]] = [Message("system", instructions)] if instructions else []
        return [*system, *self.conversation.messages(question)]

    def _sampling(self, question: OpenTurn) -> Sampling:
        settings, style = self._preferences.current, STYLES.get(question.turn.style)
        is_greedy = not settings.temperature
        temperature, top_p = _VARIED if question.is_varied and is_greedy else (settings.temperature, settings.top_p)
        unchanged = [name for name in PUBLISHED if getattr(settings, name, 0) == getattr(Settings, name, 0)]
        varied = ("temperature", "top_p") if question.is_varied else ()
        return Sampling(
            unset=[name for name in unchanged if settings.follows_publisher and name not in varied],
            max_tokens=style.max_tokens if style else settings.max_tokens,
            temperature=temperature,
            top_p=top_p,
            top_k=settings.top_k,
            seed=None if question.is_varied else settings.seed or None,
            beams=1 if temperature else settings.beams,
            length_penalty=settings.length_penalty,
            repetition_penalty=settings.repetition_penalty,
            no_repeat_ngram=settings.no_repeat_ngram,
            whole_sentences=bool(style and style.whole_sentences),
        )

    def _write(self, piece: str) -> None:
        if self._sent:
            conversation, question = self._sent
            question.amend(text=question.turn.reply.text + piece)
            self.wrote.emit(question, piece)
            if time.monotonic() - self._kept_at > _KEEP_EVERY_S:
                self._keep(conversation)

    def _finish(self, outcome: Answer | Error) -> None:
        assert self._sent
        (conversation, question), self._sent = self._sent, None
        question.state = "done"
        question.take(outcome) if isinstance(outcome, Answer) else question.amend(fault=outcome.notice)
        self._keep(conversation)
        if conversation is self.conversation:
            self.answered.emit(question)
        self._advance()
        if conversation is self.conversation and conversation.lines[-1] is not question:  # pictures have come meanwhile
            self.prepare()

    def _keep(self, conversation: Conversation) -> None:
        self._kept_at = time.monotonic()
        if not conversation.is_private:
            self._history_controller.keep(conversation)

    def _keep_viewed_pages(self) -> None:
        """On leaving: regions that were chosen since the last question have features, which must go with it."""
        if self.conversation.questions and isinstance(line := self.conversation.lines[-1], Pictures) and line.is_alone:
            self.conversation.drop_unasked_pictures()
            self._keep(self.conversation)

    def _loaded(self) -> None:
        if restart := self._mark_another_model():
            self.added.emit(restart) if self.conversation.lines[-1] is restart else self.began.emit()
        self._advance()
        self.prepare()

    def _mark_another_model(self) -> Line | None:
        """A model would take another's answers for its own, and keep to their mistakes."""
        lines, place = self.conversation.lines, self._model_controller.place
        if (
            not self._model_controller.is_loaded
            or not self.conversation.is_whole
            or self.conversation.last_model() in ("", place.name)
        ):
            return None
        waiting = (index for index, line in enumerate(lines) if isinstance(line, OpenTurn) and line.state == "waiting")
        lines.insert(next(waiting, len(lines)), restart := ModelChange(title_of(place)))
        return restart

    def _set_private(self, is_private: bool) -> None:
        """Leaving private mode never puts on the disk what was said or shown in it."""
        if is_private and not self.conversation.is_private and self.conversation.lines:
            self.conversation.is_private = True
            if not self.is_busy:
                self._model_controller.stop()
            self._history_controller.forget_pictures(self.conversation)
        elif not self.conversation.lines:
            self.conversation.is_private = is_private
        self.changed.emit()

    def _leave_if_deleted(self, token: str | None) -> None:
        for conversation in (self.conversation, self._sent[0] if self._sent else self.conversation):
            if not conversation.is_private and token in (None, conversation.head.token):
                conversation.is_private = True  # or the end of its answer would bring it back
                if conversation is self.conversation:
                    self.begin(Conversation())
                self._history_controller.forget_pictures(conversation)

"""The model and the current conversation, driven from a worker thread. Its methods and signals are the UI thread's."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, Signal

from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import Cancelled, DeviceError, Error, ModelError
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.models.inventory import holdings
from desktop_vlm.models.store import Place, locate
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.progress import Progress
from desktop_vlm.settings import load_settings, save_settings
from desktop_vlm.ui.library import name_of
from desktop_vlm.ui.tasks import Lane, T
from desktop_vlm.worker.answer import Answer
from desktop_vlm.worker.chat import Chat
from desktop_vlm.worker.chooser import DEVICE_NAMES
from desktop_vlm.worker.model import start
from desktop_vlm.worker.supervisor import Supervisor
from desktop_vlm.worker.survey import DeviceState, survey
from desktop_vlm.worker.verdicts import Choice


@dataclass
class Question:
    text: str
    sampling: Sampling = field(default_factory=Sampling)
    replaces: "Question | None" = None
    is_closer: bool = False  # to be asked at high detail, as the rest of the conversation then is
    cancel: Cancel = field(default_factory=Cancel)
    answer: Answer | None = None
    can_look_closer: bool = False


def remembered_place() -> Place:
    """The model last switched to, else the default, else any that is installed, else the default to download."""
    places = []
    for name in (load_settings().model, DEFAULT_MODEL):
        with suppress(ModelError):
            places.append(locate(name))
            if places[-1].is_installed:
                return places[-1]
    return next((holding.place for holding in holdings() if holding.state == "installed"), places[-1])


class Assistant(QObject):
    progressed = Signal(object)  # Progress
    changed = Signal()  # `place` is being loaded
    loaded = Signal()  # its files are here, and it can be asked
    missing = Signal(object)  # it is not installed (None), or cannot be opened (an Error)
    unloading = Signal()
    unloaded = Signal()
    idle = Signal()  # the model is loaded and has nothing to do
    failed = Signal(object)  # Error, met outside any question
    wrote = Signal(str)  # a piece of the answer
    answered = Signal(object)  # Answer or Error
    surveyed = Signal(bool, object)  # whether devices were checked; their states, or an Error

    def __init__(self, place: Place, parent: QObject) -> None:
        super().__init__(parent)
        self.place = place
        self.is_wanted = False  # whether the model is loaded, or on its way to being
        self.is_answering = False
        self._lane = Lane(self)
        self.device = saved if (saved := load_settings().device) in DEVICE_NAMES else "auto"
        self._loading, self._waiting, self._surveying = Cancel(), Cancel(), Cancel()
        self._question: Question | None = None
        # Set on the worker thread alone.
        self.supervisor: Supervisor | None = None
        self._chat: Chat | None = None
        self._pictures: list[Picture] = []  # the conversation's, kept for another model
        self._unseen: list[Picture] = []

    @property
    def choice(self) -> Choice | None:
        """The device in use."""
        return self.supervisor.choice if self.supervisor else None

    def load(self, place: Place) -> None:
        """Change to this model, which is shown the conversation's pictures. It is never downloaded from here."""
        self.unload()
        self.place, self.is_wanted = place, True
        self._loading = cancel = Cancel()
        device = self.device

        def work() -> bool:
            cancel.check()
            if not place.is_installed:
                return False
            self.supervisor = start(name_of(place), "auto", "auto", True, self._report, cancel)
            if cancel.is_set:  # perhaps by `close`, after which nothing else would end it
                self.supervisor.close()
            self.supervisor.use_device(device)  # only now, so that a device that has gone never bars the way
            return True

        def finish(outcome: bool | Error) -> None:
            if cancel.is_set:
                return
            if outcome is True:
                self.loaded.emit()
                self.show([], afresh=False)
            else:
                self.is_wanted = False
                self.missing.emit(outcome or None)

        self.changed.emit()
        self._run(work, finish, finish)

    def load_again(self, keep: bool) -> None:
        """After the files have changed: with `keep`, this model if it is still here; or else what a new start takes."""

        def work() -> tuple[Place, bool]:
            with suppress(ModelError):
                if keep and (place := locate(name_of(self.place))).is_installed:
                    return place, True
            return (place := remembered_place()), place.is_installed

        def done(found: tuple[Place, bool]) -> None:
            if not self.is_wanted:  # or the person has chosen meanwhile
                self.place, is_installed = found
                self.load(self.place) if is_installed else self.missing.emit(None)

        self._run(work, done, self.missing.emit)

    def unload(self) -> threading.Event:
        """End the child. The event is set once it has let go of the model's files."""
        self.is_wanted, unloaded = False, threading.Event()
        self.unloading.emit()
        self.stop()
        for cancel in (self._loading, self._waiting, self._surveying):
            cancel.set()

        def work() -> None:
            supervisor, self.supervisor, self._chat, self._unseen = self.supervisor, None, None, [*self._pictures]
            try:
                if supervisor:
                    supervisor.close()
            finally:
                unloaded.set()

        self._run(work, lambda _: self.unloaded.emit(), self.failed.emit)
        return unloaded

    def show(self, pictures: Sequence[Picture], afresh: bool) -> None:
        """The model starts on the pictures at once, or as soon as it is here."""

        def work() -> None:
            if afresh:
                self._chat, self._pictures, self._unseen = None, [], []
            self._pictures += pictures
            self._unseen += pictures
            self._show_unseen()

        self._run(work, lambda _: self._wait_until_idle(), self.failed.emit)

    def ask(self, question: Question) -> None:
        self._question, self.is_answering = question, True

        def work() -> Answer:
            self._show_unseen()  # a question can come between loading a model and showing it the pictures
            if not (chat := self._chat):
                raise Error("The model is not loaded, so it cannot answer.")
            if chat.answers and question.replaces and question.replaces.answer is chat.answers[-1]:
                chat.undo()
            if question.is_closer:
                chat.detail = "high"
            for piece in chat._stream(question.text, question.sampling, question.cancel):
                self._lane.post(partial(self.wrote.emit, piece))
            question.answer, question.can_look_closer = chat.answers[-1], chat.can_look_closer
            return question.answer

        def finish(outcome: Answer | Error) -> None:
            self.is_answering = False
            self.answered.emit(outcome)
            if isinstance(outcome, Answer):
                self._wait_until_idle()

        self._run(work, finish, finish)

    def use_device(self, device: str) -> None:
        self.device = device
        save_settings(device=device)

        def work() -> None:
            if self.supervisor:
                self.supervisor.use_device(device)

        self._run(work, lambda _: self._wait_until_idle(), self.failed.emit)

    def survey(self, check: bool) -> None:
        self.stop_survey()
        self._surveying = cancel = Cancel()

        def work() -> list[DeviceState]:
            if not (supervisor := self.supervisor):
                return survey(None, cancel)
            if check:
                supervisor.check_devices(cancel, again=True)
            with suppress(DeviceError):  # which the states will show
                supervisor.settle(cancel)
            chooser = supervisor.chooser
            return survey(chooser if chooser.device == "auto" else chooser.for_device("auto"), cancel)

        def finish(outcome: list[DeviceState] | Error) -> None:
            self.surveyed.emit(check, outcome)
            self._wait_until_idle()

        self._run(work, finish, finish)

    def stop_survey(self) -> None:
        self._surveying.set()

    def stop(self) -> None:
        if self._question:
            self._question.cancel.set()
        if chat := self._chat:
            chat.stop()

    def close(self) -> None:
        self._lane.close()
        self.stop()
        for cancel in (self._loading, self._waiting, self._surveying):
            cancel.set()
        if self.supervisor:
            self.supervisor.close()

    def _run(self, work: Callable[[], T], done: Callable[[T], None], failed: Callable[[Error], None]) -> None:
        self._waiting.set()  # real work goes before mere waiting
        self._lane.run(work, done, failed)

    def _wait_until_idle(self) -> None:
        """Watch the loading and the reading of pictures, to tell when they end and if they fail."""
        self._waiting.set()
        self._waiting = cancel = Cancel()

        def failed(error: Error) -> None:
            if not isinstance(error, Cancelled):
                self.failed.emit(error)

        if supervisor := self.supervisor:
            self._lane.run(partial(supervisor.settle, cancel), lambda _: self.idle.emit(), failed)

    def _show_unseen(self) -> None:
        if self.supervisor and self._unseen:
            self._chat = self._chat or Chat(self.supervisor, "auto")
            pictures, self._unseen = self._unseen, []
            self._chat.add(*pictures)

    def _report(self, progress: Progress) -> None:
        self._lane.post(partial(self.progressed.emit, progress))

"""The model, driven from a worker thread. Its methods and signals are the UI thread's."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QObject, Signal

from desktop_vlm.api.model import start
from desktop_vlm.api.retold import Past, RetoldChat
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import Cancelled, DeviceError, Error, ModelError
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.models.inventory import holdings
from desktop_vlm.models.store import ModelLocation, locate
from desktop_vlm.progress import Progress
from desktop_vlm.settings import load_settings, save_settings_soon
from desktop_vlm.types import Answer
from desktop_vlm.ui.models.model_library import name_of
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.tasks import T, TaskQueue
from desktop_vlm.worker.device_check_cache import DeviceChoice
from desktop_vlm.worker.device_selection import DEVICE_NAMES, DeviceState, survey
from desktop_vlm.worker.supervisor import Supervisor


def remembered_place() -> ModelLocation:
    """The model last switched to, else the default, else any that is installed, else the default to download."""
    places = []
    for name in (load_settings().model, DEFAULT_MODEL):
        with suppress(ModelError):
            places.append(locate(name))
            if places[-1].is_installed:
                return places[-1]
    return next((holding.place for holding in holdings() if holding.state == "installed"), places[-1])


class ModelController(QObject):
    progressed = Signal(object)  # Progress
    changed = Signal()  # `place` is being loaded
    loaded = Signal()  # its files are here, and it can be asked
    missing = Signal(object)  # it is not installed (None), or cannot be opened (an Error)
    unloading = Signal()
    rested = Signal()  # its memory has been given back until it is needed
    idle = Signal()  # the model is loaded and has nothing to do
    failed = Signal(object)  # Error, met outside any question
    wrote = Signal(str)  # a piece of the answer
    answered = Signal(object, bool)  # Answer or Error; whether a closer look would show more
    surveyed = Signal(bool, object)  # whether devices were checked; their states, or an Error

    def __init__(self, place: ModelLocation, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self.place, self.preferences = place, preferences
        self.is_wanted = False  # whether the model is loaded, or on its way to being
        self.is_answering = False
        self.task_queue = TaskQueue(self)
        self.device = saved if (saved := preferences.current.device) in DEVICE_NAMES else "auto"
        self._loading, self._waiting, self._surveying = Cancel(), Cancel(), Cancel()
        self._asking = Cancel()
        self.is_resting = False
        # Set on the worker thread alone.
        self.supervisor: Supervisor | None = None
        self._chat: RetoldChat | None = None
        self._thread = ""  # of the pasts that the chat serves

    @property
    def choice(self) -> DeviceChoice | None:
        """The device in use."""
        return self.supervisor.choice if self.supervisor else None

    def load(self, place: ModelLocation) -> None:
        """Change to this model. It is never downloaded from here."""
        self.unload()
        self.place, self.is_wanted, self.is_resting = place, True, False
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
                self._wait_until_idle()
            else:
                self.is_wanted = False
                self.missing.emit(outcome or None)

        self.changed.emit()
        self._run(work, finish, finish)

    def load_again(self, keep: bool) -> None:
        """After the files have changed: with `keep`, this model if it is still here; or else what a new start takes."""

        def work() -> tuple[ModelLocation, bool]:
            with suppress(ModelError):
                if keep and (place := locate(name_of(self.place))).is_installed:
                    return place, True
            return (place := remembered_place()), place.is_installed

        def done(found: tuple[ModelLocation, bool]) -> None:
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
            supervisor, self.supervisor, self._chat = self.supervisor, None, None
            try:
                if supervisor:
                    supervisor.close()
            finally:
                unloaded.set()

        self._run(work, lambda _: None, self.failed.emit)
        return unloaded

    def prepare(self, past: Past) -> None:
        """The model starts on it at once."""
        was_resting, self.is_resting = self.is_resting, False

        def work() -> None:
            if self.supervisor:
                self._chat_for(past).prepare(past, is_child_new=was_resting)

        self._run(work, lambda _: self._wait_until_idle(), self.failed.emit)

    def ask(self, past: Past, question: str, sampling: Sampling, cancel: Cancel) -> None:
        self._asking, self.is_answering, self.is_resting = cancel, True, False

        def work() -> tuple[Answer, bool]:
            chat = self._chat_for(past)
            for piece in chat.go_on(past, question, sampling, cancel):
                self.task_queue.post(partial(self.wrote.emit, piece))
            return chat.answers[-1], chat.can_look_closer

        def finish(outcome: Answer | Error, can_look_closer: bool = False) -> None:
            self.is_answering = False
            if isinstance(outcome, Answer):
                self._wait_until_idle()
            self.answered.emit(outcome, can_look_closer)

        self._run(work, lambda outcome: finish(*outcome), finish)

    def rest(self) -> None:
        """Give back the model's memory unless it is at work, and emit `rested` if so. It returns by itself."""

        def done(has_rested: bool) -> None:
            if has_rested and not self.is_answering:
                self.is_resting = True
                self.rested.emit()

        self.task_queue.run(lambda: bool(self.supervisor and self.supervisor.rest()), done, self.failed.emit)

    def use_device(self, device: str) -> None:
        self.device = device
        save_settings_soon(device=device)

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
                supervisor.wait_until_ready(cancel)
            selector = supervisor.selector
            return survey(selector if selector.device == "auto" else selector.for_device("auto"), cancel)

        def finish(outcome: list[DeviceState] | Error) -> None:
            self.surveyed.emit(check, outcome)
            self._wait_until_idle()

        self._run(work, finish, finish)

    def stop_survey(self) -> None:
        self._surveying.set()

    def stop(self) -> None:
        self._asking.set()
        if chat := self._chat:
            chat.stop()

    def close(self) -> None:
        self.task_queue.close()
        self.stop()
        for cancel in (self._loading, self._waiting, self._surveying):
            cancel.set()
        if self.supervisor:
            self.supervisor.close()

    def _run(self, work: Callable[[], T], done: Callable[[T], None], failed: Callable[[Error], None]) -> None:
        self._waiting.set()  # real work goes before mere waiting
        self.task_queue.run(work, done, failed)

    def _wait_until_idle(self) -> None:
        """Watch the loading and the reading of pictures, to tell when they end and if they fail."""
        self._waiting.set()
        self._waiting = cancel = Cancel()

        def failed(error: Error) -> None:
            if not isinstance(error, Cancelled):
                self.failed.emit(error)

        if supervisor := self.supervisor:
            self.task_queue.run(partial(supervisor.wait_until_ready, cancel), lambda _: self.idle.emit(), failed)

    def _chat_for(self, past: Past) -> RetoldChat:
        """A new chat, unlike a retold one, cuts short whatever was being read ahead for another."""
        if not self.supervisor:
            raise Error(tr("The model is not loaded, so it cannot answer."))
        if not self._chat or past.thread != self._thread:
            self._chat, self._thread = RetoldChat(self.supervisor, past.detail), past.thread
        return self._chat

    def _report(self, progress: Progress) -> None:
        self.task_queue.post(partial(self.progressed.emit, progress))

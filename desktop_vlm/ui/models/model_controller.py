"""The model, driven from a worker thread. Its methods and signals are the UI thread's."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from desktop_vlm.api.model import Model, start
from desktop_vlm.api.request import Messages, Options
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import Cancelled, DeviceError, Error, ModelError
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.models.inventory import model_statuses
from desktop_vlm.models.store import ModelLocation, locate
from desktop_vlm.progress import Progress
from desktop_vlm.settings import load_settings, save_settings_soon
from desktop_vlm.types import Answer, Message
from desktop_vlm.ui.models.model_library import name_of
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system.tasks import T, TaskQueue
from desktop_vlm.worker.device_check_cache import DeviceChoice
from desktop_vlm.worker.device_selection import DEVICE_NAMES, DeviceState, precisions_of, survey


def remembered_place() -> ModelLocation:
    """The model last switched to, else the default, else any that is installed, else the default to download."""
    places = []
    for name in (load_settings().model, DEFAULT_MODEL):
        with suppress(ModelError):
            places.append(locate(name))
            if places[-1].is_installed:
                return places[-1]
    return next(
        (each.place for each in model_statuses() if each.state == "installed" and each.task == "chat"), places[-1]
    )


class ModelController(QObject):
    progressed = Signal(object)  # Progress
    changed = Signal()  # `place` is being loaded
    loaded = Signal()  # its files are here, and it can be asked
    missing = Signal(object)  # it is not installed (None), or cannot be opened (an Error)
    unloading = Signal()
    released = Signal()  # its memory has been given back until it is needed
    idle = Signal()  # the model is loaded and has nothing to do
    failed = Signal(object)  # Error, met outside any question
    wrote = Signal(str)  # a piece of the answer
    answered = Signal(object)  # Answer or Error
    surveyed = Signal(bool, object)  # whether devices were checked; their states, or an Error

    def __init__(self, place: ModelLocation, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self.place, self.preferences = place, preferences
        self.is_wanted = False  # whether the model is loaded, or on its way to being
        self.is_loaded = False  # from `loaded` until `unloading`: it can be asked
        self.is_released = False  # from `released` until it is next used
        self.is_answering = False
        self.task_queue = TaskQueue(self)
        self.device = saved if (saved := preferences.current.device) in DEVICE_NAMES else "auto"
        self.precision = saved if (saved := preferences.current.precision) in precisions_of(self.device) else "auto"
        self._loading, self._waiting, self._surveying = Cancel(), Cancel(), Cancel()
        self._asking = Cancel()
        self._prefilled: tuple[Messages, Options] | None = None  # what the model has read, or is reading
        # Set on the worker thread alone.
        self.model: Model | None = None
        self._stop_prefill: Callable[[], None] = lambda: None

    @property
    def choice(self) -> DeviceChoice | None:
        """The device in use."""
        return self.model.choice if self.model else None

    def load(self, place: ModelLocation) -> None:
        """Change to this model. It is never downloaded from here."""
        self.unload()
        self.place, self.is_wanted, self.is_released = place, True, False
        self._loading = cancel = Cancel()
        device, precision = self.device, self.precision

        def work() -> bool:
            cancel.check()
            if not place.is_installed:
                return False
            self.model = start(name_of(place), "auto", "auto", True, self._report, cancel)
            if cancel.is_set:  # perhaps by `close`, after which nothing else would end it
                self.model.close()
            self.model.use_device(device, precision)  # only now, so that a device that has gone never bars the way
            return True

        def finish(outcome: bool | Error) -> None:
            if cancel.is_set:
                return
            if outcome is True:
                self.is_loaded = True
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
        self.is_wanted, self.is_loaded, unloaded = False, False, threading.Event()
        self.unloading.emit()
        self.stop()
        for cancel in (self._loading, self._waiting, self._surveying):
            cancel.set()

        def work() -> None:
            model, self.model = self.model, None
            try:
                if model:
                    model.close()
            finally:
                unloaded.set()

        self._run(work, lambda _: None, self.failed.emit)
        return unloaded

    def prefill(self, messages: Messages, options: Options) -> None:
        """The model starts on them at once, unless it has."""

        def work() -> None:
            if self.model:
                self._stop_prefill = self.model.prefill(messages, options)

        if self.is_loaded and self._prefilled != (messages, options):
            self._prefilled, self.is_released = (messages, options), False
            self._run(work, lambda _: self._wait_until_idle(), self.failed.emit)

    def ask(self, messages: Messages, options: Options, cancel: Cancel) -> None:
        self._asking, self.is_answering, self.is_released, self._prefilled = cancel, True, False, None

        def work() -> Answer:
            if not self.model:
                raise Error(tr("The model is not loaded, so it cannot answer."))
            for piece in (generation := self.model.generate(messages, options, cancel)):
                self.task_queue.post(partial(self.wrote.emit, piece))
            return generation.answer()

        def finish(outcome: Answer | Error) -> None:
            self.is_answering = False
            if isinstance(outcome, Answer):
                if not cancel.is_set:  # the model holds all that a follow-up starts from
                    ahead: Messages = [*messages, outcome.message, Message("user")]
                    self._prefilled = ahead, replace(options, sampling=Sampling())
                self._wait_until_idle()
            self.answered.emit(outcome)

        self._run(work, finish, finish)

    def release_memory(self) -> None:
        """Unless the model is at work. If it is done, `released` is emitted. The model loads again by itself."""

        def done(is_released: bool) -> None:
            if is_released and not self.is_answering:
                self.is_released, self._prefilled = True, None
                self.released.emit()

        self.task_queue.run(lambda: bool(self.model and self.model.release_memory()), done, self.failed.emit)

    def use_device(self, device: str, precision: str) -> None:
        """A precision that the device does not run gives way to its usual one."""
        precision = precision if precision in precisions_of(device) else "auto"
        self.device, self.precision = device, precision
        save_settings_soon(device=device, precision=precision)

        def work() -> None:
            if self.model:
                self.model.use_device(device, precision)

        self._run(work, lambda _: self._wait_until_idle(), self.failed.emit)

    def survey(self, check: bool) -> None:
        self.stop_survey()
        self._surveying = cancel = Cancel()

        def work() -> list[DeviceState]:
            if not (model := self.model):
                return survey(None, cancel)
            if check:
                model.check_devices(cancel, again=True)
            with suppress(DeviceError):  # which the states will show
                model.wait_until_ready(cancel)
            return model.survey(cancel)

        def finish(outcome: list[DeviceState] | Error) -> None:
            self.surveyed.emit(check, outcome)
            self._wait_until_idle()

        self._run(work, finish, finish)

    def stop_survey(self) -> None:
        self._surveying.set()

    def stop(self) -> None:
        self._asking.set()
        self._prefilled = None
        self._stop_prefill()

    def close(self) -> None:
        self.task_queue.close()
        self.stop()
        for cancel in (self._loading, self._waiting, self._surveying):
            cancel.set()
        if self.model:
            self.model.close()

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

        if model := self.model:
            self.task_queue.run(partial(model.wait_until_ready, cancel), lambda _: self.idle.emit(), failed)

    def _report(self, progress: Progress) -> None:
        def emit() -> None:
            self.is_released = False  # whoever loads the model, a folder job too
            self.progressed.emit(progress)

        self.task_queue.post(emit)

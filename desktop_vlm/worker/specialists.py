"""The second child, which holds the specialists, so that they never wait behind an answer; and what they found."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Self, TypeVar, cast

import msgspec
from PIL import Image

from desktop_vlm import paths
from desktop_vlm.backends.devices import CPU
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.engine.graphs import edition
from desktop_vlm.engine.messages import Predict, Predicted, Transcribe
from desktop_vlm.errors import DeviceError, ModelError, StorageError
from desktop_vlm.families.family import Predictor, has_self_test
from desktop_vlm.families.registry import Task, open_predictor
from desktop_vlm.graph.weights import Floats
from desktop_vlm.models import store
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.page import Print
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.progress import Report, unreported
from desktop_vlm.sound.speech import Transcript
from desktop_vlm.types import Finding
from desktop_vlm.worker.child import Child, Died, PendingRequest
from desktop_vlm.worker.device_selection import candidates, cannot_use

IDLE_S = 60.0
_RESTARTS = 2  # for one request
_POLL_S = 0.05

T = TypeVar("T")
Query = TypeVar("Query")
Result = TypeVar("Result")


class SpecialistProcess:
    """Started at the first request, ended when idle, and started again if it dies. Requests take turns."""

    def __init__(self) -> None:
        self._lock, self._next_in_line = threading.Lock(), threading.Lock()
        self._child: Child | None = None
        self._device = ""
        self._report: Report = unreported
        self._idle_timer: threading.Timer | None = None

    def predict(
        self,
        request: Predict | Transcribe,
        cancel: Cancel,
        report: Report,
        on_progress: Callable[[Print], None] | None = None,
    ) -> object:
        with self._turn(cancel):
            self._report, deaths = report, 0
            if self._idle_timer:
                self._idle_timer.cancel()
            try:
                while True:
                    pending = self._child_for(request.device).submit(request)
                    try:
                        return _result(pending, cancel, on_progress)
                    except DeviceError as fault:
                        self._stop()
                        deaths += 1
                        if not isinstance(fault, Died) or deaths > _RESTARTS:
                            raise cannot_use(request.device, fault) from fault
                    finally:
                        pending.interrupt()
            finally:
                self._report = unreported
                self._idle_timer = threading.Timer(IDLE_S, self.close)
                self._idle_timer.daemon = True
                self._idle_timer.start()

    def close(self) -> None:
        """Give back its memory, once any request in hand is answered. The next starts it again."""
        with self._lock:
            self._stop()

    @contextmanager
    def _turn(self, cancel: Cancel) -> Iterator[None]:
        """A thread that asks again at once goes behind one that was waiting, so a long job starves no question."""
        _acquire(self._next_in_line, cancel)
        try:
            _acquire(self._lock, cancel)
        finally:
            self._next_in_line.release()
        try:
            yield
        finally:
            self._lock.release()

    def _child_for(self, device: str) -> Child:
        # A device may need its own build of a runtime, and a process can hold only one.
        if not (self._child and self._child.is_alive and device == self._device):
            self._stop()
            self._child, self._device = Child(lambda progress: self._report(progress)), device
        return self._child

    def _stop(self) -> None:
        if self._child:
            self._child.kill()
        self._child = None


def _acquire(lock: threading.Lock, cancel: Cancel) -> None:
    while not lock.acquire(timeout=_POLL_S):
        cancel.check()


def _result(pending: PendingRequest, cancel: Cancel, on_progress: Callable[[Print], None] | None) -> object:
    found: object = None
    for event in pending.events(cancel):
        if isinstance(event, Predicted):
            found = event.found
            if on_progress and isinstance(found, Print) and found.pending:
                on_progress(found)
    return found


PROCESS = SpecialistProcess()


@dataclass(frozen=True)
class Specialist(Generic[Query, Result]):
    """One specialist. Under the device `auto` it runs on the CPU, which leaves an accelerator to the chat model."""

    bundles: tuple[Bundle, ...]  # a text reader has one for each script, and any other specialist just one
    device: str
    cache: bool  # if not, findings are neither read from the disk nor written to it
    report: Report

    @classmethod
    def of(cls, bundles: Sequence[Bundle], device: str, cache: bool, report: Report) -> Self:
        """It is loaded only for a picture whose findings are not on the disk."""
        candidates(device, "auto")  # refuses an unknown device
        paths.restrict_personal_files()
        return cls(tuple(bundles), CPU.name if device == "auto" else device, cache, report)

    @classmethod
    def get(
        cls, model: store.Name, device: str, cache: bool, report: Report, cancel: Cancel, task: Task | None = None
    ) -> Self:
        """Download it unless it is here. With `task`, a model for any other is refused."""
        candidates(device, "auto")  # before the download
        return cls.of([store.get(model, cancel, report, task=task)], device, cache, report)

    @classmethod
    def installed(cls, model: store.Name, device: str, cache: bool, report: Report) -> Self | None:
        """Never downloads."""
        with suppress(ModelError, StorageError):  # stored by a newer app, or on a drive that is not there
            if (place := store.locate(model)).is_installed:
                return cls.of([Bundle.open(place.name, place.folder, place.key)], device, cache, report)
        return None

    @cached_property
    def predictor(self) -> Predictor[Query, Result]:
        """For its settings. It runs only in the child."""
        return open_predictor(self.bundles[0].settings)

    @property
    def labels(self) -> Sequence[str]:
        return self.predictor.labels

    @cached_property
    def key(self) -> str:
        """Changes whenever what it finds might."""
        return " ".join(f"{bundle.key} {edition(bundle)}" for bundle in self.bundles)

    def prove(self, cancel: Cancel) -> None:
        """Run its self-test now, if it has one, rather than at its first use. Raises `ModelError` if that fails."""
        if has_self_test(self.predictor):
            PROCESS.predict(Predict(self.bundles, self.device, None), cancel, self.report)

    def ask(self, query: Query, cancel: Cancel, on_progress: Callable[[Print], None] | None = None) -> Result:
        """The result is not kept."""
        return cast(
            Result, PROCESS.predict(Predict(self.bundles, self.device, query), cancel, self.report, on_progress)
        )

    def predict(self: "Detector", picture: Picture, cancel: Cancel) -> tuple[Finding, ...]:
        return self.kept(picture, tuple[Finding, ...], lambda: self.ask(picture.image, cancel))

    def read(
        self: "Specialist[Image.Image, Print]",
        picture: Picture,
        cancel: Cancel,
        on_progress: Callable[[Print], None] | None = None,
    ) -> Print:
        return self.kept(picture, Print, lambda: self.ask(picture.image, cancel, on_progress))

    def hear(self: "Specialist[Floats, Transcript]", samples: Floats, cancel: Cancel) -> Transcript:
        """The result is not kept."""
        return cast(Transcript, PROCESS.predict(Transcribe(self.bundles[0], self.device, samples), cancel, self.report))

    def kept(self, picture: Picture, kind: type[T], compute: Callable[[], T], variant: str = "") -> T:
        """Findings lie among the picture's features, and so share their limit on size and are erased with them.

        `variant` is whatever else they depend on, such as the words that were looked for.
        """
        file = feature_files.path(paths.features(), picture.key, f"{self.key} {variant!a}")
        if self.cache and (stored := feature_files.read(file)):
            return msgspec.json.decode(stored, type=kind)
        found = compute()
        if self.cache:
            feature_files.write(file, msgspec.json.encode(found))
        return found


Detector = Specialist[Image.Image, tuple[Finding, ...]]

"""The second child, which holds the specialists, so that they never wait behind an answer; and what they found."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar, cast

import msgspec

from desktop_vlm import paths
from desktop_vlm.backends.devices import CPU
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.engine.graphs import edition
from desktop_vlm.engine.messages import Found, Predict, Predicted
from desktop_vlm.errors import DeviceError
from desktop_vlm.families.registry import open_predictor
from desktop_vlm.models import store
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.page import Print
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.progress import Report, unreported
from desktop_vlm.types import Finding
from desktop_vlm.worker.child import Child, Died, PendingRequest
from desktop_vlm.worker.device_selection import candidates, cannot_use

IDLE_S = 60.0
_RESTARTS = 2  # for one picture
_POLL_S = 0.05

T = TypeVar("T")


class SpecialistProcess:
    """Started at the first request, ended when idle, and started again if it dies. Requests take turns."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: Child | None = None
        self._device = ""
        self._report: Report = unreported
        self._idle_timer: threading.Timer | None = None

    def predict(
        self, request: Predict, cancel: Cancel, report: Report, on_progress: Callable[[Print], None] | None = None
    ) -> Found:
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
        while not self._lock.acquire(timeout=_POLL_S):
            cancel.check()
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


def _result(pending: PendingRequest, cancel: Cancel, on_progress: Callable[[Print], None] | None) -> Found:
    found: Found = ()
    for event in pending.events(cancel):
        if isinstance(event, Predicted):
            found = event.found
            if on_progress and isinstance(found, Print) and found.pending:
                on_progress(found)
    return found


PROCESS = SpecialistProcess()


@dataclass(frozen=True)
class Specialist:
    """One specialist. Under the device `auto` it runs on the CPU, which leaves an accelerator to the chat model."""

    bundles: tuple[Bundle, ...]  # a text reader has one for each script, and any other specialist just one
    device: str
    cache: bool  # if not, findings are neither read from the disk nor written to it
    report: Report

    @classmethod
    def of(cls, bundles: Sequence[Bundle], device: str, cache: bool, report: Report) -> "Specialist":
        """It is loaded only for a picture whose findings are not on the disk."""
        candidates(device, "auto")  # refuses an unknown device
        paths.restrict_personal_files()
        return cls(tuple(bundles), CPU.name if device == "auto" else device, cache, report)

    @classmethod
    def get(cls, model: store.Name, device: str, cache: bool, report: Report, cancel: Cancel) -> "Specialist":
        """Download it unless it is here."""
        candidates(device, "auto")  # before the download
        return cls.of([store.get(model, cancel, report)], device, cache, report)

    @property
    def labels(self) -> Sequence[str]:
        return open_predictor(self.bundles[0].settings).labels

    @cached_property
    def key(self) -> str:
        """Changes whenever what it finds might."""
        return " ".join(f"{bundle.key} {edition(bundle)}" for bundle in self.bundles)

    def predict(self, picture: Picture, cancel: Cancel) -> tuple[Finding, ...]:
        return self._find(picture, tuple[Finding, ...], cancel)

    def read(self, picture: Picture, cancel: Cancel, on_progress: Callable[[Print], None] | None = None) -> Print:
        return self._find(picture, Print, cancel, on_progress)

    def _find(
        self, picture: Picture, kind: type[T], cancel: Cancel, on_progress: Callable[[Print], None] | None = None
    ) -> T:
        """Findings lie among the picture's features, and so share their limit on size and are erased with them."""
        file = feature_files.path(paths.features(), picture.key, self.key)
        if self.cache and (stored := feature_files.read(file)):
            return msgspec.json.decode(stored, type=kind)
        found = PROCESS.predict(Predict(self.bundles, self.device, picture.image), cancel, self.report, on_progress)
        if self.cache:
            feature_files.write(file, msgspec.json.encode(found))
        return cast(T, found)

"""The second child, which holds the specialists, so that they never wait behind an answer; and what they found."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from desktop_vlm import paths
from desktop_vlm.backends.devices import CPU
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.engine.graphs import edition
from desktop_vlm.engine.messages import Predict, Predicted
from desktop_vlm.errors import DeviceError
from desktop_vlm.families.registry import open_predictor
from desktop_vlm.models import store
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.progress import Report, unreported
from desktop_vlm.types import Finding
from desktop_vlm.worker.child import Child, Died
from desktop_vlm.worker.device_selection import candidates, cannot_use

IDLE_S = 60.0
_RESTARTS = 2  # for one picture


class SpecialistProcess:
    """Started at the first request, ended when idle, and started again if it dies. Requests take turns."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: Child | None = None
        self._device = ""
        self._report: Report = unreported
        self._idle_timer: threading.Timer | None = None

    def predict(self, request: Predict, cancel: Cancel, report: Report) -> tuple[Finding, ...]:
        with self._lock:
            self._report, deaths = report, 0
            if self._idle_timer:
                self._idle_timer.cancel()
            try:
                while True:
                    pending = self._child_for(request.device).submit(request)
                    try:
                        return pending.result(Predicted, cancel).findings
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


PROCESS = SpecialistProcess()


@dataclass(frozen=True)
class Specialist:
    """One specialist. Under the device `auto` it runs on the CPU, which leaves an accelerator to the chat model."""

    bundle: Bundle
    device: str
    cache: bool  # if not, findings are neither read from the disk nor written to it
    report: Report

    @classmethod
    def get(cls, model: store.Name, device: str, cache: bool, report: Report, cancel: Cancel) -> "Specialist":
        """Download it unless it is here. It is loaded only for a picture whose findings are not on the disk."""
        candidates(device, "auto")  # refuses an unknown device
        paths.restrict_personal_files()
        return cls(store.get(model, cancel, report), CPU.name if device == "auto" else device, cache, report)

    @property
    def labels(self) -> Sequence[str]:
        return open_predictor(self.bundle.settings).labels

    def predict(self, picture: Picture, cancel: Cancel) -> tuple[Finding, ...]:
        """Findings lie among the picture's features, and so share their limit on size and are erased with them."""
        file = feature_files.path(paths.features(), picture.key, f"{self.bundle.key} {edition(self.bundle)}")
        if self.cache and (stored := feature_files.read(file)):
            return msgspec.json.decode(stored, type=tuple[Finding, ...])
        findings = PROCESS.predict(Predict(self.bundle, self.device, picture.image), cancel, self.report)
        if self.cache:
            feature_files.write(file, msgspec.json.encode(findings))
        return findings

"""Getting, removing, carrying and moving models, off the UI thread. Its methods and signals are the UI thread's."""

import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.models import inventory, storage, store
from desktop_vlm.models.fit import check_fit, recommended
from desktop_vlm.models.inventory import ModelStatus
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress, Report
from desktop_vlm.settings import load_settings, save_settings_soon
from desktop_vlm.ui.system.tasks import T, TaskQueue
from desktop_vlm.worker.device_checks import REFERENCE
from desktop_vlm.worker.proving import prove, verdicts
from desktop_vlm.worker.self_test import Verdict

_CLEAN_UP_S = 3  # how long a cancelled job has to delete its draft when the window closes


@dataclass(frozen=True)
class LibraryState:
    model_statuses: list[ModelStatus]
    folder: Path
    free: int | None
    is_moved: bool
    verdicts: dict[str, Verdict]  # of self-tests, by key
    recommended: str  # a key


def name_of(place: ModelLocation) -> str:
    """What finds this model again, from any current folder."""
    return place.name if place.hub_id else str(place.folder)


class ModelLibrary(QObject):
    listed = Signal(object)  # LibraryState or Error
    getting = Signal(object, object)  # ModelLocation, Progress
    got = Signal(object, object)  # ModelLocation, and an Error or None
    working = Signal(object)  # the job's Progress, or None once it is over
    warned = Signal(str)  # after `got`: the model came, but its reader did not, or its self-test went badly
    readers_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._listing, self._jobs = TaskQueue(self), TaskQueue(self)
        self._downloads: dict[str, tuple[TaskQueue, Cancel]] = {}  # by key
        self._job: Cancel | None = None
        self._job_lock = threading.Lock()
        self.readers: list[str] | None = None  # the scripts that can be read, once the models have been listed
        self.listed.connect(self._note_readers)
        self._jobs.run(storage.tidy, lambda _: None, lambda _: None)

    @property
    def is_working(self) -> bool:
        return self._job is not None

    def is_getting(self, place: ModelLocation) -> bool:
        return place.key in self._downloads

    def look(self) -> None:
        def work() -> LibraryState:
            folder, free = paths.storage(), None
            with suppress(OSError):
                free = shutil.disk_usage(folder).free
            tested = verdicts(statuses := inventory.model_statuses(load_settings().added))
            best = recommended([key for key, verdict in tested.items() if verdict.is_set_aside])
            return LibraryState(statuses, folder, free, folder != paths.home(), tested, best)

        self._listing.run(work, self.listed.emit, self.listed.emit)

    def get(self, place: ModelLocation) -> None:
        """Download a model, or check and repair one that is here. Several can be got at once."""
        if self.is_getting(place):
            return
        task_queue, cancel = self._downloads[place.key] = TaskQueue(self), Cancel()
        warnings: list[str] = []

        def report(progress: Progress) -> None:
            if progress.stage == "warning":
                warnings.append(progress.note)
            else:
                task_queue.post(partial(self.getting.emit, place, progress))

        def work() -> None:
            precheck = partial(check_fit, precision=REFERENCE.precision, report=report, model=place.name)
            store.get(name_of(place), cancel, report, verify=True, precheck=precheck)
            prove(place, cancel, report)

        def finish(error: Error | None) -> None:
            del self._downloads[place.key]
            task_queue.close()
            task_queue.deleteLater()
            self.got.emit(place, error)
            for warning in warnings:
                self.warned.emit(warning)
            self.look()

        self.getting.emit(place, Progress("connect"))
        task_queue.run(work, finish, finish)

    def pause(self, place: ModelLocation | None = None) -> None:
        """One download, or all."""
        for key, (_, cancel) in self._downloads.items():
            if place is None or key == place.key:
                cancel.set()

    def set_listed(self, place: ModelLocation, is_listed: bool) -> None:
        """Keep a hub id or a folder on the page, or take it off."""
        others = [name for name in load_settings().added if name.lower() != name_of(place).lower()]
        save_settings_soon(added=others + [name_of(place)] * (is_listed and not place.entry))
        self.look()

    def run(self, first: Progress, work: Callable[[Cancel, Report], T], finished: Callable[[T | Error], None]) -> None:
        """One job at a time: an import, an export, a removal or a move."""
        self._job = cancel = Cancel()

        def job() -> T:
            with self._job_lock:
                return work(cancel, lambda progress: self._jobs.post(partial(self.working.emit, progress)))

        def finish(outcome: T | Error) -> None:
            self._job = None
            self.working.emit(None)
            finished(outcome)
            self.look()

        self.working.emit(first)
        self._jobs.run(job, finish, finish)

    def cancel(self) -> None:
        if self._job:
            self._job.set()

    def close(self) -> None:
        self.pause()
        self.cancel()
        for task_queue in (self._listing, self._jobs, *(task_queue for task_queue, _ in self._downloads.values())):
            task_queue.close()
        if self._job_lock.acquire(timeout=_CLEAN_UP_S):
            self._job_lock.release()

    def _note_readers(self, library_state: LibraryState | Error) -> None:
        if isinstance(library_state, LibraryState):
            entries = [each.entry for each in library_state.model_statuses if each.is_installed_reader]
            before, self.readers = self.readers, [entry.script for entry in entries if entry]
            if before is not None and before != self.readers:
                self.readers_changed.emit()


def is_fault(outcome: object) -> bool:
    return isinstance(outcome, Error) and not isinstance(outcome, Cancelled)

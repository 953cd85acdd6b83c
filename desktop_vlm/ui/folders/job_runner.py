"""Running one job at a time on the window's model. Its methods and signals are the UI thread's."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_vlm.api.model import Model
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.request import ReaderSettings
from desktop_vlm.folders.running import Begun, Step, run
from desktop_vlm.language import tr
from desktop_vlm.progress import Progress
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.system.tasks import TaskQueue

POLL_MS = 20_000


def is_on_battery() -> bool:
    """False where there is no battery, or the system does not say."""
    import psutil

    with suppress(AttributeError, OSError, ValueError, NotImplementedError):
        battery = psutil.sensors_battery()
        return battery is not None and battery.power_plugged is False
    return False


class Battery(QObject):
    """Qt does not report on the power supply, so this asks the system, and only while somebody needs to know."""

    seen = Signal(bool)  # at each poll, whether it is on battery

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._task_queue = TaskQueue(self)  # some firmware takes a second to reply
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)

    def watch(self, is_needed: bool) -> None:
        if not is_needed:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()
            self._poll()

    def close(self) -> None:
        self._timer.stop()
        self._task_queue.close()

    def _poll(self) -> None:
        self._task_queue.run(is_on_battery, self._report, lambda _: None)

    def _report(self, on_battery: bool) -> None:
        if self._timer.isActive():
            self.seen.emit(on_battery)


class _ModelSharing:
    """A job has the model only while the person does not need it."""

    def __init__(self, person: TaskQueue) -> None:
        self._is_needed, self._turn = person.is_busy, Cancel()
        self._changed = threading.Condition()
        person.busy.connect(lambda is_busy: self._give_way(is_busy))

    def next(self, cancel: Cancel) -> Cancel:
        """Wait for a turn, which is over once the result is set."""
        with cancel.interrupting(self._notify), self._changed:
            self._changed.wait_for(lambda: cancel.is_set or not self._is_needed)
            self._turn = Cancel()
            return self._turn

    def _give_way(self, is_needed: bool) -> None:
        with self._changed:
            self._is_needed = is_needed
            if is_needed:
                self._turn.set()
            self._changed.notify_all()

    def _notify(self) -> None:
        with self._changed:
            self._changed.notify_all()


class JobRunner(QObject):
    started = Signal(object)  # Job
    stepped = Signal(object, object)  # Job, and a Begun or a Step
    downloaded = Signal(object, object)  # Job, and the Progress of getting the text reader
    ended = Signal(object, object, bool)  # Job; the Error that stopped it, if any; whether it ran to its end

    def __init__(self, model_controller: ModelController, parent: QObject) -> None:
        super().__init__(parent)
        self.job: Job | None = None  # the one that is running
        self.unplugged: Job | None = None  # the one that is paused until the computer is plugged in
        self.task_queue = TaskQueue(self)  # also for work that must wait until a paused job has let go
        self._model_controller = model_controller
        self._cancel, self._turns = Cancel(), _ModelSharing(model_controller.task_queue)
        self._battery = Battery(self)
        self._insisted_on: Job | None = None  # resumed by hand, on battery
        self._battery.seen.connect(self._follow_power)
        model_controller.unloading.connect(self.pause)
        model_controller.preferences.watch("pauses_on_battery", lambda _: self._follow_power(on_battery=False))

    def start(self, job: Job, rescan: bool = False) -> None:
        if job == self.unplugged:
            self._insisted_on = job
        self.pause()
        self.job, self._cancel = job, Cancel()
        cancel = self._cancel

        def work() -> None:
            cancel.check()
            if rescan:
                job.rescan(cancel)
            self._run_in_turns(job, cancel)

        def finish(error: Error | None) -> None:
            if cancel is self._cancel:
                self.job = None
                if error is None:  # it reached its end before it could be paused
                    self.unplugged = None
            self._watch_power()
            self.ended.emit(job, None if cancel.is_set else error, error is None)

        self.started.emit(job)
        self.task_queue.run(work, finish, finish)
        self._watch_power()

    def pause(self) -> None:
        """Until it is started again, whatever the power does."""
        self._cancel.set()
        self.unplugged = None
        self._watch_power()

    def interrupt(self) -> Callable[[], None]:
        """Pause. Gives the call that goes on again, if a job was running or waiting for power."""
        job = self._running() or self.unplugged
        self.pause()
        return partial(self.start, job) if job else lambda: None

    def close(self) -> None:
        self.pause()
        self._battery.close()
        self.task_queue.close()

    def _running(self) -> Job | None:
        return None if self._cancel.is_set else self.job

    def _run_in_turns(self, job: Job, cancel: Cancel) -> None:
        """The child does one thing at a time, so a picture in hand is dropped for a question, and begun again."""

        def report(progress: Progress) -> None:
            if progress.stage in ("connect", "download", "retry"):
                self.task_queue.post(partial(self.downloaded.emit, job, progress))

        has_begun, reader = False, ReaderSettings(self._model_controller.device, report=report)
        while True:
            turn = self._turns.next(cancel)
            try:
                with cancel.interrupting(turn.set), closing(run(job, self._model, turn, reader=reader)) as events:
                    for event in events:
                        if isinstance(event, Step) or (isinstance(event, Begun) and not has_begun):
                            has_begun = True
                            self.task_queue.post(partial(self.stepped.emit, job, event))
                return
            except Cancelled:
                if cancel.is_set or not turn.is_set:
                    raise

    def _model(self) -> Model:
        if model := self._model_controller.model:
            return model
        raise Error(tr("There is no model to ask. Get one in File ▸ Models, then resume."))

    def _watch_power(self) -> None:
        is_at_stake = bool(self._running() or self.unplugged)
        self._battery.watch(is_at_stake and self._model_controller.preferences.current.pauses_on_battery)

    def _follow_power(self, on_battery: bool) -> None:
        if not on_battery:
            if self.unplugged:
                self.start(self.unplugged)
            self._insisted_on = None
        elif (job := self._running()) and job != self._insisted_on:
            self._cancel.set()
            self.unplugged = job
        self._watch_power()

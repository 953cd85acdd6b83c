"""Running one job at a time on the window's model. Its methods and signals are the UI thread's."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from PySide6.QtCore import QObject, Signal

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error
from desktop_vlm.folders.asking import Asker
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.running import Answered, Begun, Step, run
from desktop_vlm.ui.assistant import Assistant
from desktop_vlm.ui.tasks import Lane
from desktop_vlm.worker.supervisor import Supervisor

_GLANCE_S = 0.05


class Runner(QObject):
    started = Signal(object)  # Job
    stepped = Signal(object, object)  # Job, and a Begun or a Step
    ended = Signal(object, object, bool)  # Job; the Error that stopped it, if any; whether it ran to its end

    def __init__(self, assistant: Assistant, parent: QObject) -> None:
        super().__init__(parent)
        self.job: Job | None = None  # the one that is running
        self.lane = Lane(self)  # also for work that must wait until a paused job has let go
        self._assistant = assistant
        self._cancel = Cancel()
        assistant.unloading.connect(self.pause)

    def start(self, job: Job, rescan: bool = False) -> None:
        self.pause()
        self.job, self._cancel = job, Cancel()
        cancel = self._cancel

        def work() -> None:
            cancel.check()
            if rescan:
                job.rescan(cancel)
            with closing(run(job, Asker(partial(self._supervisor, cancel)), cancel)) as events:
                for event in events:
                    if isinstance(event, Begun | Step):
                        self.lane.post(partial(self.stepped.emit, job, event))
                    while isinstance(event, Answered | Step) and self._assistant.is_answering:
                        cancel.sleep(_GLANCE_S)  # a person's question goes first

        def finish(error: Error | None) -> None:
            if cancel is self._cancel:
                self.job = None
            self.ended.emit(job, None if cancel.is_set else error, error is None)

        self.started.emit(job)
        self.lane.run(work, finish, finish)

    def pause(self) -> None:
        self._cancel.set()

    def interrupt(self) -> Callable[[], None]:
        """Pause. Gives the call that goes on again, if a job was running."""
        job = None if self._cancel.is_set else self.job
        self.pause()
        return partial(self.start, job) if job else lambda: None

    def close(self) -> None:
        self.pause()
        self.lane.close()

    def _supervisor(self, cancel: Cancel) -> Supervisor:
        while not (supervisor := self._assistant.supervisor):
            if not self._assistant.is_wanted:
                raise Error("There is no model to ask. Get one in File ▸ Models, then resume.")
            cancel.sleep(_GLANCE_S)
        return supervisor

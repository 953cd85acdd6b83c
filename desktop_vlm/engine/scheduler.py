"""Questions that arrive together. One alone has the decoder to itself; when another comes, they share its steps."""

from collections.abc import Callable
from functools import partial

from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.batch import Batch
from desktop_vlm.engine.engine import Engine
from desktop_vlm.engine.jobs import Job, JobQueue
from desktop_vlm.engine.messages import MOST_ANSWERS, Ask, Token


class Scheduler:
    def __init__(self, engine: Engine, waiting: JobQueue) -> None:
        self._engine, self._waiting, self._batch = engine, waiting, Batch(engine)
        self._jobs: dict[int, Job] = {}  # of the batch

    def run(self) -> None:
        """Until no question is left. Between steps it begins only those that were waiting, so that none starves."""
        while (count := self._waiting.count_questions()) or self._jobs:
            for _ in range(count):
                if len(self._jobs) < MOST_ANSWERS:
                    job, ask = self._waiting.take()
                    assert isinstance(ask, Ask)
                    with job.guarded():
                        self._begin(job, ask)
            self._step()

    def _begin(self, job: Job, ask: Ask) -> None:
        job.cancel.check()
        writing = self._engine.begin(ask, job.cancel, job.emit)
        assert writing
        for token in writing:
            job.emit(token)
            if token.stop:
                continue
            is_suited = self._batch.suits(writing)
            while self._jobs and not (is_suited and self._batch.has_room(writing)):
                job.cancel.check()
                self._step()
            if is_suited and (self._jobs or self._waiting.count_questions()):
                self._changing(partial(self._batch.add, job.number, writing), job)
                return
        job.end()

    def _step(self) -> None:
        if self._jobs:
            self._changing(lambda: self._batch.step(Cancel(), self._deliver))

    def _deliver(self, number: int, choose: Callable[[], Token]) -> bool:
        job = self._jobs[number]
        with job.guarded():
            job.cancel.check()
            job.emit(token := choose())
            if token.stop:
                job.end()
        return not job.has_ended

    def _changing(self, change: Callable[[], None], *joining: Job) -> None:
        """A fault in the batch itself is that of all its answers."""
        self._jobs |= {job.number: job for job in joining}
        try:
            change()
        except Exception as fault:
            self._batch = Batch(self._engine)
            for job in self._jobs.values():
                with job.guarded():
                    raise fault
        self._jobs = {number: job for number, job in self._jobs.items() if not job.has_ended}

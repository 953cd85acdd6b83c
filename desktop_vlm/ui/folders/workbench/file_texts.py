"""Keeps the page in step with what the pictures' files say, off the UI thread and with no model."""

import threading
import time
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.folders import existing
from desktop_vlm.folders.existing import ExistingReader
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.revisions import Difference, difference
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.system.tasks import Heartbeat, TaskQueue, YieldingCancel

_SETTLE_MS = 150  # so that a held arrow key reads no file
_SHOW_EVERY_S = 0.5


class FileTexts(QObject):
    taken_in = Signal()  # some texts have changed
    compared = Signal()

    def __init__(self, page: ReviewPage) -> None:
        super().__init__(page)
        self._page, self._model = page, page.results_model
        self.difference: Difference | None = None  # between the current text and its file
        self._task_queue, self._cancel = TaskQueue(self), Cancel()
        self._heartbeat = Heartbeat(self._task_queue)
        self._all_read = threading.Event()
        self._all_read.set()
        self._reader: ExistingReader | None = None
        self._due = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._due.timeout.connect(self._compare)
        page.opened.connect(lambda: self._take_in(None))
        page.refreshed.connect(lambda: self._take_in(None))
        page.current_changed.connect(self._follow_current)
        page.closing.connect(self._close)
        self._model.files_changed.connect(self.look_again)

    @property
    def is_busy(self) -> bool:
        return self._due.isActive() or self._task_queue.is_busy

    def wait(self) -> None:
        """For a worker thread, before an edit: a text that has not been read yet would be taken for none."""
        while not (event := self._all_read).wait(0.1) or event is not self._all_read:
            pass

    def look_again(self) -> None:
        """At the pictures that have been in sight, as after the person has been in another program."""
        if self._all_read.is_set():
            self._take_in([*self._model.rows])

    def compare_soon(self) -> None:
        self._due.start()

    def _take_in(self, pictures: list[int] | None) -> None:
        if not (job := self._model.job):
            return
        self._cancel.set()
        self._cancel, self._reader = cancel, reader = YieldingCancel(self._heartbeat), ExistingReader(job)
        self._all_read = all_read = threading.Event() if pictures is None else self._all_read

        def work() -> bool:
            shown = None
            try:
                for _ in existing.take_in(job, cancel, pictures, reader):
                    if shown is None or time.monotonic() > shown + _SHOW_EVERY_S:
                        self._task_queue.post(self._model.reread)
                        shown = time.monotonic()
            finally:
                all_read.set()
            return shown is not None

        self._task_queue.run(work, partial(self._show, job), self._fail)
        self._due.start()

    def _show(self, job: Job, has_changed: bool) -> None:
        if has_changed and job == self._model.job:
            self._model.reread()
            self._model.outdated.emit(self._model.is_filtered)
            self._page.job_changed.emit()
            self.taken_in.emit()

    def _follow_current(self) -> None:
        self.difference = None
        self.compared.emit()
        self._due.start()

    def _compare(self) -> None:
        job, reader, row, column = self._model.job, self._reader, self._page.current_row, self._page.current_column
        if not (job and reader and row and column in reader.columns):
            return

        def work() -> tuple[bool, Difference | None]:
            has_changed = bool([*existing.take_in(job, Cancel(), [row.id], reader)])
            found = (difference(job, each, column, reader) for each in job.results.rows([row.id]))
            return has_changed, next(found, None)

        def done(outcome: tuple[bool, Difference | None]) -> None:
            self._show(job, outcome[0])
            if (row, column) == (self._page.current_row, self._page.current_column):
                self.difference = outcome[1]
                self.compared.emit()

        self._task_queue.run(work, done, self._fail)

    def _fail(self, error: Error) -> None:
        if not isinstance(error, Cancelled):
            self._page.failed.emit(error)

    def _close(self) -> None:
        self._cancel.set()
        self._all_read.set()
        self._task_queue.close()

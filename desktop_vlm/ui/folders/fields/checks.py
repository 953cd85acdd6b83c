"""Keeps what needs review, and the sums, up to date off the UI thread. Its methods and signals are the UI thread's."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from desktop_vlm.errors import Error
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.tables.sums import Checked, Sum, check, money_columns, sum_of
from desktop_vlm.ui.folders.results_model import ResultsModel
from desktop_vlm.ui.system.tasks import TaskQueue


@dataclass(frozen=True)
class Tally:
    to_review: Mapping[int, Mapping[int, str]] = field(default_factory=dict)  # by picture on show, as in Checked
    sums: Mapping[int, Sum] = field(default_factory=dict)  # by column
    summed: int = 0  # rows
    is_selection: bool = False


class Checks(QObject):
    changed = Signal()
    failed = Signal(object)  # Error

    def __init__(self, results_model: ResultsModel) -> None:
        super().__init__(results_model)
        self._model, self._task_queue = results_model, TaskQueue(self)
        self.job: Job | None = None
        self.tally = Tally()
        self._rows: dict[int, Checked] = {}  # the worker's
        self._stale: set[int] = set()
        self._is_due = self._is_working = False

    @property
    def is_current(self) -> bool:
        return not (self._is_due or self._is_working)

    def open(self, job: Job | None) -> None:
        self.job, self.tally = job, Tally()
        self.reread()
        self.changed.emit()

    def reread(self, picture: int | None = None) -> None:
        """One, or all."""
        if picture is None:
            self._rows = {}
        else:
            self._stale.add(picture)
        self.recount()

    def recount(self) -> None:
        """Requests that come meanwhile are served together."""
        self._is_due = bool(job := self.job)
        if not job or self._is_working:
            return
        rows, stale, shown, selection = self._rows, self._stale, self._model.pictures, self._model.selection
        chosen = selection.pictures if len(selection) > 1 else None
        self._stale, self._is_due, self._is_working = set(), False, True

        def work() -> Tally:
            questions = job.request.questions
            for picture in stale:
                rows.pop(picture, None)
            rows.update(
                (row.id, check(questions, row)) for row in job.results.each([p for p in shown if p not in rows])
            )
            to_review = {each: rows[each].to_review for each in shown if each in rows and rows[each].to_review}
            summed = [rows[each] for each in chosen or shown if each in rows and rows[each].is_counted]
            sums = {column: sum_of(column, summed) for column in money_columns(questions)}
            return Tally(to_review, sums, len(summed), bool(chosen))

        def done(outcome: Tally | Error) -> None:
            self._is_working = False
            if self._is_due:
                self.recount()
            if isinstance(outcome, Error):
                self.failed.emit(outcome)
            elif job == self.job:
                self.tally = outcome
                self.changed.emit()

        self._task_queue.run(work, done, done)

    def close(self) -> None:
        self._task_queue.close()

"""Counting a job's tags off the UI thread, and changing them in many pictures at once."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.folders import rewording
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.rewording import Rewording, TagCounts
from desktop_vlm.history.job_edits import JobEdits
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.folders.workbench.editing import Editing
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.controls import field
from desktop_vlm.ui.widgets.dialogs import MessageDialog, run

_SETTLE_MS, _STREAM_MS = 60, 3000  # after an edit, and while answers keep coming


class Tags(QObject):
    """They are in the job's column of tags if it has one, or else in the column on show."""

    counted = Signal()

    def __init__(self, page: ReviewPage, editing: Editing) -> None:
        super().__init__(page)
        self._page, self._model, self._editing = page, page.results_model, editing
        self.column = 0
        self.of_job: TagCounts = TagCounts()
        self.of_selection: TagCounts | None = None  # if several pictures are selected, once it is known
        self.everything: list[int] = []  # the pictures that `of_job` counts
        self._task_queue, self._cancel, self._is_stale = TaskQueue(self), Cancel(), True
        self._due = QTimer(self, singleShot=True)
        self._due.timeout.connect(self._count)
        page.opened.connect(self._forget)
        page.current_changed.connect(self._follow_column)
        page.selection.changed.connect(self._follow_selection)
        page.refreshed.connect(self.recount)
        page.closing.connect(self._close)
        editing.changed.connect(self.recount)

    @property
    def is_busy(self) -> bool:
        return self._due.isActive() or self._task_queue.is_busy

    def recount(self) -> None:
        self._is_stale = True
        self._cancel.set()
        self._due.start(_SETTLE_MS)

    def recount_soon(self) -> None:
        self._is_stale = True
        if not self._due.isActive():
            self._due.start(_STREAM_MS)

    def add(self, typed: str, at_start: bool = False) -> None:
        self._change(tr("Add “{tag}”", tag=typed.strip(" ,")), rewording.adding(typed, at_start))

    def remove(self, tag: str, everywhere: bool = False) -> None:
        self._change(tr("Remove “{tag}”", tag=tag), rewording.removing(tag), everywhere)

    def move(self, tag: str, is_later: bool, past: str | None = None) -> None:
        self._change(tr("Move “{tag}”", tag=tag), rewording.moving(tag, is_later, past))

    def sort(self, by_count: bool) -> None:
        trigger = self._model.job.request.trigger if self._model.job else ""
        self._change(tr("Sort the tags"), rewording.sorting(self.of_job.counts if by_count else None, trigger))

    def rename(self, tag: str, everywhere: bool = False) -> None:
        count = len(self._page.selection)
        where = trn("In the {count:,} selected picture.", "In the {count:,} selected pictures.", count)
        text = tr("In every picture of this job.") if everywhere else where
        (box := field(tr("New name"))).setText(tag)
        box.selectAll()
        dialog = MessageDialog(self._page, tr("Rename “{tag}”", tag=tag), text, tr("Rename"), field=box)
        if run(dialog) and (typed := box.text().strip(" ,")) and typed != tag:
            self._change(
                tr("Rename “{tag}” to “{new}”", tag=tag, new=typed), rewording.renaming(tag, typed), everywhere
            )

    def _change(self, title: str, change: Rewording, everywhere: bool = False) -> None:
        if pictures := self.everything if everywhere else self._page.selection.pictures:
            self._editing.reword(title, self.column, pictures, change)

    def _forget(self) -> None:
        self.of_job, self.of_selection, self.everything, self.column = TagCounts(), None, [], self._wanted_column()
        self.counted.emit()
        self.recount()

    def _wanted_column(self) -> int:
        own = (index for index, question in enumerate(self._model.questions) if question.is_tags)
        return next(own, max(0, self._page.current_column))

    def _follow_column(self) -> None:
        if self._wanted_column() != self.column:
            self._forget()

    def _follow_selection(self) -> None:
        self.of_selection = None
        if len(self._page.selection) > 1:
            self._due.start(_SETTLE_MS)

    def _count(self) -> None:
        if not (job := self._model.job) or any(question.field for question in self._model.questions):
            return
        self._cancel.set()
        self._cancel = cancel = Cancel()
        selected, is_stale, count = self._page.selection.pictures, self._is_stale, partial(_count, job, self.column)

        def later(work: Callable[[], Callable[[], None]]) -> None:
            def done(keep: Callable[[], None]) -> None:
                if not cancel.is_set:
                    keep()
                    self.counted.emit()

            self._task_queue.run(work, done, self._fail)

        def count_job() -> Callable[[], None]:
            return partial(self._keep_job, ids := job.results.ids(), count(ids, cancel))

        if len(selected) > 1:
            later(lambda: partial(self._keep_selection, selected, count(selected, cancel)))
        if is_stale:
            later(count_job)

    def _keep_job(self, pictures: list[int], counts: TagCounts) -> None:
        self.everything, self.of_job, self._is_stale = pictures, counts, self._due.isActive()

    def _keep_selection(self, pictures: list[int], counts: TagCounts) -> None:
        if pictures == self._page.selection.pictures:
            self.of_selection = counts

    def _fail(self, error: Error) -> None:
        if not isinstance(error, Cancelled):
            self._page.failed.emit(error)

    def _close(self) -> None:
        self._cancel.set()
        self._task_queue.close()


def _count(job: Job, column: int, pictures: Sequence[int], cancel: Cancel) -> TagCounts:
    def texts() -> Iterator[str]:
        for page in JobEdits(job.results).texts(column, pictures):
            cancel.check()
            yield from page.values()

    return TagCounts.of(texts())

"""Every change to a job's texts, as a step that can be undone. The work is done off the UI thread, in order."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand

from desktop_vlm.errors import Error
from desktop_vlm.folders import existing
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.rewording import Rewording
from desktop_vlm.history.job_edits import JobEdits, Snapshot
from desktop_vlm.history.job_results import Cell, ExistingText
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.system.tasks import TaskQueue

if TYPE_CHECKING:
    from desktop_vlm.ui.folders.review_page import ReviewPage

_FINISH_TIMEOUT_S = 60


class _Swap:
    """One change. Undoing it and redoing it are the same: what is stored changes places with what this holds."""

    def __init__(self, edits: JobEdits, make: Callable[[], Snapshot]) -> None:
        self._edits, self._make, self._is_made = edits, make, False
        self._held: Snapshot | None = None

    def __call__(self, forward: bool) -> int:
        """For a worker thread. Gives how many pictures it is of. After a fault it is on whichever side it was."""
        if forward != self._is_made:
            self._held, self._is_made = self._edits.restore(self._held) if self._held else self._make(), forward
        return self._held.count if self._held else 0


class _Command(QUndoCommand):
    def __init__(self, title: str, run: Callable[[bool], None]) -> None:
        super().__init__(title.replace("\n", " "))  # Qt takes a second line for another text
        self._run = run

    def redo(self) -> None:
        self._run(True)

    def undo(self) -> None:
        self._run(False)


class Editing(QObject):
    changed = Signal()  # texts have, in the history
    busy = Signal(str)  # the title of the change that is being made, or "" once all are
    reported = Signal(str)  # what a change came to

    def __init__(self, page: "ReviewPage", wait_for_files: Callable[[], None]) -> None:
        super().__init__(page)
        self._page, self._model, self._task_queue = page, page.results_model, TaskQueue(self)
        self._unfinished, self._wait_for_files = 0, wait_for_files
        self._model.on_edit = self.type
        page.closing.connect(self._task_queue.close)
        page.closing.connect(lambda: page.undo_stack.blockSignals(True))  # it would signal while it is destroyed

    @property
    def is_busy(self) -> bool:
        return self._unfinished > 0

    def type(self, picture: int, column: int, text: str) -> None:
        """It shows at once, and is kept and tried again if the disk fails."""
        if job := self._model.job:
            edits = JobEdits(job.results)
            swap = _Swap(edits, lambda: edits.snapshot(column, [picture]))
            name = row.name if (row := self._model.rows.get(picture)) else ""
            self._push(tr("Edit {picture}", picture=name), swap, is_shown=True)
            self._model.edit(picture, column, text)
            self._model.after_saving(partial(self._task_queue.post, self.changed.emit), lambda _: None)

    def reword(
        self,
        title: str,
        column: int,
        pictures: Sequence[int],
        change: Rewording,
        done: Callable[[int], None] | None = None,
    ) -> None:
        """`done` is told how many texts changed, which is otherwise announced."""
        self._change(title, lambda _, edits: edits.rewrite(column, pictures, change), done)

    def ask_again(self, column: int, pictures: Sequence[int], done: Callable[[], None]) -> None:
        self._change(tr("Caption again"), lambda _, edits: edits.ask_again(column, pictures), lambda _: done())

    def use_files(self, column: int, pictures: Sequence[int]) -> None:
        def make(job: Job, edits: JobEdits) -> Snapshot:
            return edits.put(column, existing.cells_from_files(job, column, pictures))

        self._change(tr("Use the file's text"), make)

    def keep_over(self, picture: int, column: int, other: ExistingText) -> None:
        """The text on show becomes the person's edit of that which the file has now, and so will replace it."""

        def make(job: Job, edits: JobEdits) -> Snapshot:
            (text,) = next(edits.texts(column, [picture])).values()
            return edits.put(column, {picture: Cell(text, is_edited=True, details={"existing": other})})

        self._change(tr("Keep this text"), make)

    def exclude(self, pictures: Sequence[int], is_excluded: bool) -> None:
        def work(forward: bool) -> int:
            affected[:] = edits.exclude(affected, is_excluded == forward)
            return len(affected)

        self._page.end_edit()
        if job := self._model.job:
            edits, affected = JobEdits(job.results), [*pictures]
            self._push(tr("Leave out") if is_excluded else tr("Take back in"), work)

    def finish(self) -> None:
        """Before closing: wait for the changes that have been asked for."""
        if self.is_busy:
            self._model.after_saving((is_over := threading.Event()).set, lambda _: None)
            is_over.wait(_FINISH_TIMEOUT_S)

    def _change(
        self, title: str, make: Callable[[Job, JobEdits], Snapshot], done: Callable[[int], None] | None = None
    ) -> None:
        def work(forward: bool) -> int:
            self._wait_for_files()
            return swap(forward)

        self._page.end_edit()
        if job := self._model.job:
            edits = JobEdits(job.results)
            swap = _Swap(edits, partial(make, job, edits))
            self._push(title, work, done)

    def _push(
        self, title: str, work: Callable[[bool], int], done: Callable[[int], None] | None = None, is_shown: bool = False
    ) -> None:
        """A change that `is_shown` is one that the person has typed, and that the page already displays."""
        job, stack, runs = self._model.job, self._page.undo_stack, 0

        def attempt(forward: bool, is_first: bool) -> None:
            outcome: int | Error = Error(tr("Something unexpected went wrong. Please report it."))
            try:
                outcome = work(forward)
            except Error as error:
                outcome = error
            finally:
                self._task_queue.post(partial(finish, outcome, is_first))

        def finish(outcome: int | Error, is_first: bool) -> None:
            self._unfinished -= 1
            if not self.is_busy:
                self.busy.emit("")
            if is_first and is_shown:  # whose own saving reports a fault
                return
            if isinstance(outcome, Error):
                self._page.failed.emit(Error(tr("Nothing was changed. {error}", error=outcome)))
            if job != self._model.job:
                return
            if is_first and (isinstance(outcome, Error) or not outcome):
                with suppress(RuntimeError):  # the stack has let go of it
                    if runs == 1 and stack.command(stack.index() - 1) is command:
                        command.setObsolete(True)
                        stack.undo()
            self._model.reread()
            self._model.outdated.emit(self._model.is_filtered)
            self._page.job_changed.emit()
            self.changed.emit()
            if is_first and not isinstance(outcome, Error):
                (done or partial(self._report, title))(outcome)

        def run(forward: bool) -> None:
            nonlocal runs
            runs, self._unfinished = runs + 1, self._unfinished + 1
            self.busy.emit(title)
            self._model.after_saving(partial(attempt, forward, runs == 1), lambda _: None)

        stack.push(command := _Command(title, run))

    def _report(self, title: str, count: int) -> None:
        changed = trn("{edit}: {count:,} picture changed.", "{edit}: {count:,} pictures changed.", count, edit=title)
        said = changed if count else tr("{edit}: no picture needed it.", edit=title)
        self.reported.emit(said)
        announce(self._page, said)

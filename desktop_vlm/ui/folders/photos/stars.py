"""The stars of the pictures on the page. They show at once, and reach the files behind that, in order."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error
from desktop_vlm.folders.changes import Format
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.ratings import REJECTED, Rating, RatingReader
from desktop_vlm.folders.undoing import Undone
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.folders.photos.star_files import OnProgress, Ratings, StarFiles, Written
from desktop_vlm.ui.system.tasks import Heartbeat, TaskQueue, YieldingCancel

_READ_AT_ONCE = 200  # so that a key press never waits behind a whole folder
_FEW = 50  # pictures, whose stars are saved before any progress could be read
_FLUSH_TIMEOUT_S = 3


def title_of_stars(count: int) -> str:
    if count == REJECTED:
        return tr("Rejected")
    return trn("{count} star", "{count} stars", count) if count else tr("No stars")


class Stars(QObject):
    changed = Signal()
    read = Signal()  # those of the whole folder are known
    progressed = Signal()
    failed = Signal(object)  # Error

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.progress = (0, 0)  # of saving many
        self.is_read = False
        self._files: StarFiles | None = None
        self._saved: Ratings = {}
        self._unsaved: tuple[Ratings, ...] = ()  # the newest first. Replaced whole, so that any thread may read it
        self._task_queue, self._closing, self._readings = TaskQueue(self), Cancel(), 0
        self._heartbeat = Heartbeat(self._task_queue)

    @property
    def is_saving(self) -> bool:
        return bool(self._unsaved or self.progress[1])

    def rating(self, picture: int) -> Rating | None:
        for ratings in self._unsaved:
            if picture in ratings:
                return ratings[picture]
        return self._saved.get(picture)

    def own(self, picture: int) -> int:
        """A person's: 0 for none, and -1 for a picture that they rejected."""
        return rating.stars if (rating := self.rating(picture)) and not rating.is_ours else 0

    def reset(self, job: Job) -> None:
        self._files, self._saved, self._unsaved, self.is_read = StarFiles(job), {}, (), False
        self._readings += 1

    def take(self, paths: Mapping[int, Path]) -> None:
        """The folder's pictures, whose stars are then read."""
        if not (files := self._files):
            return
        self._readings += 1
        reading, pictures, reader = self._readings, list(paths), RatingReader()

        def read_from(start: int, found: Ratings) -> None:
            if reading != self._readings:
                return
            self._saved.update(found)
            if any(found.values()) or self.is_read:
                self.changed.emit()
            if some := pictures[start : start + _READ_AT_ONCE]:
                work = partial(files.read, some, reader, YieldingCancel(self._heartbeat))
                self._task_queue.run(work, partial(read_from, start + len(some)), self.failed.emit)
            else:
                self.is_read = True
                self.read.emit()

        files.paths = paths
        read_from(0, {})

    def command(self, pictures: Sequence[int], stars: int) -> QUndoCommand:
        return _Give(self, pictures, stars)

    def save(
        self,
        shown: Ratings,
        work: Callable[[StarFiles, Cancel, OnProgress], Written],
        done: Callable[[Written], None] = lambda _: None,
    ) -> None:
        """`shown` stands in for what the files hold until `work` is over."""

        def report(done: int, total: int) -> None:
            if total > _FEW:
                self._task_queue.post(partial(self._show_progress, done, total))

        def finish(outcome: Written | Error) -> None:
            self._show_progress(0, 0)
            if files is self._files:
                self._saved.update({} if isinstance(outcome, Error) else outcome.after)
                self._unsaved = tuple(each for each in self._unsaved if each is not shown)
                self.changed.emit()
            if isinstance(outcome, Error):
                self.failed.emit(Error(tr("The stars were not saved. {error}", error=outcome)))
                if files and files is self._files:
                    self.take(files.paths)  # some may have been
                return
            done(outcome)
            if faults := [change.message for change in outcome.changes if change.outcome == "failed"]:
                many = trn(
                    "{count:,} picture did not get its stars.",
                    "{count:,} pictures did not get their stars.",
                    len(faults),
                )
                self.failed.emit(Error(f"{many} {faults[0]}"))

        if files := self._files:
            self._unsaved = (shown, *self._unsaved)
            self._task_queue.run(partial(work, files, self._closing, report), finish, finish)
            self.changed.emit()

    def save_suggested(self, stars: Mapping[int, int], where: Format, done: Callable[[Written], None]) -> None:
        self.save({}, lambda files, cancel, report: files.suggest(stars, where, cancel, report), done)

    def save_inside(self, pictures: Sequence[int], done: Callable[[Written], None]) -> None:
        self.save({}, lambda files, cancel, report: files.embed(pictures, cancel, report), done)

    def undo_last(self, done: Callable[[Undone | None], None]) -> None:
        def finish(undone: Undone | None) -> None:
            if files and files is self._files:
                self.take(files.paths)
            done(undone)

        if files := self._files:
            self._task_queue.run(partial(files.undo_last, self._closing), finish, self.failed.emit)

    def flush(self) -> bool:
        """Before closing: wait a moment for stars to reach the disk, and tell whether they have."""
        is_over = threading.Event()
        self._task_queue.run(is_over.set, lambda _: None, self.failed.emit)
        return not self.is_saving or is_over.wait(_FLUSH_TIMEOUT_S)

    def close(self) -> None:
        self._closing.set()
        self._task_queue.close()

    def _show_progress(self, done: int, total: int) -> None:
        if self.progress != (done, total):
            self.progress = (done, total)
            self.progressed.emit()


class _Give(QUndoCommand):
    def __init__(self, stars: Stars, pictures: Sequence[int], count: int) -> None:
        super().__init__(title_of_stars(count))
        self._stars, self._pictures, self._count = stars, pictures, count
        self._given = Written()  # from the files, whose stars may not have been read yet when the key is pressed

    def redo(self) -> None:
        def work(files: StarFiles, cancel: Cancel, report: OnProgress) -> Written:
            self._given = files.give(dict.fromkeys(self._pictures, self._count), cancel, report)
            return self._given

        self._stars.save(dict.fromkeys(self._pictures, Rating(self._count, False) if self._count else None), work)

    def undo(self) -> None:
        self._stars.save(dict(self._given.before), lambda files, *rest: files.put_back(self._given, *rest))

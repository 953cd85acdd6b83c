"""A job's pictures in the order on show. Only their ids are held; rows are read as they come into sight."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QObject, QTimer, Signal

from desktop_vlm.errors import Error
from desktop_vlm.folders.jobs import Job, Summary
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.history import job_results
from desktop_vlm.history.job_results import View
from desktop_vlm.language import map_text, tr, translated, trn
from desktop_vlm.ui.folders.listing import Listing
from desktop_vlm.ui.folders.selection import Selection
from desktop_vlm.ui.system.tasks import T, TaskQueue
from desktop_vlm.wording import one_line, shown, whole_characters

_STYLES = {
    "alt": tr("Alt text"),
    "text": tr("Text in the picture"),
    "short": tr("Short"),
    "detailed": tr("Detailed"),
    "tags": tr("Tags"),
}


_RECEIPT_TITLES = {
    "shop": tr("Shop"),
    "date": tr("Date"),
    "total": tr("Total"),
    "tax": tr("Tax"),
    "currency": tr("Currency"),
}


def title_of_style(name: str) -> str:
    return _STYLES.get(name, name)


def title_of_question(question: Question) -> str:
    if field := question.field:
        return _RECEIPT_TITLES.get(field.name, field.name)
    return title_of_style(question.style) or one_line(question.text)


def title_of_paths(paths: tuple[Path, ...]) -> str:
    name, others = whole_characters(paths[0].name or paths[0]), len(paths) - 1
    return trn("{name} and {count:,} more", "{name} and {count:,} more", others, name=name) if others else name


def folder_of(job: Job) -> Path:
    """The folder that holds all of its paths. For a worker thread."""
    try:
        common = Path(os.path.commonpath([path.absolute() for path in job.request.paths]))
    except ValueError:  # on several drives
        common = job.request.paths[0]
    return common.parent if os.path.isfile(common) else common  # noqa: PTH113  (never raises)


def within(folder: str, message: str) -> str:
    """A path, or a notice with paths among its values, as seen from `folder`."""
    prefix = whole_characters(folder + os.sep)
    return map_text(message, lambda value: whole_characters(value).removeprefix(prefix))


def status_of(summary: Summary) -> str:
    waiting, total = summary.counts["waiting"], summary.total - summary.counts.get("excluded", 0)
    if summary.is_new:
        return tr("Not started")
    if waiting:
        return tr("Paused at {done:,} of {total:,}", done=total - waiting, total=total)
    return trn("Finished {count:,} picture", "Finished {count:,} pictures", total)


MOST_ROWS = 1024
_PAGE = 64  # rows read at once
_FLUSH_TIMEOUT_S = 3
_BADGES = {
    "doubtful": tr("Doubtful"),
    "edited": tr("Edited"),
    "failed": tr("Failed"),
    "blank": tr("Blank"),
    "cut": tr("Text cut off"),
    "excluded": tr("Left out"),
    "pending": tr("Waiting"),
}


@dataclass(frozen=True)
class DisplayCell:
    text: str
    note: str = ""  # why there is no text
    state: Literal["", "doubtful", "cut", "edited", "failed", "blank", "excluded", "pending"] = ""
    doubts: str = ""  # in words

    @property
    def badge(self) -> str:
        return _BADGES.get(self.state, "")

    @property
    def spoken(self) -> str:
        return ". ".join(filter(None, (self.badge, self.text or self.note, self.doubts)))


@dataclass(frozen=True)
class DisplayRow:
    id: int
    path: Path
    name: str
    cells: tuple[DisplayCell, ...]


class ResultsModel(QObject):
    reordered = Signal(object)  # the former ids after a refresh; None after a change of job or view
    updated = Signal()  # rows have arrived or changed
    outdated = Signal(bool)  # whether answers have come that a refresh could sort or filter differently
    files_changed = Signal()  # by writing, or by undoing that
    failed = Signal(object)  # Error

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.job: Job | None = None
        self.listing = Listing()
        self.pictures: list[int] = []
        self.selection = Selection(self, lambda: self.pictures)
        self.on_edit: Callable[[int, int, str], None] = self.edit  # given what a person types into a cell
        self.is_listed = False  # whether `pictures` are those of the listing as it is now
        self.titles: list[str] = []
        self.questions: tuple[Question, ...] = ()
        self.rows: OrderedDict[int, DisplayRow] = OrderedDict()  # the least recently shown first
        self.unsaved: dict[tuple[Job, int, int], str] = {}  # edits that are not on the disk yet
        self._task_queue = TaskQueue(self)  # one for reads and edits, so that a read never misses an earlier edit
        self._saving: dict[tuple[Job, int, int], str] = {}  # on their way. Stored twice, one could land on its own undo
        self._stale: set[int] = set()
        self._wanted: list[int] = []  # positions
        self._is_reading = self._is_held = False
        self._query = 0
        self._due: bool | None = None  # a refresh that waits for an edit to end, and whether it is of a new view

    @property
    def view(self) -> View:
        return self.listing.view

    @property
    def is_filtered(self) -> bool:
        return self.listing.is_filtered

    def open(self, job: Job | None) -> None:
        self.questions = job.request.questions if job else ()
        self.job, self.listing, self.pictures = job and replace(job, chosen=None), Listing(), []
        self.titles = [title_of_question(question) for question in self.questions]
        self.rows.clear()
        self._stale.clear()
        self.reordered.emit(None)
        self._list(is_new=True)

    def show(self, is_new: bool = True, **changes: Any) -> None:
        """Change these fields of the listing. A new one is shown from the top."""
        if (listing := replace(self.listing, **changes)) != self.listing:
            self.listing = listing
            self._list(is_new)

    def refresh(self) -> None:
        self.reread()
        self._list(is_new=False)

    def relist(self, is_new: bool) -> None:
        """What the listing goes by has changed."""
        self._list(is_new)

    def reread(self) -> None:
        self._stale = set(self.rows)
        self.updated.emit()

    def hold(self, is_held: bool) -> None:
        """No picture moves while one is being edited."""
        self._is_held = is_held
        if not is_held and self._due is not None:
            self._list(self._due)

    def touch(self, picture: int) -> None:
        """An answer about it has been stored. Nothing is re-sorted, or cards would move under the person's eyes."""

        def mark(_: None) -> None:
            if picture in self.rows:
                self._stale.add(picture)
                self.updated.emit()

        self._task_queue.run(lambda: None, mark, self.failed.emit)  # behind any read that began before it
        self.outdated.emit(replace(self.view, descending=False) != View() or bool(self.listing.narrowing))

    def row(self, position: int) -> DisplayRow | None:
        """None until it has been read."""
        if not (self.job and 0 <= position < len(self.pictures)):
            return None
        picture = self.pictures[position]
        if picture not in self.rows or picture in self._stale:
            self._wanted = [*self._wanted[-_PAGE:], position]
            QTimer.singleShot(0, self, self._read)
        if not (row := self.rows.get(picture)):
            return None
        self.rows.move_to_end(picture)
        if not self.unsaved:
            return row
        typed = (self.unsaved.get((self.job, picture, column)) for column in range(len(row.cells)))
        cells = (cell if text is None else _edited(text, cell) for cell, text in zip(row.cells, typed, strict=True))
        return replace(row, cells=tuple(cells))

    def edit(self, picture: int, column: int, text: str) -> None:
        if self.job:
            self.unsaved[self.job, picture, column] = text
            self._saving.pop((self.job, picture, column), None)
            self._save()

    def after_saving(self, work: Callable[[], T], done: Callable[[T], None]) -> None:
        """For work that must not miss an edit. It is not done unless all are saved."""
        self._save()
        self._task_queue.run(work, lambda result: None if self.unsaved else done(result), self.failed.emit)

    def flush(self) -> bool:
        """Before closing: wait a moment for edits to reach the disk, and tell whether they have."""
        edits, is_saved, is_over = dict(self.unsaved), threading.Event(), threading.Event()

        def work() -> None:
            try:
                _store(edits)
                is_saved.set()
            finally:
                is_over.set()

        if edits:
            self._task_queue.run(work, lambda _: None, self.failed.emit)
            is_over.wait(_FLUSH_TIMEOUT_S)
        return not edits or is_saved.is_set()

    def close(self) -> None:
        self._task_queue.close()

    def _save(self) -> None:
        """With any earlier edits that could not be saved."""
        edits = {key: text for key, text in self.unsaved.items() if self._saving.get(key) != text}
        self._saving |= edits

        def saved(_: None) -> None:
            self._saving = dict(self._saving.items() - edits.items())
            for (job, picture, column), text in edits.items():
                if job == self.job and (row := self.rows.get(picture)):
                    cells = (*row.cells[:column], _edited(text, row.cells[column]), *row.cells[column + 1 :])
                    self.rows[picture] = replace(row, cells=cells)
                if self.unsaved.get((job, picture, column)) == text:
                    del self.unsaved[job, picture, column]

        def failed(error: Error) -> None:
            self._saving = dict(self._saving.items() - edits.items())
            self.failed.emit(
                Error(tr("Your edit is not saved yet, and is kept here to be tried again. {error}", error=error))
            )

        self._task_queue.run(partial(_store, edits), saved, failed)
        self.updated.emit()

    def _list(self, is_new: bool) -> None:
        self._query += 1
        self.is_listed = False
        self._due = is_new = is_new or bool(self._due)
        query, job, listing = self._query, self.job, self.listing

        def work() -> list[int]:
            return listing.ids(job) if job and query == self._query else []  # a newer search replaces it

        def done(pictures: list[int]) -> None:
            if query == self._query and not self._is_held:
                former, self.pictures, self._due, self.is_listed = self.pictures, pictures, None, True
                self.reordered.emit(None if is_new else former)
                self.outdated.emit(False)

        self._task_queue.run(work, done, self.failed.emit)

    def _read(self) -> None:
        if self._is_reading or not self._wanted or not (job := self.job):
            return
        pages, self._wanted = {position // _PAGE * _PAGE for position in self._wanted}, []
        near = (picture for start in pages for picture in self.pictures[start : start + _PAGE])
        missing = [picture for picture in near if picture not in self.rows or picture in self._stale]
        self._is_reading = True
        self._stale.difference_update(missing)

        def work() -> list[DisplayRow]:
            folder = os.path.realpath(folder_of(job))
            found = {row.id: _display_row(row, job.request, folder) for row in job.results.rows(missing)}
            # By another process.
            gone = (DisplayCell("", tr("This job has been forgotten")),) * len(job.request.questions)
            return [found.get(picture) or DisplayRow(picture, Path(), "", gone) for picture in missing]

        def done(rows: list[DisplayRow]) -> None:
            self._is_reading = False
            if job == self.job:
                self.rows.update((row.id, row) for row in rows)
                while len(self.rows) > MOST_ROWS:
                    self._stale.discard(self.rows.popitem(last=False)[0])
            self.updated.emit()

        def failed(error: Error) -> None:
            self._is_reading = False
            self.failed.emit(error)

        self._task_queue.run(work, done, failed)


def _store(edits: dict[tuple[Job, int, int], str]) -> None:
    for (job, picture, column), text in edits.items():
        job.results.edit(picture, column, text)


def _edited(text: str, former: DisplayCell | None = None) -> DisplayCell:
    return DisplayCell(text, tr("Left empty"), "excluded" if former and former.state == "excluded" else "edited")


def _display_row(row: job_results.Row, request: JobRequest, folder: str) -> DisplayRow:
    def cell_of(question: Question, cell: job_results.Cell | None) -> DisplayCell:
        if cell is None and row.error:
            spellings = {spell(each) for each in (row.path, row.name) for spell in (shown, whole_characters)}
            error = map_text(row.error, lambda value: name if value in spellings else value)
            return DisplayCell("", translated(error), "failed")
        if cell is None:
            waiting = tr("No caption yet") if question.style and not question.is_of_print else tr("Waiting…")
            return DisplayCell("", tr("Not asked: it has a caption already") if row.state == "skipped" else waiting)
        if cell.is_edited and not (cell.is_doubtful or cell.is_cut_off):  # as the model's words after a tag may be
            return _edited(cell.text)
        if cell.stop == "blank":  # a remark, and no caption to edit
            return DisplayCell("", translated(cell.text), "blank")
        note = tr("Not found") if question.field else tr("No text") if question.is_of_print else tr("No answer")
        doubts = " ".join(map(translated, cell.doubts))
        return DisplayCell(
            cell.text, note, "cut" if cell.is_cut_off else "doubtful" if cell.is_doubtful else "", doubts
        )

    def marked(question: Question, cell: job_results.Cell | None) -> DisplayCell:
        plain = cell_of(question, cell)
        if row.state == "excluded":
            return replace(plain, state="excluded")
        if cell and cell.is_pending and row.error:
            return replace(plain, state="failed", note=cell_of(question, None).note)
        return replace(plain, state="pending") if cell and cell.is_awaited else plain

    name = shown(str(row.path).removeprefix(folder + os.sep))
    return DisplayRow(row.id, row.path, name, tuple(map(marked, request.questions, row.cells)))

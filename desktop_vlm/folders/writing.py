"""Putting a job's captions into sidecars and tables. A preview is the same work with the last step left out.

Each file is worked out from what it held before this job first wrote it. So writing twice is the same as writing
once, whether the second time follows a kill or an edit.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error
from desktop_vlm.folders import disk, metadata, stamps, txt
from desktop_vlm.folders.changes import Change, Outcome, WriteOptions
from desktop_vlm.folders.disk import FileFault
from desktop_vlm.folders.edits import Edit, SidecarError, plain
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.naming import SidecarNames, SidecarPath
from desktop_vlm.folders.request import anchored
from desktop_vlm.folders.tables import merging
from desktop_vlm.history import journal
from desktop_vlm.history.job_results import Cell, JobResults, Row, Stamp
from desktop_vlm.history.journal import Contents, DamagedEntry, rewind
from desktop_vlm.history.splices import Splice
from desktop_vlm.language import tr, translated
from desktop_vlm.types import CUT_SHORT
from desktop_vlm.wording import one_line, whole_characters

__all__ = ["Change", "JobWriter", "WriteOptions", "preview", "write"]

_BATCH_SIZE = 64  # pictures to a commit of the journal
_ANY_ANSWER = Cell("answer")  # stands for one that is yet to come


def preview(job: Job, writing: WriteOptions, cancel: Cancel, ids: Sequence[int] | None = None) -> Iterator[Change]:
    """What `write` would do."""
    return JobWriter(job, writing, cancel, is_preview=True).write_all(ids)


def write(job: Job, writing: WriteOptions, cancel: Cancel, ids: Sequence[int] | None = None) -> Iterator[Change]:
    with job.held():
        yield from JobWriter(job, writing, cancel).write_all(ids)


@dataclass(frozen=True)
class _Put:
    path: Path
    now: Contents
    new: bytes
    old: Contents  # what undo leads back to
    splices: Sequence[Splice] | None = None  # which make `new` of `old`, if the file is a picture


class JobWriter:
    def __init__(
        self, job: Job, writing: WriteOptions, cancel: Cancel, *, is_preview: bool = False, is_unattended: bool = False
    ) -> None:
        """With no preview for anyone to see, a sidecar that was edited since this job wrote it is always kept."""
        self._job, self._options, self._cancel = job, writing, cancel
        self._is_preview, self._is_unattended = is_preview, is_unattended
        self._journal, self._questions = job.journal, job.request.questions
        self._names = SidecarNames("full" if writing.xmp_names == "long" else "stem")
        self._tops = {anchored(path) for path in job.request.paths}
        self._metadata: dict[Path, Path] = {}  # for each folder
        self.is_owing = False  # a write has failed, and another try might not

    def write_all(self, ids: Sequence[int] | None) -> Iterator[Change]:
        self.tidy()
        holds_pictures = "embedded" in self._options.formats and not self._is_preview  # whole, in memory
        for page in self._job.results.pages(ids, 1 if holds_pictures else _BATCH_SIZE):
            yield from self.sidecars(page)
        yield from self.tables(ids)

    def tidy(self) -> None:
        if not self._is_preview:
            disk.remove_leftovers((path.parent for path in self._journal.paths()), [self._job.token], self._cancel)

    def foresee(self, rows: Sequence[Row]) -> Iterator[Change]:
        """What would become of these pictures' answers, found before the model is asked for them."""
        rows = [replace(row, stamp=Stamp(), cells=tuple(cell or _ANY_ANSWER for cell in row.cells)) for row in rows]
        trial = JobWriter(self._job, self._options, self._cancel, is_preview=True, is_unattended=self._is_unattended)
        trial._names = self._names
        yield from trial.sidecars(rows)
        yield from trial._tables(rows, {row.id for row in rows})

    def sidecars(self, rows: Sequence[Row]) -> list[Change]:
        plans = [(row, *plan) for row in rows for plan in self._plan_sidecars(row)]
        results = self._job.results
        altered = [row for row, _, put in plans if put and put.path == row.path and stamps.is_current(results, row)]
        faults = self._put([put for _, _, put in plans if put], [row for row, change, _ in plans if change.is_write])
        for row in (row for row in altered if row.stamp.status):  # by us, and not in its pixels
            results.restamp(row.id, replace(row.stamp, status=stamps.status(row.path)))
        return [_unless_failed(change, faults) for _, change, _ in plans]

    def tables(self, ids: Sequence[int] | None = None) -> list[Change]:
        """The files that hold many pictures, each written once."""
        if "jsonl" not in self._options.formats and not self._options.table:
            return []
        rows = list(self._job.results.each())
        return list(self._tables(rows, {row.id for row in rows} if ids is None else set(ids)))

    def _plan_sidecars(self, row: Row) -> Iterator[tuple[Change, _Put | None]]:
        self._cancel.check()
        formats = [format for format in self._options.formats if format != "jsonl" and row.cells[0]]
        if formats and (refusal := _refusal(self._job.results, row)):
            yield refusal, None
            return
        existing, trigger = self._options.existing, self._job.request.trigger
        for format in formats:
            if format == "txt":
                edit = partial(txt.edit, caption=_caption(row), existing=existing, tags=self._is_tags, trigger=trigger)
                yield self._plan(row, self._names.txt(row.path), edit, txt.read)
            else:
                yield from self._plan_xmp(row, is_embedded=format == "embedded")

    def _plan_xmp(self, row: Row, is_embedded: bool) -> Iterator[tuple[Change, _Put | None]]:
        from desktop_vlm.folders import xmp_writing

        request = self._job.request
        what = xmp_writing.fields_of(request, row.cells), self._options.existing, request.trigger
        if not is_embedded:

            def edit(old: bytes | None) -> Edit:
                entries = self._journal.entries(row.path)
                original = rewind(disk.read(row.path), entries).data if entries else None
                return xmp_writing.edit_sidecar(row.path, original, *what, old)

            yield self._plan(row, self._names.xmp(row.path), edit, xmp_writing.read_sidecar)
        elif row.path.suffix.lower() in xmp_writing.EMBEDDING_SUFFIXES or "xmp" not in self._options.formats:
            yield self._plan(
                row, SidecarPath(row.path), partial(xmp_writing.edit_picture, *what), xmp_writing.read_picture
            )

    def _plan(
        self, row: Row, place: SidecarPath, edit: Callable[[bytes | None], Edit], read: Callable[[bytes | None], str]
    ) -> tuple[Change, _Put | None]:
        if not (path := place.path):
            return Change.of(row, row.path, "failed", place.reason), None
        try:
            now = disk.read(path)
            entries = self._journal.entries(path) if now.data is not None else []
            base = rewind(now, entries)
            if self._is_unattended and entries and base is now and not entries[-1].began_with(now):
                why = tr("{path} has been edited since it was written, and was kept.", path=path)
                return Change.of(row, path, "kept", why), None
            edited = edit(base.data)
            if self._would_lose_manual_edit(row, edited):
                edited = Edit(None, _manually_edited, edited.before, edited.before)
            new = edited.data or base.data or b""
            if edited.is_fault or new == (now.data or b""):
                return _unwritten(row, path, edited), None
            disk.require_writable(path)
            before = edited.before if base is now else read(now.data)
            put = _Put(path, now, new, base, edited.splices) if path == row.path else _Put(path, now, new, now)
            return _written(row, path, before, edited.after), None if self._is_preview else put
        except (FileFault, DamagedEntry) as fault:
            self.is_owing = True
            return Change.of(row, path, "failed", str(fault)), None

    def _tables(self, rows: Sequence[Row], chosen: set[int]) -> Iterator[Change]:
        files = defaultdict(list)
        for row in rows if "jsonl" in self._options.formats else ():
            if row.cells[0] and not (refusal := _refusal(self._job.results, row)):
                files[self._metadata_of(row.path.parent)].append(row)
            elif row.cells[0] and refusal and row.id in chosen:
                yield refusal
        for path, its_rows in files.items():
            yield from self._table(path, its_rows, chosen, self._merge_metadata)
        if self._options.table:
            yield from self._table(self._options.table, rows, chosen, self._merge_answers)

    def _table(self, path: Path, rows: Sequence[Row], chosen: set[int], merge: "_Merge") -> list[Change]:
        self._cancel.check()
        try:
            # Where nothing can be written there can be no lock either, and perhaps nothing needs writing.
            is_locking = not self._is_preview and _is_writable(path)
            with disk.folder_lock(path.parent, self._cancel) if is_locking else nullcontext():
                now = disk.read(path)
                base = rewind(now, self._journal.entries(path))
                new, changes = merge(path, now.data, base.data, rows, chosen)
                if new == (now.data or b""):
                    return changes
                try:
                    disk.require_writable(path)
                except FileFault as fault:
                    self.is_owing = True
                    failed = (_unless_failed(change, {path: str(fault)}) for change in changes)
                    return [replace(change, is_of_whole_file=change.outcome == "failed") for change in failed]
                faults = self._put([_Put(path, now, new, now)], [row for row in rows if row.id in chosen])
                return [_unless_failed(change, faults) for change in changes]
        except (FileFault, SidecarError, DamagedEntry) as fault:
            self.is_owing = True
            message = fault.reason(path) if isinstance(fault, SidecarError) else str(fault)
            failed = (Change.of(row, path, "failed", message) for row in rows if row.id in chosen)
            return [replace(change, is_of_whole_file=True) for change in failed]

    def _merge_metadata(
        self, path: Path, now: bytes | None, base: bytes | None, rows: Sequence[Row], chosen: set[int]
    ) -> tuple[bytes, list[Change]]:
        texts = metadata.read(now)
        first_texts = texts if base is now else metadata.read(base)
        named, spared = {}, []
        for row in rows:
            key = metadata.key(name := row.path.relative_to(path.parent).as_posix())
            before = first_texts.get(key, "")
            if row.id not in chosen and texts.get(key, "") == before:  # others were written earlier, and must stay
                continue
            if self._would_lose_manual_edit(row, Edit(None, None, before, _caption(row))):
                spared.append(_unwritten(row, path, Edit(None, _manually_edited, before, before)))
            else:
                named[name] = row
        captions = {name: _caption(row) for name, row in named.items()}
        rewrite = metadata.edit(base, captions, self._options.existing, self._is_tags, self._job.request.trigger)
        changes = []
        for name, row in named.items():
            edited, before = rewrite.rows[name], texts.get(metadata.key(name), "")
            if edited.is_fault or edited.after == before:
                changes.append(_unwritten(row, path, edited))
            else:
                changes.append(_written(row, path, before, edited.after))
        if rewrite.data and rewrite.damaged_lines:
            spared.append(Change.of_damage(rows[0], path, rewrite.damaged_lines[0]))
        return rewrite.data or base or b"", changes + spared

    def _merge_answers(
        self, path: Path, now: bytes | None, base: bytes | None, rows: Sequence[Row], chosen: set[int]
    ) -> tuple[bytes, list[Change]]:
        new, changes = merging.merge(self._job, path, base, rows, self._options.existing)
        return new, [replace(each, outcome="same") if each.is_write and new == now else each for each in changes]

    def _metadata_of(self, folder: Path) -> Path:
        """The nearest one that exists, as `train/` and `test/` each have theirs; or else the named folder's."""
        if folder not in self._metadata:
            chain = [folder, *folder.parents]
            within = chain[: max((depth for depth, each in enumerate(chain) if each in self._tops), default=0) + 1]
            files = [each / metadata.NAME for each in within]
            self._metadata[folder] = next(filter(os.path.exists, files), files[-1])
        return self._metadata[folder]

    @property
    def _is_tags(self) -> bool:
        return self._questions[0].is_tags

    def _would_lose_manual_edit(self, row: Row, edited: Edit) -> bool:
        if self._options.existing != "replace" or self._options.replace_edits or not edited.before:
            return False
        if row.cells[0] and row.cells[0].is_edited:
            return False
        before, after = _normalised(edited.before), _normalised(edited.after)
        return any(words not in after for words in journal.captions_in(self._job.database, row.path, before))

    def _put(self, puts: Sequence[_Put], rows: Iterable[Row]) -> dict[Path, str]:
        """Gives the faults."""
        if self._is_preview or not puts:
            return {}
        with self._job.database.writing():
            for put in puts:
                self._journal.add(put.path, put.old, put.new, put.splices)
            for row in rows:
                for cell in row.cells:
                    if cell and cell.is_edited and cell.text:
                        journal.record_caption(self._job.database, row.path, _normalised(cell.text))
        faults: dict[Path, str] = {}
        for index, put in enumerate(puts):
            try:
                disk.put(put.path, Contents(put.new), put.now, self._job.token)
            except FileFault as fault:
                self.is_owing, faults[put.path] = True, str(fault)
                self._journal.retract(put.path)
            except Error:
                with self._job.database.writing():
                    for unwritten in puts[index:]:
                        self._journal.retract(unwritten.path)
                raise
        disk.sync_folders(put.path.parent for put in puts)
        return faults


_Merge = Callable[[Path, bytes | None, bytes | None, Sequence[Row], set[int]], tuple[bytes, list[Change]]]


def _caption(row: Row) -> str:
    return row.cells[0].text if row.cells[0] else ""


def _normalised(text: str) -> str:
    return one_line(plain(text))


def _refusal(results: JobResults, row: Row) -> Change | None:
    """Why nothing at all should be written for a picture."""
    outcome: Outcome = "failed"
    if not os.path.exists(row.path):  # noqa: PTH110  (never raises)
        why = tr("{picture} is gone, so nothing was written for it.", picture=row.name)
    elif not row.cells[0] or row.cells[0].is_edited:
        return None
    elif not stamps.is_current(results, row):
        why = tr("{picture} has changed since it was captioned. Run the job again.", picture=row.name)
    elif row.cells[0].stop == "blank":
        outcome, why = "kept", tr("{picture} is blank, so it gets no caption.", picture=row.name)
    elif row.cells[0].is_prose:
        why = tr("{picture} got sentences instead of tags. Try another model.", picture=row.name)
    else:
        return None
    return Change.of(row, row.path, outcome, why)


def _written(row: Row, path: Path, before: str, after: str) -> Change:
    cut_off = (translated(CUT_SHORT[cell.stop]) for cell in row.cells if cell and cell.is_cut_off)
    return Change.of(row, path, "changed" if before else "new", next(cut_off, ""), before, after)


def _unwritten(row: Row, path: Path, edited: Edit) -> Change:
    if not edited.reason:
        return Change.of(row, path, "same", "", edited.after, edited.after)
    if edited.is_fault:
        return Change.of(row, path, "failed", edited.reason(path))
    return Change.of_kept(row, path, edited.reason, edited.before)


def _manually_edited(file: object) -> str:
    return tr("{file} holds a caption that was edited by hand, which was kept.", file=file)


def _unless_failed(change: Change, faults: dict[Path, str]) -> Change:
    if change.is_write and change.path in faults:
        return replace(change, outcome="failed", message=whole_characters(faults[change.path]))
    return change


def _is_writable(path: Path) -> bool:
    try:
        disk.require_writable(path)
    except FileFault:
        return False
    return True

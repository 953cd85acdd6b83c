"""Putting a job's captions into sidecars and tables. A preview is the same work with the last step left out.

Each file is worked out from what it held before this job first wrote it. So writing twice is the same as writing
once, whether the second time follows a kill or an edit.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import disk, stamps, txt
from desktop_vlm.folders.captions import split_keywords
from desktop_vlm.folders.changes import Change, FileWrite, FileWriter, WriteOptions, manually_edited, why_unwritable
from desktop_vlm.folders.disk import FileFault
from desktop_vlm.folders.edits import Edit, SidecarError, changed_meanwhile
from desktop_vlm.folders.existing import EMBEDDED
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.naming import SidecarNames, SidecarPath
from desktop_vlm.folders.request import Question
from desktop_vlm.folders.revisions import Revisions, earlier_states
from desktop_vlm.folders.tables.writing import TableWriter
from desktop_vlm.history.job_results import Cell, Row, Stamp
from desktop_vlm.history.journal import DamagedEntry, rewind
from desktop_vlm.language import tr

_BATCH_SIZE = 64  # pictures to a commit of the journal
_ANY_ANSWER = Cell("answer")  # stands for one that is yet to come


def preview(job: Job, options: WriteOptions, cancel: Cancel, ids: Sequence[int] | None = None) -> Iterator[Change]:
    """What `write` would do."""
    return JobWriter(job, options, cancel, is_preview=True).write_all(ids)


def write(job: Job, options: WriteOptions, cancel: Cancel, ids: Sequence[int] | None = None) -> Iterator[Change]:
    with job.held():
        yield from JobWriter(job, options, cancel).write_all(ids)


class JobWriter:
    def __init__(
        self, job: Job, options: WriteOptions, cancel: Cancel, *, is_preview: bool = False, is_unattended: bool = False
    ) -> None:
        """With no preview for anyone to see, a sidecar that was edited since this job wrote it is always kept."""
        self._job, self._options, self._cancel, self._is_unattended = job, options, cancel, is_unattended
        self._journal, self._files = job.journal, FileWriter(job, options, is_preview)
        self._names = SidecarNames("full" if options.xmp_names == "long" else "stem")
        self._tables, self._has_tables = TableWriter(self._files, cancel), "jsonl" in options.formats or options.table

    @property
    def has_failures(self) -> bool:
        return self._files.has_failures

    def write_all(self, ids: Sequence[int] | None) -> Iterator[Change]:
        self.remove_leftovers()
        holds_pictures = "embedded" in self._options.formats and not self._files.is_preview  # whole, in memory
        # Tables need every row, and can have those that were just read unless writing changes their stamps.
        rows = list(self._job.results.each()) if self._has_tables and ids is None and not holds_pictures else []
        pages = (rows[start : start + _BATCH_SIZE] for start in range(0, len(rows), _BATCH_SIZE))
        for page in pages if rows else self._job.results.pages(ids, 1 if holds_pictures else _BATCH_SIZE):
            yield from self.sidecars(page)
        yield from self.tables(ids, rows)

    def remove_leftovers(self) -> None:
        if not self._files.is_preview:
            disk.remove_leftovers((path.parent for path in self._journal.paths()), [self._job.token], self._cancel)

    def preview_unanswered(self, rows: Sequence[Row]) -> Iterator[Change]:
        """What would become of these pictures' answers, found before the model is asked for them."""
        rows = [row._replace(stamp=Stamp(), cells=tuple(map(_answer_to_come, row.cells))) for row in rows]
        dry_run = JobWriter(self._job, self._options, self._cancel, is_preview=True, is_unattended=self._is_unattended)
        dry_run._names = self._names
        yield from dry_run.sidecars(rows)
        yield from dry_run._tables.write(rows, {row.id for row in rows})

    def sidecars(self, rows: Sequence[Row]) -> list[Change]:
        plans = [(row, *plan) for row in rows for plan in self._plan_sidecars(row)]
        results = self._job.results
        altered = [row for row, _, put in plans if put and put.path == row.path and stamps.is_current(results, row)]
        written = [row for row, change, _ in plans if change.is_write]
        faults = self._files.commit([put for _, _, put in plans if put], written)
        for row in (row for row in altered if row.stamp.status):  # by us, and not in its pixels
            results.restamp(row.id, row.stamp._replace(status=stamps.status(row.path)))
        return [change.unless_failed(faults) for _, change, _ in plans]

    def tables(self, ids: Sequence[int] | None = None, rows: Sequence[Row] = ()) -> list[Change]:
        """The files that hold many pictures, each written once."""
        if not self._has_tables:
            return []
        rows = rows or list(self._job.results.each())
        return list(self._tables.write(rows, {row.id for row in rows} if ids is None else set(ids)))

    def _plan_sidecars(self, row: Row) -> Iterator[tuple[Change, FileWrite | None]]:
        self._cancel.check()
        revisions, request = Revisions(self._job, row), self._job.request
        has_text = {"txt": row.cells[0], "jsonl": None}  # XMP takes an edit of its keywords without a caption too
        formats = [each for each in self._options.formats if has_text.get(each, row.cells[0] or revisions.cells)]
        if formats and (refusal := why_unwritable(self._job, row)):
            yield refusal, None
            return
        existing, first = self._options.existing, request.questions[0]
        for format in formats:
            if format == "txt":
                edit = partial(txt.edit, caption=row.caption, existing=existing, trigger=request.trigger)
                edit = partial(edit, tags=first.is_tags, has_lines=first.style == "text")
                place = self._names.txt(row.path, request.extension)
                yield self._plan(
                    row, place, partial(revisions.of_text, usual=edit) if revisions.cells else edit, txt.read
                )
            else:
                yield from self._plan_xmp(row, revisions, is_embedded=format == "embedded")

    def _plan_xmp(self, row: Row, revisions: Revisions, is_embedded: bool) -> Iterator[tuple[Change, FileWrite | None]]:
        from desktop_vlm.folders import embedded, xmp  # slow to import, as lxml is

        existing, trigger = self._options.existing, self._job.request.trigger

        def fields_of(cells: Sequence[Cell | None]) -> xmp.Fields:
            return xmp.Fields(*_xmp_fields(self._job.request.questions, cells))

        def revised(said: xmp.Fields, edit: Callable[[xmp.Fields], Edit]) -> Edit:
            if (new := revisions.of_xmp(said, is_embedded, fields_of)) is None:
                return Edit(None, changed_meanwhile, str(said), str(said))
            return Edit(None, None, str(said), str(said)) if new == xmp.Fields() else edit(new)

        def edit_sidecar(old: bytes | None) -> Edit:
            new, inside = fields_of(row.cells), None
            is_from_picture = any(cell.existing and cell.existing.file == EMBEDDED for cell in revisions.cells)
            if is_from_picture or xmp.could_hide(old, new):
                entries = self._journal.entries(row.path)  # the picture counts as it was before this job wrote into it
                inside = embedded.read(row.path, rewind(disk.read(row.path), entries).data if entries else None)
            edit = partial(xmp.edit, old, existing=existing, inside=inside, trigger=trigger)
            return revised(xmp.over(xmp.read(old), xmp.read(inside)), edit) if revisions.cells else edit(new)

        def edit_picture(old: bytes | None) -> Edit:
            edit = partial(embedded.edit, old or b"", existing=existing, trigger=trigger)
            return revised(embedded.fields(old or b""), edit) if revisions.cells else edit(fields_of(row.cells))

        if not is_embedded:
            yield self._plan(row, self._names.xmp(row.path), edit_sidecar, lambda data: str(xmp.read(data)))
        elif row.path.suffix.lower() in embedded.SUFFIXES or "xmp" not in self._options.formats:
            yield self._plan(row, SidecarPath(row.path), edit_picture, lambda data: str(embedded.fields(data or b"")))

    def _plan(
        self, row: Row, place: SidecarPath, edit: Callable[[bytes | None], Edit], read: Callable[[bytes | None], str]
    ) -> tuple[Change, FileWrite | None]:
        if not (path := place.path):
            return Change.of(row, row.path, "failed", place.reason), None
        try:
            now = disk.read(path)
            entries = self._journal.entries(path) if now.data is not None else []
            base = rewind(now, entries)
            if self._is_unattended and entries and base is now and not entries[-1].began_with(now):
                why = tr("{path} has been edited since it was written, and was kept.", path=path)
                return Change.of(row, path, "kept", why), None
            for base in earlier_states(now, entries):
                if (edited := edit(base.data)).reason is not changed_meanwhile:
                    break
            if self._files.would_lose_manual_edit(row, edited):
                edited = Edit(None, manually_edited, edited.before, edited.before)
            new = (base.data or b"") if edited.data is None else edited.data
            if edited.is_fault or new == (now.data or b""):
                return Change.of_unwritten(row, path, edited), None
            disk.require_writable(path)
            before = edited.before if base is now else read(now.data)
            old, splices = (base, edited.splices) if path == row.path else (now, None)
            put = FileWrite(path, now, new, old, splices)
            return Change.of_written(row, path, before, edited.after), None if self._files.is_preview else put
        except SidecarError as error:
            return Change.of_unwritten(row, path, Edit.fault(error.reason)), None
        except (FileFault, DamagedEntry) as fault:
            self._files.has_failures = True
            return Change.of(row, path, "failed", str(fault)), None


def _answer_to_come(cell: Cell | None) -> Cell:
    return cell if cell and not cell.is_pending else _ANY_ANSWER


def _xmp_fields(
    questions: Sequence[Question], cells: Sequence[Cell | None]
) -> tuple[str, str, tuple[str, ...], tuple[tuple[str, ...], ...]]:
    """The description, the alt text, the keywords, and the paths of those that came from a tree."""
    texts: dict[str, str] = {}
    keywords: list[str] = []
    parents: dict[str, list[str]] = {}
    for index, (question, cell) in enumerate(zip(questions, cells, strict=True)):
        if not cell or cell.is_prose or cell.stop == "blank":
            continue
        if question.is_tags:
            keywords += split_keywords(cell.text)
            parents |= cell.details.get("parents", {})
        elif question.style or not index:
            texts.setdefault("alt" if question.style == "alt" else "description", cell.text)
    paths = tuple((*parents[word], word) for word in keywords if parents.get(word))
    return texts.get("description", texts.get("alt", "")), texts.get("alt", ""), tuple(keywords), paths

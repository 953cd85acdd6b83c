"""What is to be written, what comes of it, and the step that every format shares: through the journal to the disk."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from desktop_vlm.errors import Error
from desktop_vlm.folders import disk, stamps
from desktop_vlm.folders.disk import FileFault
from desktop_vlm.folders.edits import Edit, Existing, Reason, changed_meanwhile, kept, plain
from desktop_vlm.folders.jobs import Job
from desktop_vlm.history import journal
from desktop_vlm.history.job_results import Row
from desktop_vlm.history.journal import Contents
from desktop_vlm.history.splices import Splice
from desktop_vlm.language import tr, translated
from desktop_vlm.types import CUT_SHORT
from desktop_vlm.wording import one_line, whole_characters

Format = Literal["txt", "xmp", "embedded", "jsonl"]
XmpNames = Literal["auto", "short", "long"]
Outcome = Literal["new", "changed", "same", "kept", "failed"]


@dataclass(frozen=True)
class WriteOptions:
    formats: tuple[Format, ...] = ("txt",)
    existing: Existing = "skip"
    xmp_names: XmpNames = "auto"  # of new files: a.xmp unless "long", which is a.jpg.xmp
    replace_edits: bool = False  # let "replace" take even a caption that a person edited in an earlier job
    table: Path | None = None  # a .csv, .xlsx, .jsonl or .parquet file that every answer is merged into


@dataclass(frozen=True)
class Change:
    """What happens to one picture's text in one file."""

    picture: int
    path: Path  # the picture's, if no file is its own
    outcome: Outcome
    message: str = ""  # a whole sentence, if it is kept or failed, or written though it was cut off
    before: str = ""
    after: str = ""
    name: str = ""  # the picture's
    had_text: bool = False  # it is kept for no other reason than that, which is too common to report
    is_of_whole_file: bool = False  # a fault that affects every picture in the file
    is_newer: bool = False  # it is kept because it has changed since its text was read

    @classmethod
    def of(cls, row: Row, path: Path, outcome: Outcome, message: str = "", before: str = "", after: str = "") -> Self:
        return cls(row.id, path, outcome, whole_characters(message), before, after, row.name)

    @classmethod
    def of_kept(cls, row: Row, path: Path, reason: Reason, text: str = "") -> Self:
        why, is_newer = whole_characters(reason(path)), reason is changed_meanwhile
        return cls(row.id, path, "kept", why, text, text, row.name, reason is kept, is_newer=is_newer)

    @classmethod
    def of_written(cls, row: Row, path: Path, before: str, after: str) -> Self:
        cut_off = (translated(CUT_SHORT[cell.stop]) for cell in row.cells if cell and cell.is_cut_off)
        return cls.of(row, path, "changed" if before else "new", next(cut_off, ""), before, after)

    @classmethod
    def of_unwritten(cls, row: Row, path: Path, edited: Edit) -> Self:
        if not edited.reason:
            return cls.of(row, path, "same", "", edited.after, edited.after)
        if edited.is_fault:
            return cls.of(row, path, "failed", edited.reason(path))
        return cls.of_kept(row, path, edited.reason, edited.before)

    @classmethod
    def of_damage(cls, row: Row, path: Path, line: int) -> Self:
        why = tr("{path} has lines that are not rows, which were kept: the first is {line}.", path=path, line=line)
        return cls.of(row, path, "kept", why)

    @property
    def is_write(self) -> bool:
        return self.outcome in ("new", "changed")

    def unless_failed(self, faults: Mapping[Path, str]) -> Self:
        if self.is_write and self.path in faults:
            return replace(self, outcome="failed", message=whole_characters(faults[self.path]))
        return self


@dataclass(frozen=True)
class FileWrite:
    path: Path
    now: Contents
    new: bytes
    old: Contents  # what undo leads back to
    splices: Sequence[Splice] | None = None  # which make `new` of `old`, if the file is a picture


@dataclass
class FileWriter:
    job: Job
    options: WriteOptions
    is_preview: bool
    has_failures: bool = False  # a write has failed, and another try might not

    def would_lose_manual_edit(self, row: Row, edited: Edit) -> bool:
        if self.options.existing != "replace" or self.options.replace_edits or not edited.before:
            return False
        if row.cells[0] and row.cells[0].is_edited:
            return False
        before, after = normalised(edited.before), normalised(edited.after)
        return any(words not in after for words in journal.captions_in(self.job.database, row.path, before))

    def commit(self, puts: Sequence[FileWrite], rows: Iterable[Row]) -> dict[Path, str]:
        """Enter them in the journal, and then write them. Gives the faults."""
        if self.is_preview or not puts:
            return {}
        with self.job.database.writing():
            for put in puts:
                self.job.journal.add(put.path, put.old, put.new, put.splices)
            for row in rows:
                for cell in row.cells:
                    if cell and cell.is_edited and cell.text:
                        journal.record_caption(self.job.database, row.path, normalised(cell.text))
        faults: dict[Path, str] = {}
        for index, put in enumerate(puts):
            try:
                disk.put(put.path, Contents(put.new), put.now, self.job.token)
            except FileFault as fault:
                self.has_failures, faults[put.path] = True, str(fault)
                self.job.journal.retract(put.path)
            except Error:
                with self.job.database.writing():
                    for unwritten in puts[index:]:
                        self.job.journal.retract(unwritten.path)
                raise
        disk.sync_folders(put.path.parent for put in puts)
        return faults


def why_unwritable(job: Job, row: Row) -> Change | None:
    """Why nothing at all should be written for a picture."""
    outcome: Outcome = "failed"
    if row.state == "excluded":
        outcome, why = "kept", tr("You left {picture} out, so nothing is written for it.", picture=row.name)
    elif not os.path.exists(row.path):  # noqa: PTH110  (never raises)
        why = tr("{picture} is gone, so nothing was written for it.", picture=row.name)
    elif not row.cells[0] or row.cells[0].is_edited:
        return None
    elif not stamps.is_current(job.results, row):
        why = tr("{picture} has changed since it was captioned. Run the job again.", picture=row.name)
    elif row.cells[0].stop == "blank":
        outcome, why = "kept", tr("{picture} is blank, so it gets no caption.", picture=row.name)
    elif job.request.questions[0].style == "text" and not any(cell and cell.text for cell in row.cells):
        outcome, why = "kept", tr("No text was read in {picture}, so nothing was written for it.", picture=row.name)
    elif row.cells[0].is_prose:
        why = tr("{picture} got sentences instead of tags. Try another model.", picture=row.name)
    else:
        return None
    return Change.of(row, row.path, outcome, why)


def manually_edited(file: object) -> str:
    return tr("{file} holds a caption that was edited by hand, which was kept.", file=file)


def normalised(text: str) -> str:
    return one_line(plain(text))

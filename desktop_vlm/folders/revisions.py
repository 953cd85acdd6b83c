"""Writing a text that began as a file's own. A person's edit replaces it, unless the file has changed meanwhile."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from desktop_vlm.folders import txt
from desktop_vlm.folders.captions import merge_keywords, split_keywords
from desktop_vlm.folders.changes import normalised
from desktop_vlm.folders.edits import Edit, changed_meanwhile
from desktop_vlm.folders.existing import EMBEDDED, XMP, ExistingReader, text_of, xmp_field
from desktop_vlm.folders.jobs import Job
from desktop_vlm.history import journal
from desktop_vlm.history.job_results import Cell, ExistingText, Row
from desktop_vlm.history.journal import Contents, JournalEntry, rewind

if TYPE_CHECKING:
    from desktop_vlm.folders.xmp import Fields


@dataclass(frozen=True)
class Revisions:
    """Those of one picture."""

    job: Job
    row: Row

    @property
    def cells(self) -> list[Cell]:
        return [cell for cell in self.row.cells if cell and cell.existing]

    def of_text(self, old: bytes | None, usual: Callable[[bytes | None], Edit]) -> Edit:
        """Raises SidecarError. `usual` makes the edit where the file's text is not one that the job has shown."""
        cell, said = self.row.cells[0], txt.read(old)
        if not (cell and cell.existing):
            return usual(old)
        is_source = cell.existing.file == self.job.request.extension
        if self._replaces(cell, said, is_source):
            return txt.revise(old, cell.text)
        return Edit(None, changed_meanwhile, said, said) if is_source else usual(old)

    def of_xmp(
        self, said: "Fields", is_embedded: bool, usual: Callable[[Sequence[Cell | None]], "Fields"]
    ) -> "Fields | None":
        """What to write into XMP that says this. None if it no longer has a text that was read from it."""
        rest, revised = [*self.row.cells], dict[str, str]()
        for index, cell in enumerate(self.row.cells):
            if not (cell and (existing := cell.existing)):
                continue
            name = existing.field or xmp_field(self.job.request.questions[index])
            text, is_source = text_of(said, name), existing.file in (EMBEDDED, EMBEDDED if is_embedded else XMP)
            if not (cell.is_edited or cell.is_from_file):  # the model's keywords, after those that were there
                own = merge_keywords(split_keywords(existing.text)) if is_source else ()
                rest[index] = cell._replace(text=", ".join(merge_keywords(own, split_keywords(cell.text))[len(own) :]))
            elif text == cell.text:
                rest[index] = None
            elif self._replaces(cell, text, is_source):
                revised[name], rest[index] = cell.text, cell if name == "keywords" else None
            elif is_source:
                return None
        texts = {name: text for name, text in revised.items() if name != "keywords"}
        return replace(usual(rest), revised=frozenset(revised), **texts)  # type: ignore[arg-type]

    def _replaces(self, cell: Cell, said: str, is_source: bool) -> bool:
        """Whether the file says what was read, or what an earlier edit left: stars may have been put beside that."""
        if not said:
            return is_source and cell.is_edited
        if not (is_source or cell.is_edited):
            return False
        if said == cell.text or (cell.existing and said == cell.existing.text):
            return True
        return normalised(said) in journal.captions_in(self.job.database, self.row.path, normalised(said))


@dataclass(frozen=True)
class Difference:
    """A file says something other than the job does."""

    existing: ExistingText
    is_known: bool  # the job's text was made from it, or the job wrote it


def difference(job: Job, row: Row, column: int, reader: ExistingReader) -> Difference | None:
    cell, found = row.cells[column], reader.read(row.path, [column])[column]
    if not (cell and found) or cell.stop == "blank" or (said := normalised(found.text)) == normalised(cell.text):
        return None
    if not cell.existing and found.field not in ("", reader.columns[column]):  # a description beside an alt text
        return None
    is_known = found == cell.existing or said in journal.captions_in(job.database, row.path, said)
    return Difference(found, (is_known and bool(cell.existing)) or reader.is_as_written(row.path, found))


def earlier_states(now: Contents, entries: Sequence[JournalEntry]) -> Iterator[Contents]:
    """What a file has been since the job first wrote it, from the oldest. Its text may have been read from any."""
    return (rewind(now, entries[start:]) for start in range(len(entries) + 1))

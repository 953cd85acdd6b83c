"""The text that pictures have already, in sidecars or inside them. No model is needed to read it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import disk, txt
from desktop_vlm.folders.disk import FileFault
from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.naming import SidecarNames
from desktop_vlm.folders.request import Question
from desktop_vlm.history.job_edits import JobEdits
from desktop_vlm.history.job_results import Cell, ExistingText, Row
from desktop_vlm.history.journal import DamagedEntry, rewind

if TYPE_CHECKING:
    from desktop_vlm.folders.xmp import Fields

EMBEDDED, XMP = "embedded", ".xmp"  # as `ExistingText.file`; any other is a text file's extension
MOST_TEXT_BYTES = 100_000  # a larger text file is no caption
_PAGE = 128  # pictures
_Packets = Callable[[str], "Fields | None"]  # a picture's XMP, by where it is


def xmp_field(question: Question) -> str:
    return "keywords" if question.is_tags else "alt" if question.style == "alt" else "description"


def text_of(fields: "Fields", name: str) -> str:
    return ", ".join(fields.keywords) if name == "keywords" else str(getattr(fields, name))


class ExistingReader:
    """Lists each folder once, so make one for each pass. What cannot be read counts as absent: writing names it."""

    def __init__(self, job: Job) -> None:
        self._job, self._names, questions = job, SidecarNames(), job.request.questions
        self.columns = {index: xmp_field(each) for index, each in enumerate(questions) if _is_caption(each)}
        for index, name in reversed([*self.columns.items()]):  # of two styles, only the first is written to a field
            if name in (other for earlier, other in self.columns.items() if earlier < index):
                del self.columns[index]

    def read(self, picture: Path, columns: Sequence[int]) -> dict[int, ExistingText | None]:
        packets = cache(partial(self._packet, picture))
        return {index: self._column(picture, index, packets) for index in columns}

    def tags(self, row: Row) -> str:
        """For a prompt: as the window shows them, or else as they were before this job wrote anything."""
        for question, cell in zip(self._job.request.questions, row.cells, strict=True):
            is_of_tags = question.is_tags or (cell and cell.existing and cell.existing.file in (".txt", ".tags"))
            if cell and is_of_tags and (cell.is_edited or cell.is_from_file):
                return cell.text
        texts = (self._text(row.path, extension, is_rewound=True) for extension in (".txt", ".tags"))
        found = next(filter(None, texts), None) or _in_xmp(partial(self._packet, row.path), "keywords")
        return found.text if found else ""

    def is_as_written(self, picture: Path, found: ExistingText) -> bool:
        """Whether the file that has this text is just as this job left it."""
        path = picture if found.file == EMBEDDED else self._names.existing(picture, found.file)
        with suppress(FileFault, DamagedEntry):
            if path and (entries := self._job.journal.entries(path)):
                return rewind(now := disk.read(path), entries) is not now
        return False

    def _column(self, picture: Path, index: int, packets: _Packets) -> ExistingText | None:
        name = self.columns[index]
        places = [partial(_in_xmp, packets, name)]
        if name == "alt" and "description" not in self.columns.values():  # which is all that most photos have
            places.append(partial(_in_xmp, packets, "description"))
        if not index:
            places.insert(len(places) * (name == "alt"), partial(self._text, picture, self._job.request.extension))
        return next(filter(None, (read() for read in places)), None)

    def _text(self, picture: Path, extension: str, is_rewound: bool = False) -> ExistingText | None:
        with suppress(OSError, FileFault, SidecarError, DamagedEntry):
            path = self._names.existing(picture, extension)
            if path and path.stat().st_size <= MOST_TEXT_BYTES and not disk.is_placeholder(path):
                contents = rewind(disk.read(path), self._job.journal.entries(path) if is_rewound else [])
                return ExistingText(text, extension) if (text := txt.read(contents.data)) else None
        return None

    def _packet(self, picture: Path, file: str) -> "Fields | None":
        from desktop_vlm.folders import embedded, xmp  # slow to import, as lxml is

        path = picture if file == EMBEDDED else self._names.existing(picture, XMP)
        with suppress(FileFault, SidecarError):
            if path and os.path.isfile(path) and not disk.is_placeholder(path):  # noqa: PTH113  (never raises)
                data = embedded.read(path) if file == EMBEDDED else disk.read(path).data
                return xmp.read(data) if data else None
        return None


def take_in(
    job: Job, cancel: Cancel, ids: Sequence[int] | None = None, reader: ExistingReader | None = None
) -> Iterator[None]:
    """Have the job show what its files say now, wherever it has no answer or edit. Yields after each change.

    Such a picture is then not captioned, unless the answer would add to its text or be made from it.
    """
    reader, edits, results = reader or ExistingReader(job), JobEdits(job.results), job.results
    asks_all = job.is_from_command()  # whose own option says what becomes of existing text

    def is_pending(index: int, found: ExistingText) -> bool:
        is_other_field = found.field not in ("", reader.columns[index])
        return asks_all or found.field == "keywords" or is_other_field or "{tags}" in job.request.questions[index].text

    for page in results.pages(ids, _PAGE) if reader.columns else ():
        changes: dict[int, dict[int, ExistingText | None]] = {}
        for row in page:
            cancel.check()
            cells = {index: row.cells[index] for index in reader.columns}
            found = reader.read(row.path, [index for index, cell in cells.items() if not cell or cell.is_from_file])
            for index, text in found.items():
                if text != ((cell := cells[index]) and cell.existing):
                    changes.setdefault(index, {})[row.id] = text
        for index, texts in changes.items():
            edits.take_in(index, texts, partial(is_pending, index))
        if changes:
            yield


def cells_from_files(job: Job, column: int, ids: Sequence[int]) -> dict[int, Cell | None]:
    """Of those pictures whose files have a text for this question."""
    reader = ExistingReader(job)
    rows = job.results.each(ids) if column in reader.columns else ()
    found = ((row.id, reader.read(row.path, [column])[column]) for row in rows)
    return {id: Cell.from_file(text) for id, text in found if text}


def _is_caption(question: Question) -> bool:
    return bool(question.style) and not question.is_of_print


def _in_xmp(packets: _Packets, name: str) -> ExistingText | None:
    for file in (XMP, EMBEDDED):
        if (fields := packets(file)) and (text := text_of(fields, name)):
            return ExistingText(text, file, name)
    return None

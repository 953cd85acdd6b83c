"""Putting a job's answers into a table. Rows and cells that we did not write stay as they are."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from desktop_vlm.errors import UsageError
from desktop_vlm.folders import disk
from desktop_vlm.folders.cells import value_of
from desktop_vlm.folders.changes import Change, Outcome
from desktop_vlm.folders.edits import Existing, combine, kept, plain
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.folders.tables import review
from desktop_vlm.folders.tables.csv_table import CsvTable
from desktop_vlm.folders.tables.picture_rows import PictureRows
from desktop_vlm.folders.tables.table import IMAGE, MAX_CELL, JsonlTable, Table, Value
from desktop_vlm.folders.tables.xlsx_table import XlsxTable
from desktop_vlm.folders.text_files import not_unicode
from desktop_vlm.history import journal
from desktop_vlm.history.job_results import Cell, Row
from desktop_vlm.history.journal import Contents
from desktop_vlm.language import tr

if TYPE_CHECKING:
    from desktop_vlm.folders.tables.parquet_table import ParquetTable

ERROR, REVIEW, CONFIDENCE, DOUBTFUL = "error", "review", " (confidence)", " (doubtful)"
_FIGURE = re.compile(r"\s*(?:[01]?[.,]?\d*(?:e-\d+)?|[\d.,]+ ?%|yes|no|true|false)\s*", re.IGNORECASE)


def require_table_name(file: Path) -> None:
    if (suffix := file.suffix.lower()) not in (".csv", ".xlsx", ".jsonl", ".parquet"):
        raise UsageError(
            tr("A table's name must end in .csv, .xlsx, .jsonl or .parquet, and {file} does not.", file=file.name)
        )
    if suffix == ".parquet" and not find_spec("pyarrow"):
        raise UsageError(tr("Parquet needs pyarrow. With Python, get it by `pip install pyarrow`; or choose .csv."))


def as_arrow(request: JobRequest, rows: Iterable[Row]) -> Any:
    """A pyarrow table of every column but `image`."""
    merger = _Merger(request, Path("table.parquet"), None, "replace", {}, lambda _: False)
    for row in rows:
        merger.add(row)
    return cast("ParquetTable", merger.table).to_arrow().drop_columns(IMAGE)


def export(job: Job, file: Path, ids: Sequence[int] | None = None) -> None:
    """Takes the place of the file, if there is one. Pictures in or below its folder are named from there."""
    require_table_name(file)
    file = file.resolve()
    disk.require_writable(file)
    merger = _Merger(job.request, file, None, "replace", {}, lambda _: False)
    for row in job.results.each(ids):
        is_below = row.path.is_relative_to(file.parent)
        merger.add(row._replace(name=str(row.path.relative_to(file.parent))) if is_below else row)
    journal.record_remarks(job.database, merger.remarks)
    # The job may be writing sidecars meanwhile, so this temporary file needs a name of its own.
    disk.put(file, Contents(merger.table.to_bytes()), disk.read(file), f"{job.token}-table")


def merge(
    job: Job, file: Path, old: bytes | None, rows: Sequence[Row], existing: Existing
) -> tuple[bytes, list[Change]]:
    """The table with these rows in it. Raises SidecarError if it cannot be understood."""
    is_ours = partial(journal.is_our_remark, job.database)
    merger = _Merger(job.request, file, old, existing, job.journal.pictures_by_name(file), is_ours)
    changes = [change for row in rows if row.error or any(row.cells) for change in merger.merge(row)]
    if old and not any(change.is_write for change in changes):
        return old, changes
    changes += [Change.of_damage(rows[0], file, line) for line in merger.table.damaged_lines[:1] if rows]
    journal.record_remarks(job.database, merger.remarks)
    # Shards make the same file in whichever order they finish.
    return merger.table.to_bytes(keep_sorted=bool(job.request.shard)), changes


@dataclass(frozen=True)
class _Columns:
    answers: list[str]
    rated: list[str]  # those that have a confidence: all but the fields
    dates: list[str]
    review: str
    types: dict[str, type]  # of those that are not text

    @classmethod
    def of(cls, request: JobRequest) -> "_Columns":
        """No two differ in case alone. A question that is called "review" keeps that name."""
        names: list[str] = []
        for wanted in (IMAGE, ERROR, *(question.heading for question in request.questions), REVIEW):
            name, count = wanted, 1
            while name.casefold() in map(str.casefold, names):
                name = f"{wanted} ({(count := count + 1)})"
            names.append(name)
        fields = {name: question.field for name, question in zip(names[2:-1], request.questions, strict=True)}
        rated = [name for name, field in fields.items() if not field]
        dates = [name for name, field in fields.items() if field and field.type == "date"]
        kinds: dict[str, type] = {"number": float, "money": float, "yes-no": bool}
        types = {name: kinds[field.type] for name, field in fields.items() if field and field.type in kinds}
        types |= {name + CONFIDENCE: float for name in rated} | {name + DOUBTFUL: bool for name in rated}
        return cls(names[2:-1], rated, dates, names[-1], types)

    @property
    def all(self) -> list[str]:
        figures = (answer + figure for figure in (CONFIDENCE, DOUBTFUL) for answer in self.rated)
        return [IMAGE, *self.answers, *figures, self.review, ERROR]


def _table(suffix: str, old: bytes | None, columns: _Columns) -> Table:
    if suffix == ".parquet":
        from desktop_vlm.folders.tables.parquet_table import ParquetTable  # pyarrow is optional

        return ParquetTable(old, {name: columns.types.get(name, str) for name in columns.all})
    if suffix == ".xlsx":
        return XlsxTable(old, columns.all, columns.dates)
    return CsvTable(old, columns.all) if suffix == ".csv" else JsonlTable(old, columns.all)


class _Merger:
    def __init__(
        self,
        request: JobRequest,
        file: Path,
        old: bytes | None,
        existing: Existing,
        known_names: Mapping[str, Path],
        is_ours: Callable[[str], bool],
    ) -> None:
        self._request, self._file, self._existing, self._is_ours = request, file, existing, is_ours
        self._columns = _Columns.of(request)
        self.remarks: set[str] = set()  # our errors and doubts, as they stand in the table
        self.table = _table(file.suffix.lower(), old, self._columns)
        self._pictures = PictureRows(self.table, file.parent, known_names)

    def merge(self, row: Row) -> list[Change]:
        numbers = self._pictures.of(row)
        texts = {column: cell.text for column, cell in zip(self._columns.answers, row.cells, strict=True) if cell}
        if not numbers:
            texts[IMAGE] = self._pictures.name(row)
        places: Sequence[int | None] = numbers or [None]
        if not all(self.table.can_hold(place, *each) for place in places for each in texts.items()):
            is_kept = self._existing == "skip" and all(self._old(n, column) for n in numbers for column in texts)
            if not (numbers and is_kept):
                return [Change.of(row, self._file, "failed", not_unicode(self._file))]
        if not numbers:
            self.add(row)
            return [Change.of(row, self._file, "new")]
        outcomes = [outcome for number in numbers for outcome in self._update(number, row)]
        changes = []
        if "failed" in outcomes:
            why = tr(
                "{file} has a formula or the like for {picture}, which cannot be added to, and was kept.",
                file=self._file,
                picture=row.name,
            )
            changes.append(Change.of(row, self._file, "kept", why))
        outcome = next(each for each in _BY_PRIORITY if each in outcomes or each == "same")
        change = Change.of_kept(row, self._file, kept) if outcome == "kept" else Change.of(row, self._file, outcome)
        return [*changes, change]

    def add(self, row: Row) -> None:
        values: dict[str, Value] = {IMAGE: self._pictures.name(row), ERROR: self._error(row) or None}
        notes = []
        for column, question, cell in zip(self._columns.answers, self._request.questions, row.cells, strict=True):
            if note := self._note(column, row, cell):
                notes.append(note)
            if cell:
                values[column] = self._value(question, cell)
                values |= _figures(column, question, cell)
        values[self._columns.review] = self._safe(review.SEPARATOR.join(notes)) or None
        self.table.add(values)

    def _update(self, number: int, row: Row) -> list[Outcome]:
        outcomes: list[Outcome] = []
        notes = {}
        for index, (column, cell) in enumerate(zip(self._columns.answers, row.cells, strict=True)):
            if cell:
                outcomes.append(self._update_answer(number, index, cell))
            if (cell and outcomes[-1] in ("new", "changed")) or not self._old(number, column):
                notes[plain(column)] = self._note(column, row, cell)
        old, new = self.table.get(number, ERROR), self._error(row)
        if old.strip() != new and (not old.strip() or self._is_ours(old) or self._is_ours(_unescaped(old))):
            self.table.set(number, ERROR, new or None)
            outcomes.append("new")
        if notes and self._update_review(number, notes):
            outcomes.append("new")
        return outcomes

    def _update_answer(self, number: int, index: int, cell: Cell) -> Outcome:
        column, question = self._columns.answers[index], self._request.questions[index]
        old, new = self._old(number, column), self._value(question, cell)
        if new in (None, "") or plain(old) in (new, plain(cell.text)):
            return "same"
        if not isinstance(new, str) or (question.field and question.field.type != "text"):  # which nothing is added to
            if old and self._existing != "replace":
                from desktop_vlm.pipelines.values import same_value  # slow to import

                return "same" if same_value(old, cell.text) or old.lower() == str(new).lower() else "kept"
            self.table.set(number, column, new)
            return "changed" if old else "new"
        if self._existing == "append" and not self.table.is_text(number, column):
            return "failed"
        trigger = "" if index else self._safe(self._request.trigger)
        if (text := combine(old, new, self._existing, question.is_tags, trigger)) == old:
            return "kept" if self._existing == "skip" else "same"
        self.table.set(number, column, text)
        for name, value in _figures(column, question, cell).items():
            if _FIGURE.fullmatch(self.table.get(number, name)):
                self.table.set(number, name, value)
        return "changed" if old else "new"

    def _update_review(self, number: int, notes: Mapping[str, str]) -> bool:
        """Notes on other columns stay. Where a person has written in the cell, ours go into a second column."""
        for column in (self._columns.review, f"{REVIEW} (more)"):
            old = self.table.get(number, column)
            if (known := review.notes_in(_unescaped(old.strip()), self._is_ours)) is not None:
                named = {next((name for name in notes if note.startswith(f"{name}: ")), note): note for note in known}
                new = self._safe(review.SEPARATOR.join(filter(None, (named | dict(notes)).values())))
                if new != old.strip():
                    self.table.set(number, column, new or None)
                return new != old.strip()
        return False

    def _old(self, number: int, column: str) -> str:
        text = self.table.get(number, column)
        return text.strip(" \t\r\n") if plain(text) else ""

    def _error(self, row: Row) -> str:
        if error := self._held(self._safe(row.error)):
            self.remarks.add(error)
        return error

    def _note(self, column: str, row: Row, cell: Cell | None) -> str:
        is_cut = bool(cell and len(cell.text) > MAX_CELL // 2 and self._safe(cell.text)[-1:] != plain(cell.text)[-1:])
        question = self._request.questions[self._columns.answers.index(column)]
        if not (why := review.reasons(row, question, cell, is_cut)):
            return ""
        if not review.is_stock(note := plain(f"{column}: {self._held(why)}")):
            self.remarks.add(_unescaped(self._safe(note)))
        return note

    def _held(self, text: str) -> str:
        """In ASCII, if the file can hold no more."""
        if text.isascii() or self.table.can_hold(None, ERROR, text):
            return text
        return re.sub("[“”]", '"', text).encode("ascii", "backslashreplace").decode()

    def _value(self, question: Question, cell: Cell) -> Value:
        value = value_of(question, cell)
        return self._safe(value) if isinstance(value, str) else value

    def _safe(self, text: str) -> str:
        return text and self.table.safe(plain(text))


_BY_PRIORITY: tuple[Outcome, ...] = ("changed", "new", "kept", "same")


def _figures(column: str, question: Question, cell: Cell) -> dict[str, Value]:
    if question.field:
        return {}
    confidence = None if cell.is_edited else round(float(cell.confidence), 4)
    return {column + CONFIDENCE: confidence, column + DOUBTFUL: cell.is_doubtful or cell.is_cut_off}


def _unescaped(text: str) -> str:
    """A cell without the marks that keep it from being a formula."""
    return re.sub(r"'(?=[=+\-@＝＋－＠])", "", text)  # noqa: RUF001

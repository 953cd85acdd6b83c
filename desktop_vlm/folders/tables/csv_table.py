"""A table as CSV, in whichever way a spreadsheet has saved it.

The `csv` module cannot tell where a cell stands or how it was quoted, so cells are cut out here and kept as written.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice

from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.tables.table import IMAGE, MAX_CELL, Value, is_sorted, printable, within_cell
from desktop_vlm.folders.text_files import LINE_END, PADDING, TextFile, is_unicode, not_text
from desktop_vlm.language import tr

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 100
_QUOTED = r' *"((?:[^"]++|"")*+)"'
_HARMLESS = re.compile(r"(?:[\w/][ -:<-~]*)?", re.ASCII)
_QUOTED_CELL = re.compile(_QUOTED)
# Such as 0,875 and 1.234,50 €; but not 1,234, whose mark may be either, nor the date 1.3.2024.
_DECIMAL = re.compile(
    r"[^\d.,]{0,5}+(?![1-9]\d{0,2}[.,]\d{3}\D*+\Z)\d+(?:(\W)\d{3})*(?!\1)(?P<mark>[.,])\d+[^\d.,]{0,5}"
)


class NoImageColumn(SidecarError):
    """No row names the column of pictures."""


@dataclass
class _Record:
    cells: list[str]  # as written, with their quotes
    end: str

    @property
    def is_blank(self) -> bool:
        return not any(_value(cell).strip(PADDING) for cell in self.cells)


class CsvTable:
    damaged_lines: Sequence[int] = ()

    def __init__(self, data: bytes | None, columns: Sequence[str]) -> None:
        """Raises SidecarError."""
        self._file = TextFile.read(data)
        if not self._file.text.strip(PADDING):
            self._file = TextFile(f'"{IMAGE}"\r\n', "utf-8", has_mark=True)
        text = self._file.text
        self._separator, self._header = _find_header(text, columns)
        self._records = list(_records(text, self._separator))
        self._end = self._records[self._header].end or self._file.line_end or "\r\n"
        self._require_closed_quotes()
        self._old_rows = [row for row in range(self._header + 1, len(self._records)) if not self._records[row].is_blank]
        self._new_rows: list[int] = []
        self._is_unicode = is_unicode(text)
        cells = (_value(cell) for row in self._old_rows for cell in self._records[row].cells)
        self.decimal_mark = _decimal_mark(cells, self._separator)
        self._places: dict[str, list[int]] = {}
        for place, cell in enumerate(self._records[self._header].cells):
            self._places.setdefault(_column_key(_value(cell)), []).append(place)
        self._old_width = self._width = max(len(self._records[row].cells) for row in (self._header, *self._old_rows))
        self._columns: dict[str, int] = {}
        for column in columns:
            self._place(column)

    def rows(self) -> Iterable[int]:
        return [*self._old_rows, *self._new_rows]

    def get(self, row: int, column: str) -> str:
        if column not in self._columns and _column_key(self.safe(column)) not in self._places:
            return ""
        cells, place = self._records[row].cells, self._place(column)
        return _value(cells[place]) if place < len(cells) else ""

    def is_text(self, row: int, column: str) -> bool:
        return not self.get(row, column).lstrip().startswith("=")

    def safe(self, text: str) -> str:
        return inert(text)

    def can_hold(self, row: int | None, column: str, text: str) -> bool:
        return self._is_unicode or text.isascii()

    def set(self, row: int, column: str, value: Value) -> None:
        cells, place = self._records[row].cells, self._place(column)
        cells += [""] * (place + 1 - len(cells))
        cells[place] = self._written(value)

    def add(self, values: Mapping[str, Value]) -> int:
        self._new_rows.append(row := len(self._records))
        self._records.append(_Record(cells := [_quoted("")] * self._width, self._end))
        for column, value in values.items():
            if value is not None:
                cells[self._columns[column]] = self._written(value)
        return row

    def to_bytes(self, keep_sorted: bool = False) -> bytes:
        """New rows go below the last that has anything in it, so that formulas go on meaning the same cells."""
        first, last = self._header + 1, max([self._header, *self._old_rows]) + 1
        body = [*range(first, last), *self._new_rows]
        if keep_sorted and self._may_sort(range(first, last)):
            body.sort(key=lambda row: self.get(row, IMAGE))
        for row in (self._header, *self._old_rows, *self._new_rows) if self._width > self._old_width else ():
            self._records[row].cells += [""] * (self._width - len(self._records[row].cells))
        order = [*range(first), *body, *range(last, len(self._records) - len(self._new_rows))]
        for row in order[:-1]:
            self._records[row].end = self._records[row].end or self._end
        text = "".join(self._separator.join(self._records[row].cells) + self._records[row].end for row in order)
        # Without a mark Excel takes UTF-8 for its code page, which does no harm for as long as it is all ASCII.
        needs_mark = self._file.text.isascii() and not text.isascii()
        return (replace(self._file, has_mark=True) if needs_mark else self._file).like(text)

    def _written(self, value: Value) -> str:
        if isinstance(value, str):
            return _quoted(value)
        if value is None or isinstance(value, bool):
            return '"yes"' if value else '""' if value is None else '"no"'
        figure = (f"{value:f}" if isinstance(value, Decimal) else str(value)).replace(".", self.decimal_mark)
        return _quoted(figure) if self._separator in figure else figure

    def _may_sort(self, rows: range) -> bool:
        cells = (cell for record in self._records for cell in record.cells)
        has_formulas = any(_value(cell).lstrip().startswith("=") for cell in cells)
        return not has_formulas and list(rows) == self._old_rows and is_sorted(self.get(row, IMAGE) for row in rows)

    def _place(self, column: str) -> int:
        """A new column goes beyond every cell that there is, with a heading or without."""
        if column not in self._columns:
            heading, header = self.safe(column), self._records[self._header].cells
            places = self._places.get(_column_key(heading), [])
            places = [place for place in places if _value(header[place]) == heading] or places
            if len(places) > 1:
                raise SidecarError(
                    lambda file: tr(
                        "{file} has two columns named “{name}”. Rename one of them.", file=file, name=column
                    )
                )
            if not places:
                if not self.can_hold(None, column, heading):
                    raise SidecarError(_heading_not_ascii)
                header += [*[""] * (self._width - len(header)), _quoted(heading)]
                places, self._width = [self._width], self._width + 1
            self._columns[column] = places[0]
        return self._columns[column]

    def _require_closed_quotes(self) -> None:
        """Other readers would take all that follows such a quote for one cell, our rows too."""
        for row, record in enumerate(self._records, 1):
            if any(cell.startswith('"') and not _QUOTED_CELL.match(cell) for cell in record.cells):
                raise _unclosed(row)


def inert(text: str) -> str:
    """Text that no spreadsheet runs as a formula, and that fits a cell."""
    if len(text) < MAX_CELL // 2 and _HARMLESS.fullmatch(text):  # as nearly all is
        return text
    text = printable(text)
    if unicodedata.normalize("NFKC", text.lstrip()[:1]).startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    # Where lists are written with semicolons, Excel starts a cell at each one and at each line, quoted or not.
    text = re.sub(r'([;\t\n][ "]*)(?=[=+\-@＝＋－＠])', r"\1'", text)  # noqa: RUF001
    return within_cell(text)


def _decimal_mark(cells: Iterable[str], separator: str) -> str:
    """That of most figures. Where none shows it: Excel saves with semicolons just where it is a comma."""
    marks = Counter(found["mark"] for cell in cells if (found := _DECIMAL.fullmatch(cell)))
    return "," if marks[","] + (separator == ";") / 2 > marks["."] else "."


def _records(text: str, separator: str) -> Iterator[_Record]:
    mark = re.escape(separator)
    cell = re.compile(rf"(?P<cell>(?:{_QUOTED})?[^{mark}\r\n]*)(?:{mark}|(?P<end>{LINE_END.pattern}|\Z))")
    cells: list[str] = []
    for match in cell.finditer(text):
        if cells or match.start() < len(text):
            cells.append(match["cell"])
            if match["end"] is not None:
                yield _Record(cells, match["end"])
                cells = []


def _find_header(text: str, columns: Sequence[str]) -> tuple[str, int]:
    """The separator, and the row: the first that names the most of our columns."""
    wanted = {_column_key(inert(column)) for column in columns}
    found = []
    for separator in _SEPARATORS:
        for row, record in enumerate(islice(_records(text, separator), _MOST_TITLE_ROWS + 1)):
            if IMAGE in (names := {_column_key(_value(cell)) for cell in record.cells}):
                is_declared = text.startswith(f"sep={separator}")
                found.append(((is_declared, len(names & wanted), -row, len(names)), separator, row))
    if not found:
        raise SidecarError(not_text) if "\0" in text else NoImageColumn(_not_a_table)
    return max(found, key=lambda each: each[0])[1:]


def _value(cell: str) -> str:
    quoted = _QUOTED_CELL.match(cell)
    return quoted[1].replace('""', '"') + cell[quoted.end() :] if quoted else cell


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _column_key(heading: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", heading).casefold().split()).lstrip("'\ufeff")


def _not_a_table(file: object) -> str:
    return tr("{file} is not a table of answers: it has no column named “image”. Choose another name.", file=file)


def _heading_not_ascii(file: object) -> str:
    return tr("{file} is not in UTF-8, and a question has letters that it may not hold. Save it as UTF-8.", file=file)


def _unclosed(row: int) -> SidecarError:
    return SidecarError(
        lambda file: tr("{file} has a quotation mark in row {row} that is never closed. Repair it.", file=file, row=row)
    )

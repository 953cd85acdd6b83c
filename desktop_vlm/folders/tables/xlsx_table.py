"""A table as an Excel workbook, with real numbers and dates.

No library keeps all that a spreadsheet program may have put into a workbook. So only one that is still as we wrote it
is added to: the archive's comment holds a digest of its parts, which no longer fits once anything else has saved it.
"""

import hashlib
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache
from io import BytesIO
from typing import Any
from zipfile import BadZipFile, ZipFile

from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.tables.table import IMAGE, Value, is_sorted, printable, within_cell
from desktop_vlm.language import tr

_Cell = str | Decimal | bool | date

_SEAL = b"desktop-vlm table 1 "  # with the format's version
_MOST_ROWS, _MOST_COLUMNS = 1_048_575, 16_384  # Excel's limits, less the headings
_MOST_DIGITS = 15  # Excel keeps no more, so a longer number is written as text
_DAY_ZERO, _FIRST_DAY = date(1899, 12, 30), date(1900, 3, 1)  # programs count earlier days differently
_DATE_FORMAT = "yyyy-mm-dd"
_BUILT_IN_FORMATS = {"4": "#,##0.00"}  # of ours with decimals, those that a workbook only names by number
_CREATED = datetime(2000, 1, 1)  # fixed, so that the same table gives the same bytes
_NARROWEST, _WIDEST = 11, 60  # characters


class XlsxTable:
    damaged_lines: Sequence[int] = ()

    def __init__(self, data: bytes | None, columns: Sequence[str], dates: Collection[str]) -> None:
        """`dates` are the columns whose ISO 8601 texts are dates. Raises SidecarError."""
        headings, *rows = _read(data) if data else [{}]
        self._rows = [{str(headings[place]): cell for place, cell in row.items()} for row in rows]
        self._headings = dict.fromkeys([*map(str, headings.values()), *map(self.safe, columns)])
        self._dates, self._heading = dates, cache(self.safe)
        self._was_sorted = is_sorted(self.get(row, IMAGE) for row in self.rows())

    def rows(self) -> Iterable[int]:
        return range(len(self._rows))

    def get(self, row: int, column: str) -> str:
        return _text(self._rows[row].get(self._heading(column), ""))

    def is_text(self, row: int, column: str) -> bool:
        return isinstance(self._rows[row].get(self._heading(column), ""), str)

    def safe(self, text: str) -> str:
        return within_cell(printable(text))

    def can_hold(self, row: int | None, column: str, text: str) -> bool:
        return True

    def set(self, row: int, column: str, value: Value) -> None:
        self._headings.setdefault(heading := self._heading(column))
        if value is None or value == "":
            self._rows[row].pop(heading, None)
        else:
            self._rows[row][heading] = _typed(value, column in self._dates)

    def add(self, values: Mapping[str, Value]) -> int:
        self._rows.append({})
        for column, value in values.items():
            self.set(len(self._rows) - 1, column, value)
        return len(self._rows) - 1

    def to_bytes(self, keep_sorted: bool = False) -> bytes:
        if len(self._rows) > _MOST_ROWS or len(self._headings) > _MOST_COLUMNS:
            raise SidecarError(_too_large)
        is_sorting = keep_sorted and self._was_sorted
        rows = sorted(self._rows, key=lambda row: str(row[IMAGE])) if is_sorting else self._rows
        return _write(list(self._headings), rows)


def _typed(value: str | Decimal | bool | float, is_date: bool) -> _Cell:
    if isinstance(value, bool):
        return value
    if not isinstance(value, str):
        number = Decimal(str(value))
        return number if sum(map(str.isdigit, f"{number:f}")) <= _MOST_DIGITS else f"{number:f}"
    with suppress(ValueError):
        if is_date and (day := date.fromisoformat(value)).isoformat() == value and day >= _FIRST_DAY:
            return day
    return value


def _text(cell: _Cell) -> str:
    return f"{cell:f}" if isinstance(cell, Decimal) else str(cell)


def _write(headings: Sequence[str], rows: Sequence[Mapping[str, _Cell]]) -> bytes:
    from xlsxwriter import Workbook  # slow to import

    file = BytesIO()
    with Workbook(file, {"in_memory": True}) as book:  # or its parts would lie in the system's temporary folder
        book.set_properties({"created": _CREATED})
        sheet, look = book.add_worksheet("Answers"), cache(lambda **properties: book.add_format(properties))
        for place, heading in enumerate(headings):
            _write_text(sheet, 0, place, heading, look(bold=True, bottom=1))
            cells = {number: row[heading] for number, row in enumerate(rows, 1) if heading in row}
            for number, cell in cells.items():
                if isinstance(cell, bool):
                    sheet.write_boolean(number, place, cell)
                elif isinstance(cell, date):
                    sheet.write_datetime(number, place, cell, look(num_format=_DATE_FORMAT))
                elif isinstance(cell, Decimal):
                    decimals = len(f"{cell:f}".partition(".")[2])
                    sheet.write_number(
                        number, place, cell, look(num_format=f"#,##0.{'0' * decimals}" if decimals else "0")
                    )
                else:  # the prefix keeps it text even after a person has edited the cell
                    _write_text(sheet, number, place, cell, look(quote_prefix=not cell[0].isalpha()))
            longest = max(len(_text(cell)) for cell in (heading, *cells.values()))
            sheet.set_column(place, place, min(max(longest + 4, _NARROWEST), _WIDEST))
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, len(rows), len(headings) - 1)
    with ZipFile(file, "a") as archive:
        archive.comment = _seal_of(archive)
    return file.getvalue()


def _write_text(sheet: Any, row: int, column: int, text: str, look: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would put it into the file as markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], look)
    else:
        sheet.write_string(row, column, text, look)


def _seal_of(archive: ZipFile) -> bytes:
    """Of the parts' own checksums, so that a stranger's workbook is refused without being unpacked."""
    parts = [(part.filename, part.file_size, part.CRC) for part in archive.infolist()]
    return _SEAL + hashlib.sha256(ascii(parts).encode()).hexdigest().encode()


def _read(data: bytes) -> list[dict[int, _Cell]]:
    """Each row's cells by their places, the headings first."""
    from lxml import etree  # slow to import

    try:
        with ZipFile(BytesIO(data)) as archive:
            if archive.comment != _seal_of(archive):
                raise SidecarError(_not_ours)
            parser = etree.XMLParser(resolve_entities=False)
            sheet, strings, styles = (
                etree.fromstring(archive.read(f"xl/{name}.xml"), parser)
                for name in ("worksheets/sheet1", "sharedStrings", "styles")
            )
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError):
        raise SidecarError(_not_ours) from None
    texts = [re.sub("_x([0-9A-F]{4})_", lambda code: chr(int(code[1], 16)), "".join(t.itertext())) for t in strings]
    codes = _BUILT_IN_FORMATS | {each.get("numFmtId"): each.get("formatCode") for each in styles.iter("{*}numFmt")}
    formats = [codes.get(each.get("numFmtId"), "") for each in styles.find("{*}cellXfs")]
    return [dict(_cells(row, texts, formats)) for row in sheet.iter("{*}row")]


def _cells(row: Any, texts: Sequence[str], formats: Sequence[str]) -> Iterator[tuple[int, _Cell]]:
    from xlsxwriter.utility import xl_cell_to_rowcol

    for cell in row:
        place, kind, value = xl_cell_to_rowcol(cell.get("r"))[1], cell.get("t"), cell.findtext("{*}v")
        if kind:
            yield place, texts[int(value)] if kind == "s" else value == "1"
        elif (code := formats[int(cell.get("s", 0))]) == _DATE_FORMAT:
            yield place, _DAY_ZERO + timedelta(int(value))
        else:
            yield place, round(Decimal(value), len(code.partition(".")[2]))


def _not_ours(file: object) -> str:
    return tr(
        "{file} was made or saved by another program, and adding to it could lose something, so it is left as it is. "
        "Choose another name, or a .csv table, which can be added to after editing.",
        file=file,
    )


def _too_large(file: object) -> str:
    return tr("{file} would have more rows or columns than a workbook can hold. Choose a .csv table.", file=file)

"""Rows of answers as CSV for spreadsheets, or as JSON Lines."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from desktop_vlm.folders.edits import plain

Cell = str | int | float | bool | None

MAX_CELL = 32_767  # Excel's limit, in UTF-16 units; it spills the rest of a cell into new rows

_SURROGATE = re.compile("[\ud800-\udfff]")


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """The file, piece by piece. Excel needs the BOM to read UTF-8."""
    yield "\ufeff".encode()
    for row in chain([columns], rows):
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_inert, row))
        yield line.getvalue().encode()


def to_jsonl(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """The file, piece by piece. A column whose name is taken gets a number, so that no value is lost."""
    names: dict[str, None] = {}
    for column in map(_spelled_out, columns):
        name, count = column, 1
        while name in names:
            name = f"{column} ({(count := count + 1)})"
        names[name] = None
    for row in rows:
        cells = (_spelled_out(cell) if isinstance(cell, str) else cell for cell in row)
        line = json.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False)
        # These three are line ends to some readers.
        yield re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line).encode() + b"\n"


def _spelled_out(text: str) -> str:
    """A byte of a name that is not UTF-8 becomes `\\xe9`, so that two such names stay apart."""

    def spell(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"

    return _SURROGATE.sub(spell, text)


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = plain(_spelled_out(cell))
    if unicodedata.normalize("NFKC", text[:1]).startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    # Where lists are written with semicolons, Excel starts a cell at each one and at each line, quoted or not.
    text = re.sub(r'([;\t\n][ "]*)(?=[=+\-@＝＋－＠])', r"\1'", text)  # noqa: RUF001
    if len(units := text.encode("utf-16-le")) > 2 * MAX_CELL:
        text = units[: 2 * (MAX_CELL - 1)].decode("utf-16-le", "ignore") + "…"
    return text

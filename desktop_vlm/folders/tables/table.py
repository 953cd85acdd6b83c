"""What a table of answers offers, and the plainest of its formats: JSON Lines."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from desktop_vlm.folders.cells import Typed, as_json
from desktop_vlm.folders.json_lines import JsonLines
from desktop_vlm.folders.text_files import is_unicode

IMAGE = "image"
MAX_CELL = 32_767  # Excel's limit, in UTF-16 units; it spills the rest of a cell into new rows

Value = Typed | float


class Table(Protocol):
    """Rows are known by number. A cell that is not set keeps its bytes."""

    damaged_lines: Sequence[int]  # counted from 1. They are no rows, and stay as they are

    def rows(self) -> Iterable[int]: ...

    def get(self, row: int, column: str) -> str:
        """Empty if there is no such cell."""

    def is_text(self, row: int, column: str) -> bool:
        """Not a formula, a list or the like, which words at its end would spoil."""

    def safe(self, text: str) -> str:
        """Text of ours as a cell must hold it."""

    def can_hold(self, row: int | None, column: str, text: str) -> bool:
        """Whether this text of ours can stand in the file's encoding, beside what that cell has."""

    def set(self, row: int, column: str, value: Value) -> None: ...

    def add(self, values: Mapping[str, Value]) -> int: ...

    def to_bytes(self, keep_sorted: bool = False) -> bytes:
        """With `keep_sorted`, new rows take their places among old ones that are in order, if nothing refers to any."""


def spelled_out(text: str) -> str:
    """A byte of a name that is not UTF-8 becomes `\\xe9`, so that two such names stay apart."""

    def spell(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"

    return re.sub("[\ud800-\udfff]", spell, text)


def printable(text: str) -> str:
    """As `spelled_out`, and so are control characters, but for tabs and new lines."""
    return re.sub("[\0-\x08\x0b-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", spelled_out(text))


def within_cell(text: str) -> str:
    if len(units := text.encode("utf-16-le")) > 2 * MAX_CELL:
        return units[: 2 * (MAX_CELL - 1)].decode("utf-16-le", "ignore") + "…"
    return text


def is_sorted(names: Iterable[str]) -> bool:
    return (listed := list(names)) == sorted(listed)


class JsonlTable:
    def __init__(self, data: bytes | None, columns: Sequence[str]) -> None:
        """Raises SidecarError."""
        self._lines, self._columns = JsonLines(data, IMAGE), columns
        self.damaged_lines: Sequence[int] = self._lines.damaged_lines
        names = [row[IMAGE] for row in self._lines.rows.values()]
        self._has_unread_names = not all(map(is_unicode, names))
        self._is_sorted = is_sorted(names) and list(self._lines.rows) == list(range(len(names)))

    def rows(self) -> Iterable[int]:
        return self._lines.rows.keys()

    def get(self, row: int, column: str) -> str:
        return "" if (value := self._lines.rows[row].get(column)) is None else str(value)

    def is_text(self, row: int, column: str) -> bool:
        return isinstance(self._lines.rows[row].get(column), str | None)

    def safe(self, text: str) -> str:
        return spelled_out(text)

    def can_hold(self, row: int | None, column: str, text: str) -> bool:
        if row is None:  # a name that cannot be read may be this very one
            return text.isascii() or not self._has_unread_names
        return text.isascii() or is_unicode(self.get(row, column))

    def set(self, row: int, column: str, value: Value) -> None:
        self._lines.set(row, column, as_json(value))

    def add(self, values: Mapping[str, Value]) -> int:
        return self._lines.add(dict.fromkeys(self._columns) | {name: as_json(each) for name, each in values.items()})

    def to_bytes(self, keep_sorted: bool = False) -> bytes:
        is_sorting = keep_sorted and self._is_sorted and not self.damaged_lines
        order = sorted(self.rows(), key=lambda row: self.get(row, IMAGE)) if is_sorting else None
        return self._lines.file.like(self._lines.text(order))

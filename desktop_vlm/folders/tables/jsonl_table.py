"""A table as JSON Lines: an object for each row."""

from collections.abc import Iterable, Mapping, Sequence

from desktop_vlm.folders.json_lines import JsonLines
from desktop_vlm.folders.tables.table import IMAGE, Value, is_sorted, spelled_out
from desktop_vlm.folders.text_files import is_unicode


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
        self._lines.set(row, column, value)

    def add(self, values: Mapping[str, Value]) -> int:
        return self._lines.add({**dict.fromkeys(self._columns), **values})

    def to_bytes(self, keep_sorted: bool = False) -> bytes:
        is_sorting = keep_sorted and self._is_sorted and not self.damaged_lines
        order = sorted(self.rows(), key=lambda row: self.get(row, IMAGE)) if is_sorting else None
        return self._lines.file.like(self._lines.text(order))

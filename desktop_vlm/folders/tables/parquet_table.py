"""A Parquet table. Columns in which nothing is set keep their types, and the file keeps its metadata."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as arrow
from pyarrow import parquet

from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.tables.table import IMAGE, Value, is_sorted, spelled_out
from desktop_vlm.language import tr

_TYPES = {str: arrow.string(), float: arrow.float64(), bool: arrow.bool_()}


class ParquetTable:
    damaged_lines: Sequence[int] = ()

    def __init__(self, data: bytes | None, columns: Mapping[str, type]) -> None:
        """A column's type is str, float or bool. Raises SidecarError."""
        try:
            self._old = parquet.ParquetFile(arrow.BufferReader(data)).read() if data else arrow.table({})
        except (arrow.ArrowException, OSError):
            raise SidecarError(_not_a_table) from None
        names = self._old.column_names
        if data and (IMAGE not in names or len(set(names)) < len(names)):
            raise SidecarError(_not_a_table)
        self._types, self._count = {name: _TYPES[kind] for name, kind in columns.items()}, int(self._old.num_rows)
        self._values: dict[str, list[Any]] = {}  # of the columns that have been looked at
        self._changed = set(columns) - set(names)
        self._is_sorted = is_sorted(self.get(row, IMAGE) for row in self.rows())

    def rows(self) -> Iterable[int]:
        return range(self._count)

    def get(self, row: int, column: str) -> str:
        return "" if (value := self._column(column)[row]) is None else str(value)

    def is_text(self, row: int, column: str) -> bool:
        return isinstance(self._column(column)[row], str | None)

    def safe(self, text: str) -> str:
        return spelled_out(text)

    def can_hold(self, row: int | None, column: str, text: str) -> bool:
        return True

    def set(self, row: int, column: str, value: Value) -> None:
        self._column(column)[row] = float(value) if isinstance(value, Decimal) else value
        self._changed.add(column)

    def add(self, values: Mapping[str, Value]) -> int:
        self._count += 1
        for column, value in values.items():
            self.set(self._count - 1, column, value)
        return self._count - 1

    def to_arrow(self) -> arrow.Table:
        names = dict.fromkeys([*self._old.column_names, *self._types, *sorted(self._changed)])
        return arrow.table({name: self._array(name) for name in names}, metadata=self._old.schema.metadata)

    def to_bytes(self, keep_sorted: bool = False) -> bytes:
        table, file = self.to_arrow(), arrow.BufferOutputStream()
        parquet.write_table(table.sort_by(IMAGE) if keep_sorted and self._is_sorted else table, file)
        return bytes(file.getvalue())

    def _column(self, name: str) -> list[Any]:
        if name not in self._values:
            self._values[name] = self._old[name].to_pylist() if name in self._old.column_names else []
        values = self._values[name]
        values += [None] * (self._count - len(values))
        return values

    def _array(self, name: str) -> Any:
        """A column of numbers in which a person has typed words becomes one of text."""
        if name not in self._changed:
            old = self._old[name]
            return arrow.chunked_array([*old.chunks, arrow.nulls(self._count - len(old), old.type)])
        values = self._column(name)
        try:
            return arrow.array(values, self._types.get(name, arrow.string()))
        except arrow.ArrowException:
            return arrow.array([None if value is None else str(value) for value in values], arrow.string())


def _not_a_table(file: object) -> str:
    return tr("{file} is not a Parquet table with one column “image”. Move it away, or choose another name.", file=file)

"""What the two formats of table have in common."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

IMAGE = "image"

Value = str | float | bool | None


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


def is_sorted(names: Iterable[str]) -> bool:
    return (listed := list(names)) == sorted(listed)

"""A JSON Lines file, changed a value at a time. All else in it stays to the letter."""

import json
import re
from collections.abc import Mapping
from typing import Any

from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.text_files import LINE_END, PADDING, TextFile, is_unicode, not_text
from desktop_vlm.language import tr

_DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[\s:,]*")


class JsonLines:
    def __init__(self, data: bytes | None, key: str) -> None:
        """A row is an object with text under `key`. Raises SidecarError if the file has other lines, and no row."""
        self.file = TextFile.read(data)
        body = self.file.text.rstrip(PADDING)
        self._is_unicode = is_unicode(body)
        self._lines = LINE_END.split(body) if body else []
        self._end = self.file.line_end or "\n"
        self._ends = [*LINE_END.findall(body), self._end] if body else []
        self.rows: dict[int, dict[str, Any]] = {}  # by line, from 0
        self.damaged_lines: list[int] = []  # from 1
        for number, line in enumerate(self._lines):
            if isinstance(row := _parse(line), dict) and isinstance(row.get(key), str):
                self.rows[number] = row
            elif line.strip():
                self.damaged_lines.append(number + 1)
        if (self.damaged_lines and not self.rows) or re.match(r"\s*\[\s*[{\]]", body):
            raise SidecarError(not_text if "\0" in body else lambda file: _not_rows(file, key))

    def add(self, row: Mapping[str, object]) -> int:
        self.rows[number := len(self._lines)] = dict(row)
        self._lines.append(self._dump(row))
        self._ends.append(self._end)
        return number

    def set(self, number: int, column: str, value: object) -> None:
        line, text = self._lines[number], self._dump(value)
        if span := _span(line, column):
            self._lines[number] = line[: span[0]] + text + line[span[1] :]
        else:
            self._lines[number] = f"{line.rstrip()[:-1]}, {self._dump(column)}: {text}}}"
        self.rows[number][column] = value

    def text(self, order: list[int] | None = None) -> str:
        return "".join(self._lines[number] + self._ends[number] for number in order or range(len(self._lines)))

    def _dump(self, value: object) -> str:
        """In a code page's file, its own bytes stay bytes, and other letters are escaped."""
        is_raw = not self._is_unicode and isinstance(value, str) and not is_unicode(value)
        text = json.dumps(value, ensure_ascii=not self._is_unicode and not is_raw)
        # The last three are line ends to some readers.
        awkward = "[\ud800-\udc7f\udd00-\udfff]" if is_raw else "[\ud800-\udfff\x85\u2028\u2029]"
        return re.sub(awkward, lambda match: f"\\u{ord(match[0]):04x}", text)


def _parse(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _span(line: str, column: str) -> tuple[int, int] | None:
    """Where a column's value stands in a valid row."""

    def skip(position: int) -> int:
        match = _PUNCTUATION.match(line, position)
        return match.end() if match else position

    span, position = None, skip(line.index("{") + 1)
    while line[position] != "}":
        name, position = _DECODER.raw_decode(line, position)
        start = skip(position)
        position = _DECODER.raw_decode(line, start)[1]
        if name == column:
            span = start, position
        position = skip(position)
    return span


def _not_rows(file: object, key: str) -> str:
    return tr('{file} is not JSON Lines with "{key}" in each row. Repair it, or move it away.', file=file, key=key)

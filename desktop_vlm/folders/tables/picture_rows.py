"""Which of a table's rows are a picture's own, however its path was spelled, and what a new row calls it."""

import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from desktop_vlm.folders.stamps import Identities, Identity
from desktop_vlm.folders.tables.table import IMAGE, Table
from desktop_vlm.history.job_results import Row


class PictureRows:
    """A relative path in a table starts from the table's folder, so that it means one file wherever a job is run."""

    def __init__(self, table: Table, folder: Path, known_names: Mapping[str, Path]) -> None:
        """`known_names` are the pictures that earlier jobs on this table knew by each name."""
        self._table, self._folder, self._known_names, self._identities = table, folder, known_names, Identities()
        self._by_file: dict[Identity, list[int]] = {}
        self._by_name: dict[str, list[int]] = {}  # those that lead to no file
        for number in table.rows():
            name = table.get(number, IMAGE)
            path = next(filter(os.path.lexists, (folder / each for each in spellings(name))), None)
            if path := path or known_names.get(name):
                self._by_file.setdefault(self._identities.of(path), []).append(number)
            else:
                self._by_name.setdefault(name, []).append(number)

    def of(self, row: Row) -> list[int]:
        if _is_piped(row):  # another picture each time
            return []
        if found := self._by_file.get(self._identities.of(row.path)) or self._by_name.get(self.name(row)):
            return found
        # A name that leads nowhere from the table's folder is the first picture's that is given by that name.
        is_free = self._known_names.get(row.name, row.path) == row.path
        return self._by_name.pop(self._table.safe(row.name), []) if is_free else []

    def name(self, row: Row) -> str:
        """As it was typed, if that leads to the picture from the table's folder too."""
        is_plain, identity = str(row.path) in (row.name, f"{self._folder}{os.sep}{row.name}"), self._identities.of
        if is_plain or _is_piped(row) or identity(self._folder / row.name) == identity(row.path):
            return self._table.safe(row.name)
        try:
            return self._table.safe(os.path.relpath(row.path, self._folder))
        except ValueError:  # on another drive
            return self._table.safe(str(row.path))


def _is_piped(row: Row) -> bool:
    return row.name == "-" or (os.path.exists(row.path) and row.path.is_fifo())  # noqa: PTH110  (never raises)


def spellings(name: str) -> Iterator[str]:
    """As it stands; and then as it may have stood before a spreadsheet, a typist or another system had it."""
    for text in dict.fromkeys((name, name.removeprefix("'"), name.strip(), name.strip().replace("\\", "/"))):
        yield from dict.fromkeys((text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)))

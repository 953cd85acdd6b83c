"""Who wrote a text that stands in a file. This outlives jobs, so it is kept as digests and never as words."""

import os
from collections.abc import Iterable
from pathlib import Path

from desktop_vlm.history.checksums import digest
from desktop_vlm.history.database import Database


def note_caption(database: Database, picture: Path, text: str) -> None:
    """A caption that a person edited, and had written."""
    path = os.fsencode(picture)
    with database.writing() as sql:
        values = digest(path), len(text), digest(path, text.encode())
        sql.execute("INSERT OR IGNORE INTO own_captions VALUES (?, ?, ?)", values)


def captions_in(database: Database, picture: Path, text: str) -> list[str]:
    """Those of a person's captions for this picture that the text holds."""
    path = os.fsencode(picture)
    with database.reading() as sql:
        query = "SELECT caption, CAST(length AS INTEGER) FROM own_captions WHERE picture = ? AND length > 0"
        known = dict(sql.execute(query, (digest(path),)))
    parts = (text[start : start + size] for size in set(known.values()) for start in range(len(text) - size + 1))
    return [part for part in parts if digest(path, part.encode()) in known]


def note_errors(database: Database, cells: Iterable[str]) -> None:
    """What we wrote into a table's `error` column, where people write notes too."""
    if digests := [(digest(cell.encode()),) for cell in cells]:
        with database.writing() as sql:
            sql.executemany("INSERT OR IGNORE INTO own_errors VALUES (?)", digests)


def is_our_error(database: Database, cell: str) -> bool:
    with database.reading() as sql:
        key = digest(cell.encode(errors="replace"))
        return bool(sql.execute("SELECT 1 FROM own_errors WHERE error = ?", (key,)).fetchone())

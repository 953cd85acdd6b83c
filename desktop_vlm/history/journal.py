"""What each file held before a job wrote to it.

An entry is made before its file is touched, and nothing records whether the write then happened: the file's bytes
tell. So there is no moment at which a kill leaves the journal wrong.
"""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from desktop_vlm.history.database import Database

_OF_BATCH = "NOT undone AND job IN (SELECT id FROM jobs WHERE batch = ?)"


@dataclass(frozen=True)
class Contents:
    data: bytes | None  # None if there is no file
    time: int = 0  # of its last change, in nanoseconds


@dataclass(frozen=True)
class Entry:
    old: Contents
    new_digest: bytes


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def rewind(contents: Contents, entries: Sequence[Entry]) -> Contents:
    """A file without these writes, as far back as nobody else has changed it."""
    for entry in reversed(entries):
        if contents.data is not None and digest(contents.data) == entry.new_digest:
            contents = entry.old
    return contents


@dataclass(frozen=True)
class Journal:
    database: Database
    job: int
    batch: int

    def note(self, path: Path, old: Contents, new: bytes) -> None:
        with self.database.writing() as sql:
            sql.execute(
                "INSERT INTO writes (job, path, old, old_time, new_digest) VALUES (?, ?, ?, ?, ?)",
                (self.job, os.fsencode(path), old.data, old.time, digest(new)),
            )

    def retract(self, path: Path) -> None:
        """The last entry, for a write that is known to have failed: such a job must not pass for one that wrote."""
        with self.database.writing() as sql:
            last = "SELECT max(id) FROM writes WHERE job = ? AND path = ?"
            sql.execute(f"DELETE FROM writes WHERE id = ({last})", (self.job, os.fsencode(path)))

    def entries(self, path: Path, every_shard: bool = False) -> list[Entry]:
        """Oldest first."""
        with self.database.reading() as sql:
            whose, key = (_OF_BATCH, self.batch) if every_shard else ("NOT undone AND job = ?", self.job)
            query = f"SELECT old, old_time, new_digest FROM writes WHERE {whose} AND path = ? ORDER BY id"
            found = sql.execute(query, (key, os.fsencode(path)))
            return [Entry(Contents(old, time), new_digest) for old, time, new_digest in found]

    def paths(self) -> list[Path]:
        with self.database.reading() as sql:
            found = sql.execute(f"SELECT DISTINCT path FROM writes WHERE {_OF_BATCH} ORDER BY path", (self.batch,))
            return [Path(os.fsdecode(path)) for (path,) in found]

    def is_empty(self) -> bool:
        with self.database.reading() as sql:
            return not sql.execute(f"SELECT 1 FROM writes WHERE {_OF_BATCH} LIMIT 1", (self.batch,)).fetchone()

    def is_overlaid(self, path: Path) -> bool:
        """Whether a later job has written to the file too, and has not been undone."""
        with self.database.reading() as sql:
            query = "SELECT batch FROM writes JOIN jobs ON jobs.id = job WHERE path = ? AND NOT undone"
            last = sql.execute(f"{query} ORDER BY writes.id DESC LIMIT 1", (os.fsencode(path),)).fetchone()
            return bool(last and last[0] != self.batch)

    def mark_undone(self, paths: Iterable[Path]) -> None:
        with self.database.writing() as sql:
            sql.executemany(
                f"UPDATE writes SET undone = 1 WHERE {_OF_BATCH} AND path = ?",
                ((self.batch, os.fsencode(path)) for path in paths),
            )

    def note_own_words(self, picture: Path, text: str) -> None:
        with self.database.writing() as sql:
            sql.execute("INSERT OR IGNORE INTO own_words VALUES (?, ?)", (os.fsencode(picture), text))

    def own_words(self, picture: Path) -> list[str]:
        """The captions for this picture that a person edited, in any job, and had written."""
        with self.database.reading() as sql:
            found = sql.execute("SELECT text FROM own_words WHERE picture = ?", (os.fsencode(picture),))
            return [text for (text,) in found]

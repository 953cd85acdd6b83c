"""What each file held before a job wrote to it.

An entry is made before its file is touched, and nothing records whether the write then happened: the file's bytes
show it. So there is no moment at which a kill leaves the journal wrong. An entry goes only once its file is as it was.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from desktop_vlm.errors import Error, StorageError
from desktop_vlm.history import splices
from desktop_vlm.history.checksums import digest
from desktop_vlm.history.database import Damage, Database, is_sound
from desktop_vlm.language import tr, trn

_OF_BATCH = "job IN (SELECT id FROM jobs WHERE batch = ?)"
_IS_SOUND = is_sound("writes")
_SHOWN = 5  # damaged entries, by name


class EntryState(IntEnum):
    """An entry's column `undone`."""

    PENDING = 0
    LEFT = 2  # undo found the file edited or deleted. Should it come back as we wrote it, it can still be undone
    DAMAGED = 3


class DamagedEntry(Error):
    """What one file held is no longer known."""


@dataclass(frozen=True)
class Contents:
    data: bytes | None  # None if there is no file
    time: int = 0  # of its last change, in nanoseconds


@dataclass(frozen=True)
class JournalEntry:
    old: Contents
    new_digest: bytes
    old_digest: bytes | None = None  # if there is one, `old` holds only the splices that lead back from the new file

    def began_with(self, contents: Contents) -> bool:
        if self.old_digest is None or contents.data is None:
            return contents.data == self.old.data
        return digest(contents.data) == self.old_digest


def rewind(contents: Contents, entries: Sequence[JournalEntry]) -> Contents:
    """A file without these writes, as far back as nobody else has changed it."""
    for entry in reversed(entries):
        if (new := contents.data) is not None and digest(new) == entry.new_digest:
            contents = entry.old
            if entry.old_digest:
                contents = Contents(splices.apply(new, splices.unpack(contents.data or b"")), contents.time)
    return contents


def check(database: Database) -> None:
    """Before an undo. Entries that are found damaged are set aside, with a StorageError that names their files."""
    with database.writing() as sql:
        if sql.execute("PRAGMA quick_check(writes)").fetchone() != ("ok",):
            raise Damage
        sql.execute("REINDEX writes")  # a damaged index would hide entries
        query = f"SELECT id, job, CAST(path AS BLOB) FROM writes WHERE NOT {_IS_SOUND}"
        damaged = sql.execute(query).fetchall()
        sql.executemany(
            f"UPDATE writes SET undone = {EntryState.DAMAGED} WHERE id = ? OR (job, path) = (?, ?)", damaged
        )
    if damaged:
        raise StorageError(
            trn(
                "The history is damaged where it kept the old contents of {count:,} file, which will be left as it is "
                "now: {files}. Nothing has been changed. Undo again to take back the rest.",
                "The history is damaged where it kept the old contents of {count:,} files, which will be left as they "
                "are now: {files}. Nothing has been changed. Undo again to take back the rest.",
                len(damaged),
                files=", ".join(os.fsdecode(path or b"") for _, _, path in damaged[:_SHOWN]),
            )
        )


def last_pending(database: Database) -> tuple[int, int]:
    """The newest pending entry and its job, or zeros."""
    with database.reading() as sql:
        found = sql.execute("SELECT id, job FROM writes WHERE NOT undone ORDER BY id DESC LIMIT 1").fetchone()
        return found or (0, 0)


def left_since(database: Database, entry: int) -> list[tuple[int, Path, bytes]]:
    """The job, path and new digest of each later entry that an undo has left. Newest first."""
    with database.reading() as sql:
        query = f"SELECT job, path, new_digest FROM writes WHERE undone = {EntryState.LEFT} AND id > ? ORDER BY id DESC"
        return [(job, Path(os.fsdecode(path)), new) for job, path, new in sql.execute(query, (entry,))]


@dataclass(frozen=True)
class Journal:
    database: Database
    job: int
    batch: int

    def add(self, path: Path, old: Contents, new: bytes, change: Iterable[splices.Splice] | None = None) -> None:
        """With the `change` that makes `new` of `old`, no copy of the file is kept."""
        kept, old_digest = old.data, None
        if change is not None and old.data is not None:
            kept, old_digest = splices.pack(splices.invert(old.data, change)), digest(old.data)
        with self.database.writing() as sql:
            sql.execute(
                "INSERT INTO writes (job, path, old, old_time, old_digest, new_digest) VALUES (?, ?, ?, ?, ?, ?)",
                (self.job, os.fsencode(path), kept, old.time, old_digest, digest(new)),
            )

    def retract(self, path: Path) -> None:
        """The last entry, for a write that is known to have failed: such a job must not pass for one that wrote."""
        with self.database.writing() as sql:
            last = "SELECT max(id) FROM writes WHERE job = ? AND path = ?"
            sql.execute(f"DELETE FROM writes WHERE id = ({last})", (self.job, os.fsencode(path)))

    def entries(self, path: Path, for_undo: bool = False) -> list[JournalEntry]:
        """Oldest first: this job's pending ones; or `for_undo`, those of all its shards, left ones too."""
        whose = f"undone != {EntryState.DAMAGED} AND {_OF_BATCH}" if for_undo else "NOT undone AND job = ?"
        query = f"SELECT {_IS_SOUND}, old, old_time, new_digest, old_digest FROM writes WHERE {whose}"
        with self.database.reading() as sql:
            key = self.batch if for_undo else self.job
            found = sql.execute(f"{query} AND path = ? ORDER BY id", (key, os.fsencode(path))).fetchall()
        if not all(is_whole for is_whole, *_ in found):
            raise DamagedEntry(
                tr("{path} is left alone, as the history is damaged where it kept its old contents.", path=path)
            )
        return [JournalEntry(Contents(old, time), *digests) for _, old, time, *digests in found]

    def paths(self, state: EntryState = EntryState.PENDING) -> list[Path]:
        query = f"SELECT DISTINCT CAST(path AS BLOB) FROM writes WHERE undone = ? AND {_OF_BATCH} ORDER BY path"
        with self.database.reading() as sql:
            return [Path(os.fsdecode(path)) for (path,) in sql.execute(query, (state, self.batch)) if path]

    def is_empty(self) -> bool:
        with self.database.reading() as sql:
            query = f"SELECT 1 FROM writes WHERE NOT undone AND {_OF_BATCH} LIMIT 1"
            return not sql.execute(query, (self.batch,)).fetchone()

    def has_later_write(self, path: Path) -> bool:
        """Whether a later job has written to the file too, and has not been undone."""
        with self.database.reading() as sql:
            query = "SELECT batch FROM writes JOIN jobs ON jobs.id = job WHERE path = ? AND NOT undone"
            last = sql.execute(f"{query} ORDER BY writes.id DESC LIMIT 1", (os.fsencode(path),)).fetchone()
            return bool(last and last[0] != self.batch)

    def close(self, restored: Iterable[Path], left: Iterable[Path]) -> None:
        which = f"undone != {EntryState.DAMAGED} AND {_OF_BATCH} AND path = ?"
        with self.database.writing() as sql:
            for action, paths in (
                ("DELETE FROM writes", restored),
                (f"UPDATE writes SET undone = {EntryState.LEFT}", left),
            ):
                sql.executemany(f"{action} WHERE {which}", ((self.batch, os.fsencode(path)) for path in paths))

    def pictures_by_name(self, table: Path) -> dict[str, Path]:
        """For each name that jobs on this table were given, the first picture that it meant."""
        wrote = f"SELECT job FROM writes WHERE path = ? AND undone != {EntryState.DAMAGED}"
        query = f"SELECT name, path FROM pictures WHERE job IN ({wrote}) AND {is_sound('pictures')} ORDER BY id DESC"
        with self.database.reading() as sql:
            return {name: Path(os.fsdecode(path)) for name, path in sql.execute(query, (os.fsencode(table),))}


# Who wrote a text that stands in a file. This outlives jobs, so it is kept as digests and never as words.
def record_caption(database: Database, picture: Path, text: str) -> None:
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


def record_remarks(database: Database, cells: Iterable[str]) -> None:
    """What we wrote into a table's `error` and `review` columns, where people write notes too."""
    if digests := [(digest(cell.encode()),) for cell in cells]:
        with database.writing() as sql:
            sql.executemany("INSERT OR IGNORE INTO own_errors VALUES (?)", digests)


def is_our_remark(database: Database, cell: str) -> bool:
    with database.reading() as sql:
        key = digest(cell.encode(errors="replace"))
        return bool(sql.execute("SELECT 1 FROM own_errors WHERE error = ?", (key,)).fetchone())

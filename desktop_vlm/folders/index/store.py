"""The index's SQLite file. It is a cache: what is damaged is made again, and without a disk the work goes on."""

import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import xxhash

from desktop_vlm import paths
from desktop_vlm.language import tr
from desktop_vlm.wording import size, whole_characters

MOST_BYTES = 2_000_000_000  # about 700,000 pictures
_ROOMY = 0.8  # of that. Beyond it, the folders that were searched longest ago are forgotten
_DAY_S = 86_400
_KEPT_UNSEARCHED_S = 365 * _DAY_S
_KEPT_DROPPED_S = 30 * _DAY_S  # a picture that has gone may yet turn up in another folder
_BUSY_TIMEOUT_S = 30
_PAGE_BYTES = 8192
_AT_ONCE = 500  # keys in one statement

_NAME = "pictures-1.sqlite"  # another layout takes another name
_TABLES = f"""
    PRAGMA page_size = {_PAGE_BYTES};
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS folders (folder BLOB PRIMARY KEY, used REAL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS files (
        folder BLOB, name BLOB, stamp BLOB, content BLOB, pixels BLOB, checksum BLOB, PRIMARY KEY (folder, name)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS facts (key BLOB, kind TEXT, value BLOB, checksum BLOB, dropped REAL, UNIQUE (key, kind));
    CREATE INDEX IF NOT EXISTS dropped_facts ON facts (dropped) WHERE dropped IS NOT NULL;
    PRAGMA user_version = 1;
    COMMIT;
"""
_IS_UNUSED = "key NOT IN (SELECT content FROM files UNION ALL SELECT pixels FROM files)"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)

T = TypeVar("T")


class FileRow(NamedTuple):
    folder: bytes  # its real path
    name: bytes
    stamp: bytes  # while this is the same, so is the file
    content: bytes  # a digest of its bytes and of its sidecar's turn
    pixels: bytes  # a digest of its picture, which outlasts a change of keywords inside the file


class Fact(NamedTuple):
    key: bytes  # a file's `content` or `pixels`
    kind: str
    value: bytes


class Store:
    """Each call is a transaction on a connection of its own, so any thread or process may call, or erase the file.

    What may not or cannot be written to the disk is held in memory.
    """

    def __init__(self, is_on_disk: bool, warn: Callable[[str], None]) -> None:
        self._warn, self._can_read, self.can_write = warn, is_on_disk, is_on_disk
        self._unsaved_rows: dict[bytes, dict[bytes, FileRow]] = {}  # by folder and name
        self._unsaved_facts: dict[tuple[bytes, str], bytes] = {}

    def files(self, folder: bytes, kind: str, take: Callable[[FileRow, bytes | None], None]) -> None:
        """Give each of a folder's rows, with the fact of this kind about its pixels."""

        def read(sql: sqlite3.Connection) -> None:
            for name, stamp, content, pixels, of_row, value, of_value in sql.execute(
                "SELECT name, stamp, content, pixels, files.checksum, value, facts.checksum FROM files "
                "LEFT JOIN facts ON key = pixels AND kind = ? WHERE folder = ?",
                (kind, folder),
            ):
                if _is_sound(row := FileRow(folder, name, stamp, content, pixels), of_row):
                    take(row, value if _is_sound((pixels, encoded, value), of_value) else None)

        encoded = kind.encode()
        self._run(read)
        rows = list(self._unsaved_rows.get(folder, {}).values())
        values = self.facts([row.pixels for row in rows], kind)
        for row in rows:
            take(row, values.get(row.pixels))

    def facts(self, keys: Sequence[bytes], kind: str) -> dict[bytes, bytes]:
        def read(sql: sqlite3.Connection) -> dict[bytes, bytes]:
            return {
                key: value
                for some in (keys[start : start + _AT_ONCE] for start in range(0, len(keys), _AT_ONCE))
                for key, value, checksum in sql.execute(
                    f"SELECT key, value, checksum FROM facts WHERE kind = ? AND key IN ({','.join('?' * len(some))})",
                    (kind, *some),
                )
                if _is_sound((key, kind.encode(), value), checksum)
            }

        unsaved = {key: self._unsaved_facts[key, kind] for key in keys if (key, kind) in self._unsaved_facts}
        return ((self._run(read) if len(unsaved) < len(keys) else None) or {}) | unsaved

    def put(self, rows: Collection[FileRow] = (), facts: Collection[Fact] = ()) -> None:
        def write(sql: sqlite3.Connection) -> bool:
            _drop(sql, ((row.folder, row.name) for row in rows))
            sql.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", ((*row, _checksum(row)) for row in rows))
            _use(sql, {row.folder for row in rows})
            sql.executemany(
                "REPLACE INTO facts VALUES (?, ?, ?, ?, NULL)",
                ((*fact, _checksum((fact.key, fact.kind.encode(), fact.value))) for fact in facts),
            )
            return True

        if (rows or facts) and not self._run(write, is_writing=True):
            for row in rows:
                self._unsaved_rows.setdefault(row.folder, {})[row.name] = row
            self._unsaved_facts.update({(fact.key, fact.kind): fact.value for fact in facts})

    def tidy(self, used: Collection[bytes], gone: Collection[tuple[bytes, bytes]]) -> None:
        """Note that these folders were searched and these files (folder and name) have gone, and keep the limits."""

        def write(sql: sqlite3.Connection) -> None:
            _use(sql, used)
            _drop(sql, gone)
            expiry = time.time() - _KEPT_DROPPED_S
            if sql.execute("SELECT 1 FROM facts WHERE dropped < ?", (expiry,)).fetchone():
                sql.execute(f"DELETE FROM facts WHERE dropped < ? AND {_IS_UNUSED}", (expiry,))
                sql.execute("UPDATE facts SET dropped = NULL WHERE dropped < ?", (expiry,))
            _forget_folders(sql, set(used))

        self._run(write, is_writing=True)

    def _run(self, work: Callable[[sqlite3.Connection], T], is_writing: bool = False) -> T | None:
        """None if there is no file to read, or it cannot be used."""
        if not (self.can_write if is_writing else self._can_read):
            return None
        if not os.path.exists(file := paths.index() / _NAME) and not is_writing:  # noqa: PTH110  (it never raises)
            return None
        for is_last_try in (False, True):  # it may be erased, or found damaged, during the first
            try:
                with closing(_connect(file)) as sql, sql:
                    sql.execute("BEGIN IMMEDIATE" if is_writing else "BEGIN")
                    return work(sql)
            except (sqlite3.DatabaseError, OSError, UnicodeDecodeError) as error:  # a message may quote damaged bytes
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
                if not is_last_try and code in _DAMAGE and not isinstance(error, OSError):
                    self._start_afresh(file)
                elif is_writing and (is_last_try or code == sqlite3.SQLITE_BUSY):
                    self._stop_writing(file, error, code == sqlite3.SQLITE_FULL)
                    break
        return None

    def _start_afresh(self, file: Path) -> None:
        with suppress(OSError):
            Path(f"{file}-journal").unlink(missing_ok=True)  # first, or it would be played back into the new file
            file.unlink()
            self._warn(tr("The search index was damaged, so it is being made again."))

    def _stop_writing(self, file: Path, error: Exception, is_full: bool) -> None:
        self.can_write = False
        cause: str = getattr(error, "strerror", None) or str(error)
        if is_full:
            cause = tr("its disk is full, or it has reached {limit}", limit=size(MOST_BYTES))
        self._warn(
            tr(
                "The search index in {folder} cannot be saved ({cause}), so new pictures will be looked at again next "
                "time.",
                folder=whole_characters(file.parent),
                cause=cause,
            )
        )


def _connect(file: Path) -> sqlite3.Connection:
    """With a rollback journal, as a write-ahead log needs memory that machines with a network home do not share."""
    if not file.exists():
        paths.make_private(file.parent)
        with suppress(FileExistsError):  # closing another's file would end this process's locks on it
            file.touch(0o600, exist_ok=False)
    sql = sqlite3.connect(file, _BUSY_TIMEOUT_S, isolation_level=None)
    try:
        sql.text_factory = bytes
        if sql.execute("PRAGMA user_version").fetchone() != (1,):
            sql.executescript(_TABLES)
        sql.execute("PRAGMA synchronous = NORMAL")
        sql.execute("PRAGMA secure_delete = ON")
        sql.execute(f"PRAGMA max_page_count = {MOST_BYTES // _PAGE_BYTES}")
    except BaseException:
        sql.close()
        raise
    return sql


def _checksum(parts: Iterable[bytes]) -> bytes:
    return xxhash.xxh3_64_digest(b"\0".join(parts))


def _is_sound(parts: Iterable[bytes], checksum: object) -> bool:
    try:
        return _checksum(parts) == checksum
    except TypeError:  # missing, or damaged into another type
        return False


def _use(sql: sqlite3.Connection, folders: Iterable[bytes]) -> None:
    sql.executemany("REPLACE INTO folders VALUES (?, ?)", ((folder, time.time()) for folder in folders))


def _drop(sql: sqlite3.Connection, files: Iterable[tuple[bytes, bytes]]) -> None:
    for file in files:
        if keys := sql.execute("SELECT content, pixels FROM files WHERE folder = ? AND name = ?", file).fetchone():
            sql.execute("DELETE FROM files WHERE folder = ? AND name = ?", file)
            sql.execute("UPDATE facts SET dropped = ? WHERE key IN (?, ?)", (time.time(), *keys))


def _forget_folders(sql: sqlite3.Connection, in_use: Collection[bytes]) -> None:
    """A folder that is missing is not forgotten for that, as it may be on a drive that is not plugged in."""
    [(pages,)] = sql.execute("SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count")
    is_crowded = pages * _PAGE_BYTES > _ROOMY * MOST_BYTES
    to_go = sql.execute("SELECT count(*) FROM files").fetchone()[0] / 4 if is_crowded else 0
    before = time.time() - (0 if is_crowded else _KEPT_UNSEARCHED_S)
    old = sql.execute("SELECT folder FROM folders WHERE used < ? ORDER BY used", (before,)).fetchall()
    forgotten = 0
    for (folder,) in old:
        if folder not in in_use and not (is_crowded and forgotten > to_go):
            forgotten += sql.execute("DELETE FROM files WHERE folder = ?", (folder,)).rowcount
            sql.execute("DELETE FROM folders WHERE folder = ?", (folder,))
    if forgotten or is_crowded:
        sql.execute(f"DELETE FROM facts WHERE {_IS_UNUSED}")

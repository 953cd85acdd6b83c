"""The SQLite file: opening it, migrating it, and sharing it between threads and processes."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Self

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import StorageError
from desktop_vlm.files import locked, storing
from desktop_vlm.history import checksums, migrations
from desktop_vlm.language import joined, tr
from desktop_vlm.progress import unreported

_APPLICATION = int.from_bytes(b"DVLM")
_BUSY_TIMEOUT_S = 120
_DEFINITION = checksums.of("type, tbl_name, sql")


class Damage(sqlite3.DatabaseError):
    """The file as a whole cannot be trusted, or is some other program's. Raising this has it set aside."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def is_sound(table: str) -> str:
    """SQL for whether a row is as it was written."""
    return f"(checksum IS {checksums.of(migrations.CHECKED[table])})"


def elsewhere() -> str:
    """The `otherwise` of `files.storing`."""
    return tr("name another file in DESKTOP_VLM_HISTORY")


def default_path() -> Path:
    """Many machines can share a home and its models, and still each keep a history on a disk that locks reliably."""
    chosen = os.environ.get("DESKTOP_VLM_HISTORY")
    return Path(chosen).expanduser().absolute() if chosen else paths.home() / "history.sqlite"


class Database:
    """Opened on first use. Threads may share one; their transactions run one at a time.

    It keeps SQLite's rollback journal. A write-ahead log would be quicker, but needs memory shared by every process,
    which machines with a home on a network disk do not have.
    """

    def __init__(self, path: Path | None = None, warn: Callable[[str], None] = lambda _: None) -> None:
        """`warn` is called with a message on damage that was recovered from."""
        self.path: Path | None = path or default_path()
        self.warn = warn
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    @classmethod
    def in_memory(cls) -> Self:
        database = cls()
        database.path = None
        return database

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """All or nothing, and on the disk when the block ends. Blocks may nest; the outermost commits."""
        return self._transaction("BEGIN IMMEDIATE")

    def scrub(self) -> None:
        """Rewrite the file. Deleting overwrites a row, but not the copies left behind when rows moved between pages."""
        with self._lock, suppress(sqlite3.OperationalError):  # no room for the copy; the deletion itself stands
            if self._connection and not self._connection.in_transaction:
                self._connection.execute("VACUUM")

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._connection and self._connection.in_transaction:
                yield self._connection
                return
            try:
                connection = self._connection or self._open()
                connection.execute(begin)
                with connection:
                    yield connection
            except sqlite3.ProgrammingError:
                raise
            except sqlite3.DatabaseError as error:
                self.close()
                if _is_damage(error):
                    raise StorageError(joined(" ", [self._set_aside(), tr("Try again.")])) from error
                raise StorageError(self._explain(error)) from error

    def _open(self) -> sqlite3.Connection:
        try:
            return self._connect()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes
            if isinstance(error, sqlite3.DatabaseError) and not _is_damage(error):
                raise
        self.warn(self._set_aside())
        return self._connect()

    def _connect(self) -> sqlite3.Connection:
        if self.path:
            with storing(self.path.parent, elsewhere()):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                if not self.path.exists():
                    self.path.touch(0o600)  # it will tell what is in a person's pictures
                self._inode = self.path.stat().st_ino
        connection = sqlite3.connect(
            self.path or ":memory:", _BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        connection.text_factory = lambda data: data.decode(errors="replace")  # damage is for checksums to find
        try:
            checksums.define_functions(connection)
            number = self._format(connection)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA journal_mode = TRUNCATE")  # whose commit, unlike a deletion, is synced
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA secure_delete = ON")
            if number < len(migrations.MIGRATIONS):
                self._migrate(connection)
            defined = f"SELECT name, {_DEFINITION} FROM sqlite_master"
            if connection.execute(f"SELECT * FROM definitions EXCEPT {defined}").fetchone():
                raise Damage
            for table, columns in migrations.CHECKED.items():
                checksums.maintain(connection, table, columns)
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        if 0 < number < len(migrations.MIGRATIONS):
            self.scrub()
        return connection

    def _format(self, connection: sqlite3.Connection) -> int:
        number, application, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != _APPLICATION:
            raise Damage
        if number > len(migrations.MIGRATIONS):
            raise StorageError(
                tr(
                    "{path} was written by a newer Desktop VLM. Update the app, or name another file in "
                    "DESKTOP_VLM_HISTORY.",
                    path=self.path,
                )
            )
        return int(number)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            for migration in migrations.MIGRATIONS[self._format(connection) :]:  # another process may have been first
                for statement in migration:
                    connection.execute(statement)
            connection.execute("DELETE FROM definitions")
            connection.execute(f"INSERT INTO definitions SELECT name, {_DEFINITION} FROM sqlite_master")
            connection.execute(f"PRAGMA application_id = {_APPLICATION}")
            connection.execute(f"PRAGMA user_version = {len(migrations.MIGRATIONS)}")

    def _set_aside(self) -> str:
        assert self.path
        names = (f"{self.path.name}.damaged-{time.strftime('%Y-%m-%d')}-{number}" for number in count(1))
        with storing(self.path.parent, elsewhere()), locked(Path(f"{self.path}.lock"), Cancel(), unreported):
            if not self.path.exists() or self.path.stat().st_ino != self._inode:
                return tr(
                    "{path} was damaged, and another Desktop VLM has set it aside. A new one has been started.",
                    path=self.path,
                )
            aside = next(path for path in map(self.path.with_name, names) if not path.exists())
            with suppress(FileNotFoundError):  # first, or it would be played back into the new file
                Path(f"{self.path}-journal").rename(f"{aside}-journal")
            self.path.rename(aside)
        return tr(
            "{path} was damaged, and is kept as {aside}. Earlier jobs cannot be resumed or undone.",
            path=self.path,
            aside=aside.name,
        )

    def _explain(self, error: sqlite3.DatabaseError) -> str:
        if _code(error) == sqlite3.SQLITE_FULL:
            return tr(
                "The disk that holds {path} is full. Free some space, or name another file in DESKTOP_VLM_HISTORY.",
                path=self.path,
            )
        if _code(error) == sqlite3.SQLITE_BUSY:
            return tr(
                "Another program has kept {path} locked for {seconds} seconds. Close it, and try again.",
                path=self.path,
                seconds=_BUSY_TIMEOUT_S,
            )
        if _code(error) in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH):
            return tr(
                "{path} may be damaged ({error}). Try again; if that fails too, move it away.",
                path=self.path,
                error=error,
            )
        return tr(
            "Cannot use {path} ({error}). See that its disk is writable and has room, or name another file in "
            "DESKTOP_VLM_HISTORY.",
            path=self.path,
            error=error,
        )


def _code(error: sqlite3.DatabaseError) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF  # the rest is detail


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

"""Checksums on rows. SQLite has none, and would give a value with a changed byte as if it were right."""

import hashlib
import sqlite3
import zlib


def digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()


def of(columns: str) -> str:
    """SQL for the checksum of these columns. Text goes as bytes, as Python refuses text that is damaged."""
    names = columns.split(", ")
    types = " || ".join(f"typeof({name})" for name in names)
    values = ", ".join(f"iif(typeof({name}) = 'text', CAST({name} AS BLOB), {name})" for name in names)
    return f"checksum({types}, {values})"


def define_functions(connection: sqlite3.Connection) -> None:
    connection.create_function("checksum", -1, _checksum, deterministic=True)
    connection.create_function("digest", -1, digest, deterministic=True)


def maintain(connection: sqlite3.Connection, table: str, columns: str) -> None:
    """With triggers that last only as long as the connection, so that other programs can still use the file."""
    for name, event in (("added", "INSERT"), ("changed", f"UPDATE OF {columns}")):
        connection.execute(
            f"CREATE TEMP TRIGGER checksum_{table}_{name} AFTER {event} ON main.{table} "
            f"BEGIN UPDATE {table} SET checksum = {of(columns)} WHERE rowid = new.rowid; END"
        )


def _checksum(*values: object) -> int:
    total = 0
    for value in values:
        data = value if isinstance(value, bytes) else repr(value).encode()
        total = zlib.crc32(data, zlib.crc32(len(data).to_bytes(8), total))
    return total

"""Keeping, finding and deleting conversations."""

import io
import math
import os
import sqlite3
import time
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image, ImageOps

from desktop_vlm import paths
from desktop_vlm.documents.loader import open_document
from desktop_vlm.engine import feature_files
from desktop_vlm.errors import PasswordNeeded, PictureError, StorageError
from desktop_vlm.files import write_whole
from desktop_vlm.history import index_files
from desktop_vlm.history.database import Database, is_sound
from desktop_vlm.history.record import Record, StoredPicture
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Document, Picture, read_picture
from desktop_vlm.wording import one_line, whole_characters

# Copies of conversations' pictures, so that a conversation outlives the file that it was about.
THUMBNAIL_SIDE = 128
_SMALL = 1_000_000  # pixels
_FEW_COLOURS = 1 << 15
LARGEST_KEPT = 50_000_000  # bytes of a document. Of a larger one, only its place is kept.


def encode(image: Image.Image) -> tuple[bytes, str]:
    """Its bytes and their format: exact for small pictures and for print, and a fine JPEG for a large photo."""
    file = io.BytesIO()
    if image.width * image.height <= _SMALL or _sample(image).getcolors(_FEW_COLOURS):
        image.save(file, "PNG", compress_level=2, icc_profile=None)
        return file.getvalue(), "png"
    # Pillow lets other threads run only while it writes a JPEG to a descriptor, and a pipe keeps it off the disk.
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as outlet, ThreadPoolExecutor(1) as pool:
        with os.fdopen(writing, "wb") as inlet:
            data = pool.submit(outlet.read)
            image.save(inlet, "JPEG", quality=92, subsampling=0, comment=b"", xmp=b"")
        return data.result(), "jpeg"


def thumbnail(picture: Picture) -> bytes:
    file, image = io.BytesIO(), picture.image
    reduced = image.reduce(max(1, min(image.size) // (2 * THUMBNAIL_SIDE)))
    ImageOps.fit(reduced, (THUMBNAIL_SIDE, THUMBNAIL_SIDE)).save(file, "JPEG", quality=85, comment=b"", xmp=b"")
    return file.getvalue()


def _sample(image: Image.Image) -> Image.Image:
    """Some of its pixels. Counting all of a large picture's colours would hold up every other thread."""
    step = math.ceil(math.sqrt(image.width * image.height / (4 * _SMALL)))
    return image.resize((max(1, image.width // step), max(1, image.height // step)), Image.Resampling.NEAREST)


def folder_beside(history: Path) -> Path:
    return history.with_name(f"{history.stem}-pictures")


_TITLE = 120  # characters
_MOST_TERMS = 32


@dataclass(frozen=True)
class ConversationSummary:
    token: str
    title: str
    picture: str  # the first one's name
    changed: float
    thumbnail: bytes


def save(database: Database, record: Record, pictures: Mapping[str, Picture]) -> None:
    """Takes the place of the one with its token. `pictures` are copied unless they have been."""
    folder, seen, copied = _folder(database), record.pictures, record.copied
    with database.reading() as sql:
        known = {each.key for each in copied if _is_used(sql, each.key) and (folder / each.key).exists()}
    # Before the transaction, which a folder job would have to wait for.
    new = {key: (encode(each.image)[0], thumbnail(each)) for key, each in pictures.items() if key not in known}
    documents = {each.document for each in pictures.values() if each.document}
    files = {each.key: data for each in documents if not (folder / each.key).exists() and (data := _content(each))}
    keys = [*(each.key for each in copied), *(each.document.key for each in seen if each.document)]
    turns = record.turns
    words = [*(each.name for each in seen), *(text for turn in turns for text in (turn.question, turn.reply.text))]
    # An action's prompt is the same in every conversation, so its answer tells them apart better.
    title = (turns[0].reply.text if turns[0].style else "") or turns[0].question
    with _erasing(database) as sql:
        paths.make_private(folder)  # the names in it are digests of pictures
        for key, (data, small) in new.items():
            write_whole(folder / key, data, private=True)
            sql.execute("INSERT OR IGNORE INTO thumbnails VALUES (?, ?)", (key, small))
        for key, data in files.items():
            write_whole(folder / key, data, private=True)
        before = _keys(sql, record.token)
        sql.execute("DELETE FROM conversations WHERE token = ?", (record.token,))
        sql.execute(
            "INSERT INTO conversations (token, created, changed, title, name, cover, words, record) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(record.token, record.created, time.time(), one_line(whole_characters(title))[:_TITLE]),
                *(whole_characters(seen[0].name), seen[0].key, folded("\n".join(words)), record.to_json()),
            ),
        )
        sql.executemany("INSERT OR IGNORE INTO sightings VALUES (?, ?)", [(record.token, key) for key in keys])
        _release(sql, folder, before)


def find(database: Database, search: str = "", most: int = -1) -> list[ConversationSummary]:
    """Newest first. Each word of `search` must be in a question, an answer or a picture's name."""
    terms = folded(search).split()[:_MOST_TERMS]
    with database.reading() as sql:
        rows = sql.execute(
            # The list is not worth a checksum, but a damaged value must still be of its kind.
            "SELECT CAST(token AS TEXT), '' || title, '' || name, max(0, min(CAST(changed AS REAL), 1e10)), "
            "CAST(coalesce((SELECT jpeg FROM thumbnails WHERE picture = cover), '') AS BLOB) "
            f"FROM conversations WHERE 1 {' AND instr(words, ?)' * len(terms)} ORDER BY changed DESC LIMIT ?",
            (*terms, most),
        )
        return [ConversationSummary(*row) for row in rows]


def read(database: Database, token: str) -> Record:
    with database.reading() as sql:
        query = f"SELECT record, token, created, {is_sound('conversations')} FROM conversations WHERE token = ?"
        row = sql.execute(query, (token,)).fetchone()
    if not row:
        raise StorageError(tr("That conversation has been deleted."))
    if not row[-1]:
        raise StorageError(tr("That conversation is damaged in the history, and cannot be shown. Delete it."))
    return Record.from_json(*row[:-1])


def picture(database: Database, seen: StoredPicture) -> Picture | None:
    """None if its copy is gone or damaged."""
    try:
        copy = read_picture(_folder(database) / seen.key, seen.name)
    except PictureError:
        return None
    return replace(copy, key=seen.key, full_size=seen.full_size, page=seen.page or 1)


def document(database: Database, seen: StoredPicture, password: str = "") -> Picture | None:
    """All its pages, from its copy or else from its file if that is unchanged. Raises PasswordNeeded."""
    assert seen.document
    for file in filter(os.path.isfile, [str(_folder(database) / seen.document.key), seen.document.path]):
        try:
            opened = open_document(file, seen.name, password=password)
        except PasswordNeeded:
            raise
        except PictureError:
            continue
        if opened.document and opened.document.key == seen.document.key:
            return replace(opened, key=seen.key)  # which another release of PDFium might not give again
    return None


def delete(database: Database, token: str) -> None:
    """With the thumbnails, copies and features of those of its pictures that no other conversation has."""
    with _erasing(database) as sql:
        keys = _keys(sql, token)
        with suppress(StorageError):
            keys += read(database, token).glimpsed
        sql.execute("DELETE FROM conversations WHERE token = ?", (token,))
        _release(sql, _folder(database), keys)
    database.scrub()


def withdraw(database: Database, token: str) -> None:
    """For a conversation without a question, which may have had one."""
    with database.reading() as sql:
        is_kept = bool(_keys(sql, token))
    if is_kept:
        delete(database, token)


def forget_pictures(database: Database, keys: Iterable[str]) -> None:
    """Leave nothing on the disk of these pictures, but for those that a kept conversation has."""
    with _erasing(database) as sql:
        _release(sql, _folder(database), keys)


def clear(database: Database) -> None:
    """Every conversation, the search index, and the features of every picture, asked about or not."""
    with _erasing(database) as sql:
        sql.execute("DELETE FROM conversations")
        sql.execute("DELETE FROM thumbnails")
        for path in _files(database):
            path.unlink(missing_ok=True)
        feature_files.forget(None)
    database.scrub()
    index_files.erase()


def bytes_used(database: Database) -> int:
    with database.reading() as sql:
        [(used,)] = sql.execute(
            "SELECT (SELECT total(length(record) + length(words)) FROM conversations) + total(length(jpeg)) "
            "FROM thumbnails"
        )
    for path in _files(database):
        with suppress(OSError):
            used += path.stat().st_size
    return int(used)


@contextmanager
def _erasing(database: Database) -> Iterator[sqlite3.Connection]:
    """A transaction in which files go before it commits, so that none outlives its row."""
    try:
        with database.writing() as sql:
            yield sql
    except OSError as error:
        raise StorageError(
            tr(
                "The history in {folder} cannot be changed ({cause}). See that its disk is writable and has room.",
                folder=_folder(database),
                cause=error.strerror or error,
            )
        ) from error


def _content(document: Document) -> bytes | None:
    """As it is, so a locked file stays locked. None if it is too large to keep, or has gone."""
    if isinstance(source := document.source, bytes):
        return source if len(source) <= LARGEST_KEPT else None
    with suppress(OSError):
        return source.read_bytes() if source.stat().st_size <= LARGEST_KEPT else None
    return None


def _release(sql: sqlite3.Connection, folder: Path, keys: Iterable[str]) -> None:
    unused = [key for key in keys if not _is_used(sql, key)]
    for key in unused:
        sql.execute("DELETE FROM thumbnails WHERE picture = ?", (key,))
        (folder / key).unlink(missing_ok=True)
    feature_files.forget(unused)


def _is_used(sql: sqlite3.Connection, key: str) -> bool:
    return bool(sql.execute("SELECT 1 FROM sightings WHERE picture = ?", (key,)).fetchone())


def _keys(sql: sqlite3.Connection, token: str) -> list[str]:
    return [key for (key,) in sql.execute("SELECT picture FROM sightings WHERE conversation = ?", (token,))]


def _folder(database: Database) -> Path:
    assert database.path
    return folder_beside(database.path)


def _files(database: Database) -> list[Path]:
    return list(folder.iterdir()) if (folder := _folder(database)).is_dir() else []


def folded(text: str) -> str:
    """Without case or Latin, Greek and Cyrillic accents. Other scripts' marks make other letters, and stay."""
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", whole_characters(text)).casefold())
    return unicodedata.normalize(
        "NFC", "".join(each for each in apart if each != "\0" and not "\u0300" <= each <= "\u036f")
    )

"""The files of what models found in pictures, named by the picture so that any process can delete them."""

import hashlib
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.engine.integrity import read_checked, write_checked

DISK_BYTES = 256_000_000
_MOST_FILES = 20_000  # findings are tiny, and the first write of each process lists the folder
_OWNER = 16  # characters of a picture's key that begin its tiles' keys and the names of their files
_SLACK = 10  # a folder is listed again once this process has written one part in so many of a limit

_room: dict[Path, tuple[int, int]] = {}  # the bytes and files that may go into a folder before it is listed again
_counting = threading.Lock()


def tile_key(picture: str, content: str) -> str:
    return f"{picture[:_OWNER]}-{content}"


def path(folder: Path, key: str, model: str) -> Path:
    """`key` is a picture's or a tile's. `model` tells one model's results from another's."""
    return folder / tile_key(key, hashlib.sha256(f"{model} {key}".encode()).hexdigest()[:32])


def read(file: Path) -> bytes | None:
    """None if it is missing or damaged. It then counts as recently used."""
    if stored := read_checked(file):
        with suppress(OSError):
            os.utime(file)
    return stored


def write(file: Path, data: bytes, limit: int = DISK_BYTES) -> None:
    """Then, if the folder is past a limit, delete the least recently used files."""
    with suppress(OSError):  # a full or read-only disk only makes the next time slower
        paths.make_private(file.parent)  # the files' names tell which pictures were opened
        write_checked(file, data, durable=False, private=True)
        size = file.stat().st_size
        with _counting:
            free_bytes, free_files = _room.get(file.parent, (0, 0))
            room = (free_bytes - size, free_files - 1)
            _room[file.parent] = room if min(room) >= 0 else _trim(file.parent, limit)


def _trim(folder: Path, limit: int) -> tuple[int, int]:
    """Returns the room that is left. A full folder is trimmed well below its limits, or every write would list it."""
    files = []
    with os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # another process is trimming too
                files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.name))
    used, some_bytes, some_files = sum(size for _, size, _ in files), limit // _SLACK, _MOST_FILES // _SLACK
    if used > limit or len(files) > _MOST_FILES:
        files.sort(reverse=True)
        while used > limit - some_bytes or len(files) > _MOST_FILES - some_files:
            _, size, name = files.pop()
            (folder / name).unlink(missing_ok=True)
            used -= size
    return min(limit - used, some_bytes), min(_MOST_FILES - len(files), some_files)


def forget(pictures: Iterable[str] | None) -> None:
    """Delete the features of the pictures with these keys, from every model and at every detail; or with None, all."""
    starts = ("",) if pictures is None else tuple(tile_key(picture, "") for picture in pictures)
    if starts and os.access(folder := paths.features(), os.R_OK):  # in shared storage it may be another user's
        for file in folder.iterdir():
            if file.name.lstrip(".").startswith(starts):  # drafts begin with a dot
                file.unlink(missing_ok=True)

"""The files of what models found in pictures, named by the picture so that any process can delete them."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.engine.integrity import read_checked, write_checked

DISK_BYTES = 256_000_000
_MOST_FILES = 5000  # findings are tiny, and every write lists the folder
_OWNER = 16  # characters of a picture's key that begin its tiles' keys and the names of their files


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
    """Then delete the least recently used files, down to the limits."""
    with suppress(OSError):  # a full or read-only disk only makes the next time slower
        paths.make_private(file.parent)  # the files' names tell which pictures were opened
        write_checked(file, data, durable=False, private=True)
        files = sorted(((each.stat(), each) for each in file.parent.iterdir()), key=lambda pair: -pair[0].st_mtime_ns)
        used = 0
        for index, (status, each) in enumerate(files):
            used += status.st_size
            if used > limit or index >= _MOST_FILES:
                each.unlink(missing_ok=True)


def forget(pictures: Iterable[str] | None) -> None:
    """Delete the features of the pictures with these keys, from every model and at every detail; or with None, all."""
    starts = ("",) if pictures is None else tuple(tile_key(picture, "") for picture in pictures)
    if starts and os.access(folder := paths.features(), os.R_OK):  # in shared storage it may be another user's
        for file in folder.iterdir():
            if file.name.lstrip(".").startswith(starts):  # drafts begin with a dot
                file.unlink(missing_ok=True)

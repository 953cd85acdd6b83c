"""Writing files so that a kill, a power cut or a second process does no harm."""

import errno
import json
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import StorageError
from desktop_vlm.language import tr
from desktop_vlm.progress import Progress, Report
from desktop_vlm.wording import size

_PAUSES_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8) if sys.platform == "win32" else ()
# What Windows reads as a separator, a drive, a stream or a device, and what it cannot store.
_UNFIT = re.compile(r'[\x00-\x1f\\:*?"<>|\ud800-\udfff]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)


def is_inside(name: str) -> bool:
    """Whether this is a relative path, with `/` between its parts, that stays within its folder on every system."""
    return all(part and len(part) <= 200 and not _UNFIT.search(part) for part in name.split("/"))


def replace(temporary: Path, path: Path) -> None:
    """Windows refuses while anything has either file open, as a virus scanner or an indexer does for a moment."""
    for pause in _PAUSES_S:
        with suppress(PermissionError):
            temporary.replace(path)
            return
        time.sleep(pause)
    temporary.replace(path)


def sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def write_whole(path: Path, data: bytes, *, durable: bool = True, private: bool = False) -> None:
    """Readers see the old file or the new one, never a part. `durable` extends that to a power cut.

    A `private` file is its owner's alone from its first moment.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with open(temporary, "wb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            file.write(data)
            if durable:
                sync(file)
        replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, document: object) -> None:
    write_whole(path, json.dumps(document, indent=2).encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    """Raises OSError or ValueError."""
    return parse_json(path.read_bytes())


def parse_json(content: bytes | bytearray) -> dict[str, Any]:
    """A JSON object in any Unicode encoding, with or without a BOM. Raises ValueError.

    Not msgspec's decoder, which takes UTF-8 alone, and refuses the NaN and Infinity that some configs hold.
    """
    try:
        document = json.loads(content)
    except RecursionError:
        document = None
    if not isinstance(document, dict):
        raise ValueError(tr("it does not hold a JSON object"))
    return document


@contextmanager
def storing(folder: Path, otherwise: str = "") -> Iterator[None]:
    """Turn a failure to write under `folder` into a message."""
    try:
        yield
    except OSError as error:
        otherwise = otherwise or _elsewhere()
        if error.errno == errno.ENOSPC:
            message = tr(
                "The disk that holds {folder} is full. Free some space, or {otherwise}.",
                folder=folder,
                otherwise=otherwise,
            )
        elif error.errno == errno.EFBIG:
            message = tr(
                "The disk that holds {folder} cannot take a file this large; FAT32 stops at 4 GB. Use a disk "
                "formatted as exFAT, or {otherwise}.",
                folder=folder,
                otherwise=otherwise,
            )
        else:
            message = tr(
                "Cannot write to {folder} ({cause}). Make it writable, or {otherwise}.",
                folder=folder,
                cause=error.strerror or error,
                otherwise=otherwise,
            )
        raise StorageError(message) from error


def require_space(folder: Path, needed: int, purpose: str, otherwise: str = "") -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise StorageError(
            tr(
                "Not enough disk space: {purpose} needs {needed}, and the disk that holds {folder} has {free} free. "
                "Free some space, or {otherwise}.",
                purpose=purpose,
                needed=size(needed),
                folder=folder,
                free=size(free),
                otherwise=otherwise or _elsewhere(),
            )
        )


def _elsewhere() -> str:
    return tr("keep models elsewhere (on the Models page, with `desktop-vlm models storage` or by DESKTOP_VLM_HOME)")


@contextmanager
def locked(path: Path, cancel: Cancel, report: Report) -> Iterator[None]:
    """Hold a lock across processes. The system releases it if its holder is killed."""
    while True:
        with locked_if_free(path) as is_held:
            if is_held:
                yield
                return
        report(Progress("wait"))
        cancel.sleep(0.1)


@contextmanager
def locked_if_free(path: Path) -> Iterator[bool]:
    """Never waits, and gives whether the lock is now held."""
    import filelock  # slow to import, and most runs take no lock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path)
    with ExitStack() as stack:
        with suppress(filelock.Timeout):
            stack.enter_context(lock.acquire(blocking=False))
        yield lock.is_locked

"""Reading and replacing files in a person's own folders."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error, StorageError
from desktop_vlm.files import locked, replace, sync
from desktop_vlm.history.journal import Contents
from desktop_vlm.language import tr
from desktop_vlm.progress import unreported
from desktop_vlm.wording import size

MOST_BYTES = 500_000_000  # the journal keeps a copy, and SQLite stops at twice this
_LOCK = ".desktop-vlm.lock"
_FULL = (errno.ENOSPC, errno.EDQUOT)
_RECALLED = 0x1000 | 0x40000 | 0x400000  # Windows' FILE_ATTRIBUTE_OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS
_DATALESS = 0x40000000  # macOS's SF_DATALESS
MARKS_PLACEHOLDERS = sys.platform != "linux"


class FileFault(Error):
    """One file cannot be written. Others may be."""


def is_placeholder(path: Path) -> bool:
    """Whether a cloud drive holds its contents, and would download them if it were opened."""
    if not MARKS_PLACEHOLDERS:
        return False
    try:
        status = path.stat()
    except OSError:
        return False
    return bool(getattr(status, "st_file_attributes", 0) & _RECALLED or getattr(status, "st_flags", 0) & _DATALESS)


def read(path: Path) -> Contents:
    """Through a link, if it is one."""
    with _faults(path, _unreadable):
        try:
            status = path.stat()
        except FileNotFoundError:
            return Contents(None)
        if not stat.S_ISREG(status.st_mode):
            raise FileFault(tr("{path} is not a plain file. Move it away.", path=path))
        if status.st_size > MOST_BYTES:
            raise FileFault(
                tr(
                    "{path} is too large to be changed: the limit is {limit}. Move it away.",
                    path=path,
                    limit=size(MOST_BYTES),
                )
            )
        return Contents(path.read_bytes(), status.st_mtime_ns)


def require_writable(path: Path) -> None:
    """A rename would get past both a link and a read-only mark, and neither was put there by accident."""
    with _faults(path, _unwritable):
        try:
            mode = path.lstat().st_mode
        except (FileNotFoundError, NotADirectoryError):
            mode = 0
        if stat.S_ISLNK(mode):
            raise FileFault(tr("{path} is a link to a file that others may share. Put a copy in its place.", path=path))
        if mode and not (mode & 0o222 and os.access(path, os.W_OK)):
            raise FileFault(tr("{path} is read-only. Make it writable.", path=path))
        folder = path.parent
        if not mode and not folder.is_dir():
            raise FileFault(
                tr("The folder {folder} is not there. Check its name, or plug its drive in.", folder=folder)
            )
        if not _takes_files(folder):
            raise FileFault(tr("The folder {folder} is read-only. Make it writable, or work on a copy.", folder=folder))


def put(path: Path, new: Contents, expected: Contents, token: str) -> None:
    """Readers see the old file or the new one, never a part, even after a power cut. See also `sync_folders`.

    The temporary file's name is the job's own and always the same, so one that a kill leaves behind is found again.
    """
    temporary = _temporary_path(path.parent, token)
    with _faults(path, _unwritable):
        try:
            if new.data is not None:
                temporary.unlink(missing_ok=True)
                with temporary.open("xb") as file:
                    if expected.data is not None:
                        _copy_attributes(path, temporary)
                    file.write(new.data)
                    sync(file)
                if new.time:
                    with suppress(OSError):
                        os.utime(temporary, ns=(new.time, new.time))
            if read(path).data != expected.data:
                raise FileFault(
                    tr("{path} was changed by another program just now, and is left alone. Try again.", path=path)
                )
            if new.data is None:
                path.unlink()
            else:
                replace(temporary, path)
        finally:
            with suppress(OSError):
                temporary.unlink()


def sync_folders(folders: Iterable[Path]) -> None:
    """See that the renames in these folders are on the disk, where the system lets us."""
    for folder in set(folders):
        with suppress(OSError):
            handle = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(handle)
            finally:
                os.close(handle)


def remove_leftovers(folders: Iterable[Path], tokens: list[str], cancel: Cancel) -> None:
    """Remove what a kill left behind."""
    for folder in set(folders):
        with suppress(OSError, FileFault):
            for token in tokens:
                _temporary_path(folder, token).unlink(missing_ok=True)
            if (folder / _LOCK).exists():
                with folder_lock(folder, cancel):
                    pass


@contextmanager
def folder_lock(folder: Path, cancel: Cancel) -> Iterator[None]:
    """For a file that shards share. The lock lies beside it, as their machines may have nothing else in common."""
    path = folder / _LOCK
    if sys.platform == "win32":  # where filelock removes the file itself
        with _faults(folder, _unlockable), locked(path, cancel, unreported):
            yield
        return
    import fcntl

    with _faults(folder, _unlockable):
        while True:
            with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "wb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    is_ours = os.path.samestat(os.fstat(file.fileno()), path.stat())  # its last holder removed it
                except OSError as error:
                    if error.errno not in (errno.EAGAIN, errno.EACCES, errno.ENOENT, errno.ESTALE):
                        path.unlink(missing_ok=True)
                        raise
                    is_ours = False
                if is_ours:
                    try:
                        yield
                    finally:
                        path.unlink(missing_ok=True)
                    return
            cancel.sleep(0.05)


@lru_cache(8)
def _temporary_path(folder: Path, token: str) -> Path:
    return folder / f".desktop-vlm-{token}.draft"


def _takes_files(folder: Path) -> bool:
    if sys.platform != "win32":
        return os.access(folder, os.W_OK | os.X_OK)
    try:  # there, `access` knows nothing of a folder's permissions
        os.close(os.open(_temporary_path(folder, str(os.getpid())), os.O_CREAT | os.O_WRONLY | os.O_TEMPORARY))
    except PermissionError:
        return False
    return True


def _copy_attributes(old: Path, temporary: Path) -> None:
    """The owner, permissions and extended attributes, as far as we may and the disk has them."""
    status = old.stat()
    if sys.platform != "win32":
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(temporary, *owner)
    with suppress(OSError):
        shutil.copystat(old, temporary)


@contextmanager
def _faults(path: Path, explain: Callable[[Path, str | None], str]) -> Iterator[None]:
    """A full disk ends the job, since every later file would fail too."""
    try:
        yield
    except OSError as error:
        if error.errno in _FULL:
            raise StorageError(
                tr(
                    "The disk that holds {path} is full. Free some space, and try again: no answer has been lost.",
                    path=path,
                )
            ) from error
        raise FileFault(explain(path, error.strerror)) from error


def _unreadable(path: Path, cause: str | None) -> str:
    return tr("{path} cannot be read ({cause}). Check its disk and its permissions.", path=path, cause=cause)


def _unwritable(path: Path, cause: str | None) -> str:
    return tr("{path} cannot be written ({cause}). Check its disk and its permissions.", path=path, cause=cause)


def _unlockable(path: Path, cause: str | None) -> str:
    return tr("{path} cannot be locked ({cause}). Check its disk and its permissions.", path=path, cause=cause)

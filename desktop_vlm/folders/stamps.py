"""Whether two paths are one picture, and whether a picture is still the one that the model saw."""

import os
import sys
import unicodedata
from pathlib import Path

from desktop_vlm.documents.loader import open_document
from desktop_vlm.errors import PictureError
from desktop_vlm.folders.disk import is_placeholder
from desktop_vlm.history.job_results import JobResults, Row
from desktop_vlm.pictures import sidecar
from desktop_vlm.pictures.loader import Picture

Identity = tuple[str, int | str]


class Identities:
    """Resolves each folder once, so make one for each pass."""

    def __init__(self) -> None:
        self._folders: dict[Path, str] = {}

    def of(self, path: Path) -> Identity:
        """A link to a file is a picture of its own, since it has sidecars of its own.

        Names that differ in case or in how accents are encoded are one file on some disks and two on others, which
        the file's inode decides.
        """
        try:
            if (folder := self._folders.get(path.parent)) is None:
                folder = self._folders[path.parent] = os.path.realpath(path.parent)
        except ValueError:  # a NUL
            folder = str(path.parent)
        whole = f"{folder}{os.sep}{path.name}"
        try:
            return fold(whole), os.lstat(whole).st_ino or whole
        except (OSError, ValueError):
            return fold(whole), whole


def fold(name: str) -> str:
    """As a case-insensitive disk sees it."""
    return unicodedata.normalize("NFC", name).casefold()


_NO_CHANGE_TIME = "?"


def status(picture: Path) -> str:
    """Empty if it is gone. A copy can keep a file's size and modification time, but not its change time."""
    try:
        found = picture.stat()
    except (OSError, ValueError):
        return ""
    changed = _change_time(picture, found) or _NO_CHANGE_TIME
    return f"{found.st_size} {found.st_mtime_ns} {changed} {found.st_ino} {sidecar.orientation(picture)}"


def key_of(picture: Picture) -> str:
    """It changes with any page."""
    return picture.origin.key if picture.origin else picture.key


def is_current(results: JobResults, row: Row, is_thorough: bool = False) -> bool:
    """Where the status differs, the pixels decide. If `is_thorough`, they do on disks without change times too."""
    old = row.stamp
    now = old.status and status(row.path)
    if not now or (now == old.status and not (is_thorough and _NO_CHANGE_TIME in now)):
        return True
    if not old.pixels or not row.path.is_file() or is_placeholder(row.path):  # history 2 has no more than these two
        return now.split()[:2] == old.status.split()[:2]
    try:
        if key_of(open_document(row.path)) != old.pixels:
            return False
    except PictureError:
        return False
    if now != old.status:
        results.restamp(row.id, old._replace(status=now))
    return True


def _change_time(path: Path, found: os.stat_result) -> int:
    if sys.platform != "win32":
        return found.st_ctime_ns
    import ctypes
    import msvcrt

    times = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO, whose fourth field it is. `st_ctime` is the time of creation
    try:
        if path.is_file() and not is_placeholder(path):
            with path.open("rb") as file:
                handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
                ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, times, ctypes.sizeof(times))
    except OSError:
        return 0
    return int(times[3])

"""The search index on the disk, for those who only measure or erase it. `folders.index` reads and writes it."""

import os
import time
from contextlib import suppress
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.files import storing

_PAUSES_S = (0.05, 0.2, 0.5, 1.5)  # Windows deletes no open file, and the index is open for a moment at a time


def bytes_used() -> int:
    used = 0
    for file in _files():
        with suppress(OSError):  # it may have gone since
            used += file.stat().st_size
    return used


def erase() -> None:
    """An index that is growing meanwhile goes on, in a new file."""
    with storing(paths.index()):
        for file in _files():
            for pause in _PAUSES_S if os.name == "nt" else ():
                with suppress(PermissionError):
                    file.unlink(missing_ok=True)
                    break
                time.sleep(pause)
            file.unlink(missing_ok=True)


def _files() -> list[Path]:
    try:
        return sorted(paths.index().iterdir())
    except OSError:  # there is none; or in shared storage, it is another user's
        return []

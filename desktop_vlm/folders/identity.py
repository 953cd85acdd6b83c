"""Telling whether two paths are spellings of one picture's."""

import os
import unicodedata
from pathlib import Path

Identity = tuple[str, int | str]


class Identities:
    """Resolves each folder once, so make one for each pass."""

    def __init__(self) -> None:
        self._folders: dict[Path, str] = {}

    def of(self, path: Path) -> Identity:
        """A link to a file is a picture of its own, since it has sidecars of its own.

        Names that differ in case or in how accents are encoded are one file on some disks and two on others, which
        the file's number settles.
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
    """As a disk that is blind to case sees it."""
    return unicodedata.normalize("NFC", name).casefold()

"""Finding the pictures in folders, and sharing them out among machines."""

# ruff: noqa: PTH110, PTH112, PTH113

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os.path import exists, isdir, isfile  # which, unlike Path's, never raise
from pathlib import Path, PurePath

from desktop_vlm.errors import PictureError, UsageError
from desktop_vlm.language import tr
from desktop_vlm.pictures.formats import SUFFIXES, has_picture_signature
from desktop_vlm.wording import whole_characters

Found = tuple[Path, PictureError | None]

_SIDECARS = (".txt", ".xmp", ".jsonl")  # as many as there are pictures, and not worth opening


class NoPictures(PictureError):
    """A folder can be read, and has none."""


@dataclass(frozen=True)
class Shard:
    """Part `index` of `count`, counted from 1."""

    index: int
    count: int

    @staticmethod
    def parse(text: str) -> "Shard":
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(
                tr("A shard is K/N with K from 1 to N, such as 2/8, not {text!r}.", text=whole_characters(text))
            )
        return Shard(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    def holds(self, relative: PurePath) -> bool:
        """By the path inside the folder alone, less its extension, so that rivals for a sidecar stay together."""
        name = _portable((relative.parent / relative.stem).as_posix()).casefold()
        digest = hashlib.sha256(name.encode(errors="surrogateescape")).digest()
        return int.from_bytes(digest[:8]) % self.count == self.index - 1


def find_pictures(paths: Iterable[Path], recursive: bool = False, shard: Shard | None = None) -> Iterator[Found]:
    """Files as given, and each folder's pictures by name. A folder that yields nothing comes with the reason.

    Every shard hears of a folder's fault, as any of them may be missing pictures.
    """
    for path in paths:
        if not isdir(path):
            if not shard or shard.holds(PurePath(path.name)):
                yield path, None
            continue
        is_empty = True
        for found, fault in _walk(path, recursive):
            is_empty = False
            if fault or not shard or shard.holds(found.relative_to(path)):
                yield found, fault
        if is_empty:
            shown = whole_characters(path)
            yield path, NoPictures(tr("{path} holds no pictures. Choose the folder that they are in.", path=shown))


def is_picture(path: Path) -> bool:
    """A broken link with a picture's name counts, so that it is reported rather than silently left out."""
    suffix = path.suffix.lower()
    if suffix in SUFFIXES:
        return isfile(path) or not exists(path)
    return suffix not in _SIDECARS and isfile(path) and has_picture_signature(path)


def _walk(top: Path, recursive: bool) -> Iterator[Found]:
    waiting, seen = [top], set()
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in seen:  # a link that leads back
            continue
        seen.add(real)
        try:
            entries = [path for path in folder.iterdir() if not _is_hidden(path)]
        except OSError as error:
            fault = tr("{folder} cannot be read ({cause}). Check its permissions.", folder=folder, cause=error.strerror)
            yield folder, PictureError(whole_characters(fault))
            continue
        entries.sort(key=lambda path: (_portable(path.name), path.name))
        yield from ((path, None) for path in entries if is_picture(path))
        if recursive:
            waiting += filter(isdir, reversed(entries))


def _is_hidden(path: Path) -> bool:
    """With the folders that ZIP files, Windows and Synology's disks fill with companions, rubbish and thumbnails."""
    return path.name.startswith(".") or path.name in ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir")


def _portable(name: str) -> str:
    """A name as it reads under any locale, and however its disk composes accents."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="surrogateescape"))

"""Finding the pictures in folders, and sharing them out among machines."""

# ruff: noqa: PTH112

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from os.path import isdir  # which, unlike Path's, never raises
from pathlib import Path, PurePath

from desktop_vlm.errors import PictureError, UsageError
from desktop_vlm.folders import entries
from desktop_vlm.folders.disk import is_placeholder
from desktop_vlm.folders.left_out import LeftOut, Why
from desktop_vlm.folders.stamps import fold
from desktop_vlm.language import tr
from desktop_vlm.wording import whole_characters

Found = tuple[Path, PictureError | None]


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
        """By the path inside the folder alone, less its extension, so that pictures with one stem stay together."""
        name = _portable((relative.parent / relative.stem).as_posix()).casefold()
        digest = hashlib.sha256(name.encode(errors="surrogateescape")).digest()
        return int.from_bytes(digest[:8]) % self.count == self.index - 1


def find_pictures(
    paths: Iterable[Path], recursive: bool = False, shard: Shard | None = None, left_out: LeftOut | None = None
) -> Iterator[Found]:
    """Files as given, and each folder's pictures by name. A folder that yields nothing comes with the reason.

    Every shard gets a folder's fault, as any of them may be missing pictures.
    """
    for path in paths:
        if not isdir(path):
            if not shard or shard.holds(PurePath(path.name)):
                yield path, None
            continue
        is_empty = True
        for found, outcome in _walk(path, recursive):
            is_ours = not shard or shard.holds(found.relative_to(path))
            if not isinstance(outcome, tuple):
                is_empty = False
                if outcome or is_ours:
                    yield found, outcome
            elif left_out and is_ours:
                left_out.add(outcome[0], whole_characters(found.relative_to(path)), outcome[1])
        if is_empty:
            shown = whole_characters(path)
            yield path, NoPictures(tr("{path} holds no pictures. Choose the folder that they are in.", path=shown))


def _walk(top: Path, recursive: bool) -> Iterator[tuple[Path, PictureError | tuple[Why, str] | None]]:
    """Each picture with None, a folder with its fault, and what is left out with the reason."""
    waiting, seen = [top], set()
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in seen:  # a link that leads back
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as listing:
                listed = sorted(listing, key=lambda entry: (_portable(entry.name), entry.name))
        except OSError as error:
            fault = tr("{folder} cannot be read ({cause}). Check its permissions.", folder=folder, cause=error.strerror)
            yield folder, PictureError(whole_characters(fault))
            continue
        stems, inner = cache(partial(_stems, listed)), []
        is_among_masks = folder != top and entries.is_mask_folder(folder)
        for entry in listed:
            path = folder / entry.name
            if not is_among_masks and entries.is_plain_picture(entry) and not is_placeholder(path):
                yield path, None
            elif not isdir(path):
                if entries.is_noteworthy(path):
                    yield path, entries.why_not_taken(path, stems, is_among_masks)
            elif why := entries.why_not_entered(path, recursive):
                yield path, (why, "")
            else:
                inner.append(path)
        waiting += reversed(inner)


def _stems(listed: Iterable[os.DirEntry[str]]) -> set[str]:
    return {fold(PurePath(entry.name).stem) for entry in listed}


def _portable(name: str) -> str:
    """A name as it reads under any locale, and however its disk composes accents."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="surrogateescape"))

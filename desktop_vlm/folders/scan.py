"""Finding the pictures in folders."""

# ruff: noqa: PTH110, PTH112, PTH113

from collections.abc import Iterable, Iterator
from os.path import exists, isdir, isfile  # which, unlike Path's, never raise
from pathlib import Path

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures.loader import SUFFIXES, has_picture_signature
from desktop_vlm.wording import whole_characters


def find_pictures(paths: Iterable[Path], recursive: bool = False) -> Iterator[tuple[Path, PictureError | None]]:
    """Files as given, and each folder's pictures by name. A folder that yields nothing comes with the reason."""
    for path in paths:
        if not isdir(path):
            yield path, None
        elif found := list(_walk(path, recursive, set())):
            yield from found
        else:
            yield path, PictureError(f"{whole_characters(path)} holds no pictures. Choose the folder that they are in.")


def _walk(folder: Path, recursive: bool, seen: set[Path]) -> Iterator[tuple[Path, PictureError | None]]:
    if folder.resolve() in seen:  # a link that leads back
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        yield (
            folder,
            PictureError(f"{whole_characters(folder)} cannot be read ({error.strerror}). Check its permissions."),
        )
        return
    yield from ((path, None) for path in entries if _is_picture(path))
    for inner in filter(isdir, entries) if recursive else ():
        yield from _walk(inner, recursive, seen)


def _is_picture(path: Path) -> bool:
    """A broken link with a picture's name counts, so that it is reported rather than silently left out."""
    if path.suffix.lower() in SUFFIXES:
        return isfile(path) or not exists(path)
    return isfile(path) and has_picture_signature(path)

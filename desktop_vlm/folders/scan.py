"""Finding the pictures in folders."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures.loader import SUFFIXES, has_picture_signature
from desktop_vlm.wording import whole_characters


def find_pictures(paths: Iterable[Path], recursive: bool = False) -> Iterator[tuple[Path, PictureError | None]]:
    """Files as given, and each folder's pictures by name. A folder that yields nothing comes with the reason."""
    for path in paths:
        if not path.is_dir():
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
        folders = [path for path in entries if path.is_dir()]
    except OSError as error:
        yield (
            folder,
            PictureError(f"{whole_characters(folder)} cannot be read ({error.strerror}). Check its permissions."),
        )
        return
    for path in entries:
        if path.is_file() and (path.suffix.lower() in SUFFIXES or has_picture_signature(path)):
            yield path, None
    for inner in folders if recursive else ():
        yield from _walk(inner, recursive, seen)

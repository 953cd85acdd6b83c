"""Naming features by their picture, so that a process without the engine can delete them."""

import os
from collections.abc import Iterable

from desktop_vlm import paths

_OWNER = 16  # characters of a picture's key that begin its tiles' keys and the names of their files


def tile_key(picture: str, content: str) -> str:
    return f"{picture[:_OWNER]}-{content}"


def forget(pictures: Iterable[str] | None) -> None:
    """Delete the features of the pictures with these keys, from every model and at every detail; or with None, all."""
    starts = ("",) if pictures is None else tuple(tile_key(picture, "") for picture in pictures)
    if starts and os.access(folder := paths.features(), os.R_OK):  # in shared storage it may be another user's
        for path in folder.iterdir():
            if path.name.lstrip(".").startswith(starts):  # drafts begin with a dot
                path.unlink(missing_ok=True)

"""What the app keeps on the disk, by kind: measuring it, and clearing what can be made again. For a worker thread."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.engine import feature_files
from desktop_vlm.engine.graphs import discard
from desktop_vlm.files import locked_if_free, storing
from desktop_vlm.ui.system import log

_CHECKS = "checks"  # what is known of each device: tiny, and minutes of work to learn again


def bytes_in(places: Iterable[Path]) -> int:
    """Links are not followed, as clearing does not follow them."""
    total = 0
    for place in places:
        inside = (Path(folder, name) for folder, _, names in os.walk(place) for name in names)
        for file in [place] if place.is_file() else inside:
            with suppress(OSError):  # it may have gone since
                total += file.lstat().st_size
    return total


def graphs() -> list[Path]:
    return [folder for folder in (paths.cache() / "graphs").glob("*/*/*/") if folder.name != _CHECKS]


def clear_graphs() -> None:
    """Those that another process is building at this moment stay."""
    folders = graphs()
    with storing(paths.cache()):
        for key in {folder.parents[1].name for folder in folders}:
            with locked_if_free(paths.lock(key)) as is_ours:
                for folder in folders:
                    if is_ours and folder.parents[1].name == key:
                        discard(folder)


def clear_features() -> None:
    with storing(paths.features()):
        feature_files.forget(None)


def clear_log() -> None:
    for file in log.files():
        with suppress(OSError):
            file.unlink()

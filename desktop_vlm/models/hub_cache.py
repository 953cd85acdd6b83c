"""Using files that huggingface_hub has already downloaded."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import huggingface_hub

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.files import sync
from desktop_vlm.models import contents, exports, hub
from desktop_vlm.models.bundle import File, Manifest
from desktop_vlm.progress import Report


def describe(hub_id: str, precision: str) -> Manifest | None:
    """The cached revision, if the cache has every file that a bundle needs."""
    found = ((name, _look_up(hub_id, name, "main")) for name in (contents.CONFIG, f"config/{contents.CONFIG}"))
    snapshot = next((path.parents[name.count("/")] for name, path in found if path), None)
    if snapshot is None:
        return None
    try:
        available = {path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*") if path.is_file()}
        if contents.is_export(available):
            export = exports.Export.open(snapshot, available, precision, hub_id)
            names = [*contents.settings(available).values(), *export.graphs.values(), *export.data]
        else:
            names = contents.wanted(available, hub_id, contents.reader(snapshot))
    except (ModelError, OSError):
        return None
    return _manifest(hub_id, snapshot, names)


def describe_files(hub_id: str, names: Sequence[str]) -> Manifest | None:
    """The cached revision, if the cache has all of these, which lie at the top of the repository."""
    found = [_look_up(hub_id, name, "main") for name in names]
    return _manifest(hub_id, found[0].parent, names) if found[0] and all(found) else None


def _manifest(hub_id: str, snapshot: Path, names: Sequence[str]) -> Manifest:
    paths = [snapshot / name for name in names]
    # Where the system allows links, each points to a blob that is named after its checksum.
    etags = [path.readlink().name if path.is_symlink() else None for path in paths]
    files = [File(name, None, hub.checksum_in(etag)) for name, etag in zip(names, etags, strict=True)]
    return Manifest(hub_id, snapshot.name, files)


def find(manifest: Manifest, file: File, cancel: Cancel, report: Report) -> Path | None:
    """With a checksum to go by, another revision's copy is as good."""
    revisions = [manifest.revision, *(["main"] if file.checksum else [])]
    candidates = {path.resolve() for revision in revisions if (path := _look_up(manifest.hub_id, file.name, revision))}
    for path in candidates:
        with suppress(OSError):  # a shared cache may hold files that this account cannot read
            if file.matches(path, cancel, report):
                return path
    return None


def link(cached: Path, destination: Path, allow_symlink: bool) -> None:
    """Share the bytes where the file system can. A hard link also survives the clearing of that cache.

    Runtimes refuse a graph's data behind a symbolic link, so an export's files are linked without `allow_symlink`.
    """
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.unlink(missing_ok=True)
    for link in (destination.hardlink_to, destination.symlink_to)[: 1 + allow_symlink]:
        try:
            return link(cached)
        except OSError:
            continue
    with cached.open("rb") as source, destination.open("wb") as copy:
        shutil.copyfileobj(source, copy)
        sync(copy)
    return None


def _look_up(hub_id: str, name: str, revision: str) -> Path | None:
    try:
        found = huggingface_hub.try_to_load_from_cache(hub_id, name, revision=revision)
    except (OSError, ValueError):
        return None
    return Path(found) if isinstance(found, str) else None

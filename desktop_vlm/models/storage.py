"""Moving the storage folder: copy everything, then point to the copy, and only then delete the original."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error, ModelError, StorageError, StorageMissing
from desktop_vlm.files import locked, locked_if_free, require_space, storing, sync, write_json, write_whole
from desktop_vlm.language import tr
from desktop_vlm.models import importing
from desktop_vlm.models.bundle import Manifest
from desktop_vlm.progress import ProgressCounter, Report

_STAGING = ".moving"
_LOCK = ".storage"  # no model's key starts with a dot
_CHUNK = 1 << 22


def move_storage(chosen: Path, cancel: Cancel, report: Report) -> Path:
    """Keep models and caches in `chosen` from now on, and return the folder that holds them.

    Models that are already there stay. If the present folder is missing, there is nothing to copy.
    """
    with storing(chosen, tr("choose another folder")), ExitStack() as held:
        held.enter_context(locked(paths.lock(_LOCK), cancel, report))
        try:
            old = paths.storage().resolve()
        except StorageMissing:
            point_to(chosen)
            return paths.storage()
        if (new := _folder_for(chosen, old)) == old:
            return new
        _delete_leftovers()
        importing.clear_interrupted()
        units = _movable_folders(old)
        for key in sorted({unit.name for unit in units}):  # waits for downloads and builds to end
            held.enter_context(locked(paths.lock(key), cancel, report))
        units = [unit for unit in units if (old / unit).exists()]
        # A whole model there is worth more than the start of a download here.
        copied = [unit for unit in units if _is_model(old / unit) or not _is_model(new / unit)]
        _copy(old, _marked(new), copied, cancel, report)
        _record(new, [old / unit for unit in units])
        _delete_leftovers()
    return new


def point_to(chosen: Path) -> None:
    """Use another folder, and copy nothing: for when the present one is missing."""
    with storing(chosen, tr("choose another folder")):
        _record(_marked(_folder_for(chosen, None)), [])


def tidy() -> None:
    """Finish what a killed move or import left undone. Quick when there is nothing to do, and never fails."""
    with suppress(Error, OSError):
        if paths.read_storage_record().leftovers:
            with locked_if_free(paths.lock(_LOCK)) as is_ours:
                if is_ours:
                    _delete_leftovers()
        importing.clear_interrupted()


def _folder_for(chosen: Path, old: Path | None) -> Path:
    """Among a person's own files we make a folder of our own, so that none of theirs is ever taken for ours."""
    new = Path(os.path.expanduser(chosen)).resolve()  # noqa: PTH111  (this one never raises)
    if old and _is_within(new, old):
        raise StorageError(tr("{folder} is inside the folder that would be moved. Choose another.", folder=new))
    if new == paths.home().resolve() or (new / paths.STORAGE_MARK).is_file():
        return new
    if not new.parent.is_dir() or (new.exists() and not new.is_dir()):
        raise StorageError(tr("There is no folder {folder}. Make it, or plug in its drive.", folder=new))
    if new.exists() and any(new.iterdir()):
        return _folder_for(new / "Desktop VLM", old)
    return new


def _marked(folder: Path) -> Path:
    if folder != paths.home().resolve():
        write_whole(folder / paths.STORAGE_MARK, b"Desktop VLM keeps its models in this folder.\n")
    return folder


def _is_within(folder: Path, root: Path) -> bool:
    return any(folder.resolve().is_relative_to((root / part).resolve()) for part in ("models", "cache"))


def _movable_folders(root: Path) -> list[Path]:
    """Each model, each model's graphs, and each other cache, relative to `root`."""
    found = [*root.glob("models/*"), *root.glob("cache/graphs/*"), *root.glob("cache/*")]
    units = [path.relative_to(root) for path in found if path.is_dir() and not path.name.startswith(".")]
    return sorted(set(units) - {Path("cache/graphs")})


def _is_model(folder: Path) -> bool:
    try:
        manifest = Manifest.read(folder)
    except ModelError:
        return True  # in a newer format
    return manifest is not None and manifest.is_whole(folder)


def _copy(old: Path, new: Path, units: Sequence[Path], cancel: Cancel, report: Report) -> None:
    staging = new / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    _record(old, [staging])
    try:
        paths.make_private(staging)  # features pass through it
        unlinked = []
        for unit in units:
            (staging / unit).mkdir(parents=True)
            for source in _files(old / unit):
                cancel.check()
                copy = staging / source.relative_to(old)
                copy.parent.mkdir(parents=True, exist_ok=True)
                try:
                    copy.hardlink_to(source.resolve())  # on one disk, this takes neither time nor space
                except OSError:
                    unlinked.append((source, copy))
        counter = ProgressCounter("move", sum(source.stat().st_size for source, _ in unlinked), report)
        require_space(new, counter.total, tr("the move"), tr("choose another folder"))
        for source, copy in unlinked:
            _copy_file(source, copy, cancel, counter)
        # Graphs name their model's folder, and are thrown away once that is gone.
        for note in staging.glob("cache/graphs/*/source"):
            if (old / "models" / note.parent.name).is_dir():
                write_whole(note, bytes(new / "models" / note.parent.name))
        for personal in (*staging.glob("cache/features"), *staging.glob("cache/index")):
            paths.make_private(personal)
        cancel.check()
        for unit in units:
            (new / unit).parent.mkdir(parents=True, exist_ok=True)
            if (new / unit).exists():
                (new / unit).rename(staging / unit.with_name(f".{unit.name}"))
            (staging / unit).rename(new / unit)
    finally:
        _delete_leftovers()


def _files(folder: Path) -> list[Path]:
    """Unlike a glob, this fails on a folder that it cannot read, whose files would otherwise be left behind."""
    found: list[Path] = []
    for path in folder.iterdir():
        if path.is_file():
            found.append(path)
        elif path.is_dir() and not path.is_symlink():
            found += _files(path)
    return found


def _copy_file(source: Path, copy: Path, cancel: Cancel, counter: ProgressCounter) -> None:
    with source.open("rb") as reading, copy.open("xb") as writing:
        state = os.fstat(reading.fileno())
        while chunk := reading.read(_CHUNK):
            cancel.check()
            counter.add(writing.write(chunk))
        sync(writing)
    with suppress(OSError):  # graphs go by their model's dates; without them they are only built again
        os.utime(copy, ns=(state.st_atime_ns, state.st_mtime_ns))


def _record(folder: Path, leftovers: Sequence[Path]) -> None:
    """One write says both where the storage is and what is to be deleted, so a kill cannot separate the two."""
    is_home = folder.resolve() == paths.home().resolve()
    record = paths.StorageRecord(paths.STORAGE_FORMAT, "" if is_home else str(folder), tuple(map(str, leftovers)))
    with storing(paths.home()):
        write_json(paths.storage_record(), asdict(record))


def _delete_leftovers() -> None:
    """The caller holds the storage's lock."""
    current = paths.storage().resolve()  # raises if the copy has been unplugged, and so the original stays
    if leftovers := paths.read_storage_record().leftovers:
        for folder in map(Path, leftovers):
            is_ours = folder.name == _STAGING or folder.parent.name in ("models", "graphs", "cache")
            if is_ours and not _is_within(folder, current):
                shutil.rmtree(folder, ignore_errors=True)
        _record(current, [])

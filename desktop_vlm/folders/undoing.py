"""Taking back a job's writes. What a file held is never given up while the file may yet come back."""

# ruff: noqa: PTH110

import os
from collections.abc import Collection
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import disk, jobs
from desktop_vlm.folders.disk import FileFault
from desktop_vlm.folders.jobs import Job
from desktop_vlm.history import journal
from desktop_vlm.history.checksums import digest
from desktop_vlm.history.database import Database
from desktop_vlm.history.journal import Contents, EntryState, rewind
from desktop_vlm.language import tr
from desktop_vlm.wording import whole_characters

_BATCH_SIZE = 256  # files to a commit of the journal


@dataclass(frozen=True)
class Undone:
    restored: int
    left: tuple[str, ...]  # a sentence for each file that has been edited since
    failed: tuple[str, ...]  # and for each fault. The next undo tries those files again


def next_to_undo(database: Database) -> Job | None:
    """The last job that wrote something, unless a file that an undo had to leave is back as a later one wrote it."""
    journal.check(database)
    entry, job = journal.last_pending(database)
    for later, path, new_digest in journal.left_since(database, entry):
        with suppress(FileFault):
            if (data := disk.read(path).data) is not None and digest(data) == new_digest:
                return jobs.get(database, later)
    return jobs.get(database, job) if entry else None


def undo(job: Job, cancel: Cancel, only: Collection[Path] | None = None) -> Undone:
    """With those of its other shards, and to all files or `only` some. Doing it again after a kill finishes it."""
    journal.check(job.database)
    restored, failed = 0, []
    left: list[str] = []
    with ExitStack() as stack:
        shards = job.shards()
        for shard in shards:
            stack.enter_context(shard.held())
        has_pictures = cache(lambda: any(os.path.exists(row.path) for shard in shards for row in shard.results.each()))
        paths = list(dict.fromkeys([*job.journal.paths(), *job.journal.paths(EntryState.LEFT)]))
        paths = paths if only is None else [path for path in paths if path in only]
        disk.remove_leftovers((path.parent for path in paths), [shard.token for shard in shards], cancel)
        for start in range(0, len(paths), _BATCH_SIZE):
            done: list[Path] = []
            set_aside: list[Path] = []
            for path in paths[start : start + _BATCH_SIZE]:
                cancel.check()
                first, *_ = entries = job.journal.entries(path, for_undo=True)
                try:
                    now = disk.read(path)
                    if now.data is None and (_is_missing_or_empty(path.parent) or not has_pictures()):
                        raise FileFault(_out_of_reach(path.parent))
                    if (old := rewind(now, entries)).data != now.data:
                        _restore(job, path, old, now, cancel)
                        restored += 1
                except FileFault as fault:
                    failed.append(whole_characters(str(fault)))
                    continue
                if first.began_with(old):
                    # One that we made and that is gone may have been moved away, and may be moved back.
                    (set_aside if now.data is None else done).append(path)
                elif job.journal.has_later_write(path):
                    left.append(tr("{path} was written by a later job too. Undo that one first.", path=path))
                else:
                    set_aside.append(path)
                    left.append(_changed_since(path, now))
            disk.sync_folders(path.parent for path in done)
            job.journal.close(done, set_aside)
    return Undone(restored, tuple(map(whole_characters, left)), tuple(dict.fromkeys(failed)))


def _restore(job: Job, path: Path, old: Contents, now: Contents, cancel: Cancel) -> None:
    disk.require_writable(path)
    is_shared = path.suffix.lower() in (".csv", ".jsonl")  # among shards
    with disk.folder_lock(path.parent, cancel) if is_shared else nullcontext():
        disk.put(path, old, now, job.token)


def _is_missing_or_empty(folder: Path) -> bool:
    """Gone, or as empty as the mount point of a drive that is unplugged."""
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is None
    except OSError:
        return True


def _out_of_reach(folder: Path) -> str:
    return tr("What the job wrote in {folder} is not there. Put the folder back, or plug its drive in.", folder=folder)


def _changed_since(path: Path, now: Contents) -> str:
    if now.data is None:
        return tr("{path} has been moved or deleted. If you put it back, it can still be undone.", path=path)
    return tr("{path} has been edited since, and is left as it was edited.", path=path)

"""Writing the files that hold many pictures, and that shards share: `metadata.jsonl` and tables of answers."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import disk, metadata
from desktop_vlm.folders.changes import Change, FileWrite, FileWriter, manually_edited, why_unwritable
from desktop_vlm.folders.disk import FileFault
from desktop_vlm.folders.edits import Edit, SidecarError
from desktop_vlm.folders.request import anchored
from desktop_vlm.folders.tables import merging
from desktop_vlm.history.job_results import Row
from desktop_vlm.history.journal import DamagedEntry, rewind

# From the path, the bytes now and before the job, the rows and the chosen ids, to the new bytes and what changes.
_Merge = Callable[[Path, bytes | None, bytes | None, Sequence[Row], set[int]], tuple[bytes, list[Change]]]


class TableWriter:
    def __init__(self, files: FileWriter, cancel: Cancel) -> None:
        self._files, self._job, self._options, self._cancel = files, files.job, files.options, cancel
        self._tops = {anchored(path) for path in self._job.request.paths}
        self._metadata: dict[Path, Path] = {}  # for each folder

    def write(self, rows: Sequence[Row], chosen: set[int]) -> Iterator[Change]:
        files = defaultdict(list)
        for row in rows if "jsonl" in self._options.formats else ():
            if row.cells[0] and not (refusal := why_unwritable(self._job, row)):
                files[self._metadata_of(row.path.parent)].append(row)
            elif row.cells[0] and refusal and row.id in chosen:
                yield refusal
        for path, its_rows in files.items():
            yield from self._write_file(path, its_rows, chosen, self._merge_metadata)
        if self._options.table:
            yield from self._write_file(self._options.table, rows, chosen, self._merge_answers)

    def _write_file(self, path: Path, rows: Sequence[Row], chosen: set[int], merge: _Merge) -> list[Change]:
        self._cancel.check()
        try:
            # Where nothing can be written there can be no lock either, and perhaps nothing needs writing.
            is_locking = not self._files.is_preview and _is_writable(path)
            with disk.folder_lock(path.parent, self._cancel) if is_locking else nullcontext():
                now = disk.read(path)
                base = rewind(now, self._job.journal.entries(path))
                new, changes = merge(path, now.data, base.data, rows, chosen)
                if new == (now.data or b""):
                    return changes
                try:
                    disk.require_writable(path)
                except FileFault as fault:
                    self._files.has_failures = True
                    failed = (change.unless_failed({path: str(fault)}) for change in changes)
                    return [replace(change, is_of_whole_file=change.outcome == "failed") for change in failed]
                faults = self._files.commit([FileWrite(path, now, new, now)], [row for row in rows if row.id in chosen])
                return [change.unless_failed(faults) for change in changes]
        except (FileFault, SidecarError, DamagedEntry) as fault:
            self._files.has_failures = True
            message = fault.reason(path) if isinstance(fault, SidecarError) else str(fault)
            failed = (Change.of(row, path, "failed", message) for row in rows if row.id in chosen)
            return [replace(change, is_of_whole_file=True) for change in failed]

    def _merge_metadata(
        self, path: Path, now: bytes | None, base: bytes | None, rows: Sequence[Row], chosen: set[int]
    ) -> tuple[bytes, list[Change]]:
        texts = metadata.read(now)
        first_texts = texts if base is now else metadata.read(base)
        named, spared = {}, []
        for row in rows:
            key = metadata.key(name := row.path.relative_to(path.parent).as_posix())
            before = first_texts.get(key, "")
            if row.id not in chosen and texts.get(key, "") == before:  # others were written earlier, and must stay
                continue
            if self._files.would_lose_manual_edit(row, Edit(None, None, before, row.caption)):
                spared.append(Change.of_unwritten(row, path, Edit(None, manually_edited, before, before)))
            else:
                named[name] = row
        captions = {name: row.caption for name, row in named.items()}
        request = self._job.request
        rewrite = metadata.edit(base, captions, self._options.existing, request.questions[0].is_tags, request.trigger)
        changes = []
        for name, row in named.items():
            edited, before = rewrite.rows[name], texts.get(metadata.key(name), "")
            if edited.is_fault or edited.after == before:
                changes.append(Change.of_unwritten(row, path, edited))
            else:
                changes.append(Change.of_written(row, path, before, edited.after))
        if rewrite.data and rewrite.damaged_lines:
            spared.append(Change.of_damage(rows[0], path, rewrite.damaged_lines[0]))
        return rewrite.data or base or b"", changes + spared

    def _merge_answers(
        self, path: Path, now: bytes | None, base: bytes | None, rows: Sequence[Row], chosen: set[int]
    ) -> tuple[bytes, list[Change]]:
        new, changes = merging.merge(self._job, path, base, rows, self._options.existing)
        return new, [replace(each, outcome="same") if each.is_write and new == now else each for each in changes]

    def _metadata_of(self, folder: Path) -> Path:
        """The nearest one that exists, as `train/` and `test/` each have theirs; or else the named folder's."""
        if folder not in self._metadata:
            chain = [folder, *folder.parents]
            within = chain[: max((depth for depth, each in enumerate(chain) if each in self._tops), default=0) + 1]
            files = [each / metadata.NAME for each in within]
            self._metadata[folder] = next(filter(os.path.exists, files), files[-1])
        return self._metadata[folder]


def _is_writable(path: Path) -> bool:
    try:
        disk.require_writable(path)
    except FileFault:
        return False
    return True

"""Filling a bundle's folder: resumable, checked, and whole only once its manifest is written."""

import hashlib
import math
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DownloadError, ModelError
from desktop_vlm.families.registry import open_family
from desktop_vlm.files import require_space, sync
from desktop_vlm.models import checksums, hub, hub_cache
from desktop_vlm.models.bundle import MANIFEST, UNKNOWN_REVISION, File, Manifest
from desktop_vlm.models.hub_faults import Interrupted, Unreachable
from desktop_vlm.progress import Progress, Report

T = TypeVar("T")

# Seconds before each further try. The count starts again whenever a try gets further than any before it.
BACK_OFF = (0.5, 1.0, 2.0, 4.0, 8.0)
_TRIES_WHEN_OFFLINE = 2  # someone who never had a connection should hear so at once
_GRAPH_SHARE = 0.5  # 8-bit graphs, as a share of 16-bit weights
_REPORT_EVERY_S = 0.05


class Download:
    """The caller holds the model's lock."""

    def __init__(
        self, hub_id: str, folder: Path, cancel: Cancel, report: Report, vet: Callable[[int], None] | None
    ) -> None:
        self._vet = vet
        self._hub_id, self._folder, self._cancel, self._report = hub_id, folder, cancel, report
        self._furthest = 0  # bytes of the current file
        self._connected = False

    def run(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        earlier = Manifest.read(self._folder)  # there is one when this is a repair
        (self._folder / MANIFEST).unlink(missing_ok=True)
        try:
            local = earlier or hub_cache.describe(self._hub_id)
            manifest = local if local and self._gather(local) else self._fetch_all(earlier)
            open_family(self._folder)
            Manifest(manifest.hub_id, manifest.revision, [*map(self._measure, manifest.files)]).write(self._folder)
        finally:
            with suppress(OSError):
                self._folder.rmdir()  # only if nothing came

    def _gather(self, manifest: Manifest) -> bool:
        """Make the bundle from what this computer has."""
        if not all(self._is_here(file) or self._adopt(manifest, file) for file in manifest.files):
            return False
        self._drop_all_but(manifest)
        try:
            open_family(self._folder)
        except ModelError:
            return False  # the hub may have what the cache lacks
        return True

    def _drop_all_but(self, manifest: Manifest, parts: Iterable[Path] = ()) -> None:
        """Another revision's files would be read in place of this one's, or beside them."""
        kept = {*parts, *(self._folder / file.name for file in manifest.files)}
        for path in set(self._folder.iterdir()) - kept:
            if not path.is_dir():
                path.unlink()

    def _adopt(self, manifest: Manifest, file: File) -> bool:
        cached = hub_cache.find(manifest, file, self._cancel, self._report)
        if cached:
            hub_cache.adopt(cached, self._folder / file.name)
        return cached is not None

    def _fetch_all(self, earlier: Manifest | None) -> Manifest:
        self._report(Progress("connect"))
        manifest = self._persist(lambda: hub.describe(self._hub_id, self._cancel))
        self._connected = True
        if earlier and earlier.revision == manifest.revision != UNKNOWN_REVISION:
            measured = {file.name: file for file in earlier.files}
            files = [file if file.checksum else measured.get(file.name, file) for file in manifest.files]
            manifest = replace(manifest, files=files)
        needed = [file for file in manifest.files if not (self._is_here(file) or self._adopt(manifest, file))]
        parts = {file: self._part(manifest, file) for file in needed}
        self._drop_all_but(manifest, parts.values())

        total = sum(file.size or 0 for file in needed)
        held = sum(part.stat().st_size for part in parts.values() if part.exists())
        whole = sum(file.size or 0 for file in manifest.files)
        if self._vet:
            self._vet(whole)
        graphs = int(_GRAPH_SHARE * whole)
        require_space(self._folder, total - held + graphs, f"getting {self._hub_id} ready")
        if any(file.size is None for file in needed):
            total = 0

        done = 0
        for file in needed:
            if file.holds_weights:
                open_family(self._folder)  # the settings are here: refuse what cannot run before its weights come
            done += self._fetch(manifest, file, parts[file], Progress("download", done, total))
            self._report(Progress("download", done, total))
        return manifest

    def _is_here(self, file: File) -> bool:
        return bool(file.checksum) and checksums.agrees(self._folder / file.name, file, self._cancel, self._report)

    def _part(self, manifest: Manifest, file: File) -> Path:
        """Named after its content, so that bytes of two revisions are never joined."""
        content = file.checksum or manifest.revision
        version = secrets.token_hex(8) if content == UNKNOWN_REVISION else hashlib.sha256(content.encode()).hexdigest()
        return self._folder / f"{file.name}.{version[:16]}.part"

    def _fetch(self, manifest: Manifest, file: File, part: Path, before: Progress) -> int:
        for _ in range(2):
            self._furthest = 0
            self._persist(lambda: self._continue(manifest, file, part, before))
            if checksums.agrees(part, file, self._cancel, self._report):
                return part.replace(self._folder / file.name).stat().st_size
            part.unlink()
        raise DownloadError(
            f"{file.name} of {self._hub_id} arrived damaged twice: its size or checksum is not the hub's. "
            "Something on this network may be changing downloads; try another."
        )

    def _continue(self, manifest: Manifest, file: File, part: Path, before: Progress) -> None:
        part.touch()
        held, reported = part.stat().st_size, -math.inf
        with part.open("r+b") as output:
            if held != file.size:
                for offset, chunk in hub.read(manifest, file.name, held, self._cancel):
                    if offset != held:
                        output.truncate(offset)
                    output.seek(offset)
                    held = offset + output.write(chunk)
                    self._furthest = max(self._furthest, held)
                    if held > (file.size or held):
                        break  # more than was promised, and perhaps without end
                    if time.monotonic() - reported > _REPORT_EVERY_S:
                        output.flush()  # what was reported survives a kill
                        reported = time.monotonic()
                        self._report(Progress("download", before.done + held, before.total))
            sync(output)
        # Where no size is stated, a cut connection looks like the end of the file.
        if not (held >= file.size if file.size else checksums.is_well_formed(part, file)):
            raise Interrupted(
                f"The download of {file.name} keeps ending early. Try again; it resumes where it stopped."
            )

    def _persist(self, attempt: Callable[[], T]) -> T:
        failures = 0
        while True:
            furthest = self._furthest
            try:
                return attempt()
            except Interrupted as fault:
                failures = 1 if self._furthest > furthest else failures + 1
                offline = isinstance(fault, Unreachable) and not self._connected
                if failures > (_TRIES_WHEN_OFFLINE - 1 if offline else len(BACK_OFF)):
                    raise
                self._report(Progress("retry"))
                self._cancel.sleep(max(BACK_OFF[failures - 1], fault.wait))

    def _measure(self, file: File) -> File:
        """Record a size and a checksum even where the hub gave none, so that later damage is noticed."""
        path = self._folder / file.name
        checksum = file.checksum or checksums.compute(path, "sha256", self._cancel, self._report)
        return File(file.name, path.stat().st_size, checksum)

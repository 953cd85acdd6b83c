"""Filling a bundle's folder: resumable, checked, and whole only once its manifest is written.

huggingface_hub lists files, authenticates and connects. Its `hf_hub_download` is not used: it starts a file again after
a cancel or a kill, compares no checksum, and sleeps through a rate limit with no way to report or cancel that.
"""

import hashlib
import math
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DownloadError, ModelError
from desktop_vlm.families.registry import check_settings, require_supported
from desktop_vlm.files import parse_json, require_space, sync
from desktop_vlm.files import replace as replace_file
from desktop_vlm.language import tr
from desktop_vlm.models import contents, exports, hub, hub_cache
from desktop_vlm.models.bundle import GRAPH_SHARE, MANIFEST, UNKNOWN_REVISION, File, Manifest
from desktop_vlm.models.hub_faults import Interrupted, RateLimited, Unreachable
from desktop_vlm.progress import Progress, Report

T = TypeVar("T")

# Seconds before each further try. The count starts again whenever a try gets further than any before it.
BACK_OFF = (0.5, 1.0, 2.0, 4.0, 8.0)
_TRIES_WHEN_OFFLINE = 2  # someone who never had a connection should get the error at once
# The hub counts requests over five minutes. A longer wait than one such period is reported as an error at once.
_LONGEST_RATE_LIMIT_S = 300
_REPORT_EVERY_S = 0.05
_LONGEST_DOCUMENT = 64_000_000  # of an index or a config, which are read into memory


class Download:
    """The caller holds the model's lock."""

    is_patient = True  # if not, a fault gets one quick further try, and no pause is waited out

    def __init__(
        self, hub_id: str, folder: Path, cancel: Cancel, report: Report, check_fit: Callable[[int], None] | None
    ) -> None:
        self._check_fit = check_fit
        self._hub_id, self._folder, self._cancel, self._report = hub_id, folder, cancel, report
        self._furthest = 0  # bytes of the current file
        self._connected = False
        self._minimum_sizes: dict[str, int] = {}

    def run(self, precision: str = "auto", adding: bool = False) -> None:
        """With `adding`, the bundle is a sound export, and stays usable while it gains another variant."""
        self._folder.mkdir(parents=True, exist_ok=True)
        earlier = Manifest.read(self._folder)  # there is one when this is a repair
        try:
            if earlier and adding:
                manifest = self._fetch_all(earlier, precision, earlier.revision)
            else:
                (self._folder / MANIFEST).unlink(missing_ok=True)
                manifest = self._assemble_or_fetch(earlier, precision)
            self._check_settings()
            replace(manifest, files=[*map(self._with_size_and_checksum, manifest.files)]).write(self._folder)
        finally:
            with suppress(OSError):
                self._folder.rmdir()  # only if nothing came

    def _assemble_or_fetch(self, earlier: Manifest | None, precision: str) -> Manifest:
        local = earlier or hub_cache.describe(self._hub_id, precision)
        if local and not earlier and contents.is_export(local.names):
            # Only the hub knows whether there are weights beside these graphs. The cached files are still used.
            try:
                return self._fetch_all(None, next(iter(exports.variants(local.names))) or precision)
            except DownloadError:
                if self._connected or not self._assemble_locally(local):
                    raise
                return local
        is_enough = local and contents.serves(local.names, precision) and self._assemble_locally(local)
        return local if local and is_enough else self._fetch_all(earlier, precision)

    def _check_settings(self) -> None:
        check_settings(contents.settings_folder(self._folder))

    def _assemble_locally(self, manifest: Manifest) -> bool:
        """Make the bundle from what this computer has."""
        if self._missing(manifest, manifest.files):
            return False
        self._delete_all_but(manifest)
        try:
            self._check_settings()
        except ModelError:
            return False  # the hub may have what the cache lacks
        return True

    def _delete_all_but(self, manifest: Manifest, parts: Iterable[Path] = (), only_settings: bool = False) -> None:
        """Another revision's files would be read in place of this one's, or beside them."""
        kept = {*parts, *(self._folder / name for name in (MANIFEST, *manifest.names))}
        for path in set(self._folder.rglob("*")) - kept:
            if not path.is_dir() and (path.name in contents.SETTINGS or not only_settings):
                path.unlink()

    def _missing(self, manifest: Manifest, files: Sequence[File]) -> list[File]:
        return [file for file in files if not (self._is_downloaded(file) or self._link_from_cache(manifest, file))]

    def _link_from_cache(self, manifest: Manifest, file: File) -> bool:
        cached = hub_cache.find(manifest, file, self._cancel, self._report)
        if cached:
            hub_cache.link(cached, self._folder / file.name, allow_symlink=not contents.is_export(manifest.names))
        return cached is not None

    def _fetch_all(self, earlier: Manifest | None, precision: str, revision: str | None = None) -> Manifest:
        self._report(Progress("connect"))
        _, listing = self._with_retries(lambda: hub.inspect(self._hub_id, self._cancel, revision))
        self._connected = True
        try:
            manifest, needed = self._plan(listing, earlier, precision, adding=revision is not None)
        except ModelError:
            # An unsupported architecture is a better reason than a missing file or too little memory.
            if name := contents.settings(listing.names).get(contents.CONFIG):
                require_supported(self._read_json(listing, name))
            raise
        done = 0
        total = 0 if any(file.size is None for file in needed) else sum(file.size or 0 for file in needed)

        def fetch(files: Iterable[File]) -> None:
            nonlocal done
            for file in files:
                done += self._fetch(listing, file, self._part(listing, file), Progress("download", done, total))
                self._report(Progress("download", done, total))

        settings = contents.settings(manifest.names).values()
        fetch(file for file in needed if file.name in settings)
        self._check_settings()  # refuse what cannot run before its weights come
        if not contents.is_export(manifest.names):
            fetch(file for file in needed if file.name not in settings)
            return manifest

        graphs = [name for name in manifest.names if name.endswith((exports.ONNX, exports.OPENVINO))]
        fetch(file for file in needed if file.name in graphs)
        data = self._data_of(listing, graphs, precision)
        extra = self._describe(listing, [name for name in data if name not in manifest.names], earlier)
        files = [file for file in (*manifest.files, *extra) if file.name in (*settings, *graphs, *data)]
        manifest = replace(manifest, files=files)
        needed = [file for file in needed if file.name in data] + self._missing(manifest, extra)
        if extra:
            self._require_space(listing, needed)
            total = total and done + sum(file.size or 0 for file in needed)
        # Raw data has no form to show that it was cut off, but its graph tells how long it is.
        self._minimum_sizes = data
        fetch(needed)
        self._delete_all_but(manifest)
        return manifest

    def _plan(
        self, listing: Manifest, earlier: Manifest | None, precision: str, adding: bool
    ) -> tuple[Manifest, list[File]]:
        """The files of the bundle and those that must be fetched, once it is known that there is room for them."""
        is_export = contents.is_export(listing.names)
        held = [name for name in exports.variants(earlier.names if earlier else ()) if name]
        precisions = [name for name in held if name in exports.variants(listing.names)]
        if precision != "auto" or not precisions:
            precisions.append(precision)
        names = contents.wanted(listing.names, self._hub_id, lambda name: self._read_json(listing, name), precisions)
        kept = [*earlier.files] if earlier and adding else []
        fresh = self._describe(listing, [name for name in names if all(name != file.name for file in kept)], earlier)
        manifest = replace(listing, files=kept + fresh)
        needed = self._missing(manifest, fresh)
        # Which data an export needs is not yet certain, and some of it may be here from an earlier try.
        self._delete_all_but(manifest, (self._part(listing, file) for file in needed), only_settings=is_export)

        whole = sum(file.size or 0 for file in fresh)
        if self._check_fit:
            variant = exports.choose(listing.names, precision, self._hub_id)[0] if is_export else ""
            self._check_fit(2 * exports.parameters_in(whole, variant) if is_export else whole)
        self._require_space(listing, needed, 0 if is_export else int(GRAPH_SHARE * whole))
        return manifest, needed

    def _describe(self, listing: Manifest, names: Sequence[str], earlier: Manifest | None) -> list[File]:
        files = self._with_retries(lambda: hub.describe(listing, names, self._cancel))
        if not (earlier and earlier.revision == listing.revision != UNKNOWN_REVISION):
            return files
        measured = {file.name: file for file in earlier.files}
        return [file if file.checksum else measured.get(file.name, file) for file in files]

    def _require_space(self, listing: Manifest, needed: Sequence[File], more: int = 0) -> None:
        held = sum(part.stat().st_size for file in needed if (part := self._part(listing, file)).exists())
        size = sum(file.size or 0 for file in needed) - held + more
        require_space(self._folder, size, tr("getting {hub_id} ready", hub_id=self._hub_id))

    def _data_of(self, listing: Manifest, graphs: Sequence[str], precision: str) -> dict[str, int]:
        if only := exports.variants(graphs).get(""):
            exports.stored_precision(self._folder / only["decoder"], precision, self._hub_id)
        data = {name: least for graph in graphs for name, least in exports.data_of(self._folder, graph).items()}
        if missing := sorted(set(data) - set(listing.names)):
            raise ModelError(
                tr(
                    "{hub_id} lacks {missing}, in which one of its graphs keeps its weights.",
                    hub_id=self._hub_id,
                    missing=missing[0],
                )
            )
        return data

    def _read_json(self, listing: Manifest, name: str) -> dict[str, Any]:
        """A JSON file that is needed before anything is stored."""

        def attempt() -> dict[str, Any]:
            content, hub_id = bytearray(), self._hub_id
            for _, chunk in hub.read(listing, name, 0, self._cancel):
                content += chunk
                if len(content) > _LONGEST_DOCUMENT:
                    raise ModelError(
                        tr("{name} of {hub_id} is far too large to be what its name says.", name=name, hub_id=hub_id)
                    )
            with suppress(ValueError):
                return parse_json(content)
            raise Interrupted(
                tr("{name} of {hub_id} is damaged, or keeps arriving so. Try again later.", name=name, hub_id=hub_id)
            )

        return self._with_retries(attempt)

    def _is_downloaded(self, file: File) -> bool:
        return bool(file.checksum) and file.matches(self._folder / file.name, self._cancel, self._report)

    def _part(self, manifest: Manifest, file: File) -> Path:
        """Named after its content, so that bytes of two revisions are never joined."""
        content = file.checksum or manifest.revision
        version = secrets.token_hex(8) if content == UNKNOWN_REVISION else hashlib.sha256(content.encode()).hexdigest()
        return self._folder / f"{file.name}.{version[:16]}.part"

    def _fetch(self, manifest: Manifest, file: File, part: Path, before: Progress) -> int:
        for _ in range(2):
            self._furthest = 0
            self._with_retries(lambda: self._resume(manifest, file, part, before))
            if file.matches(part, self._cancel, self._report):
                replace_file(part, self._folder / file.name)
                return (self._folder / file.name).stat().st_size
            part.unlink()
        raise DownloadError(
            tr(
                "{file} of {hub_id} arrived damaged twice: its size or checksum is not the hub's. Something on this "
                "network may be changing downloads; try another.",
                file=file.name,
                hub_id=self._hub_id,
            )
        )

    def _resume(self, manifest: Manifest, file: File, part: Path, before: Progress) -> None:
        part.parent.mkdir(parents=True, exist_ok=True)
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
        least = file.size or self._minimum_sizes.get(file.name, 0)
        if held < least or not (file.size or file.is_well_formed(part)):
            raise Interrupted(
                tr("The download of {file} keeps ending early. Try again; it resumes where it stopped.", file=file.name)
            )

    def _with_retries(self, attempt: Callable[[], T]) -> T:
        failures, limited_s = 0, 0.0
        while True:
            furthest = self._furthest
            try:
                return attempt()
            except Interrupted as fault:
                if self._furthest > furthest:
                    failures, limited_s = 0, 0.0
                failures += 1
                if isinstance(fault, RateLimited):
                    if fault.wait > _LONGEST_RATE_LIMIT_S - limited_s:
                        raise
                    limited_s += fault.wait
                offline = isinstance(fault, Unreachable) and not self._connected
                most = _TRIES_WHEN_OFFLINE - 1 if offline or not self.is_patient else len(BACK_OFF)
                if failures > most or (fault.wait and not self.is_patient):
                    raise
                until = time.strftime("%H:%M:%S", time.localtime(time.time() + fault.wait))
                note = tr("the hub asks for a pause until {time}", time=until) if fault.wait else ""
                self._report(Progress("retry", note=note))
                self._cancel.sleep(max(BACK_OFF[failures - 1], fault.wait))

    def _with_size_and_checksum(self, file: File) -> File:
        """Record a size and a checksum even where the hub gave none, so that later damage is noticed."""
        if not file.checksum:
            return File.measure(self._folder, file.name, self._cancel, self._report)
        return replace(file, size=(self._folder / file.name).stat().st_size)

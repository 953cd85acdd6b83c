"""Filling a reader's folder from two repositories, the detector's and the recogniser's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.files import require_space
from desktop_vlm.language import tr
from desktop_vlm.models import hub, hub_cache
from desktop_vlm.models.bundle import MANIFEST, UNKNOWN_REVISION, File, Manifest
from desktop_vlm.models.catalogue import READER, CatalogueEntry
from desktop_vlm.models.contents import PART_FILES, READER_PARTS, check_reader
from desktop_vlm.models.download import Download
from desktop_vlm.progress import Progress, Report


def download_reader(entry: CatalogueEntry, folder: Path, cancel: Cancel, report: Report, is_patient: bool) -> None:
    """The caller holds the reader's lock. The manifest names the recogniser's repository and revision."""
    parts = detector, recogniser = [
        _PartDownload(hub_id, folder / name, cancel, report, None)
        for name, hub_id in zip(READER_PARTS, entry.hub_ids, strict=True)
    ]
    try:
        (folder / MANIFEST).unlink(missing_ok=True)
        detector.is_patient = recogniser.is_patient = is_patient
        recogniser.plan()  # first, so that nothing is left behind if the hub withholds it
        if entry.name == READER or not detector.borrow(paths.model(READER)):
            detector.plan()
        sizes = [file.size for part in parts for file in part.needed]
        progress = Progress("download", 0, 0 if None in sizes else sum(filter(None, sizes)))
        folder.mkdir(parents=True, exist_ok=True)
        require_space(folder, progress.total + entry.size, tr("getting {model} ready", model=entry.title))
        for part in parts:
            progress = part.fetch(progress)
        check_reader(folder)
        replace(recogniser.manifest, files=[file for part in parts for file in part.files()]).write(folder)
    finally:
        for each in (*(folder / name for name in READER_PARTS), folder):
            with suppress(OSError):
                each.rmdir()  # only if nothing came


class _PartDownload(Download):
    """One repository, into its folder of the bundle."""

    manifest = Manifest("", UNKNOWN_REVISION, ())
    needed: Sequence[File] = ()

    def borrow(self, bundle: Path) -> bool:
        """Take this part from another reader, if that has a sound copy."""
        prefix, held = f"{self._folder.name}/", None
        with suppress(ModelError):  # stored by a newer app
            held = Manifest.read(bundle)
        files = [file for file in (held.files if held else ()) if file.name.startswith(prefix)]
        if not (files and all(file.matches(bundle / file.name, self._cancel, self._report) for file in files)):
            return False
        for file in files:
            hub_cache.link((bundle / file.name).resolve(), self._folder.parent / file.name, allow_symlink=False)
        self.manifest = replace(self.manifest, files=[replace(f, name=f.name.removeprefix(prefix)) for f in files])
        self._delete_all_but(self.manifest)
        return True

    def plan(self) -> None:
        cached = hub_cache.describe_files(self._hub_id, PART_FILES)
        if cached and not self._missing(cached, cached.files):
            self.manifest = cached
        else:
            self._report(Progress("connect"))
            _, listing = self._with_retries(lambda: hub.inspect(self._hub_id, self._cancel))
            self._connected = True
            if missing := [name for name in PART_FILES if name not in listing.names]:
                raise ModelError(
                    tr("{source} has no {name}, so it cannot read text.", source=self._hub_id, name=missing[0])
                )
            self.manifest = replace(listing, files=self._describe(listing, PART_FILES, None))
            self.needed = self._missing(self.manifest, self.manifest.files)
        self._delete_all_but(self.manifest, (self._part(self.manifest, file) for file in self.needed))

    def fetch(self, progress: Progress) -> Progress:
        for file in self.needed:
            size = self._fetch(self.manifest, file, self._part(self.manifest, file), progress)
            progress = replace(progress, done=progress.done + size)
            self._report(progress)
        return progress

    def files(self) -> list[File]:
        """As the bundle names them."""
        measured = map(self._with_size_and_checksum, self.manifest.files)
        return [replace(file, name=f"{self._folder.name}/{file.name}") for file in measured]

"""Writing a model to one file, and reading a person's own folder as if it were one."""

import hashlib
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError, StorageError
from desktop_vlm.families.registry import check_settings, is_reader
from desktop_vlm.files import replace, require_space, storing, sync
from desktop_vlm.language import tr
from desktop_vlm.models import archive
from desktop_vlm.models.bundle import UNKNOWN_REVISION, Bundle, File, Manifest
from desktop_vlm.models.store import ModelLocation, locate
from desktop_vlm.progress import ProgressCounter, Report
from desktop_vlm.wording import whole_characters

OWN = "_own"  # stands as the owner in the id of a model that came from a folder, not from the hub


class ModelFolder:
    """To be imported like a model file."""

    def __init__(self, path: Path, cancel: Cancel, report: Report) -> None:
        self.name, self._folder = whole_characters(path), path
        with archive.reading(self.name):
            check_settings(path)
            self.manifest = _describe(locate(path), cancel, report)

    def close(self) -> None:
        """No file is kept open."""

    def chunks(self, file: File) -> Iterator[bytes]:
        changed = self.refusal(tr("{file} changed while it was read", file=file.name))
        with archive.reading(self.name), (self._folder / file.name).open("rb") as source:
            yield from file.verified_chunks(source, changed)

    def refusal(self, cause: str) -> ModelError:
        return ModelError(tr("{name} was not imported: {cause}.", name=self.name, cause=cause))


def check_destination(path: Path) -> None:
    """An earlier export may be replaced, and nothing else."""
    with storing(path.parent, _elsewhere()):
        if path.is_dir():
            raise StorageError(
                tr("{path} is a folder. Name a file, such as {name}.", path=path, name=path / f"model{archive.SUFFIX}")
            )
        if not path.parent.is_dir():
            raise StorageError(
                tr("There is no folder {folder}. Make it, or choose another place for the file.", folder=path.parent)
            )
        if path.exists() and not (path.is_file() and (not path.stat().st_size or archive.is_archive(path))):
            raise StorageError(
                tr("{path} exists and is not a model file, so it was left alone. Choose another name.", path=path)
            )


def export_model(place: ModelLocation, path: Path, cancel: Cancel, report: Report) -> None:
    """`path` appears only once it is whole, and every byte has matched its checksum."""
    check_destination(path)
    with archive.reading(place.folder):
        manifest = Manifest.read(place.folder) if place.hub_id else _describe(place, cancel, report)
    if manifest is None or not manifest.is_whole(place.folder):
        raise ModelError(
            tr("{model} is not installed. Get it first: `desktop-vlm models get {model}`.", model=place.name)
        )
    for file in manifest.files:
        if not archive.is_allowed_name(file.name):
            raise ModelError(
                tr(
                    "A model file holds only settings, weights and graphs, and {file} is not named as one.",
                    file=file.name,
                )
            )
    counter = ProgressCounter("export", sum(file.size or 0 for file in manifest.files), report)
    temporary = path.with_name(f"{path.name}.part")  # always this name, so that the next try clears what a kill left
    with storing(path.parent, _elsewhere()):
        temporary.unlink(missing_ok=True)
        require_space(path.parent, counter.total, tr("the file"), _elsewhere())
        try:
            with temporary.open("xb") as output:
                with zipfile.ZipFile(output, "w") as zipped:
                    writer = archive.ArchiveWriter(zipped, manifest)
                    for file in manifest.files:
                        with writer.open(file.name) as member:
                            for chunk in _verified_chunks(place, file):
                                cancel.check()
                                counter.add(member.write(chunk))
                sync(output)
            cancel.check()
            replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)


def _elsewhere() -> str:
    return tr("choose another place for the file")


def _verified_chunks(place: ModelLocation, file: File) -> Iterator[bytes]:
    cure = (
        tr("Repair it with `desktop-vlm models get {model}`.", model=place.name) if place.hub_id else tr("Try again.")
    )
    damaged = ModelError(
        tr(
            "{file} of {model} is damaged or has changed, so nothing was exported. {cure}",
            file=file.name,
            model=place.name,
            cure=cure,
        )
    )
    with archive.reading(place.folder), (place.folder / file.name).open("rb") as source:
        yield from file.verified_chunks(source, damaged)


def _describe(place: ModelLocation, cancel: Cancel, report: Report) -> Manifest:
    """Of a person's own folder, only what the model needs: no code, training state or notes."""
    folder = place.folder
    if is_reader(folder):
        raise ModelError(tr("A text reader is exported by its name. Import its folder first."))
    bundle = Bundle.open(place.name, folder, place.key)
    check_settings(bundle.settings)
    names = dict.fromkeys(path.relative_to(folder).as_posix() for path in bundle.files)
    files = [File.measure(folder, name, cancel, report) for name in names]
    # With a mark of its content, since every trainer calls its folders checkpoint-500 and final.
    mark = hashlib.sha256(repr(sorted((file.name, file.checksum) for file in files)).encode()).hexdigest()[:6]
    plain = unicodedata.normalize("NFKD", folder.name).encode("ascii", "ignore").decode().lower()
    return Manifest(f"{OWN}/{'-'.join([*re.findall('[a-z0-9]+', plain[:60]), mark])}", UNKNOWN_REVISION, files)

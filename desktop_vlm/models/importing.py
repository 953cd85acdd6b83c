"""Installing a model from one file. It is unpacked and checked to one side, then renamed into place."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.families.registry import check_settings
from desktop_vlm.files import is_inside, locked, locked_if_free, require_space, storing, sync
from desktop_vlm.language import map_text, tr
from desktop_vlm.models import archive, contents, inventory
from desktop_vlm.models.bundle import GRAPH_SHARE, Bundle, File, Manifest
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import ProgressCounter, Report

STAGING = ".importing"  # under the models' folder, so that a rename is all that is left to do


class AnotherIsInstalled(ModelError):
    """The file holds other weights or settings than the installed model of its name."""

    def __init__(self, place: ModelLocation) -> None:
        super().__init__(
            tr("A different version of {model} is installed. Add --replace to put this in its place.", model=place.name)
        )
        self.place = place


def import_model(path: Path, cancel: Cancel, report: Report, *, replace: bool = False) -> ModelLocation:
    """Opens no connection. An installed copy stays as it is unless this succeeds."""
    with closing(archive.ArchiveReader(path)) as reader:
        place, manifest = _place_for(reader).own, reader.manifest
        with storing(paths.models()), locked(paths.lock(place.key), cancel, report):
            _clear(place.key)
            installed = Manifest.read(place.folder)
            is_same = installed is not None and set(installed.files) == set(manifest.files)
            if installed and not (is_same or replace):
                raise AnotherIsInstalled(place)
            staged = paths.models() / STAGING / place.key / "new"
            try:
                staged.mkdir(parents=True)
                _unpack(reader, place, staged, cancel, report)
                if is_same and manifest.is_intact(place.folder, cancel, report):
                    return place  # left alone, it keeps its graphs, and may stay in use
                manifest.write(staged)
                cancel.check()
                if place.folder.exists():
                    place.folder.rename(staged.with_name("old"))
                staged.rename(place.folder)
            finally:
                _clear(place.key)
    return place


def clear_interrupted() -> None:
    """Give back the space that a killed import took."""
    with suppress(OSError):
        for folder in list((paths.models() / STAGING).iterdir()):
            with locked_if_free(paths.lock(folder.name)) as is_ours:
                if is_ours:
                    _clear(folder.name)


def _place_for(reader: archive.ArchiveReader) -> ModelLocation:
    hub_id = reader.manifest.hub_id
    place = inventory.hub_place(hub_id)
    if place is None or not is_inside(place.key):
        raise reader.refusal(
            tr("it calls its model {hub_id!a}, which is no hub id, or is also a folder here", hub_id=hub_id[:80])
        )
    return place


def _unpack(reader: archive.ArchiveReader, place: ModelLocation, staged: Path, cancel: Cancel, report: Report) -> None:
    files = reader.manifest.files
    counter = ProgressCounter("import", sum(file.size or 0 for file in files), report)
    graphs = 0 if place.is_installed else int(GRAPH_SHARE * counter.total)
    require_space(staged.parents[2], counter.total + graphs, tr("getting {model} ready", model=place.name))

    def extract(some: Sequence[File]) -> None:
        for file in some:
            (staged / file.name).parent.mkdir(parents=True, exist_ok=True)
            with (staged / file.name).open("xb") as output:
                for chunk in reader.chunks(file):
                    cancel.check()
                    counter.add(output.write(chunk))
                sync(output)
            if not file.is_well_formed(staged / file.name):
                raise reader.refusal(tr("{file} is not what its name says", file=file.name))

    extract([file for file in files if archive.is_setting(file.name)])
    with _refusing(reader, staged):
        check_settings(contents.settings_folder(staged))  # what cannot run is refused before its weights are copied
    extract([file for file in files if not archive.is_setting(file.name)])
    with _refusing(reader, staged):
        Bundle.open(place.name, staged, place.key, held=reader.manifest.names)


@contextmanager
def _refusing(reader: archive.ArchiveReader, staged: Path) -> Iterator[None]:
    """The message names the archive, as the folder that it was unpacked to is about to be deleted."""
    try:
        yield
    except ModelError as error:
        cause = map_text(error.notice, lambda text: text.replace(str(staged), reader.name))
        raise ModelError(tr("{file} was not imported. {error}", file=reader.name, error=cause)) from error


def _clear(key: str) -> None:
    """The caller holds the model's lock."""
    folder, installed = paths.models() / STAGING / key, paths.models() / key
    if (folder / "old").is_dir() and (folder / "new").is_dir() and not installed.exists():
        (folder / "old").rename(installed)  # the import ended between its two renames
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.parent.rmdir()

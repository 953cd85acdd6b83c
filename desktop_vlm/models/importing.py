"""Installing a model from one file, or from a folder. It is checked to one side, then renamed into place."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.families.registry import READER_SETTINGS, check_settings, is_firered
from desktop_vlm.files import is_inside, locked, locked_if_free, require_space, storing, sync
from desktop_vlm.language import map_text, tr
from desktop_vlm.models import archive, contents, inventory
from desktop_vlm.models.bundle import GRAPH_SHARE, Bundle, File, Manifest
from desktop_vlm.models.packing import ModelFolder
from desktop_vlm.models.reader_folder import ReaderFolder
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import ProgressCounter, Report

STAGING = ".importing"  # under the models' folder, so that a rename is all that is left to do

Source = archive.ArchiveReader | ReaderFolder | ModelFolder


class AnotherIsInstalled(ModelError):
    """The file holds other weights or settings than the installed model of its name."""

    def __init__(self, place: ModelLocation) -> None:
        super().__init__(
            tr("A different version of {model} is installed. Add --replace to put this in its place.", model=place.name)
        )
        self.place = place


def import_model(path: Path, cancel: Cancel, report: Report, *, replace: bool = False) -> ModelLocation:
    """Opens no connection. An installed copy stays as it is unless this succeeds."""
    is_folder = os.path.isdir(path)  # noqa: PTH112  (this one never raises)
    from_folder = ModelFolder if is_firered(path) else ReaderFolder
    with closing(from_folder(path, cancel, report) if is_folder else archive.ArchiveReader(path)) as source:
        place, manifest = _place_for(source).own, source.manifest
        with storing(paths.models()), locked(paths.lock(place.key), cancel, report):
            _clear(place.key)
            installed = Manifest.read(place.folder)
            is_same = installed is not None and set(installed.files) == set(manifest.files)
            if is_folder and installed:  # the hub gives small files checksums of another kind
                is_same = is_same or manifest.is_intact(place.folder, cancel, report)
            if installed and not (is_same or replace):
                raise AnotherIsInstalled(place)
            staged = paths.models() / STAGING / place.key / "new"
            try:
                staged.mkdir(parents=True)
                _unpack(source, place, staged, cancel, report)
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


def _place_for(source: Source) -> ModelLocation:
    hub_id = source.manifest.hub_id
    place = inventory.hub_place(hub_id)
    if place is None or not is_inside(place.key):
        raise source.refusal(
            tr("it calls its model {hub_id!a}, which is no hub id, or is also a folder here", hub_id=hub_id[:80])
        )
    names = set(source.manifest.names)
    is_right = names == set(contents.READER_FILES) if _is_reader(place) else READER_SETTINGS not in names
    if not is_right:
        raise source.refusal(tr("its files are not those of {model}", model=place.name))
    return place


def _is_reader(place: ModelLocation) -> bool:
    return bool(place.entry and place.entry.script)


def _unpack(source: Source, place: ModelLocation, staged: Path, cancel: Cancel, report: Report) -> None:
    files = source.manifest.files
    counter = ProgressCounter("import", sum(file.size or 0 for file in files), report)
    graphs = 0 if place.is_installed else int(GRAPH_SHARE * counter.total)
    require_space(staged.parents[2], counter.total + graphs, tr("getting {model} ready", model=place.name))

    def extract(some: Sequence[File]) -> None:
        for file in some:
            (staged / file.name).parent.mkdir(parents=True, exist_ok=True)
            with (staged / file.name).open("xb") as output:
                for chunk in source.chunks(file):
                    cancel.check()
                    counter.add(output.write(chunk))
                sync(output)
            if not file.is_well_formed(staged / file.name):
                raise source.refusal(tr("{file} is not what its name says", file=file.name))

    if _is_reader(place):
        extract(files)
        with _refusing(source, staged):
            contents.check_reader(staged)
        return
    extract([file for file in files if archive.is_setting(file.name)])
    with _refusing(source, staged):
        check_settings(contents.settings_folder(staged))  # what cannot run is refused before its weights are copied
    extract([file for file in files if not archive.is_setting(file.name)])
    with _refusing(source, staged):
        Bundle.open(place.name, staged, place.key, held=source.manifest.names)


@contextmanager
def _refusing(source: Source, staged: Path) -> Iterator[None]:
    """The message names the archive, as the folder that it was unpacked to is about to be deleted."""
    try:
        yield
    except ModelError as error:
        cause = map_text(error.notice, lambda text: text.replace(str(staged), source.name))
        raise ModelError(tr("{file} was not imported. {error}", file=source.name, error=cause)) from error


def _clear(key: str) -> None:
    """The caller holds the model's lock."""
    folder, installed = paths.models() / STAGING / key, paths.models() / key
    if (folder / "old").is_dir() and (folder / "new").is_dir() and not installed.exists():
        (folder / "old").rename(installed)  # the import ended between its two renames
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.parent.rmdir()

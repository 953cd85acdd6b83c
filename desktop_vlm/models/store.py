"""From a model's name to its bundle: find, get and remove."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DownloadError, ModelError, StorageError, UsageError
from desktop_vlm.families.registry import Task, check_settings, require_task
from desktop_vlm.files import locked, storing
from desktop_vlm.language import tr
from desktop_vlm.models import contents
from desktop_vlm.models.bundle import MANIFEST, Bundle, Manifest, cache_of
from desktop_vlm.models.catalogue import CATALOGUE, DEFAULT_MODEL, READER, CatalogueEntry, find_entry
from desktop_vlm.progress import Progress, Report, unreported
from desktop_vlm.wording import whole_characters

Name = str | os.PathLike[str]

_WORD = r"(?!.*(?:--|\.\.))\w(?:[\w.-]{0,94}\w)?"
_HUB_ID = re.compile(f"{_WORD}/{_WORD}", re.ASCII)


@dataclass(frozen=True)
class ModelLocation:
    """Where a model is, or would be. A person's own folder has no `hub_id`."""

    name: str
    hub_id: str | None
    folder: Path
    key: str

    @property
    def own(self) -> "ModelLocation":
        """Where a download or an import goes: a model that came with the program is never written to."""
        return replace(self, folder=paths.models() / self.key) if self.hub_id else self

    @property
    def entry(self) -> CatalogueEntry | None:
        return find_entry(self.name) if self.hub_id else None

    @property
    def is_installed(self) -> bool:
        if self.hub_id is None:
            return True
        manifest = Manifest.read(self.folder)
        return manifest is not None and manifest.is_whole(self.folder)


def locate(model: Name) -> ModelLocation:
    name = os.fspath(model)
    if isinstance(model, str) and (entry := find_entry(name)):
        return ModelLocation(entry.name, entry.hub_id, paths.model(entry.name), entry.name)
    if name and os.path.isdir(folder := os.path.expanduser(name)):  # noqa: PTH111, PTH112  (these never raise)
        path = Path(folder).resolve()
        return ModelLocation(
            whole_characters(name), None, path, f"folder-{hashlib.sha256(bytes(path)).hexdigest()[:16]}"
        )
    if isinstance(model, str) and _HUB_ID.fullmatch(name):
        key = name.lower().replace("/", "--")
        return ModelLocation(name, name, paths.model(key), key)
    names = ", ".join(entry.name for entry in CATALOGUE if entry.task == "chat")
    raise ModelError(
        tr(
            "There is no model or folder called “{name}”. Use one of {names}, a hub id such as owner/name, or a "
            "model's folder. `desktop-vlm models list` also shows the text readers and other specialists.",
            name=whole_characters(name),
            names=names,
        )
    )


def is_hub_id(name: object) -> bool:
    return isinstance(name, str) and bool(_HUB_ID.fullmatch(name))


def require_hub_id(name: str) -> None:
    if not is_hub_id(name):
        raise UsageError(
            tr("“{name}” is not a hub id. Give one such as your-account/model-name.", name=whole_characters(name))
        )


def get(
    model: Name,
    cancel: Cancel,
    report: Report = unreported,
    *,
    verify: bool = False,
    precheck: Callable[[int], None] | None = None,
    precision: str = "auto",
    task: Task | None = None,
) -> Bundle:
    """Download the model unless it is here. With `verify`, read its files through, and replace any that is damaged.

    `precheck` is called with the size of the model's weights at 16 bits, before any is downloaded, and may raise.
    `precision` matters only to an export, of which just that variant is fetched; `auto` takes one that is here.
    With `task`, a model for any other is refused.
    The default model brings the text reader when it is downloaded or verified. If only that fails, it is a warning.
    """
    place = locate(model)
    if entry := place.entry:
        require_task(entry.title, entry.task, task)
    if place.hub_id and (verify or not _has(place, precision)):
        companion = missing_companion(place)
        joint = _JointDownload(report, companion.size if companion else 0)
        place = _fetch(place, cancel, joint.report_first, verify, precision, precheck)
        if companion:
            _fetch_companion(companion, cancel, joint.report_second)
    if not (entry and entry.script):  # a reader was checked when it came, and its dictionary is slow to parse
        check_settings(contents.settings_folder(place.folder), task)
    manifest = Manifest.read(place.folder) if place.hub_id else None
    return Bundle.open(place.name, place.folder, place.key, precision, manifest.names if manifest else ())


def missing_companion(place: ModelLocation) -> CatalogueEntry | None:
    """The text reader, if getting this model would bring it."""
    with suppress(ModelError, StorageError):  # stored by a newer app, or on a drive that is not there
        if place.key == DEFAULT_MODEL and not locate(READER).is_installed:
            return find_entry(READER)
    return None


def remove(model: Name, report: Report = unreported) -> bool:
    """Delete a model, whole or partly downloaded, with its graphs. False if there was nothing to delete."""
    place = locate(model)
    if place.hub_id is None:
        raise ModelError(tr("{model} is a folder of your own, which Desktop VLM never deletes.", model=place.name))
    if place != place.own:
        raise ModelError(
            tr("{model} came with this edition of Desktop VLM, and goes when that is uninstalled.", model=place.name)
        )
    folders = (place.folder, cache_of(place.key))
    if not any(folder.exists() for folder in folders):
        return False
    with _changing(place, Cancel(), report):
        (place.folder / MANIFEST).unlink(missing_ok=True)
        for folder in folders:
            if folder.exists():
                shutil.rmtree(folder)
    return True


def installed_hub_ids() -> list[str]:
    hub_ids = []
    for path in sorted(paths.models().glob(f"*/{MANIFEST}")):
        with suppress(ModelError):  # a newer format, which must not hide the rest
            if manifest := Manifest.read(path.parent):
                hub_ids.append(manifest.hub_id)
    return hub_ids


def _fetch(
    place: ModelLocation,
    cancel: Cancel,
    report: Report,
    verify: bool = False,
    precision: str = "auto",
    precheck: Callable[[int], None] | None = None,
    is_patient: bool = True,
) -> ModelLocation:
    """Returns where the sound copy is."""
    with _changing(place, cancel, report):
        is_sound = place.is_installed and (not verify or _is_intact(place, cancel, report))
        if is_sound and _has(place, precision):
            return place
        from desktop_vlm.models.download import Download  # the hub's client is slow to import
        from desktop_vlm.models.reader_download import download_reader

        own = place.own
        if (entry := own.entry) and entry.script:
            download_reader(entry, own.folder, cancel, report, is_patient)
        elif own.hub_id:
            Download(own.hub_id, own.folder, cancel, report, precheck).run(precision, adding=is_sound and place == own)
        return own


def _fetch_companion(entry: CatalogueEntry, cancel: Cancel, report: Report) -> None:
    try:
        _fetch(locate(entry.name), cancel, report, is_patient=False)
    except (DownloadError, ModelError, StorageError) as error:
        warning = tr(
            "The model is ready, but its text reader could not be fetched, so answers are not checked against the "
            "print. {error} Get it on the Models page, or with `desktop-vlm models get {reader}`.",
            error=error.notice,
            reader=entry.name,
        )
        report(Progress("warning", note=warning))


class _JointDownload:
    """Reports two downloads as one, so that a progress bar fills once."""

    def __init__(self, report: Report, second_size: int) -> None:
        self._report, self._second_size, self._first_size = report, second_size, 0

    def report_first(self, progress: Progress) -> None:
        if progress.stage == "download" and progress.total:
            self._first_size = progress.total
            progress = replace(progress, total=progress.total + self._second_size)
        self._report(progress)

    def report_second(self, progress: Progress) -> None:
        if progress.stage == "download" and progress.total:
            progress = Progress("download", self._first_size + progress.done, self._first_size + progress.total)
        if not (progress.stage == "connect" and self._first_size):
            self._report(progress)


@contextmanager
def _changing(place: ModelLocation, cancel: Cancel, report: Report) -> Iterator[None]:
    with storing(paths.models()), locked(paths.lock(place.key), cancel, report):
        yield


def _has(place: ModelLocation, precision: str) -> bool:
    manifest = Manifest.read(place.folder)
    return manifest is not None and manifest.is_whole(place.folder) and contents.serves(manifest.names, precision)


def _is_intact(place: ModelLocation, cancel: Cancel, report: Report) -> bool:
    manifest = Manifest.read(place.folder)
    return manifest is not None and manifest.is_intact(place.folder, cancel, report)

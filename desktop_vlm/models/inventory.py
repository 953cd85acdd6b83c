"""Every model that is offered or present, and how much of each is here."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from desktop_vlm import paths
from desktop_vlm.errors import ModelError
from desktop_vlm.families.registry import Task, is_firered, is_reader, scorer_graph, task_of
from desktop_vlm.models import contents, store
from desktop_vlm.models.catalogue import CATALOGUE, CatalogueEntry
from desktop_vlm.models.packing import OWN
from desktop_vlm.models.store import ModelLocation

State = Literal["installed", "incomplete", "not installed", "needs a newer app"]


@dataclass(frozen=True)
class ModelStatus:
    place: ModelLocation
    state: State
    held: int  # bytes in its folder
    task: Task

    @property
    def entry(self) -> CatalogueEntry | None:
        return self.place.entry

    @property
    def is_installed_reader(self) -> bool:
        return self.task == "text" and self.state == "installed"


def title_of(place: ModelLocation) -> str:
    if entry := place.entry:
        return entry.title
    return place.name.removeprefix(f"{OWN}/") if place.hub_id else place.folder.name or place.name


def task_at(place: ModelLocation) -> Task:
    """A model that is not in the catalogue counts as a chat model until its settings are here."""
    if entry := place.entry:
        return entry.task
    if is_reader(place.folder):
        return "text"
    if is_firered(place.folder):
        return "speech"
    if scorer_graph(place.folder):
        return "scores"
    with suppress(ModelError, KeyError):
        config = contents.settings(contents.listing(place.folder))[contents.CONFIG]
        return task_of(contents.reader(place.folder)(config))
    return "chat"


def hub_place(hub_id: str) -> ModelLocation | None:
    """Where a model of this id belongs. None for anything else that `store.locate` would take, such as a folder."""
    with suppress(ModelError):
        if re.fullmatch(r"[\w.-]+/[\w.-]+", hub_id) and (place := store.locate(hub_id)).hub_id:
            return place
    return None


def model_statuses(added: Iterable[str] = ()) -> list[ModelStatus]:
    """The catalogue, then other models. `added` names hub ids and folders; a folder that has gone is left out."""
    places = [store.locate(entry.name) for entry in CATALOGUE]
    for name in added:
        with suppress(ModelError):
            places.append(store.locate(name))
    begun = [folder.name.replace("--", "/") for folder in sorted(paths.models().glob("*--*"))]
    places += filter(None, map(hub_place, [*store.installed_hub_ids(), *begun]))
    first: dict[str, ModelLocation] = {}
    for place in places:
        first.setdefault(place.key, place)
    return [_status(place) for place in first.values()]


def _status(place: ModelLocation) -> ModelStatus:
    held = 0
    for path in (*place.folder.glob("*"), *place.folder.glob("*/*")) if place.hub_id else ():
        with suppress(OSError):  # a download renames files as it goes
            held += path.stat().st_size if path.is_file() else 0
    state: State
    try:
        state = "installed" if place.is_installed else "incomplete" if held else "not installed"
    except ModelError:
        state = "needs a newer app"
    return ModelStatus(place, state, held, task_at(place))

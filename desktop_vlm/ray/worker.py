"""What runs in an actor: one model, on the actor's share of its node's cores."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import psutil

from desktop_vlm.api.model import Model, load
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error, ModelError, StorageError
from desktop_vlm.folders.parcels import Parcel, Read, Reply, answer_parcels
from desktop_vlm.folders.request import JobRequest, ReaderSettings
from desktop_vlm.folders.running import read_row
from desktop_vlm.language import tr
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER, READERS
from desktop_vlm.version import VERSION


@dataclass(frozen=True)
class Setup:
    request: JobRequest
    device: str = "auto"
    precision: str = "auto"
    cache: bool = False
    specialists: tuple[str, ...] = ()  # which a node gets if it lacks them
    read: Read = read_row
    version: str = VERSION


def installed_specialists() -> tuple[str, ...]:
    """Those here that can change an answer."""
    found = []
    for name in (*(entry.name for entry in READERS.values()), DETECTOR, EMBEDDER):
        with suppress(ModelError, StorageError):
            found += [name] * store.locate(name).is_installed
    return tuple(found)


class Worker:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def start(self) -> None:
        """Downloads what this node lacks. Actors on one node take turns at that, so it is fetched once."""
        if self._setup.version != VERSION:
            why = tr("It has version {own}, and needs {wanted}.", own=VERSION, wanted=self._setup.version)
            raise Error(why)
        if threads := _share_of_cores():
            os.environ["DESKTOP_VLM_THREADS"] = str(threads)
        for name in self._setup.specialists:
            store.get(name, Cancel())
        if self._setup.request.may_need_model:
            self._model.wait_until_ready(Cancel())

    def answer(self, parcels: Sequence[Parcel]) -> list[Reply]:
        setup = self._setup
        reader = ReaderSettings(setup.device, setup.cache)
        return answer_parcels(setup.request, parcels, lambda: self._model, setup.read, reader)

    def close(self) -> None:
        if "_model" in vars(self):
            self._model.close()

    @cached_property
    def _model(self) -> Model:
        """Its process ends with this one."""
        setup = self._setup
        return load(setup.request.model, device=setup.device, precision=setup.precision, cache=setup.cache)


def _share_of_cores() -> int | None:
    """Ray counts each hardware thread as a CPU, and a model is fastest with one thread for each real core."""
    import ray

    if not (ray.is_initialized() and (context := ray.get_runtime_context()).get_actor_id()):
        return None
    real, logical = psutil.cpu_count(logical=False), psutil.cpu_count()
    return max(1, int(context.get_assigned_resources().get("CPU", 1) * (real / logical if real and logical else 1)))

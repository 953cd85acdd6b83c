"""Loading a model."""

import os
from types import NoneType
from typing import Self

from desktop_vlm.api.chat import Chat, Pictures
from desktop_vlm.backends.devices import CPU
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import require_type
from desktop_vlm.language import tr
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.models.fit import vet_fit
from desktop_vlm.progress import Report, unreported
from desktop_vlm.types import Detail
from desktop_vlm.worker import device_checks
from desktop_vlm.worker.device_selection import DeviceSelector, candidates, cannot_use
from desktop_vlm.worker.supervisor import Supervisor


class Model:
    """A model in a process of its own. Made by `load`; close it, or use it in a `with` block."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    @property
    def name(self) -> str:
        return self._supervisor.selector.bundle.name

    @property
    def device(self) -> str:
        """The device in use. Under `auto` it can change between answers."""
        return self._supervisor.current_choice.device

    @property
    def precision(self) -> str:
        return self._supervisor.current_choice.precision

    def chat(self, *pictures: Pictures, detail: Detail = "auto") -> Chat:
        """Start a conversation. A picture is a path, bytes, a binary file or a PIL image; lists of them do too."""
        chat = Chat(self._supervisor, detail)
        chat.add(*pictures)
        return chat

    def close(self) -> None:
        self._supervisor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(
    model: store.Name = DEFAULT_MODEL,
    *,
    device: str = "auto",
    precision: str = "auto",
    cache: bool = True,
    progress: Report | None = None,
) -> Model:
    """Load a model by catalogue name, hub id or folder, downloading it if it is not on this computer.

    `cache=False` keeps pictures' features off the disk. `progress` is called with a `Progress` during slow work,
    sometimes from another thread.
    """
    name = model.__fspath__() if isinstance(model, os.PathLike) else model
    require_type("model", name, str, tr("a catalogue name, a hub id or a folder"))
    require_type("device", device, str, tr("text"))
    require_type("precision", precision, str, tr("text"))
    require_type("cache", cache, int, tr("True or False"))
    if not callable(progress):
        require_type("progress", progress, NoneType, tr("a function that takes a Progress"))
    supervisor = start(model, device, precision, cache, unreported if progress is None else progress, Cancel())
    try:
        supervisor.wait_until_ready(Cancel())
    except BaseException:
        supervisor.close()
        raise
    return Model(supervisor)


def start(model: store.Name, device: str, precision: str, cache: bool, report: Report, cancel: Cancel) -> Supervisor:
    """Get the model's files, and return without waiting for it to load."""
    first = candidates(device, precision)[0]

    def vet(download: int) -> None:
        """Nobody should wait for a download that cannot then be used."""
        if device not in ("auto", CPU.name) and (fault := device_checks.probe(device, cancel).fault):
            raise cannot_use(device, fault)
        vet_fit(download, first.precision, report, model)

    return Supervisor(
        DeviceSelector(store.get(model, cancel, report, vet=vet, precision=precision), device, precision), cache, report
    )

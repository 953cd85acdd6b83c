"""Loading a model, and the one call by which it is asked."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import NoneType
from typing import Any, Self

from desktop_vlm.api.chat import Chat
from desktop_vlm.api.generation import Generation
from desktop_vlm.api.request import Messages, Options, Pictures, clean_question, make_query
from desktop_vlm.backends.devices import CPU
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.errors import require_type
from desktop_vlm.language import tr
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.models.fit import check_fit
from desktop_vlm.progress import Report, unreported
from desktop_vlm.types import Detail
from desktop_vlm.worker import device_checks
from desktop_vlm.worker.device_check_cache import DeviceChoice
from desktop_vlm.worker.device_selection import DeviceSelector, DeviceState, candidates, cannot_use, survey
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

    def generate(
        self, messages: Messages, options: Options | None = None, cancel: Cancel | None = None, /, **named: Any
    ) -> Generation:
        """Answer the last of `messages`. Nothing is remembered from one call to the next, but for caches.

        In place of `options`, `detail` and the options of `Chat.stream` may be named. Reading the result starts it.
        """
        require_type("options", options, Options | NoneType, tr("given by name"))
        if not options:
            detail = named.pop("detail", "auto")
            options = Options(Sampling.of(named), detail)
        query = make_query(messages, options)
        clean_question(query.question)  # which refuses an empty one
        return Generation(self._supervisor, query, options.closer_look, cancel or Cancel())

    def prefill(self, messages: Messages, options: Options) -> Callable[[], None]:
        """Start on a conversation whose last message has no text yet, without waiting. Returns what stops that."""
        query = make_query(messages, options)
        if not query.blank_colour:
            self._supervisor.prefill(query.ask)
        return partial(self._supervisor.stop_prefill, replace(query.ask, images={}))

    def chat(self, *pictures: Pictures, detail: Detail = "auto", system: str = "") -> Chat:
        """Start a conversation. A picture is a path, bytes, a binary file or a PIL image; lists of them do too."""
        chat = Chat(self, detail, system)
        chat.add(*pictures)
        return chat

    # For the window and the command line, which look after the device.

    @property
    def choice(self) -> DeviceChoice | None:
        """None until a device has passed its check."""
        return self._supervisor.choice

    @property
    def has_unchecked_devices(self) -> bool:
        return bool(self._supervisor.selector.unchecked())

    def wait_until_ready(self, cancel: Cancel) -> None:
        self._supervisor.wait_until_ready(cancel)

    def use_device(self, device: str) -> None:
        self._supervisor.use_device(device)

    def check_devices(self, cancel: Cancel, again: bool = False) -> None:
        self._supervisor.check_devices(cancel, again)

    def survey(self, cancel: Cancel) -> list[DeviceState]:
        selector = self._supervisor.selector
        return survey(selector if selector.device == "auto" else selector.for_device("auto"), cancel)

    def release_memory(self) -> bool:
        return self._supervisor.release_memory()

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
    loaded = start(model, device, precision, cache, unreported if progress is None else progress, Cancel())
    try:
        loaded.wait_until_ready(Cancel())
    except BaseException:
        loaded.close()
        raise
    return loaded


def start(model: store.Name, device: str, precision: str, cache: bool, report: Report, cancel: Cancel) -> Model:
    """Get the model's files, and return without waiting for it to load."""
    first = candidates(device, precision)[0]

    def precheck(download: int) -> None:
        """Nobody should wait for a download that cannot then be used."""
        if device not in ("auto", CPU.name) and (fault := device_checks.probe(device, cancel).fault):
            raise cannot_use(device, fault)
        check_fit(download, first.precision, report, model)

    bundle = store.get(model, cancel, report, precheck=precheck, precision=precision, task="chat")
    return Model(Supervisor(DeviceSelector(bundle, device, precision), cache, report))

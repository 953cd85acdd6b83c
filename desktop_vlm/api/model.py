"""Loading a model, and the one call by which it is asked."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import NoneType
from typing import TYPE_CHECKING, Any, Self

from desktop_vlm.api.chat import Chat
from desktop_vlm.api.generation import Generation
from desktop_vlm.api.request import Messages, Options, Pictures, clean_messages, clean_question, require_settings
from desktop_vlm.backends.devices import CPU, DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.messages import Ask
from desktop_vlm.errors import Error, require_type
from desktop_vlm.language import tr
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.models.fit import check_fit
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.memory import Memory
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.progress import Report
from desktop_vlm.types import Detail, Message
from desktop_vlm.worker import device_checks
from desktop_vlm.worker.device_check_cache import DeviceChoice
from desktop_vlm.worker.device_selection import DeviceSelector, DeviceState, candidates, cannot_use, survey
from desktop_vlm.worker.supervisor import Supervisor

if TYPE_CHECKING:
    from desktop_vlm.api.grounding import Grounding

_POLL_S = 0.02
_GROUNDING = "desktop_vlm.api.grounding"  # which is slow to import


class Model:
    """A model in a process of its own. Made by `load`; close it, or use it in a `with` block."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._reading_ahead: dict[threading.Thread, Cancel] = {}
        self._memory = Memory()
        self._latest = object()  # stands for the last request, which alone is worth prefilling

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

    @property
    def size(self) -> int:
        """Of its files, in bytes."""
        return sum(path.stat().st_size for path in self._supervisor.selector.bundle.files)

    def generate(
        self, messages: Messages, options: Options | None = None, cancel: Cancel | None = None, /, **named: Any
    ) -> Generation:
        """Answer the last of `messages`. Nothing is remembered from one call to the next, but for caches.

        In place of `options`, those of `chat` and `Chat.stream` may be named. Reading the result starts it.
        Any number of threads may do so at once, and their answers are then written together.
        """
        require_type("options", options, Options | NoneType, tr("given by name"))
        if not options:
            detail, checked, script = (
                named.pop("detail", "auto"),
                named.pop("checked", True),
                named.pop("script", "auto"),
            )
            options = Options(Sampling.of(named), detail, is_checked=checked, script=script)
        cleaned, cancel = clean_messages(messages), cancel or Cancel()
        clean_question(cleaned[-1].text)  # which refuses an empty one
        return Generation(self._supervisor, self._grounding(cleaned, options, cancel), cancel)

    def prefill(self, messages: Messages, options: Options) -> Callable[[], None]:
        """Start on a conversation whose last message has no text yet, without waiting. Returns what stops that."""
        grounding, started = self._grounding(clean_messages(messages), options, cancel := Cancel()), list[Ask]()
        request = self._latest

        def start() -> None:
            query = grounding.query()
            if request is self._latest and not (query.blank_colour or cancel.is_set):
                started.append(replace(query.ask, images={}))
                self._supervisor.prefill(query.ask)

        def read_and_start() -> None:
            try:
                with suppress(Error):  # any fault is met again, and reported, when the question comes
                    start()
            finally:
                del self._reading_ahead[threading.current_thread()]

        if not grounding.needs_reading:
            start()
        elif not grounding.needs_question:
            thread = threading.Thread(target=read_and_start, name="read-ahead", daemon=True)
            self._reading_ahead[thread] = cancel
            thread.start()
        return partial(_stop_prefill, self._supervisor, cancel, started)

    def chat(
        self, *pictures: Pictures, detail: Detail = "auto", system: str = "", checked: bool = True, script: str = "auto"
    ) -> Chat:
        """Start a conversation. A picture is a path, bytes, a binary file or a PIL image; lists of them do too.

        `checked=False` leaves out the text reader and the other specialists, so that the language model answers alone.
        """
        chat = Chat(self, Options(detail=detail, is_checked=checked, script=script), system)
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
        for thread in list(self._reading_ahead):
            while thread.is_alive():
                cancel.sleep(_POLL_S)
        self._supervisor.wait_until_ready(cancel)

    def use_device(self, device: str, precision: str | None = None) -> None:
        self._supervisor.use_device(device, precision)

    def check_devices(self, cancel: Cancel, again: bool = False) -> None:
        self._supervisor.check_devices(cancel, again)

    def survey(self, cancel: Cancel) -> list[DeviceState]:
        selector = self._supervisor.selector
        return survey(selector if selector.device == "auto" else selector.for_device("auto"), cancel)

    def release_memory(self) -> bool:
        return self._supervisor.release_memory()

    def close(self) -> None:
        for cancel in list(self._reading_ahead.values()):
            cancel.set()
        self._supervisor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _grounding(self, messages: list[Message[Picture]], options: Options, cancel: Cancel) -> "Grounding":
        from desktop_vlm.api.grounding import Grounding
        from desktop_vlm.api.probes import Prober
        from desktop_vlm.pipelines.answers.sources import SourceReader
        from desktop_vlm.pipelines.answers.specialists import Specialists

        supervisor, device = self._supervisor, reader_device(self._supervisor.selector.device)
        cache, self._latest = supervisor.cache and not options.is_private, object()
        reader = partial(Reader.installed, options.script, device, cache, supervisor.report)
        reading = SourceReader(reader, options.script, supervisor.report, cancel)
        specialists = Specialists(device, cache, supervisor.report, cancel, self._memory)
        return Grounding(messages, options, reading, specialists, Prober(supervisor, options, cancel, self._memory))


def reader_device(device: str) -> str:
    """The text reader's, given the language model's. An accelerator is left to the model."""
    return device if device in DEVICES and not DEVICES[device].accelerator else "auto"


def _stop_prefill(supervisor: Supervisor, reading: Cancel, started: list[Ask]) -> None:
    reading.set()
    for ask in started:
        supervisor.stop_prefill(ask)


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
    require_type("precision", precision, str, tr("text"))
    supervisor = _supervisor(model, device, precision, cache, require_settings(device, cache, progress), Cancel())
    loaded = Model(supervisor)
    try:
        supervisor.begin_loading()
        import_module(_GROUNDING)  # while the child loads
        loaded.wait_until_ready(Cancel())
    except BaseException:
        loaded.close()
        raise
    return loaded


def start(model: store.Name, device: str, precision: str, cache: bool, report: Report, cancel: Cancel) -> Model:
    """Get the model's files, and return without waiting for it to load."""
    supervisor = _supervisor(model, device, precision, cache, report, cancel)
    import_module(_GROUNDING)  # after the window has appeared, and before the first question
    return Model(supervisor)


def _supervisor(
    model: store.Name, device: str, precision: str, cache: bool, report: Report, cancel: Cancel
) -> Supervisor:
    first = candidates(device, precision)[0]

    def precheck(download: int) -> None:
        """Nobody should wait for a download that cannot then be used."""
        if device not in ("auto", CPU.name) and (fault := device_checks.probe(device, cancel).fault):
            raise cannot_use(device, fault)
        check_fit(download, first.precision, report, model)

    bundle = store.get(model, cancel, report, precheck=precheck, precision=precision, task="chat")
    return Supervisor(DeviceSelector(bundle, device, precision), cache, report)

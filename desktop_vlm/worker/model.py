"""Loading a model."""

from typing import Self

from desktop_vlm.backends.devices import CPU, DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.messages import Load
from desktop_vlm.errors import DeviceError, UsageError
from desktop_vlm.families.family import Detail
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.progress import Report, unreported
from desktop_vlm.worker.chat import Chat, Pictures
from desktop_vlm.worker.supervisor import Supervisor

DEVICE_NAMES = ("auto", *DEVICES)
PRECISIONS = ("auto", "f32", "f16", "int8", "int4")


class Model:
    """A model in a process of its own. Made by `load`; close it, or use it in a `with` block."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    @property
    def name(self) -> str:
        return self._supervisor.load.bundle.name

    @property
    def device(self) -> str:
        return self._supervisor.load.device

    @property
    def precision(self) -> str:
        return self._supervisor.load.precision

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
    supervisor = start(model, device, precision, cache, progress or unreported, Cancel())
    try:
        supervisor.settle(Cancel())
    except BaseException:
        supervisor.close()
        raise
    return Model(supervisor)


def start(model: store.Name, device: str, precision: str, cache: bool, report: Report, cancel: Cancel) -> Supervisor:
    """Get the model's files, and return without waiting for it to load."""
    for option, value, allowed in (("device", device, DEVICE_NAMES), ("precision", precision, PRECISIONS)):
        if value not in allowed:
            raise UsageError(f"{option} must be one of {', '.join(allowed)}, not {value!r}.")
    chosen = DEVICES.get(device, CPU)
    if precision == "auto":
        precision = next(iter(chosen.precisions))
    if precision not in chosen.precisions:
        raise DeviceError(f"The {chosen.label} does not run {precision}. Use one of {', '.join(chosen.precisions)}.")
    return Supervisor(Load(store.get(model, cancel, report), chosen.name, precision, cache), report)

"""How slow work reports on itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from desktop_vlm.wording import size

Stage = Literal[
    "connect",
    "wait",
    "download",
    "retry",
    "verify",
    "build",
    "load",
    "encode",
    "read",
    "check",
    "fit",
    "export",
    "import",
    "move",
    "remove",
    "upload",
    "job",
]

_LABELS: dict[Stage, str] = {
    "connect": "Contacting the model hub",
    "wait": "Waiting for another Desktop VLM that is preparing this model",
    "download": "Downloading",
    "retry": "The download was interrupted; trying again",
    "verify": "Checking the model's files",
    "build": "Tuning the model for this computer",
    "load": "Loading the model",
    "encode": "Looking at the picture",
    "read": "Reading",
    "check": "Checking and timing a device",
    "fit": "",
    "export": "Exporting",
    "import": "Importing",
    "move": "Moving the models",
    "remove": "Removing the model",
    "upload": "Uploading",
    "job": "",
}


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of a stage (bytes for a download or a copy). `total` is 0 when it is not known."""

    stage: Stage
    done: int = 0
    total: int = 0
    note: str = ""  # for "check", the device; for "fit", a sentence on whether the model fits in memory

    def __str__(self) -> str:
        label = _LABELS[self.stage]
        if self.note:
            return f"{label}: {self.note}…" if label else self.note
        if self.stage == "download" or (self.total and self.stage in ("export", "import", "move")):
            return f"{label}: {size(self.done)}" + (f" of {size(self.total)}" if self.total else "")
        return f"{label}: {100 * self.done // self.total}%" if self.total > 1 else f"{label}…"


Report = Callable[[Progress], None]


def unreported(progress: Progress) -> None:
    """The `Report` of a caller who does not care."""


class Tally:
    """Reports a stage that is counted in pieces."""

    def __init__(self, stage: Stage, total: int, report: Report) -> None:
        self._stage, self.total, self._report = stage, total, report
        self._done = 0

    def add(self, count: int) -> None:
        self._done += count
        self._report(Progress(self._stage, self._done, self.total))

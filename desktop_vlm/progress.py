"""How slow work reports on itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from desktop_vlm.language import for_later, tr, translated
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
    "page",
    "check",
    "self-test",
    "fit",
    "warning",
    "export",
    "import",
    "move",
    "remove",
    "upload",
    "job",
    "index",
    "compare",
    "keywords",
]

_LABELS: dict[Stage, str] = {
    "connect": for_later("Contacting the model hub"),
    "wait": for_later("Waiting for another Desktop VLM that is preparing this model"),
    "download": for_later("Downloading"),
    "retry": for_later("The download was interrupted; trying again"),
    "verify": for_later("Checking the model's files"),
    "build": for_later("Tuning the model for this computer"),
    "load": for_later("Loading the model"),
    "encode": for_later("Looking at the picture"),
    "read": for_later("Reading"),
    "page": "",
    "check": for_later("Checking and timing a device"),
    "self-test": for_later("Trying the model on a few simple pictures"),
    "fit": "",
    "warning": "",
    "export": for_later("Exporting"),
    "import": for_later("Importing"),
    "move": for_later("Moving the models"),
    "remove": for_later("Removing the model"),
    "upload": for_later("Uploading"),
    "job": "",
    "keywords": for_later("Learning your keywords"),
    "index": "",
    "compare": for_later("Comparing pictures"),
}


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of a stage (bytes for a download or a copy). `total` is 0 when it is not known."""

    stage: Stage
    done: int = 0
    total: int = 0
    note: str = ""  # for "check", the device; for "fit" (in memory) and "warning", a whole sentence

    def __str__(self) -> str:
        if self.stage == "page":
            return tr("Reading page {number:,} of {total:,}…", number=self.done + 1, total=self.total)
        if self.stage == "index":
            return tr("Indexing pictures: {done:,} of {total:,}", done=self.done, total=self.total)
        label = translated(_LABELS[self.stage])
        if self.note:
            return f"{label}: {self.note}…" if label else self.note
        if self.stage == "download" or (self.total and self.stage in ("export", "import", "move")):
            done = size(self.done)
            return f"{label}: " + (tr("{done} of {total}", done=done, total=size(self.total)) if self.total else done)
        return f"{label}: {100 * self.done // self.total}%" if self.total > 1 else f"{label}…"


Report = Callable[[Progress], None]


def unreported(progress: Progress) -> None:
    """The `Report` of a caller who does not care."""


class ProgressCounter:
    """Reports a stage that is counted in pieces."""

    def __init__(self, stage: Stage, total: int, report: Report) -> None:
        self._stage, self.total, self._report = stage, total, report
        self._done = 0

    def add(self, count: int) -> None:
        self._done += count
        self._report(Progress(self._stage, self._done, self.total))

"""Whether a model fits this computer's memory, and which suits it best."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import psutil

from desktop_vlm.backends import system
from desktop_vlm.errors import ModelError
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import CatalogueEntry, find_entry
from desktop_vlm.progress import Progress, Report
from desktop_vlm.wording import size

# The peak of the inference process, with room for a picture at full detail.
_BYTES_A_PARAMETER = {"f32": 5.0, "f16": 3.0, "int8": 1.6, "int4": 1.3}
_WORKING_BYTES = 450_000_000
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
# By their makers' scores on questions about pictures and documents. The other families answer only briefly.
_BEST_FIRST = ("qwen3-vl-4b", "qwen3.5-2b", "qwen3-vl-2b", "qwen3.5-0.8b", "smolvlm-500m", "smolvlm-256m")
_MEMORY_SHARE = 0.4  # of all, which leaves room for the specialists, the system and a browser
_PARAMETERS_A_CORE = 300_000_000  # so that no answer is much slower than the default model's on two cores


@dataclass(frozen=True)
class Fit:
    needed: int
    free: int
    total: int

    @classmethod
    def of(cls, parameters: int, precision: str) -> "Fit":
        memory = psutil.virtual_memory()
        total = memory.total
        with contextlib.suppress(OSError, ValueError):
            total = min(total, int(_CONTAINER_LIMIT.read_text()))
        return cls(
            int(parameters * _BYTES_A_PARAMETER[precision]) + _WORKING_BYTES, min(memory.available, total), total
        )

    @classmethod
    def of_entry(cls, entry: CatalogueEntry, precision: str) -> "Fit":
        return cls.of(entry.parameters, precision if entry.task == "chat" else "int8")  # specialists offer no choice

    @classmethod
    def of_download(cls, download: int, precision: str) -> "Fit":
        """Most weights are published in 16 bits and some in 32, so only what fits neither way is ruled out."""
        likely = cls.of(download // 2, precision)
        return likely if likely.is_possible else cls.of(download // 4, precision)

    @property
    def is_easy(self) -> bool:
        return self.needed <= self.free

    @property
    def is_possible(self) -> bool:
        return self.needed <= self.total

    def require_possible(self) -> None:
        if not self.is_possible:
            raise ModelError(str(self))

    def __str__(self) -> str:
        if self.is_easy:
            return tr(
                "The model needs about {needed} of memory, and fits: {free} is free.",
                needed=size(self.needed),
                free=size(self.free),
            )
        if self.is_possible:
            return tr(
                "The model needs about {needed} of memory, and only {free} is free. Close other programs, or it will "
                "be slow.",
                needed=size(self.needed),
                free=size(self.free),
            )
        return tr(
            "The model needs about {needed} of memory, and does not fit this computer's {total}. Choose a smaller "
            "model or precision.",
            needed=size(self.needed),
            total=size(self.total),
        )


def recommended(set_aside: Collection[str] = ()) -> str:
    """The name of the best chat model that this computer runs with ease. Free memory is left out, as it varies."""
    entries = [entry for name in _BEST_FIRST if name not in set_aside and (entry := find_entry(name))]
    for entry in entries:
        fit = Fit.of_entry(entry, "int8")
        if fit.needed <= _MEMORY_SHARE * fit.total and entry.parameters <= _PARAMETERS_A_CORE * system.cores():
            return entry.name
    return entries[-1].name if entries else ""


def check_fit(download: int, precision: str, report: Report, model: object = None) -> None:
    """Before a download, given its size at 16 bits: say whether the model fits, and refuse one that never can."""
    entry = find_entry(model) if isinstance(model, str) else None
    fit = Fit.of_entry(entry, precision) if entry else Fit.of_download(download, precision)
    fit.require_possible()
    report(Progress("fit", note=str(fit)))

"""Whether a model fits this computer's memory."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import psutil

from desktop_vlm.errors import ModelError
from desktop_vlm.progress import Progress, Report
from desktop_vlm.wording import size

# The peak of the inference process, with room for a picture at full detail. docs/models.md compares it with runs.
_BYTES_A_PARAMETER = {"f32": 5.0, "f16": 3.0, "int8": 1.6, "int4": 1.3}
_WORKING_BYTES = 450_000_000
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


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
    def of_download(cls, download: int, precision: str) -> "Fit":
        return cls.of(download // 2, precision)  # published weights are nearly always 16-bit

    @property
    def is_easy(self) -> bool:
        return self.needed <= self.free

    def require_possible(self) -> None:
        if self.needed > self.total:
            raise ModelError(str(self))

    def __str__(self) -> str:
        needs = f"The model needs about {size(self.needed)} of memory"
        if self.is_easy:
            return f"{needs}, and fits: {size(self.free)} is free."
        if self.needed <= self.total:
            return f"{needs}, and only {size(self.free)} is free. Close other programs, or it will be slow."
        return f"{needs}, and does not fit this computer's {size(self.total)}. Choose a smaller model or precision."


def vet_fit(download: int, precision: str, report: Report) -> None:
    """Before a download of this many bytes: say whether the model fits, and refuse one that never can."""
    fit = Fit.of_download(download, precision)
    fit.require_possible()
    report(Progress("fit", note=str(fit)))

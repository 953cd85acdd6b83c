"""Runtimes' exceptions, as one line that a person can read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from desktop_vlm.errors import DeviceError, Error, OutOfMemory
from desktop_vlm.language import for_later, joined, tr, translated
from desktop_vlm.wording import one_line

# The runtimes raise one class for all faults, with no code. As C++, ONNX Runtime's arena, CUDA, Direct3D
# (E_OUTOFMEMORY), OpenCL, Level Zero and Vulkan put it.
_NO_MEMORY = re.compile(
    r"bad.alloc|failed to allocate|out.?of.?(\w+_)?memory|ALLOC_FAILED|8007000E|ALLOCATION_FAILURE", re.IGNORECASE
)
_LONGEST = 200


def as_fault(what: str, error: Exception) -> DeviceError:
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return OutOfMemory(tr("it ran out of memory"))
    lines = str(error).strip().splitlines() or [repr(error)]
    cause = one_line(lines[-1])  # runtimes put their call stack first and the cause last
    cause = cause if len(cause) <= _LONGEST else "…" + cause[-_LONGEST:]
    return DeviceError(joined(" ", [what, f"({cause})"]))


@contextmanager
def _as_faults(what: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise as_fault(translated(what), error) from error


starting = partial(_as_faults, for_later("its runtime could not start"))
loading = partial(_as_faults, for_later("it could not load the model"))
running = partial(_as_faults, for_later("it failed while running"))

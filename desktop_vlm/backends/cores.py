"""How many threads a model gets, on a processor whose cores are not all alike.

None is pinned: each system puts busy threads on its fastest cores, so their number is all that needs choosing.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import cache
from pathlib import Path

from desktop_vlm.backends import system

_FEWEST = 4  # threads. Two fast cores alone lose to two fast and eight slow, and OpenVINO draws its line near there too
_SLOW_SHARE = 0.8  # of the greatest capacity that Linux gives a core
_CORE, _CACHE, _ALL = 0, 2, 0xFFFF  # Windows' kinds of LOGICAL_PROCESSOR_RELATIONSHIP


class Kind(IntEnum):
    PERFORMANCE = 0
    EFFICIENCY = 1
    LOW_POWER = 2  # for background work: Apple's efficiency cores, and Intel's that lie outside the last cache


def threads(for_steps: bool) -> int:
    """A step is hundreds of short operators, each of which waits for its slowest thread, so it keeps to the fast cores.

    An encoder's operators are long, and shared out as threads come free, so efficiency cores add to its speed.
    """
    return system.given_threads() or min(system.cores(), count(_kinds(), for_steps) or system.cores())


def count(kinds: Sequence[Kind], for_steps: bool) -> int:
    slowest = Kind.PERFORMANCE if for_steps else Kind.EFFICIENCY
    counts = (sum(kind <= limit for kind in kinds) for limit in Kind if limit >= slowest)
    return next((each for each in counts if each >= _FEWEST), len(kinds))


def linux_kinds(allowed: Collection[int], root: Path = Path("/")) -> list[Kind]:
    """Of each real core that has one of these logical processors."""

    def read(name: str) -> str:
        with suppress(OSError):
            return (root / "sys/devices" / name).read_text().strip()
        return ""

    atoms = _listed(read("cpu_atom/cpus"))  # Intel's efficiency cores
    cores = {read(f"system/cpu/cpu{n}/topology/thread_siblings_list") or str(n): n for n in allowed}.values()
    capacities = {n: int(read(f"system/cpu/cpu{n}/cpu_capacity") or 0) for n in cores}
    slow = {n for n in cores if n in atoms or capacities[n] < _SLOW_SHARE * max(capacities.values())}
    return _graded([(n in slow, read(f"system/cpu/cpu{n}/cache/index3/level") == "3") for n in cores])


def windows_kinds(records: bytes) -> list[Kind]:
    """From what `GetLogicalProcessorInformationEx` writes."""
    cores, caches = [], []
    for relationship, record in _split(records):
        if relationship == _CORE:  # its efficiency class, which is higher for a faster core; its mask and group
            cores.append((record[9], *struct.unpack_from("<QH", record, 32)))
        elif relationship == _CACHE and record[8] == 3:  # its level
            caches.append(struct.unpack_from("<QH", record, 40))
    fastest = max((core[0] for core in cores), default=0)
    return _graded(
        [
            (grade < fastest, any(mask & shared and group == its for shared, its in caches))
            for grade, mask, group in cores
        ]
    )


def macos_kinds(sysctl: Callable[[str], bytes]) -> list[Kind]:
    kinds = []
    for level in range(int.from_bytes(sysctl("hw.nperflevels"), "little")):
        is_slow = sysctl(f"hw.perflevel{level}.name").startswith(b"Efficiency")
        cores = int.from_bytes(sysctl(f"hw.perflevel{level}.physicalcpu"), "little")
        kinds += [Kind.LOW_POWER if is_slow else Kind.PERFORMANCE] * cores
    return kinds


def forbid_throttling() -> None:
    """Windows may keep a process that has no window on slow cores, at a low clock."""
    if sys.platform == "win32":
        state = struct.pack("<III", 1, 1, 0)  # PROCESS_POWER_THROTTLING_STATE: of execution speed, off
        this_process, power_throttling = ctypes.c_void_p(-1), 4
        with suppress(AttributeError):
            ctypes.windll.kernel32.SetProcessInformation(this_process, power_throttling, state, len(state))


@cache
def _kinds() -> list[Kind]:
    """Empty if the system does not say."""
    with suppress(OSError, ValueError, AttributeError, struct.error):
        if sys.platform == "win32":
            ask, size = ctypes.windll.kernel32.GetLogicalProcessorInformationEx, ctypes.c_uint32()
            ask(_ALL, None, ctypes.byref(size))
            buffer = ctypes.create_string_buffer(size.value)
            return windows_kinds(buffer.raw) if ask(_ALL, buffer, ctypes.byref(size)) else []
        return macos_kinds(_sysctl) if sys.platform == "darwin" else linux_kinds(os.sched_getaffinity(0))
    return []


def _graded(cores: Sequence[tuple[bool, bool]]) -> list[Kind]:
    """Given for each core whether it is slow, and whether it has a third-level cache."""
    any_cached = any(is_cached for _, is_cached in cores)
    return [
        Kind.PERFORMANCE if not is_slow else Kind.LOW_POWER if any_cached and not is_cached else Kind.EFFICIENCY
        for is_slow, is_cached in cores
    ]


def _listed(text: str) -> set[int]:
    """As in "0-3,8"."""
    spans = (span.split("-") for span in text.split(",") if span)
    return {n for span in spans for n in range(int(span[0]), int(span[-1]) + 1)}


def _split(records: bytes) -> Iterator[tuple[int, bytes]]:
    while records:
        relationship, size = struct.unpack_from("<II", records)
        if not size:
            return
        yield relationship, records[:size]
        records = records[size:]


def _sysctl(name: str) -> bytes:
    buffer, size = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
    failed = ctypes.CDLL(None).sysctlbyname(name.encode(), buffer, ctypes.byref(size), None, ctypes.c_size_t(0))
    return b"" if failed else buffer.raw[: size.value]

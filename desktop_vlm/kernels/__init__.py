"""Operators of our own, in C: their libraries, one for each instruction set, and which to use.

The build hook runs this file by itself, so it uses the standard library alone.
"""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

# Raise this when an operator is added or changed, so that a library left from an older checkout is not taken.
DOMAIN = "desktop_vlm_3"
SWITCH = "DESKTOP_VLM_KERNELS"
FOLDER = Path(__file__).resolve().parent
_AVX2 = ("avx2", "fma")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni")
# The fastest first, each with what the compiler may use. All give the same bits, and so share graphs.
SETS_BY_MACHINE: dict[str, dict[str, tuple[str, ...]]] = {
    "x86_64": {
        "amx": (*_AVX512, "amx_tile", "amx_int8"),
        "avx512vnni": _AVX512,
        "avxvnni": (*_AVX2, "avxvnni"),
        "avx2": _AVX2,
    },
    "aarch64": {"i8mm": ("dotprod", "i8mm"), "dotprod": ("dotprod",)},
}
# This Python's processor, which under emulation is not the computer's.
_IS_ARM = "ARM64" in sys.version if sys.platform == "win32" else os.uname().machine in ("aarch64", "arm64")
INSTRUCTION_SETS = SETS_BY_MACHINE["aarch64" if _IS_ARM else "x86_64"]
# Only the system can say what an Arm processor has. Linux's entry and bit, macOS's name, and Windows' number:
_ARM_FEATURES = {
    "dotprod": (16, 20, b"hw.optional.arm.FEAT_DotProd", 43),
    "i8mm": (26, 13, b"hw.optional.arm.FEAT_I8MM", 66),
}


def library(instructions: str, system: str = sys.platform) -> Path:
    suffix = {"win32": "dll", "darwin": "dylib"}.get(system, "so")
    return FOLDER / f"{DOMAIN}-{instructions}.{suffix}"


@cache
def can_run(instructions: str) -> bool:
    try:
        loaded = ctypes.CDLL(str(library(instructions)))
    except OSError:  # it is damaged, or was not built for this computer
        return False
    if instructions in _ARM_FEATURES:
        return all(map(arm_has, SETS_BY_MACHINE["aarch64"][instructions]))
    return bool(getattr(loaded, f"has_{instructions}")())


def arm_has(feature: str, system: str = sys.platform) -> bool:
    entry, bit, name, number = _ARM_FEATURES[feature]
    if system == "win32":
        return bool(ctypes.CDLL("kernel32").IsProcessorFeaturePresent(number))
    if system == "darwin":
        value, size = ctypes.c_int(0), ctypes.c_size_t(4)  # a name that the system does not know leaves the zero
        ctypes.CDLL(None).sysctlbyname(name, ctypes.byref(value), ctypes.byref(size), None, ctypes.c_size_t(0))
        return bool(value)
    return bool(ctypes.CDLL(None).getauxval(ctypes.c_ulong(entry)) >> bit & 1)


def best() -> str | None:
    """The switch's instruction set if it can run here, and otherwise the fastest that can.

    Not AMX, unless the switch names it: backends/ort/amx.py tries that first.
    """
    wanted = os.environ.get(SWITCH)
    names = (name for name in INSTRUCTION_SETS if name != "amx" or name == wanted)
    return next(filter(can_run, sorted(names, key=lambda name: name != wanted)), None)


def are_chosen() -> bool:
    return os.environ.get(SWITCH) != "0" and best() is not None


def chosen_library() -> Path:
    return library(best() or next(reversed(INSTRUCTION_SETS)))

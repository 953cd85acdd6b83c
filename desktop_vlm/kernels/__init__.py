"""Operators of our own for x86-64, in C: their libraries, one for each instruction set, and which to use.

The build hook runs this file by itself, so it uses the standard library alone.
"""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

# Raise this when an operator is added or changed, so that a library left from an older checkout is not taken.
DOMAIN = "desktop_vlm_2"
SWITCH = "DESKTOP_VLM_KERNELS"
FOLDER = Path(__file__).resolve().parent
# The fastest first, each with what the compiler may use beyond AVX2. All give the same bits, and so share graphs.
INSTRUCTION_SETS = {
    "avx512vnni": ("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"),
    "avxvnni": ("avxvnni",),
    "avx2": (),
}


def library(instructions: str, system: str = sys.platform) -> Path:
    return FOLDER / f"{DOMAIN}-{instructions}{'.dll' if system == 'win32' else '.so'}"


@cache
def can_run(instructions: str) -> bool:
    try:
        return bool(getattr(ctypes.CDLL(str(library(instructions))), f"has_{instructions}")())
    except OSError:  # they are built for x86-64 only
        return False


def best() -> str | None:
    """The switch's instruction set if it can run here, and otherwise the fastest that can."""
    wanted = os.environ.get(SWITCH)
    return next(filter(can_run, sorted(INSTRUCTION_SETS, key=lambda name: name != wanted)), None)


def are_chosen() -> bool:
    return os.environ.get(SWITCH) != "0" and best() is not None


def chosen_library() -> Path:
    return library(best() or "avx2")

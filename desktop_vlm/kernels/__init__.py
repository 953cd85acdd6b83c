"""Operators of our own for x86 processors with AVX2, in C: where their library is, and whether to use it.

The build hook runs this file by itself, so it uses the standard library alone.
"""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

# Raise this when an operator's inputs change, so that a library left from an older checkout is not taken.
DOMAIN = "desktop_vlm_1"
SWITCH = "DESKTOP_VLM_KERNELS"
FOLDER = Path(__file__).resolve().parent


def library(system: str = sys.platform) -> Path:
    return FOLDER / (DOMAIN + (".dll" if system == "win32" else ".so"))


def can_run() -> bool:
    return bool((loaded := _load()) and loaded.can_run())


def are_chosen() -> bool:
    """With VNNI the runtime's own products need no widening, which is most of what ours save."""
    setting = os.environ.get(SWITCH)
    return setting != "0" and can_run() and (setting == "1" or not _has_vnni())


def _has_vnni() -> bool:
    return bool((loaded := _load()) and loaded.has_vnni())


@cache
def _load() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(str(library()))
    except OSError:  # it is built for x86-64 only
        return None

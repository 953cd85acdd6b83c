"""The computers that the project cannot be installed on, and why. pip would only say that it finds no wheel.

This runs before anything is set up, under whichever Python 3 the person has.
"""

from __future__ import annotations

import platform
import sys
import sysconfig

OLDEST_MACOS = (14, 4)  # as Qt needs, although its wheels are tagged for 14.0
INTEL_MAC = (
    "Desktop VLM needs a Mac with Apple silicon (M1 or newer). It cannot run on an Intel Mac, because ONNX Runtime, "
    "which runs its models, is no longer made for those."
)


def obstacle() -> str | None:
    target = sysconfig.get_platform()  # this Python's, which under emulation is not the computer's
    if target.startswith("macosx"):
        if platform.machine() == "x86_64":
            return f"{INTEL_MAC} If this Mac has Apple silicon, its Python runs under Rosetta: install an arm64 one."
        release = tuple(map(int, platform.mac_ver()[0].split(".")))
        if release < OLDEST_MACOS:
            return f"Desktop VLM needs macOS {'.'.join(map(str, OLDEST_MACOS))} or newer, as Qt does. Update macOS."
    if sys.maxsize < 2**32:
        return "Desktop VLM needs a 64-bit Python, and this one has 32 bits."
    if target == "win-arm64" and sys.version_info < (3, 12):
        return "On Windows on Arm, Desktop VLM needs Python 3.12 or newer, since PyYAML is not made for an older one."
    return None


def refuse_unsupported() -> None:
    if reason := obstacle():
        sys.exit(reason)

"""What the operating system says of this computer's processors and drivers. Quick, and loads no runtime."""

import contextlib
import ctypes
import hashlib
import os
import platform
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from desktop_vlm import kernels, paths
from desktop_vlm.wording import one_line

# NumPy's threads would spin on the runtime's cores for 2 ** 26 cycles, after its import and each product.
NO_SPINNING = "OPENBLAS_THREAD_TIMEOUT", "4"
_RUNTIMES = ("openvino", *(f"onnxruntime{build}" for build in ("", "-gpu", "-directml", "-windowsml", "-ep-webgpu")))
# Variables that change which GPU a runtime finds.
_SELECTORS = ("CUDA_VISIBLE_DEVICES", "VK_DRIVER_FILES", "VK_ICD_FILENAMES", "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER")
_SOFTWARE = re.compile(
    r"llvmpipe|lavapipe|softpipe|swiftshader|basic (render|display)|\bwarp\b|\bpocl\b", re.IGNORECASE
)
# Windows' classes of display adapters and of NPUs.
_DEVICE_CLASSES = ("{4d36e968-e325-11ce-bfc1-08002be10318}", "{f01a9d53-3ff6-48d2-9f97-c8a7004be10c}")
# On Linux half of a driver is a library, and these change when that is updated.
_DRIVER_FILES = (
    "etc/OpenCL/vendors/*",
    "usr/share/vulkan/icd.d/*",
    "usr/lib*/libze_intel_*",
    "usr/lib/*/libze_intel_*",
    "usr/lib*/libcuda.so*",
    "usr/lib/*/libcuda.so*",
    "usr/lib/wsl/lib/*.so*",
)


def is_software_renderer(name: str) -> bool:
    return bool(_SOFTWARE.search(name))


def tuned(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment for a process that runs a model. What the user has set goes first."""
    # Huge pages, where glibc 2.35 or later can ask for them: weights are read faster, and loaded with fewer faults.
    tunables = ":".join(filter(None, ["glibc.malloc.hugetlb=1", environment.get("GLIBC_TUNABLES")]))
    return dict([NO_SPINNING, *environment.items()], GLIBC_TUNABLES=tunables)


def trim_heap() -> None:
    """glibc keeps what is freed between blocks in use, and pages of many sizes leave more and more of that."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def given_threads() -> int:
    """0 unless the user has said how many."""
    with contextlib.suppress(KeyError, ValueError):
        return min(max(0, int(os.environ["DESKTOP_VLM_THREADS"])), os.cpu_count() or 1)
    return 0


def cores() -> int:
    """The real cores that this process may use."""
    import psutil  # here, as a command imports this module before it starts its child

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return given_threads() or min(allowed, psutil.cpu_count(logical=False) or allowed)


def processor(root: Path = Path("/")) -> str:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            return _registry(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0", "ProcessorNameString").strip()
        if found := re.search(r"^model name\s*: (.+)", (root / "proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return platform.machine()


def accelerators(root: Path = Path("/")) -> list[str]:
    """A line for each GPU and NPU, whether or not a runtime can use it."""
    found = []
    if sys.platform == "win32":
        for key in (
            rf"SYSTEM\CurrentControlSet\Control\Class\{kind}\{n:04}" for kind in _DEVICE_CLASSES for n in range(16)
        ):
            with contextlib.suppress(OSError):
                found.append(f"{_registry(key, 'DriverDesc')} {_registry(key, 'DriverVersion')}")
    elif sys.platform == "darwin":
        found.append(f"Metal {platform.mac_ver()[0]}")
    else:
        for device in sorted([*root.glob("sys/class/drm/renderD*/device"), *root.glob("sys/class/accel/*/device")]):
            with contextlib.suppress(OSError):
                found.append(one_line((device / "uevent").read_text()))
        found += [path.name for pattern in ("dev/nvidia[0-9]*", "dev/dxg") for path in sorted(root.glob(pattern))]
    return [line for line in found if not is_software_renderer(line)]


def fingerprint(root: Path = Path("/")) -> str:
    """Changes when a processor, a driver or a runtime does."""
    from importlib import metadata  # slow to import, and of no use to the child

    facts: list[object] = [processor(root), os.cpu_count(), platform.release(), accelerators(root)]
    facts += [kernels.are_chosen(), kernels.best(), *map(os.environ.get, _SELECTORS)]
    facts += sorted(path.name for path in paths.packages("cuda").glob("*.dist-info"))
    for name in _RUNTIMES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            facts.append((name, metadata.version(name)))
    for path in sorted(path for pattern in _DRIVER_FILES if sys.platform == "linux" for path in root.glob(pattern)):
        with contextlib.suppress(OSError):
            facts.append((path.name, path.stat().st_size, path.stat().st_mtime_ns))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


if sys.platform == "win32":
    import winreg

    def _registry(key: str, name: str) -> str:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key) as handle:
            return str(winreg.QueryValueEx(handle, name)[0])

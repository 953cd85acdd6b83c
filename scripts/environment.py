"""Setting up a checkout on a fresh machine, with the standard library alone."""

import ctypes
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# What the wheels of Qt and WebGPU leave to the system, with Debian's and Ubuntu's package for each.
LIBRARIES = {
    "libdbus-1.so.3": "libdbus-1-3",
    "libEGL.so.1": "libegl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libpulse.so.0": "libpulse0",
    "libspeechd.so.2": "libspeechd2",
    "libva-drm.so.2": "libva-drm2",
    "libvulkan.so.1": "libvulkan1",
    "libwayland-client.so.0": "libwayland-client0",
    "libwayland-cursor.so.0": "libwayland-cursor0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
# What building the installers runs: for Linux, and for Windows on Linux.
LINUX_TOOLS = {"dpkg-shlibdeps": "dpkg-dev", "patchelf": "patchelf"}
WINE_TOOLS = {"makensis": "nsis", "wine": "wine", "x86_64-w64-mingw32-ld": "binutils-mingw-w64-x86-64"}


def run(*command: str | Path, cwd: Path | None = None) -> None:
    if status := subprocess.call(command, cwd=cwd):
        sys.exit(status)


def install_system_packages(programs: Mapping[str, str] | None = None) -> None:
    """On Linux, install whichever of those libraries are missing, and the packages of missing `programs`."""
    if sys.platform != "linux":
        return
    missing = [package for library, package in LIBRARIES.items() if not _loads(library)]
    missing += [package for name, package in (programs or {}).items() if not shutil.which(name, os.F_OK)]
    if not can_make_environments():
        missing.append("python3-venv")
    if not missing:
        return
    print("These system packages are needed:", *missing, file=sys.stderr)
    if not shutil.which("apt-get"):
        print("Those are Debian's names. Install your system's counterparts.", file=sys.stderr)
        return
    apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.call([*apt, "update"])  # one broken source need not stop the install
    run(*apt, "install", "--yes", "--no-install-recommends", *missing)


def can_make_environments() -> bool:
    return importlib.util.find_spec("ensurepip") is not None


def environment(name: str, *requirements: str) -> Path:
    """The Python of a virtual environment in the checkout. pip runs only when something it was given has changed."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Desktop VLM needs Python 3.11 or newer.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every process that we start would compile its imports again
    folder = ROOT / name
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    compiled = [ROOT / "packaging" / name for name in ("build_hook.py", "compile_kernels.py")]
    compiled += sorted((ROOT / "desktop_vlm" / "kernels").glob("*.*"))
    sources = [ROOT / "pyproject.toml", *(path for path in compiled if path.suffix in (".c", ".h", ".py"))]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + repr((ROOT, requirements)).encode())
    stamp = folder / f"installed-{digest.hexdigest()[:16]}"
    if not (stamp.exists() and python.exists()):
        print(f"Setting up {name}, once.", file=sys.stderr)
        run(sys.executable, "-m", "venv", folder)
        # Most of what is installed is never imported, and Python compiles the rest on first use.
        run(python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements, cwd=ROOT)
        for old in folder.glob("installed-*"):  # after going back to an older commit, its stamp would lie
            old.unlink()
        stamp.touch()
    return python


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True

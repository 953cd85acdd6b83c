"""Hatchling's hook: compiles desktop_vlm/kernels/. Zig's C compiler comes as a wheel, so none need be installed."""

import os
import runpy
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_KERNELS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "desktop_vlm" / "kernels" / "__init__.py"))
_SYSTEMS = {"linux-x86_64": "linux", "win-amd64": "win32"}  # elsewhere the wheel is pure Python
_TRIPLES = {"linux": "x86_64-linux-gnu", "win32": "x86_64-windows-gnu"}
_FOR_ANY_PROCESSOR = ("processor.c", "runtime.c")
_OPTIONS = (
    *("-std=c23", "-O2", "-g0", "-Wall", "-Wextra", "-Werror", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing"),
    *("-ffreestanding", "-nostdlib", "-fno-stack-protector"),  # it links to nothing, so it loads on any release
    "-ffp-contract=off",  # the source alone decides how results are rounded
    f'-DDOMAIN_NAME="{_KERNELS["DOMAIN"]}"',
)


class Hook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        platform = sysconfig.get_platform()
        if not (system := _SYSTEMS.get(platform)):
            return
        library = _compile(system)
        if version == "editable":
            if system == "linux":  # where a checkout builds Windows' installer too
                _compile("win32")
        else:
            build_data["artifacts"].append(library.relative_to(Path(self.root).resolve()).as_posix())
            build_data.update(pure_python=False, tag=f"py3-none-{platform.replace('-', '_')}")


def _compile(system: str) -> Path:
    library: Path = _KERNELS["library"](system)
    with tempfile.TemporaryDirectory() as folder:
        env = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder}

        def run(*arguments: str | Path) -> None:
            command = (sys.executable, "-m", "ziglang", "cc", "-target", _TRIPLES[system], *_OPTIONS, *arguments)
            subprocess.run(command, cwd=folder, env=env, check=True)

        sources = sorted(library.parent.glob("*.c"))
        for source in sources:
            features = () if source.name in _FOR_ANY_PROCESSOR else ("-mavx2", "-mfma")
            run(*features, "-c", source, "-o", f"{source.stem}.o")
        run("-shared", "-s", *(f"{source.stem}.o" for source in sources), "-o", library.name)
        built = Path(folder, library.name).read_bytes()
    if not library.exists() or library.read_bytes() != built:
        draft = library.with_stem("draft")  # a program may be running the old one
        draft.write_bytes(built)
        draft.replace(library)
    return library

"""Hatchling's hook: compiles desktop_vlm/kernels/. Zig's C compiler comes as a wheel, so none need be installed."""

import os
import runpy
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_KERNELS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "desktop_vlm" / "kernels" / "__init__.py"))
_SYSTEMS = {"linux-x86_64": "linux", "win-amd64": "win32"}  # elsewhere the wheel is pure Python
_TRIPLES = {"linux": "x86_64-linux-gnu", "win32": "x86_64-windows-gnu"}
_FOR_ANY_PROCESSOR = ("processor.c", "runtime.c")
_FOR_EACH_SET = '#include "products.h"'  # the other files are for AVX2 in every library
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
        libraries = _compile(system)
        if version == "editable":
            if system == "linux":  # where a checkout builds Windows' installer too
                _compile("win32")
        else:
            build_data["artifacts"] += [each.relative_to(Path(self.root).resolve()).as_posix() for each in libraries]
            build_data.update(pure_python=False, tag=f"py3-none-{platform.replace('-', '_')}")


def _compile(system: str) -> list[Path]:
    sources = sorted(_KERNELS["FOLDER"].glob("*.c"))
    recipes: dict[Path, list[tuple[Path, tuple[str, ...]]]] = {
        _KERNELS["library"](name, system): [(source, _features(source, extra)) for source in sources]
        for name, extra in _KERNELS["INSTRUCTION_SETS"].items()
    }
    units = dict.fromkeys(unit for recipe in recipes.values() for unit in recipe)
    objects = {unit: f"{place}.o" for place, unit in enumerate(units)}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        env = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder}

        def run(*arguments: str | Path) -> None:
            command = (sys.executable, "-m", "ziglang", "cc", "-target", _TRIPLES[system], *_OPTIONS, *arguments)
            subprocess.run(command, cwd=folder, env=env, check=True)

        list(pool.map(lambda unit: run(*unit[1], "-c", unit[0], "-o", objects[unit]), units))
        for library, recipe in recipes.items():
            run("-shared", "-s", *(objects[unit] for unit in recipe), "-o", library.name)
            _update(library, Path(folder, library.name).read_bytes())
    return list(recipes)


def _features(source: Path, extra: tuple[str, ...]) -> tuple[str, ...]:
    if source.name in _FOR_ANY_PROCESSOR:
        return ()
    return tuple(f"-m{name}" for name in ("avx2", "fma", *(extra if _FOR_EACH_SET in source.read_text() else ())))


def _update(library: Path, built: bytes) -> None:
    if not library.exists() or library.read_bytes() != built:
        partial_file = library.with_stem("draft")  # a program may be running the old one
        partial_file.write_bytes(built)
        partial_file.replace(library)

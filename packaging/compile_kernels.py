"""Compiles desktop_vlm/kernels/, for any system. Zig's C compiler comes as a wheel, so none need be installed."""

import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_KERNELS = runpy.run_path(str(Path(__file__).resolve().parents[1] / "desktop_vlm" / "kernels" / "__init__.py"))
_SYSTEMS = {"linux": "linux-gnu", "win32": "windows-gnu", "darwin": "macos.14.0"}
_FOR_ANY_PROCESSOR = ("processor.c", "runtime.c")
_FOR_EACH_SET = '#include "products.h"'  # the other files are for the plainest set in every library
_FOR_AMX = '#include "panels.h"'
_OPTIONS = (
    *("-std=c23", "-O2", "-g0", "-Wall", "-Wextra", "-Werror", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing"),
    *("-ffreestanding", "-nostdlib", "-fno-stack-protector"),  # it links to nothing, so it loads on any release
    "-ffp-contract=off",  # the source alone decides how results are rounded
    f'-DDOMAIN_NAME="{_KERNELS["DOMAIN"]}"',
)
_LINKING = {"darwin": ("-Wl,-headerpad_max_install_names",)}  # room for an installer to rename it


def compile_libraries(system: str, machine: str, folder: Path = _KERNELS["FOLDER"]) -> list[Path]:
    """One for each of the machine's instruction sets."""
    sets = _KERNELS["SETS_BY_MACHINE"][machine]
    recipes: dict[Path, list[tuple[Path, str]]] = {
        folder / _KERNELS["library"](name, system).name: [
            (source, processor(source, machine, name)) for source in sorted(_KERNELS["FOLDER"].glob("*.c"))
        ]
        for name in sets
    }
    units = dict.fromkeys(unit for recipe in recipes.values() for unit in recipe)
    objects = {unit: f"{place}.o" for place, unit in enumerate(units)}
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(os.cpu_count()) as pool:

        def run(*arguments: str | Path) -> None:
            run_compiler(system, machine, Path(work), arguments)

        list(pool.map(lambda unit: run(unit[1], "-c", unit[0], "-o", objects[unit]), units))
        for library, recipe in recipes.items():
            run("-shared", "-s", *_LINKING.get(system, ()), *(objects[unit] for unit in recipe), "-o", library.name)
            _update(library, Path(work, library.name).read_bytes())
    return list(recipes)


def run_compiler(system: str, machine: str, work: Path, arguments: Sequence[str | Path]) -> None:
    env = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": str(work), "ZIG_LOCAL_CACHE_DIR": str(work)}
    command = (sys.executable, "-m", "ziglang", "cc", "-target", f"{machine}-{_SYSTEMS[system]}", *_OPTIONS)
    subprocess.run((*command, *arguments), cwd=work, env=env, check=True)


def processor(source: Path, machine: str, instructions: str) -> str:
    """The option that says what the compiler may use for this file, in the library for these instructions."""
    sets, text = _KERNELS["SETS_BY_MACHINE"][machine], source.read_text(encoding="utf-8")
    features = sets[instructions if _FOR_EACH_SET in text else next(reversed(sets))]
    features = [name for name in features if _FOR_AMX in text or not name.startswith("amx")]
    return "+".join(["-mcpu=baseline", *(() if source.name in _FOR_ANY_PROCESSOR else features)])


def _update(library: Path, built: bytes) -> None:
    if not library.exists() or library.read_bytes() != built:
        partial_file = library.with_stem("draft")  # a program may be running the old one
        partial_file.write_bytes(built)
        partial_file.replace(library)

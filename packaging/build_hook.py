"""Hatchling's hook: puts the libraries of desktop_vlm/kernels/ in a wheel."""

import runpy
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_compile = runpy.run_path(str(Path(__file__).with_name("compile_kernels.py")))["compile_libraries"]
_MACHINES = {  # by a wheel's tag. Elsewhere it is pure Python
    "linux_x86_64": "x86_64",
    "linux_aarch64": "aarch64",
    "win_amd64": "x86_64",
    "win_arm64": "aarch64",
    "macosx_14_0_arm64": "aarch64",
}


class Hook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "platforms.py"))["refuse_unsupported"]()
        tag = sysconfig.get_platform().replace("-", "_")
        if tag.startswith("macosx"):  # Python's own tag may name both kinds of Mac
            tag = "macosx_14_0_arm64"
        if not (machine := _MACHINES.get(tag)):
            return
        libraries = _compile(sys.platform, machine)
        if version == "editable":
            if tag == "linux_x86_64":  # where a checkout builds Windows' installer too
                _compile("win32", machine)
        else:
            build_data["artifacts"] += [each.relative_to(Path(self.root).resolve()).as_posix() for each in libraries]
            build_data.update(pure_python=False, tag=f"py3-none-{tag}")

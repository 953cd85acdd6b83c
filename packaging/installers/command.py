"""The options of build.py."""

import argparse
import os
import sys
from pathlib import Path

from desktop_vlm.errors import Error
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.wording import size
from installers import linux, macos, windows
from installers.common import ROOT, BuildError
from installers.edition import Build

SYSTEMS = {"linux": linux, "windows": windows, "macos": macos}
LARGEST = 200_000_000  # an installer without a model
_HERE = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")


def main() -> int:
    parser = argparse.ArgumentParser("build.py", description="Build installers. See docs/packaging.md.")
    add = parser.add_argument
    add("system", nargs="?", default=_HERE, choices=SYSTEMS, help="Linux builds windows too, under Wine")
    add("--edition", action="append", choices=("standard", "offline"), help="repeatable (default: standard)")
    add("--model", default=DEFAULT_MODEL, help="the offline edition's (default: %(default)s)")
    add("--quick", action="store_true", help="do not compress: for trying a change")
    add("--dist", type=Path, default=ROOT / "dist", metavar="FOLDER", help="for the installers")
    add("--work", type=Path, default=ROOT / "build", metavar="FOLDER", help="for everything else")
    options = parser.parse_args()
    if options.system != _HERE and (_HERE, options.system) != ("linux", "windows"):
        parser.error(f"the installers for {options.system} cannot be built on {_HERE}")

    work, system = options.work.resolve() / options.system, SYSTEMS[options.system]
    os.environ.setdefault("DESKTOP_VLM_HOME", str(work.with_name("home")))
    try:
        system.freeze(work)
        for edition in options.edition or ["standard"]:
            build = Build(work, options.dist.resolve(), options.model if edition == "offline" else None, options.quick)
            installer, *others = system.package(build)
            for path in (installer, *others):
                print(f"{path}: {size(path.stat().st_size)}")
            if not (build.model or build.is_quick) and installer.stat().st_size > LARGEST:
                raise BuildError(f"{installer.name} is over {size(LARGEST)}. See what has grown in {build.program}.")
    except Error as error:
        print(error, file=sys.stderr)
        return 1
    return 0

"""Set up, then run the linters and the tests. With arguments, run pytest alone with those."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

from environment import ROOT, can_make_environments, environment, install_system_packages, run

PROGRAMS = {"Xvfb": "xvfb", "xclip": "xclip", "strace": "strace", "git": "git", "exiftool": "libimage-exiftool-perl"}

if __name__ == "__main__":
    programs = [package for program, package in PROGRAMS.items() if not shutil.which(program)]
    with ThreadPoolExecutor() as pool:
        system = pool.submit(install_system_packages, programs)  # only the tests need these
        if not can_make_environments():
            system.result()
        python = environment(".venv", "--editable", ".[test]")
        if not sys.argv[1:]:
            run(python, "-m", "ruff", "check", cwd=ROOT)
            run(python, "-m", "ruff", "format", "--check", cwd=ROOT)
            run(python, "-m", "mypy", cwd=ROOT)
            run(python.with_name("lint-imports"), cwd=ROOT)
        system.result()
    run(python, "-m", "pytest", *(sys.argv[1:] or ["--numprocesses=2", "--dist=loadgroup"]), cwd=ROOT)

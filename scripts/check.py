"""Set up, then run the linters and the tests. With arguments, run pytest alone with those."""

import os
import shutil
import sys

from environment import ROOT, environment, install_system_packages, run

PROGRAMS = {"Xvfb": "xvfb", "xclip": "xclip", "strace": "strace", "git": "git"}

if __name__ == "__main__":
    install_system_packages(package for program, package in PROGRAMS.items() if not shutil.which(program))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start hundreds of processes
    python = environment(".venv", "--editable", ".[test]")
    if not sys.argv[1:]:
        run(python, "-m", "ruff", "check", cwd=ROOT)
        run(python, "-m", "ruff", "format", "--check", cwd=ROOT)
        run(python, "-m", "mypy", cwd=ROOT)
        run(python.with_name("lint-imports"), cwd=ROOT)
    run(python, "-m", "pytest", *(sys.argv[1:] or ["--numprocesses=2", "--dist=loadgroup"]), cwd=ROOT)

"""Starting a child process. This imports little, so that a command can start its child before its own imports."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from desktop_vlm import frozen, paths
from desktop_vlm.backends import system
from desktop_vlm.errors import DeviceError
from desktop_vlm.language import tr

# A plain subprocess rather than multiprocessing, which would import the caller's script again.
# It is given our import path, less the current folder, where a stray `random.py` could shadow the real one.
_START = "import sys; sys.path[:] = sys.argv[1:]; from {module} import main; main()"

_spares: "list[subprocess.Popen[bytes]]" = []


@contextlib.contextmanager
def head_start() -> Iterator[None]:
    """Start the next `Child`'s process now, so that its imports run beside the caller's."""
    _spares.append(_spawn())
    try:
        yield
    finally:
        while _spares:
            with _spares.pop() as unused:
                unused.kill()


def take_process() -> "subprocess.Popen[bytes]":
    return _spares.pop() if _spares else _spawn()


def _command() -> list[str]:
    if frozen.program_folder():
        return frozen.engine_command()
    return python_command("desktop_vlm.engine.serve")


def python_command(module: str) -> list[str]:
    """Runs the `main` of one of our modules."""
    here = str(Path(__file__).parents[2])
    search = [entry for entry in sys.path if entry and Path(entry) != Path.cwd()]
    return [sys.executable, "-P", "-c", _START.format(module=module), *search, here]


def _spawn() -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            _command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**system.tuned(os.environ), "DESKTOP_VLM_HOME": str(paths.home())},
            start_new_session=True,  # Ctrl+C is for the parent to handle
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise not_started(error) from error


def not_started(error: Exception) -> DeviceError:
    return DeviceError(tr("The model's process could not be started ({error}). Close other programs.", error=error))

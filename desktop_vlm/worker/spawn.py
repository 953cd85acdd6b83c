"""Starting a child process. This imports little, so that a command can start its child before its own imports."""

import contextlib
import os
import subprocess
from collections.abc import Iterator

from desktop_vlm import frozen, paths
from desktop_vlm.backends import system
from desktop_vlm.errors import DeviceError
from desktop_vlm.language import tr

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


def _spawn() -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            frozen.child_command(frozen.ENGINE_FLAG),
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

"""Running the real command line, and watching processes."""

import subprocess
import sys
import time

import psutil

COMMAND = [sys.executable, "-m", "desktop_vlm"]


def cli(*arguments, status=0, **options):
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def engines(parent=None):
    """The living inference processes below a process."""
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        try:
            if "desktop_vlm.engine.serve" in " ".join(child.cmdline()):
                found.append(child)
        except psutil.NoSuchProcess:
            pass
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result

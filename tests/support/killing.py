"""Runs commands in forks of this one warm process, and kills them. A request is a line of JSON, and so is its reply.

A fork dies by SIGKILL, either so many seconds in or on the brink of its Nth call that can change the disk.
"""

import json
import os
import signal
import sys
import time

import filelock  # noqa: F401

import desktop_vlm.cli.arguments
import desktop_vlm.cli.job_commands
import desktop_vlm.folders.embedded
import desktop_vlm.folders.xmp  # noqa: F401  (so that no fork has to import them)
from desktop_vlm.cli import captioning
from desktop_vlm.cli.main import main
from desktop_vlm.pictures.loader import read_picture
from tests.support import pictures
from tests.support.folder_jobs import FakeModel, stand_in

_CHANGES = {"write", "flush", "fsync", "replace", "unlink", "chmod", "utime", "flock", "executemany"}


def _command(request):
    calls = 0

    def count(frame, event, function):
        nonlocal calls
        if event == "c_call" and function.__name__ in _CHANGES and _is_on_disk(function):
            calls += 1
            if calls == request.get("call"):
                os.kill(os.getpid(), signal.SIGKILL)

    def note(name):
        os.write(log, f"{name}\n".encode())

    log = os.open(request["log"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os.environ["DESKTOP_VLM_HOME"] = request["home"]
    os.chdir(request["folder"])
    captioning.loaded = stand_in(FakeModel(note))
    if "call" in request:
        sys.setprofile(count)
    status = main(request["arguments"])
    sys.setprofile(None)
    if request.get("call") == 0:
        note(calls)
    return status


def _is_on_disk(function):
    return type(function.__self__).__name__ in ("module", "BufferedWriter", "Connection")


def serve():
    read_picture(pictures.noise())
    for line in sys.stdin:
        request, start = json.loads(line), time.perf_counter()
        if not (child := os.fork()):
            status = 99
            try:
                status = _command(request)
            finally:
                os._exit(status)
        if "seconds" in request:
            time.sleep(request["seconds"])
            os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps([status, time.perf_counter() - start]), flush=True)


if __name__ == "__main__":
    serve()

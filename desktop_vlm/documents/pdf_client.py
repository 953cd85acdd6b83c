"""The processes that read PDFs, seen from their parent. They start when wanted, and end themselves when idle."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, cast

from desktop_vlm import frozen
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.pdf_messages import Count, Exit, Limits, Refusal, Request, Task
from desktop_vlm.errors import PageError, PasswordNeeded, PictureError
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Document
from desktop_vlm.wording import size

LIMITS = Limits()

_MOST_PROCESSES = 2  # so that one slow page does not hold up every other caller
_POLL_S = 0.05


class PageTooHard(PageError):
    """It ended the process, which may have taken a minute."""


class _Process:
    def __init__(self) -> None:
        self.popen = subprocess.Popen(
            frozen.child_command(frozen.PDF_FLAG),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl+C is for the parent to handle
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.holds: tuple[object, ...] | None = None
        threading.Thread(target=self.popen.wait, daemon=True).start()  # so that it leaves no zombie

    def ask(self, document: Document, task: Task) -> Any:
        assert self.popen.stdin and self.popen.stdout
        source = document.source if isinstance(document.source, bytes) else os.fspath(document.source)
        identity = document.key, document.password, isinstance(source, bytes) or source
        request = Request(task, LIMITS, None if identity == self.holds else (source, document.password))
        self.holds = identity
        pickle.dump(request, self.popen.stdin, pickle.HIGHEST_PROTOCOL)
        self.popen.stdin.flush()
        return pickle.load(self.popen.stdout)

    def end(self, patience_s: float = 0) -> int:
        """Returns its exit status."""
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(patience_s)
        self.popen.kill()
        for pipe in filter(None, (self.popen.stdin, self.popen.stdout)):
            with suppress(OSError):
                pipe.close()
        return self.popen.wait()


class _Pool:
    def __init__(self) -> None:
        self.forget()
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self.forget)  # two parents must not share a pipe

    def forget(self) -> None:
        self._free = threading.Semaphore(_MOST_PROCESSES)
        self._idle: list[_Process] = []

    def ask(self, document: Document, task: Task, cancel: Cancel) -> tuple[Any, int | None]:
        """The reply, or else the exit status of the process."""
        while not self._free.acquire(timeout=_POLL_S):
            cancel.check()
        try:
            while True:
                cancel.check()
                process = self._take()
                is_new = process.holds is None
                try:
                    with cancel.interrupting(process.popen.kill):
                        reply = process.ask(document, task)
                except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                    status = process.end(patience_s=2)
                    cancel.check()
                    if is_new or status == Exit.TIME:  # otherwise it was idle too long, or an earlier page is to blame
                        return None, status
                except BaseException:
                    process.end()
                    raise
                else:
                    self._idle.append(process)
                    return reply, None
        finally:
            self._free.release()

    def _take(self) -> _Process:
        try:
            return self._idle.pop()
        except IndexError:
            return _Process()


_pool = _Pool()


def ask(document: Document, name: str, task: Task, cancel: Cancel) -> Any:
    try:
        reply, status = _pool.ask(document, task, cancel)
    except (OSError, RuntimeError) as error:  # under a limit on memory, processes or threads
        raise PictureError(
            tr(
                "{name} cannot be read, as no process could be started for it ({error}). Close other programs.",
                name=name,
                error=error,
            )
        ) from error
    number = None if isinstance(task, Count) else task.number
    if status is not None:
        raise _ended(status, name, number)
    if isinstance(reply, str):
        raise _refused(cast(Refusal, reply), document, name, number)
    return reply


def gone(name: str) -> PictureError:
    return PictureError(tr("{name} has been moved or can no longer be read. Open it again.", name=name))


def _refused(refusal: Refusal, document: Document, name: str, number: int | None) -> PictureError:
    match refusal:
        case "locked" if document.password:
            return PasswordNeeded(tr("That password does not open {name}. Try again.", name=name), is_wrong=True)
        case "locked":
            return PasswordNeeded(tr("{name} is locked. Open it again, and give its password.", name=name))
        case "gone":
            return gone(name)
        case "page" if number:
            return PageError(tr("Page {number} of {name} is damaged, and was not read.", number=number, name=name))
        case "uninstalled":
            message = tr("{name} is a PDF, and PDFium cannot be loaded. Install the app again.", name=name)
        case "protected":
            message = tr("{name} is protected, and opens only in its own reader. Capture the screen there.", name=name)
        case _:
            message = tr("{name} is cut off, damaged or not a PDF. Copy or download it again.", name=name)
    return PictureError(message)


def _ended(status: int, name: str, number: int | None) -> PictureError:
    if status == Exit.TIME:
        cause = tr("it takes more than {seconds:g} seconds", seconds=LIMITS.time_s)
    elif status == Exit.MEMORY:
        cause = tr("it needs more than {size} of memory", size=size(LIMITS.memory))
    else:
        cause = tr("it is damaged, or memory ran out")
    if number is None:
        return PictureError(
            tr(
                "{name} cannot be opened: {cause}. Save a copy from a PDF reader, and open that.",
                name=name,
                cause=cause,
            )
        )
    return PageTooHard(
        tr(
            "Page {number} of {name} cannot be drawn: {cause}. Open it in a PDF reader, and capture the screen there.",
            number=number,
            name=name,
            cause=cause,
        )
    )

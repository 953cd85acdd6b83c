"""Answers to standard output; progress and messages to standard error."""

import io
import json
import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

from desktop_vlm.errors import Error
from desktop_vlm.progress import Progress
from desktop_vlm.wording import shown

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOGGED_STAGES = (
    *("wait", "download", "retry", "build", "check", "export", "import", "move", "upload"),
    *("job", "index", "compare", "keywords", "self-test"),
)
_LOG_EVERY_S = 5


class OutputError(Error):
    """Standard output cannot be written to."""


class Terminal:
    def __init__(self) -> None:
        _reserve_standard_descriptors()
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a file or pipe gets UTF-8, whatever the locale
                stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
        self._lock = threading.Lock()  # progress comes from another thread
        self._shown = 0  # width of the progress line
        self._mid_line = False
        self._is_in_job = False
        self._logged: tuple[str, float] = ("", 0)

    def write(self, text: str) -> None:
        """Raises `OutputError` if the text is lost, or `BrokenPipeError` if its reader has had enough."""
        with self._lock:
            self._clear()
            if not text:
                return
            self._mid_line = False
            if sys.stdout is None:
                raise OutputError("Standard output is closed. Send it to a terminal, a file or a pipe.")
            try:
                _put(sys.stdout, _printable(text))
            except BrokenPipeError:
                raise
            except OSError as error:
                raise OutputError(
                    f"Standard output cannot be written ({error.strerror or error}), so it is incomplete. "
                    "Make room for it, or send it somewhere else."
                ) from error
            self._mid_line = not text.endswith("\n")

    def write_json(self, fields: dict[str, object]) -> None:
        self.write(json.dumps(fields) + "\n")

    def write_table(self, rows: Sequence[Sequence[str]]) -> None:
        rows = [[*map(shown, row)] for row in rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            self.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")

    def print_message(self, message: str) -> None:
        """Exactly one line, whatever the names in it hold. Never raises, as it is how faults are told."""
        if self._mid_line:
            with suppress(OutputError, BrokenPipeError):
                self.write("\n")
        with self._lock:
            self._clear()
            _put_message(shown(message) + "\n")

    def progress(self, progress: Progress) -> None:
        """One line that changes on a terminal; in a log, a line now and then for the slow stages."""
        if progress.stage in ("fit", "warning"):
            self.print_message(str(progress))
            return
        self._is_in_job |= progress.stage == "job"
        if self._is_in_job and progress.stage in ("encode", "read"):  # each picture's would hide the job's
            return
        line = shown(str(progress))
        with self._lock:
            if sys.stderr and sys.stderr.isatty():
                if not self._mid_line:
                    line = line[: shutil.get_terminal_size().columns - 1]
                    _put_message(f"\r{line:{self._shown}}")
                    self._shown = len(line)
            elif progress.stage in _LOGGED_STAGES:
                stage, when = self._logged
                is_pause = progress.stage == "retry" and progress.note  # nothing more is said until it is over
                if progress.stage != stage or is_pause or time.monotonic() - when > _LOG_EVERY_S:
                    _put_message(line + "\n")
                    self._logged = (progress.stage, time.monotonic())

    def _clear(self) -> None:
        if self._shown:
            _put_message(f"\r{'':{self._shown}}\r")
            self._shown = 0


def _reserve_standard_descriptors() -> None:
    """One that is closed would go to the next file that is opened, and a library's warnings into that file."""
    with suppress(OSError):
        while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
            os.set_inheritable(descriptor, True)
        os.close(descriptor)


def _put(stream: TextIO, text: str) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # What is left in the buffer would fail again as Python exits, with a complaint and a status of its own.
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())
        raise


def _put_message(text: str) -> None:
    """The work goes on without standard error: there is nowhere to say that it has failed."""
    if sys.stderr:
        with suppress(OSError):
            _put(sys.stderr, text)


def _printable(text: str) -> str:
    """An answer must not be able to send commands to the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r", ""))

"""Answers to standard output; progress and messages to standard error."""

import io
import json
import re
import shutil
import sys
import threading
import time
from collections.abc import Sequence

from desktop_vlm.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LOGGED_STAGES = ("wait", "download", "retry", "build", "check", "export", "import", "move", "upload", "job")
_LOG_EVERY_S = 5


class Terminal:
    def __init__(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # a file or pipe gets UTF-8, whatever the locale
                stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
        self._lock = threading.Lock()  # progress comes from another thread
        self._shown = 0  # width of the progress line
        self._mid_line = False
        self._is_in_job = False
        self._logged: tuple[str, float] = ("", 0)

    def write(self, text: str) -> None:
        with self._lock:
            self._clear()
            print(_printable(text), end="", flush=True)
            self._mid_line = not text.endswith("\n")

    def write_json(self, fields: dict[str, object]) -> None:
        self.write(json.dumps(fields) + "\n")

    def write_table(self, rows: Sequence[Sequence[str]]) -> None:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            self.write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")

    def tell(self, message: str) -> None:
        if self._mid_line:
            self.write("\n")
        with self._lock:
            self._clear()
            print(_printable(message), file=sys.stderr, flush=True)

    def progress(self, progress: Progress) -> None:
        """One line that changes on a terminal; in a log, a line now and then for the slow stages."""
        if progress.stage == "fit":
            self.tell(str(progress))
            return
        self._is_in_job |= progress.stage == "job"
        if self._is_in_job and progress.stage in ("encode", "read"):  # each picture's would hide the job's
            return
        with self._lock:
            if sys.stderr and sys.stderr.isatty():
                if not self._mid_line:
                    line = str(progress)[: shutil.get_terminal_size().columns - 1]
                    print(f"\r{line:{self._shown}}", end="", file=sys.stderr, flush=True)
                    self._shown = len(line)
            elif progress.stage in _LOGGED_STAGES:
                stage, when = self._logged
                if progress.stage != stage or time.monotonic() - when > _LOG_EVERY_S:
                    print(progress, file=sys.stderr, flush=True)
                    self._logged = (progress.stage, time.monotonic())

    def _clear(self) -> None:
        if self._shown:
            print(f"\r{'':{self._shown}}\r", end="", file=sys.stderr, flush=True)
            self._shown = 0


def _printable(text: str) -> str:
    """A file name or an answer must not be able to send commands to the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r", ""))

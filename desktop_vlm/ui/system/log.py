"""The log of unexpected errors. It takes only text that is made of the program's own names: see engine/bugs.py."""

import faulthandler
import logging
import platform
import re
import threading
import time
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.version import TITLE, VERSION

FILE_BYTES, FILES = 200_000, 3
_NAME, _CRASH_FILE = "desktop-vlm.log", "crash.txt"
_REPEAT_S = 60  # an error in painting comes many times a second, and would push out all that came before
_CAUSE = re.compile(r"^(?:Fatal Python error|Windows fatal exception): [\w -]+$", re.MULTILINE)
_FRAME = re.compile(r'^  File ".*?((?:desktop_vlm[\w/\\]*)?\w+)\.py", line (\d+) in (\S+)$', re.MULTILINE)


def files() -> list[Path]:
    return sorted(paths.logs().glob(f"{_NAME}*"))


def system_summary() -> str:
    """What is running, on what; but not the computer's name."""
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return f"{TITLE} {VERSION}, Python {platform.python_version()}, {system}"


class _Handler(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        Path(self.baseFilename).touch(0o600)
        return super()._open()

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk must not make a second error of the first."""


class Log:
    """For any thread. The file is open only while it is written, so that it can be cleared at any time."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # the garbage collector can report an error in the middle of a write
        self._written: dict[str, float] = {}

    def write(self, entry: str) -> None:
        with self._lock, suppress(OSError):
            now = time.monotonic()
            self._written = {text: then for text, then in self._written.items() if now - then < _REPEAT_S}
            if entry in self._written:
                return
            self._written[entry] = now
            paths.make_private(paths.logs())
            handler = _Handler(paths.logs() / _NAME, "a", FILE_BYTES, FILES - 1, "utf-8", errors="replace")
            handler.emit(
                logging.makeLogRecord({"msg": f"{time.strftime('%Y-%m-%d %H:%M:%S')} {system_summary()}\n{entry}\n"})
            )
            handler.close()


class CrashLog:
    """A crash in native code leaves no time for a dialog. faulthandler writes the stack, for the next start to show."""

    def __init__(self) -> None:
        self.of_last_run = ""
        self._file = None
        with suppress(OSError):
            paths.make_private(paths.logs())
            (paths.logs() / _CRASH_FILE).touch(0o600)
            self._file = (paths.logs() / _CRASH_FILE).open("a+", encoding="utf-8", errors="replace")
            self._file.seek(0)
            self.of_last_run = _without_paths(self._file.read(FILE_BYTES))
            self._file.truncate(0)
            faulthandler.enable(self._file, all_threads=False)

    def close(self) -> None:
        if self._file:
            faulthandler.disable()
            with suppress(OSError), self._file:
                self._file.truncate(0)  # Windows also reports exceptions that were then handled


def _without_paths(dump: str) -> str:
    if not (causes := list(_CAUSE.finditer(dump))):
        return ""
    frames = _FRAME.findall(dump, causes[-1].end())
    lines = (f"  {re.sub(r'[^a-zA-Z0-9_]', '.', module)}:{line} in {name}" for module, line, name in reversed(frames))
    return "\n".join([causes[-1][0], *lines])

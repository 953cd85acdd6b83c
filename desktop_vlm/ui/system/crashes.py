"""Uncaught exceptions, from any thread or the child, go to the log and to one dialog."""

import re
import sys
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from types import TracebackType

from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import QObject, Qt, Signal

from desktop_vlm.engine import bugs
from desktop_vlm.engine.bugs import Bug
from desktop_vlm.language import tr
from desktop_vlm.ui.system import qt_messages
from desktop_vlm.ui.system.crash_dialog import CrashDialog
from desktop_vlm.ui.system.log import CrashLog, Log

_SNOOZE_S = 60  # for which an error that has been dismissed does not come back; closing the dialog may cause it again
_NO_VOICE = "text-to-speech"  # Qt calls the lack of one critical, and the window explains it in its own words


class CrashHandler(QObject):
    """Its hooks stay until `close`."""

    _caught = Signal(object)  # Bug

    def __init__(self) -> None:
        super().__init__()
        self.dialog: CrashDialog | None = None
        self._log, self._crash_log = Log(), CrashLog()
        self._dismissed: dict[str, float] = {}
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)
        self._old_hooks = sys.excepthook, threading.excepthook, sys.unraisablehook
        sys.excepthook, threading.excepthook, sys.unraisablehook = self._uncaught, self._in_thread, self._unraisable
        self._qt_capture = ExitStack()
        if not _has_terminal():  # a terminal shows Qt's messages whole
            self._qt_capture.enter_context(qt_messages.intercepted(self._from_qt))
        bugs.listeners.append(self._in_child)

    def report_last_crash(self) -> None:
        if trace := self._crash_log.of_last_run:
            self._log.write(f"In the run before: {trace}")
            self._show(Bug(trace), tr("Desktop VLM crashed the last time it ran"))

    def report_failed_start(self, error: Exception) -> None:
        """For an error that keeps the window from opening. Returns once it has been read."""
        self._record("", bug := Bug.of(error))
        _print_whole(error)
        CrashDialog(tr("Desktop VLM could not start"), bug, can_continue=False).exec()

    def close(self) -> None:
        bugs.listeners.remove(self._in_child)
        self._qt_capture.close()
        sys.excepthook, threading.excepthook, sys.unraisablehook = self._old_hooks
        self._crash_log.close()

    def _uncaught(self, _: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        self._caught.emit(self._record("", Bug.of(error)))
        _print_whole(error)

    def _in_thread(self, fault: threading.ExceptHookArgs) -> None:
        if fault.exc_value and not isinstance(fault.exc_value, SystemExit):
            self._uncaught(fault.exc_type, fault.exc_value, fault.exc_traceback)

    def _unraisable(self, fault: "sys.UnraisableHookArgs") -> None:
        """Raised during clean-up, so nothing that the person asked for has failed."""
        if fault.exc_value:
            self._record("While freeing an object: ", Bug.of(fault.exc_value))

    def _in_child(self, bug: Bug, is_ours: bool) -> None:
        bug = self._record("In the model's process: ", bug)
        if is_ours:
            self._caught.emit(bug)

    def _from_qt(self, level: str, category: str, message: str) -> None:
        """Qt's messages quote files and text, so only the name of the method that warns is kept."""
        if level in ("warning", "critical"):
            self._log.write(heading := f"Qt {level} ({category}) {_origin(message)}".strip())
            if level == "critical" and _NO_VOICE not in message:
                self._caught.emit(Bug(heading, message))

    def _record(self, where: str, bug: Bug) -> Bug:
        self._log.write(where + bug.trace)
        if not _has_terminal():
            _print(where + bug.trace)
        return Bug(where + bug.trace, bug.message)

    def _show(self, bug: Bug, heading: str = "") -> None:
        if self.dialog:
            self.dialog.add(bug)
        elif time.monotonic() >= self._dismissed.get(bug.trace, 0):
            try:
                self.dialog = CrashDialog(heading or tr("Something unexpected went wrong"), bug)
            except Exception as error:  # or it would be reported by another dialog, without end
                self._record("", Bug.of(error))
                return
            self.dialog.finished.connect(self._dismiss)
            self.dialog.show()

    def _dismiss(self) -> None:
        if self.dialog:
            self._dismissed |= {bug.trace: time.monotonic() + _SNOOZE_S for bug in self.dialog.bugs}
            self.dialog.deleteLater()
        self.dialog = None


def _origin(message: str) -> str:
    if found := re.match(r"(Q\w+)::(\w+)", message):
        for module in (QtCore, QtGui, QtWidgets):
            if owner := getattr(module, found[1], None):
                return found[0] if hasattr(owner, found[2]) else found[1]
    return ""


def _has_terminal() -> bool:
    """Whether standard error is a terminal. Under a desktop it is the system's own log, which keeps what it gets."""
    try:
        return sys.stderr is not None and sys.stderr.isatty()
    except ValueError:
        return False


def _print_whole(error: BaseException) -> None:
    if _has_terminal():
        _print("".join(traceback.format_exception(error)))


def _print(text: str) -> None:
    if sys.stderr:
        with suppress(OSError, ValueError):
            print(text, file=sys.stderr, flush=True)

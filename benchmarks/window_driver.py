"""Driving the real window, started as the app starts it, with the home's models but none of its settings or history."""

import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from unittest import mock

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from desktop_vlm import paths, settings
from desktop_vlm.ui.window import app

if TYPE_CHECKING:
    from desktop_vlm.ui.window.main_window import Window

# A script yields a condition to wait for, or seconds in which nothing at all is to run on its behalf.
Script = Iterator[Callable[[], object] | float]
_POLL_MS = 20


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        os.environ["DESKTOP_VLM_HISTORY"] = str(Path(name, "history.sqlite"))
        with mock.patch.object(paths, "settings", lambda: Path(name, "settings.json")):
            settings.save_settings(hotkey="")
            yield Path(name)


def drive(model: str, script: "Callable[[Window], Script]") -> None:
    real_open = app._open

    def open_and_run(*arguments: Any) -> object:
        try:
            window = cast("Window", real_open(*arguments))
        except Exception:  # for which the app would open a dialog, and wait
            sys.exit(traceback.format_exc())
        if not window.model_controller.is_wanted:
            sys.exit(f"Get the model first: desktop-vlm models get {model}")
        window.model_controller.failed.connect(lambda error: print(error, file=sys.stderr))
        window.model_controller.failed.connect(lambda _: QApplication.exit(1))
        _run_script(window, script(window), lambda: True)
        return window

    with mock.patch.object(app, "_open", open_and_run):
        if status := app.run_window([], model):
            sys.exit(status)


def is_ready(window: "Window") -> bool:
    talk = window.chat_panel
    return not (window.model_controller.task_queue.is_busy or talk.opening or talk.chat_controller.is_busy)


def ask(window: "Window", question: str) -> Script:
    window.chat_panel.box.setPlainText(question)
    window.chat_panel.ask_button.click()
    yield lambda: is_ready(window)
    if fault := window.chat_panel.chat_controller.conversation.questions[-1].turn.reply.fault:
        raise RuntimeError(fault)


def _run_script(window: "Window", script: Script, awaited: Callable[[], object] | float) -> None:
    def advance() -> None:
        try:
            step = awaited if callable(awaited) and not awaited() else next(script, None)
        except Exception:
            traceback.print_exc()
            QApplication.exit(1)
        else:
            window.close() if step is None else _run_script(window, script, step)

    QTimer.singleShot(_POLL_MS if callable(awaited) else round(1000 * awaited), advance)

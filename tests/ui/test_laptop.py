"""Sparing a laptop: a light start, resting, and folder jobs that make way."""

import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QTextEdit

from desktop_vlm.folders.running import Step
from desktop_vlm.settings import save_settings
from desktop_vlm.ui.folders import job_runner
from desktop_vlm.ui.models import idle_unloader
from desktop_vlm.ui.window import app
from tests.support import pictures
from tests.support.folder_window import set_up, stored
from tests.support.processes import engines, is_gone
from tests.support.window import PATIENCE, click, drop, finished, type_question

# The real entry point, as in a windowed build, up to the first painting of the window.
START = r"""
import os, sys
report, sys.stdout, sys.stderr = sys.stdout, None, None
from PySide6.QtWidgets import QMainWindow

def painted(window, event):
    print(window.windowTitle(), *sys.modules, sep="\n", file=report, flush=True)
    os._exit(0)

QMainWindow.paintEvent = painted
from desktop_vlm.cli.main import main
main(sys.argv[1:])
"""
HEAVY = {"numpy", "onnx", "onnxruntime", "openvino", "tokenizers", "safetensors", "ml_dtypes", "huggingface_hub"}


def test_the_window_appears_before_numpy_or_any_runtime_is_imported(qapp, tiny, tmp_path):
    picture = pictures.saved(pictures.noise(), tmp_path / "a.png")
    search = {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", START, "--model", tiny, picture]
    title, *modules = subprocess.check_output(command, env=os.environ | search, text=True, timeout=120).splitlines()
    assert "Desktop VLM" in title
    assert not HEAVY & set(modules)


def test_the_cursor_stops_blinking_until_the_next_key(qapp, qtbot, monkeypatch):
    monkeypatch.setattr(app, "BLINKING_MS", 1)
    usual, keeper = qapp.cursorFlashTime(), app.Caret(qapp)
    qtbot.addWidget(box := QTextEdit())
    with qtbot.waitActive(box):
        box.show()
        box.activateWindow()
    qtbot.waitUntil(lambda: qapp.cursorFlashTime() == 0)
    monkeypatch.setattr(keeper._timer, "start", lambda: None)
    qtbot.keyClicks(box, "a")
    qtbot.waitUntil(lambda: qapp.cursorFlashTime() == usual > 0)
    keeper.deleteLater()


def wait_for_status(qtbot, window, text):
    qtbot.waitUntil(lambda: window.status.doing.text().startswith(text), timeout=PATIENCE)


def running_timers(window):
    return [timer for timer in window.findChildren(QTimer) if timer.isActive() and not timer.isSingleShot()]


def test_the_model_rests_and_returns_at_a_keystroke_with_the_conversation(
    qtbot, open_window, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr(idle_unloader, "MINUTE_MS", 10)
    save_settings(rest_minutes=0, max_tokens=4, pauses_on_battery=True)
    window = open_window(tiny)
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    type_question(qtbot, window, "One?")
    first = finished(qtbot, window)
    wait_for_status(qtbot, window, "Ready")
    (child,) = engines()
    assert not running_timers(window)

    window.preferences.change(rest_minutes=1)
    wait_for_status(qtbot, window, "Model resting")
    assert is_gone(child)
    assert not engines()

    window.preferences.change(rest_minutes=0)
    qtbot.keyClicks(window.chat_panel.box, "T")
    wait_for_status(qtbot, window, "Ready")
    assert len(engines()) == 1
    type_question(qtbot, window, "wo?")
    second = finished(qtbot, window)
    assert second._prompt[: first.prompt_tokens] == first._prompt


def begin_job(qtbot, window, folder, count):
    """With the child stopped, so that the job is held at its first picture."""
    folder.mkdir()
    for seed in range(count):
        pictures.saved(pictures.noise(seed), folder / f"{seed}.png")
    setup = set_up(qtbot, window, folder, f"{count} pictures")
    qtbot.waitUntil(lambda: not window.model_controller.task_queue.is_busy, timeout=PATIENCE)
    (child,) = engines()
    child.suspend()
    with qtbot.waitSignal(window.folders.runner.started):
        click(qtbot, setup.start_button)
    return child


def test_a_job_drops_the_picture_in_hand_for_a_question_and_then_goes_on(
    qtbot, open_window, tiny, tmp_path, monkeypatch
):
    save_settings(rest_minutes=0, max_tokens=4)
    window, order = open_window(tiny), []
    drop(window, pictures.saved(pictures.noise(9), tmp_path / "a.png"))
    qtbot.waitUntil(window.chat_panel.describe_button.isEnabled, timeout=PATIENCE)
    window.folders.runner.stepped.connect(lambda _, event: order.append(type(event).__name__))
    window.model_controller.answered.connect(lambda: order.append("question"))
    child = begin_job(qtbot, window, tmp_path / "photos", 2)
    qtbot.waitUntil(
        lambda: window.model_controller.model._supervisor._idle.is_paused
    )  # the job's question is with the child

    monkeypatch.setattr(idle_unloader, "MINUTE_MS", 1)
    window.preferences.change(rest_minutes=1)  # which must wait for the job's end
    window.folders.left.emit()
    type_question(qtbot, window, "What?")
    child.resume()
    assert finished(qtbot, window).new_tokens
    wait_for_status(qtbot, window, "Model resting")
    assert order == ["Begun", "question", "Step", "Step"]
    assert all(cells[0] is not None for cells in stored().values())


def test_a_job_pauses_on_battery_and_goes_on_when_plugged_in(qtbot, open_window, tiny, tmp_path, monkeypatch):
    supply = SimpleNamespace(power_plugged=False)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: supply, raising=False)
    monkeypatch.setattr(job_runner, "POLL_MS", 5)
    save_settings(pauses_on_battery=True)
    window = open_window(tiny)
    runner, review, steps = window.folders.runner, window.folders.review, []
    runner.stepped.connect(lambda _, event: steps.append(event) if isinstance(event, Step) else None)
    child = begin_job(qtbot, window, tmp_path / "photos", 2)

    def wait_until_unplugged():
        qtbot.waitUntil(lambda: "plugged in" in window.banner_text.text() and window.banner_text.isVisible())
        qtbot.waitUntil(review.buttons["resume"].isVisible)
        assert (runner.job, steps) == (None, [])

    def poll():
        for _ in range(2):  # the first may have been under way already
            qtbot.waitSignal(runner._battery.seen).wait()

    wait_until_unplugged()
    click(qtbot, review.buttons["resume"])  # the person knows better
    poll()
    assert runner.job and not runner.unplugged
    supply.power_plugged = True
    poll()
    supply.power_plugged = False
    wait_until_unplugged()

    child.resume()
    supply.power_plugged = True
    qtbot.waitUntil(lambda: review.progress.text() == "Finished 2 pictures", timeout=PATIENCE)
    assert not window.banner_text.isVisible()
    assert not running_timers(window)

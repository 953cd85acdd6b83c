"""Unexpected errors: one dialog, and a log with nothing private in it."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QTimer, QUrl, qCritical, qWarning
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QApplication, QWidget

import desktop_vlm
from desktop_vlm.api.request import Options
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.engine.bugs import Bug
from desktop_vlm.types import Message
from desktop_vlm.ui.system import log
from desktop_vlm.ui.system.crash_dialog import CrashDialog, show_log
from desktop_vlm.ui.system.crashes import CrashHandler
from desktop_vlm.ui.system.tasks import TaskQueue
from tests.support import pictures
from tests.support.window import click

SECRETS = ("/home/zoë/biopsy.jpg", "Is this mole cancerous?", "It looks malignant", "hf_PlantedToken42", "[4821, 9377]")
PRIVATE = " ".join(SECRETS)


@contextmanager
def catching():
    """Not a fixture, since pytest-qt sets hooks of its own once those are made."""
    with closing(CrashHandler()) as crashes:
        yield crashes
        if crashes.dialog:
            crashes.dialog.close()


def logged():
    return "".join(file.read_text(encoding="utf-8") for file in log.files())


def crash_dialogs():
    return [each for each in QApplication.topLevelWidgets() if isinstance(each, CrashDialog) and each.isVisible()]


def in_a_slot():
    raise ValueError(PRIVATE)


def on_a_task_queue():
    try:
        open(SECRETS[0])  # noqa: PTH123, SIM115
    except OSError as error:
        error.add_note(PRIVATE)
        raise KeyError(SECRETS[3]) from error


def on_a_thread():
    getattr(object(), SECRETS[1])


@pytest.mark.parametrize("has_streams", [True, False])
def test_errors_from_everywhere_give_one_dialog_and_leak_nothing(qtbot, monkeypatch, capfd, has_streams):
    if not has_streams:
        monkeypatch.setattr(sys, "stdout", None)
        monkeypatch.setattr(sys, "stderr", None)
    owner, results = QWidget(), []
    with catching() as crashes, closing(TaskQueue(owner)) as task_queue:
        QTimer.singleShot(0, in_a_slot)
        task_queue.run(on_a_task_queue, results.append, results.append)
        threading.Thread(target=on_a_thread, name=SECRETS[0]).start()
        qWarning(f"QImage::scaled: {PRIVATE}")
        qCritical(PRIVATE)
        qtbot.waitUntil(lambda: bool(results and crashes.dialog and len(crashes.dialog.bugs) == 4))
        (dialog,) = crash_dialogs()
        click(qtbot, dialog.copy_button)
        copied = QGuiApplication.clipboard().text()
        for text in (copied, logged()):
            for fact in ("ValueError", "in in_a_slot", "KeyError", "FileNotFoundError: ENOENT", "in on_a_thread"):
                assert fact in text
        assert "Qt warning (default) QImage::scaled" in logged()
        everything = "\n".join([copied, logged(), str(results[0]), *capfd.readouterr()])
        assert not [word for word in (*SECRETS, "zoë", "biopsy", "mole", "4821") if word in everything]

        dialog.with_message.setChecked(True)
        assert f"ValueError: {PRIVATE}" in dialog.details.toPlainText()


def test_a_bug_in_the_child_gives_the_dialog_with_the_childs_own_trace(qtbot, tiny):
    broken = Sampling(seed=1)
    object.__setattr__(broken, "temperature", PRIVATE)  # past the check, so that the child's arithmetic fails
    with catching() as crashes, desktop_vlm.load(tiny, device="cpu") as model:
        with pytest.raises(desktop_vlm.Error):
            list(model.generate([Message("user", PRIVATE, [pictures.noise()])], Options(broken)))
        qtbot.waitUntil(lambda: crashes.dialog is not None)
        for text in (crashes.dialog.details.toPlainText(), logged()):
            assert "In the model's process: TypeError" in text
            assert "desktop_vlm.engine.scheduler:" in text
            assert not [word for word in SECRETS if word in text]


def test_an_error_that_keeps_coming_is_shown_once(qtbot):
    with catching() as crashes:
        QTimer.singleShot(0, in_a_slot)
        qtbot.waitUntil(lambda: crashes.dialog is not None)
        click(qtbot, crashes.dialog.close_button)
        for act in (in_a_slot, in_a_slot, on_a_thread):
            QTimer.singleShot(0, act)
        qtbot.waitUntil(lambda: crashes.dialog is not None)
        assert "ValueError" not in crashes.dialog.details.toPlainText()
    assert logged().count("ValueError") == 1


@given(st.text(), st.sampled_from([ValueError, KeyError, OSError, SyntaxError, AttributeError, SystemError]))
def test_a_trace_is_the_same_whatever_the_message(text, kind):
    def fail(message):
        try:
            raise kind(message)
        except Exception as error:
            return Bug.of(error).trace

    assert fail(f"<{text}>") == fail("<>")


def test_a_message_that_is_spelt_out_in_the_code_is_kept():
    with pytest.raises(RuntimeError) as raised:
        raise RuntimeError("the cache is empty")
    assert Bug.of(raised.value).trace.startswith("RuntimeError: the cache is empty\n")


def test_the_log_is_bounded_and_keeps_the_newest():
    book = log.Log()
    for number in range(100):
        book.write(f"entry {number}.".ljust(20_000))
    assert sum(file.stat().st_size for file in log.files()) <= 600_000
    assert "entry 99." in logged()
    assert "entry 0." not in logged()


def test_the_dialog_comes_even_when_the_log_cannot_be_written(qtbot, home):
    home.write_text("a file in the folder's place")
    with catching() as crashes:
        QTimer.singleShot(0, in_a_slot)
        qtbot.waitUntil(lambda: crashes.dialog is not None)
        assert "in in_a_slot" in crashes.dialog.details.toPlainText()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_a_crash_in_native_code_is_shown_at_the_next_start(qtbot, tmp_path):
    script = tmp_path / "zoë" / "doomed.py"
    script.parent.mkdir()
    script.write_text(
        "import os, resource, signal\nfrom desktop_vlm.ui.system.log import CrashLog\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nkept = CrashLog()\n"
        "def paint(): os.kill(os.getpid(), signal.SIGSEGV)\npaint()\n"
    )
    search = {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, script], env=os.environ | search).returncode == -signal.SIGSEGV
    with catching() as crashes:
        crashes.report_last_crash()
        assert "Segmentation fault\n  doomed:6 in <module>\n  doomed:5 in paint" in crashes.dialog.details.toPlainText()
    assert "doomed:5" in logged()
    assert str(tmp_path) not in logged()
    with catching() as crashes:
        crashes.report_last_crash()
        assert crashes.dialog is None


def test_the_logs_folder_is_shown_in_the_file_manager(qtbot, monkeypatch, home):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url) or True)
    show_log(QWidget())
    assert opened == [QUrl.fromLocalFile(home / "logs")]
    assert (home / "logs").is_dir()

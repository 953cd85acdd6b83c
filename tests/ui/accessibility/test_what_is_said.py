"""Answers, progress and errors: what is said, by whom, and how often."""

import subprocess
import sys
from unittest.mock import Mock

import pytest
from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication

from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.progress import Progress
from desktop_vlm.settings import save_settings
from desktop_vlm.ui.accessibility import announcer, answer_reader, status_announcer
from desktop_vlm.ui.viewer import opener
from tests.support import desktop, pictures
from tests.support.window import PATIENCE, first_run_sheet

CONTROL_SHIFT = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
OTHER_PROGRAM = """
from PySide6.QtWidgets import QApplication, QWidget
app, window = QApplication([]), QWidget(styleSheet="background: #c80000")
window.setGeometry(1150, 700, 210, 130)
window.show()
window.activateWindow()
app.exec()
"""


@pytest.fixture
def announced(monkeypatch):
    monkeypatch.setattr(announcer, "listeners", [(texts := []).append])
    return texts


def test_answers_go_to_the_reader_or_to_the_voice_and_are_never_lost(
    qtbot, announced, open_window, tiny, tmp_path, monkeypatch
):
    def until(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def ask(*questions):
        count = len(answers) + len(questions)
        for question in questions:
            window.chat_panel.chat_controller.ask(question)
        until(lambda: len(answers) == count)
        return answers[-len(questions) :]

    def words(*texts):
        return "".join("".join(texts).split())  # the voice is given a line at a time

    save_settings(max_tokens=12, device="cpu")
    window, answers = open_window(tiny), []
    window.chat_panel.finished.connect(answers.append)
    window.open_pictures([pictures.saved(pictures.noise(), tmp_path / "a.png")])
    until(lambda: "Opened a.png." in announced)
    with qtbot.waitSignal(window.chat_panel.asked, timeout=PATIENCE):
        window.chat_panel.chat_controller.ask("How?")
    with qtbot.waitSignal(window.chat_panel.finished, timeout=PATIENCE):
        window.chat_panel.escape()
    assert announced[-1] == "Stopped."
    answers.clear()
    (first,) = ask("What?")
    qtbot.keyClick(window, Qt.Key.Key_A, CONTROL_SHIFT)
    assert announced.count(first) == 2

    qtbot.keyClick(window, Qt.Key.Key_R, CONTROL_SHIFT)
    until(lambda: announced.count(first) == 3)
    assert "There is no voice" in window.banner_text.text()
    assert announced[-2] == window.banner_text.text()

    with desktop.speech() as speech:
        monkeypatch.setenv("SPEECHD_ADDRESS", speech.address)
        qtbot.keyClick(window, Qt.Key.Key_F9)
        until(lambda: speech.said() == ["Answers will be read aloud."] and not window.accessibility.voice.is_speaking)
        two = ask("Who?", "Where?")
        until(lambda: words(*speech.said()[1:]) == words(*two))
        assert not set(two) & set(announced)
        qtbot.keyClick(window, Qt.Key.Key_F9)

        with desktop.running(sys.executable, "-c", OTHER_PROGRAM, stderr=subprocess.DEVNULL):
            until(lambda: QApplication.activeWindow() is None and not window.accessibility.voice.is_speaking)
            monkeypatch.setattr(answer_reader, "IS_HEARD_FROM_BEHIND", False)  # as on Windows
            (held,) = ask("When?")
            until(lambda: window.screen().grabWindow(0, 1160, 710, 1, 1).toImage().pixelColor(0, 0).red() == 200)
            desktop.press("super+shift+d")
            until(lambda: len(answers) == 5 and words(*speech.said()).endswith(words(answers[-1])))
            assert QApplication.activeWindow() is None
            assert not {held, answers[-1]} & set(announced)
        (shown,) = window.image_panel.pictures
        assert shown.picture.image.size == (210, 130)
        window.activateWindow()
        until(lambda: announced[-1] == held)

        for fault in (Cancelled(), Error("It is out of sight.")):  # after either, the keys work again
            monkeypatch.setattr(opener, "front_window", Mock(side_effect=fault))
            with qtbot.waitSignal(window.opener.opened, timeout=PATIENCE):
                window.accessibility.hotkey.pressed.emit()
            QApplication.processEvents()
        assert (announced[-1], len(answers)) == ("It is out of sight.", 5)
        window.close()


def test_the_first_run_tells_of_a_failed_download_and_of_the_keys_having_no_model(qtbot, announced, open_window, hub):
    window = open_window("smolvlm-500m")
    desktop.press("super+shift+d")
    qtbot.waitUntil(lambda: bool(announced), timeout=PATIENCE)
    assert "has no model yet" in announced[0]
    sheet = first_run_sheet(qtbot, window)
    sheet.button.click()
    qtbot.waitUntil(sheet.fault.isVisible, timeout=PATIENCE)
    assert announced.count(sheet.fault.text()) == 1


def test_stored_keys_that_cannot_work_are_told_of_at_the_start(qtbot, open_window):
    save_settings(hotkey="Shift+D")
    window = open_window("smolvlm-500m")
    qtbot.waitUntil(lambda: "needs Ctrl, Alt or the logo key" in window.banner_text.text())


def test_f6_goes_from_part_to_part_and_a_message_is_read_with_its_button(qtbot, open_window):
    window = open_window("smolvlm-500m")
    qtbot.keyClick(window, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    qtbot.keyClick(window, Qt.Key.Key_F6)
    assert window.focusWidget().accessibleName() == "Dismiss"
    assert "no picture on the clipboard" in window.focusWidget().accessibleDescription()
    qtbot.keyClick(window, Qt.Key.Key_F6, Qt.KeyboardModifier.ShiftModifier)
    assert window.toolbar.isAncestorOf(window.focusWidget())
    qtbot.keyClick(window, Qt.Key.Key_F6, Qt.KeyboardModifier.ShiftModifier)
    assert window.welcome.isAncestorOf(window.focusWidget())


def test_progress_is_told_by_stages_and_tenths_and_quick_work_not_at_all(qtbot, monkeypatch):
    def settle():
        qtbot.waitUntil(lambda: not paced._timer.isActive())

    monkeypatch.setattr(status_announcer, "FIRST_MS", 0)
    monkeypatch.setattr(status_announcer, "GAP_MS", 0)
    said = []
    paced = status_announcer.ProgressThrottle(owner := QObject(), said.append)
    paced.follow(Progress("load"))
    assert not paced.end()
    for batch in ((1, 2, 3), (4, 9), (15, 37), (39,)):
        for done in batch:
            paced.follow(Progress("build", done, 100))
        settle()
    paced.follow(Progress("load"))
    settle()
    assert said == [*(f"Tuning the model for this computer: {share}%" for share in (3, 37)), "Loading the model…"]
    assert paced.end()
    owner.deleteLater()

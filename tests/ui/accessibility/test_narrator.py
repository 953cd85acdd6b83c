"""What is said of a picture unasked, by the real reader and Speech Dispatcher."""

import subprocess
import sys

import pytest
from PIL import Image, ImageFilter
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from desktop_vlm.page import Line, Page, Word, corners_of
from desktop_vlm.settings import save_settings
from desktop_vlm.ui.accessibility.read_aloud import _doubt_of
from desktop_vlm.ui.viewer.text.page_text import PageText
from scripts.drawings import draw_street
from tests.support import desktop, letters, pictures
from tests.support.camera import Cameras
from tests.support.kept import KEPT_HOME
from tests.support.specialists import _link
from tests.support.window import PATIENCE

DIALOG = """
from PySide6.QtWidgets import QApplication, QLabel
app, window = QApplication([]), QLabel("The disk is full", styleSheet="background: white; color: black; font: 22px")
window.setGeometry(1150, 700, 240, 130)
window.show()
window.activateWindow()
app.exec()
"""
LETTER = " ".join(text for _, _, text in letters.PAGES[0])


@pytest.fixture
def listen(qtbot, speech, reader, open_window, tiny, home, monkeypatch):
    """Opens a window with the real reader, in a home of its own."""

    def opener(**settings):
        save_settings(max_tokens=3, device="cpu", **settings)
        return open_window(tiny)

    _link(home, KEPT_HOME, reader)
    monkeypatch.setenv("DESKTOP_VLM_HOME", str(home))
    return opener


def heard(qtbot, speech, window, ending):
    def said():
        return " ".join(" ".join(speech.said()).split())

    qtbot.waitUntil(lambda: said().endswith(ending) and not window.accessibility.voice.is_speaking, timeout=PATIENCE)
    return said()


def test_one_press_reads_the_window_in_front_and_the_next_stops_the_voice(qtbot, speech, listen):
    window = listen()
    with desktop.running(sys.executable, "-c", DIALOG, stderr=subprocess.DEVNULL):
        qtbot.waitUntil(lambda: QApplication.activeWindow() is None, timeout=PATIENCE)
        qtbot.waitUntil(lambda: window.screen().grabWindow(0, 1152, 702, 1, 1).toImage().pixel(0, 0) == 0xFFFFFFFF)
        desktop.press("super+shift+d")
        assert "The disk is full That is" in heard(qtbot, speech, window, "That is the end of the text.")
        assert QApplication.activeWindow() is None
        assert not window.chat_panel.chat_controller.conversation.questions
        window.accessibility.voice.say("forever")
        desktop.press("super+shift+d")
        qtbot.waitUntil(lambda: not window.accessibility.voice.is_speaking, timeout=PATIENCE)
    window.close()


def test_an_opened_page_is_read_from_its_first_line_with_none_twice_and_a_photo_is_described(
    qtbot, speech, listen, tmp_path
):
    runs = [(30, 22 + 15 * row, f"Parcel {row + 11} left the harbour shop on Monday") for row in range(18)]
    window, was_whole = listen(speaks=True), []
    speak = window.accessibility.voice.say
    window.accessibility.voice.say = lambda text: (
        was_whole.append(window.image_panel.viewer.state.is_read),
        speak(text),
    )
    window.open_pictures([pictures.saved(letters.scan(runs), tmp_path / "list.png")])
    expected = " ".join(text for _, _, text in runs)
    assert heard(qtbot, speech, window, "the text.") == f"{expected} That is the end of the text."
    assert not was_whole[0]

    window.accessibility.voice.say = speak
    draw_street(photo := tmp_path / "street.png")
    count = len(speech.said())
    with qtbot.waitSignal(window.chat_panel.finished, timeout=PATIENCE):
        window.open_pictures([photo])
    assert [each.turn.style for each in window.chat_panel.chat_controller.conversation.questions] == ["short"]
    qtbot.waitUntil(lambda: len(speech.said()) > count, timeout=PATIENCE)
    window.close()


def test_a_camera_shot_is_read_after_its_faults_and_nothing_is_said_to_someone_who_does_not_listen(
    qtbot, speech, listen, tmp_path, monkeypatch
):
    window = listen(speaks_hints=True)
    window.open_pictures([pictures.saved(letters.scan(), tmp_path / "letter.png")])
    qtbot.waitUntil(lambda: bool((state := window.image_panel.viewer.state) and state.is_read), timeout=PATIENCE)
    assert (speech.said(), window.accessibility.voice.is_speaking) == ([], False)

    dim = Image.blend(letters.scan(), Image.new("RGB", letters.scan().size), 0.7).filter(ImageFilter.BoxBlur(0.5))
    Cameras(monkeypatch, usb="Camera").show(dim)
    window.camera.open()
    qtbot.waitUntil(lambda: not window.camera.dialog.preview.image.isNull(), timeout=PATIENCE)
    qtbot.keyClick(window.camera.dialog.take_button, Qt.Key.Key_Space)
    said = heard(qtbot, speech, window, "That is the end of the text.")
    assert f"The picture is too dark. Another photo may help. {LETTER}" in said
    window.close()


def test_an_unclear_figure_is_named_after_its_passage():
    box = {"corners": corners_of(0.1, 0.1, 0.9, 0.2)}
    words = (Word("Pay", 0.3, **box), Word("41.20", 0.4, **box), Word("2026", 0.99, **box))
    line = Line("Pay 41.20 2026", 0.8, words, **box)
    text = PageText((100, 100), Page("a.png", 1, line.text, "ocr", 0, (line,)))
    assert _doubt_of(text, line.text) == "Unclear, and perhaps misread: 41.20."
    assert _doubt_of(text, "Dear Ms Okafor,") == ""

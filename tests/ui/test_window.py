import shutil
import subprocess

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPalette
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from tests.support import pictures
from tests.support.processes import engines
from tests.support.window import PATIENCE, click, drop, finished, type_question

CONTROL = Qt.KeyboardModifier.ControlModifier


def shown(qtbot, window, count=1):
    qtbot.waitUntil(
        lambda: len(window.image_panel.pictures) == count and not window.chat_panel.opening, timeout=PATIENCE
    )
    return window.image_panel.viewer.image


def test_drop_ask_stream_stop_follow_up_and_a_killed_child(qtbot, open_window, real, tmp_path):
    window = open_window(real)
    stages, lengths = [], []
    window.model_controller.progressed.connect(lambda progress: stages.append(progress.stage))
    assert "Desktop VLM" in window.windowTitle()

    drop(window, pictures.saved(pictures.disc("red", (420, 400)), tmp_path / "disc.png"))
    assert shown(qtbot, window).pixelColor(210, 200) == QColor("red")
    qtbot.waitUntil(lambda: "encode" in stages, timeout=PATIENCE)  # before any question

    exchange = type_question(qtbot, window, "Describe this image in great detail.")
    exchange.reply.textChanged.connect(lambda: lengths.append(len(exchange.reply.toPlainText())))
    qtbot.waitUntil(lambda: len(set(lengths)) > 5, timeout=PATIENCE)
    click(qtbot, window.chat_panel.stop_button)
    stopped = finished(qtbot, window)
    assert (stopped.stop, stopped.text, exchange.note.text()) == ("cancelled", exchange.reply.toPlainText(), "Stopped.")

    exchange = type_question(qtbot, window, "What colour is it? Answer briefly.")
    follow_up = finished(qtbot, window)
    assert "red" in exchange.reply.toPlainText().lower()
    assert follow_up._reused >= stopped.prompt_tokens
    click(qtbot, exchange.copy)
    assert QApplication.clipboard().text() == follow_up.text

    killed = engines()  # the model's, and the text reader's
    for child in killed:
        child.kill()
    type_question(qtbot, window, "What shape is it? Answer briefly.")
    revived = finished(qtbot, window)
    assert "circle" in revived.text.lower()
    assert revived._prompt[: follow_up.prompt_tokens] == follow_up._prompt
    assert engines() and not {*engines()} & {*killed}

    window.close()
    qtbot.waitUntil(lambda: not engines(), timeout=10_000)  # well before an idle one would end by itself


def test_the_window_and_stop_answer_while_the_child_does_not(qtbot, open_window, tiny, tmp_path):
    window = open_window(tiny)
    qtbot.waitUntil(lambda: window.status.doing.text() == "Ready", timeout=PATIENCE)
    engines()[0].suspend()
    drop(window, pictures.saved(pictures.noise(size=(900, 900)), tmp_path / "a.png"))  # more than a pipe holds
    type_question(qtbot, window, "What?")
    qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_Escape)
    assert finished(qtbot, window).stop == "cancelled"
    window.close()
    assert not engines()


def test_describe_and_ask_again(qtbot, open_window, tiny, tmp_path):
    window = open_window(tiny)
    assert not window.chat_panel.describe_button.isEnabled()
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    shown(qtbot, window)
    click(qtbot, window.chat_panel.describe_button)
    first = finished(qtbot, window)
    (exchange,) = window.chat_panel.transcript.exchanges
    click(qtbot, exchange.again)
    second = finished(qtbot, window)
    assert second._prompt == first._prompt
    assert exchange.question.turn.reply.text == second.text != first.text


def test_a_new_picture_starts_afresh_unless_it_is_added(qtbot, open_window, tiny, tmp_path):
    a, b, c = (pictures.saved(pictures.noise(seed), tmp_path / f"{seed}.png") for seed in range(3))
    window = open_window(tiny)
    tiles = []
    for files, keys in (([a, b], Qt.NoModifier), ([c], Qt.ShiftModifier), ([a], Qt.NoModifier)):
        drop(window, *files, keys=keys)
        type_question(qtbot, window, "What?")
        tiles.append(finished(qtbot, window).tiles)
    assert tiles == [2, 3, 1]
    assert len(window.chat_panel.transcript.exchanges) == 1


def test_a_bad_file_or_a_link_is_explained_and_nothing_is_lost(qtbot, open_window, tiny, tmp_path):
    window = open_window(tiny)
    drop(window, pictures.saved(pictures.noise(), tmp_path / "<b>good.png"))
    shown(qtbot, window)
    (tmp_path / "<i>notes.jpg").write_text("words")
    drop(window, tmp_path / "<i>notes.jpg")
    qtbot.waitUntil(window.banner_text.isVisible)
    assert "<i>notes.jpg is not a picture" in window.banner_text.text()
    drop(window, "https://example.invalid/cat.jpg")
    assert "never fetched" in window.banner_text.text()
    assert [item.picture.name for item in window.image_panel.pictures] == ["<b>good.png"]
    assert {label.textFormat() for label in window.findChildren(QLabel)} == {Qt.TextFormat.PlainText}


def test_paste_takes_a_picture_as_a_picture_and_text_as_text(qtbot, open_window, tiny):
    window = open_window(tiny)
    image = QImage(31, 20, QImage.Format.Format_RGB32)
    image.fill(QColor("blue"))
    QApplication.clipboard().setImage(image)
    qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_V, CONTROL)
    assert shown(qtbot, window) == image
    QApplication.clipboard().setText("<b>Why?</b>")
    qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_V, CONTROL)
    assert window.chat_panel.box.toPlainText() == "<b>Why?</b>"


@pytest.mark.skipif(not shutil.which("xclip"), reason="needs xclip")
def test_a_picture_pasted_from_another_program_is_upright(qtbot, open_window, tiny, data):
    window = open_window(tiny)
    sideways = data / "formats/orientation/Landscape_6.jpg"
    with subprocess.Popen(["xclip", "-quiet", "-selection", "clipboard", "-t", "image/jpeg", sideways]) as owner:
        try:
            qtbot.waitUntil(lambda: QApplication.clipboard().mimeData().hasFormat("image/jpeg"))
            qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_V, CONTROL)
            assert shown(qtbot, window).size().toTuple() == (1800, 1200)
        finally:
            owner.kill()


def test_open_shows_a_file_dialog(qtbot, open_window, tiny, tmp_path):
    def choose():
        dialog = QApplication.activeModalWidget()
        dialog.findChild(QLineEdit).setText(pictures.saved(pictures.noise(), tmp_path / "a.png"))
        dialog.accept()

    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    window = open_window(tiny)
    QTimer.singleShot(200, choose)
    qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_O, CONTROL)
    assert shown(qtbot, window).width() == 64


def test_the_window_follows_the_palette(qtbot, qapp, open_window, tiny):
    def lightness():
        return window.chat_panel.grab().toImage().pixelColor(5, 5).lightness()

    window, light = open_window(tiny), qapp.palette()
    assert lightness() > 200
    qapp.setPalette(QPalette(QColor("#333"), QColor("#222")))
    try:
        qtbot.waitUntil(lambda: lightness() < 60)
    finally:
        qapp.setPalette(light)
    assert not window.windowIcon().pixmap(32).isNull()


def test_the_first_run_asks_before_it_downloads_and_survives_a_fault_and_a_pause(qtbot, open_window, hub, tmp_path):
    window = open_window("smolvlm-500m")
    drop(window, pictures.saved(pictures.noise(), tmp_path / "early.png"))
    shown(qtbot, window)
    qtbot.waitUntil(lambda: bool(window.first_run.sheet), timeout=PATIENCE)
    sheet = window.first_run.sheet
    text = " ".join(label.text() for label in sheet.findChildren(QLabel) if label.isVisible())
    assert all(fact in text for fact in ("SmolVLM 500M", "1.02 GB", "Apache 2.0"))
    qtbot.keyClick(sheet.button, Qt.Key.Key_D, CONTROL)
    assert not hub.requests
    assert not window.chat_panel.transcript.exchanges

    click(qtbot, sheet.button)
    qtbot.waitUntil(sheet.fault.isVisible, timeout=PATIENCE)
    assert "was not found" in sheet.fault.text()

    hub.add("HuggingFaceTB/SmolVLM-500M-Instruct")
    hold = hub.hold()
    click(qtbot, sheet.button)
    qtbot.waitUntil(lambda: sheet.status.text().startswith("Downloading") and hold.reached.is_set(), timeout=PATIENCE)
    click(qtbot, sheet.button)
    qtbot.waitUntil(lambda: sheet.button.text() == "Resume download")
    hold.release()
    click(qtbot, sheet.button)
    qtbot.waitUntil(window.chat_panel.isVisible, timeout=PATIENCE)
    type_question(qtbot, window, "What?")
    assert finished(qtbot, window).tiles == 1

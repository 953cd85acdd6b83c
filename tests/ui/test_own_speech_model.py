"""A speech model from a person's own folder, in the real window."""

import wave

import pytest
from PySide6.QtCore import Qt

from desktop_vlm.settings import load_settings, save_settings
from tests.support import firered, pictures
from tests.support.window import PATIENCE, drop
from tests.ui.test_settings_dialog import open_settings


@pytest.mark.slow
def test_it_is_chosen_in_the_settings_and_hears_a_question(qtbot, open_window, tiny, tmp_path):
    folder = firered.write_export(tmp_path / "Fire Red")
    with wave.open(str(sound := tmp_path / "question.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(firered.sound("long").tobytes())
    save_settings(max_tokens=2, device="cpu", added=(str(folder),))
    window = open_window(tiny)
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    qtbot.waitUntil(window.chat_panel.describe_button.isEnabled, timeout=PATIENCE)

    dialog, page = open_settings(qtbot, window, "voice")
    qtbot.waitUntil(lambda: page.model.findText("Fire Red") >= 0, timeout=PATIENCE)
    qtbot.keyClick(page.model, Qt.Key.Key_End)
    qtbot.waitUntil(lambda: load_settings().speech_model == str(folder), timeout=PATIENCE)
    dialog.close()

    with qtbot.waitSignal(window.chat_panel.finished, timeout=PATIENCE):
        window.voice_questions.ask_with(sound)
    (question,) = window.chat_panel.chat_controller.conversation.questions
    assert question.turn.question.upper() == firered.expected()["long/0/text"]

"""Spoken questions: the real PulseAudio, eSpeak as the speaker, and the real Whisper."""

import os
import subprocess
import sys
import time

import pytest
from PySide6.QtCore import Qt

from desktop_vlm.models.catalogue import LISTENER
from desktop_vlm.settings import save_settings
from desktop_vlm.ui.accessibility import announcer
from tests.support import desktop, letters, screen_reader
from tests.support.person import person_using
from tests.support.processes import COMMAND, wait_for
from tests.support.window import PATIENCE, click

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs PulseAudio and X11")]
TINY = "whisper-tiny"
QUESTION = "How much do I have to pay?"


@pytest.fixture
def whisper(with_listener):
    save_settings(speech_model=TINY)


@pytest.fixture
def speech(monkeypatch, apart_from_the_desktop):
    with desktop.speech() as speech:
        monkeypatch.setenv("SPEECHD_ADDRESS", speech.address)
        yield speech


@pytest.fixture
def open_letter(qtbot, open_window, tiny, tmp_path):
    def opener():
        save_settings(max_tokens=4, device="cpu")
        window = open_window(tiny)
        window.open_pictures([letters.pdf(tmp_path / "letter.pdf")])
        qtbot.waitUntil(window.chat_panel.describe_button.isEnabled, timeout=PATIENCE)
        return window

    return opener


@pytest.mark.skipif(not os.access(screen_reader.LAUNCHER, os.X_OK), reason="needs at-spi2-core")
def test_a_key_is_held_or_tapped_and_the_screen_reader_is_silent_meanwhile(
    qapp, whisper, speech, tiny, tmp_path, home, monkeypatch
):
    def hear_after(words, act):
        count = len(person.reader.heard())
        act()
        return wait_for(lambda: next((each for each in person.reader.heard()[count:] if words in each), None))

    def switch_on(*keys):
        desktop.xdotool(*keys, display=person.display)
        wait_for(room.is_overheard)

    def hold():
        switch_on("keydown", "F2")
        room.say(QUESTION)
        count = len(person.reader.heard())
        person.press("ctrl+shift+a")
        time.sleep(1.6)  # a pause that would end the question, were the key not held
        assert (room.is_overheard(), len(person.reader.heard())) == (True, count)
        desktop.xdotool("keyup", "F2", display=person.display)

    def files():
        return {file for file in home.rglob("*") if file.is_file() and file.stat().st_size > 30_000}

    save_settings(max_tokens=4, device="cpu", is_private=True)
    with desktop.room() as room:
        monkeypatch.setenv("PULSE_SERVER", room.address)
        with person_using(*COMMAND, "--model", str(tiny), letters.pdf(tmp_path / "letter.pdf")) as person:
            person.hear("That was page 1 of 3")
            hear_after("No microphone was found", lambda: person.press("F2"))
            plug = room.plug_in_microphone()
            wait_for(lambda: person.press("F2") or time.sleep(0.5) or room.is_overheard())
            hear_after("Cancelled. Nothing was asked.", lambda: person.press("Escape"))
            wait_for(lambda: not room.is_overheard())

            hear_after("41.20", hold)
            assert "have to pay" in person.hear("You asked:").lower()
            assert not room.is_overheard()
            before = files()
            hear_after("41.20", lambda: (switch_on("key", "F2"), room.say(QUESTION)))
            assert files() == before

            person.tab_to("Ask by voice")
            switch_on("key", "space")
            person.inspect("Cancel the spoken question")
            hear_after("I heard nothing.", lambda: person.press("space"))
            switch_on("key", "F2")
            room.control("unload-module", plug)  # which Qt notes, under PulseAudio, only at the next change
            hear_after("has been unplugged", lambda: room.plug_in_microphone("Headset"))
            wait_for(lambda: not room.is_overheard())
    assert (speech.said(), person.faults) == ([], [])


def test_without_a_screen_reader_the_voice_answers_a_spoken_question_and_not_a_typed_one(
    qtbot, whisper, speech, open_letter, tmp_path
):
    desktop.need("espeak-ng")
    subprocess.run(["espeak-ng", "-ven-us", "-s140", "-w", tmp_path / "question.wav", QUESTION], check=True)
    window = open_letter()
    window.chat_panel.box.put("A draft")
    window.voice_questions.ask_with(tmp_path / "question.wav")
    qtbot.waitUntil(lambda: "Amount due: 41.20" in "".join(speech.said()), timeout=PATIENCE)
    (question,) = window.chat_panel.chat_controller.conversation.questions
    assert "have to pay" in question.turn.question.lower()
    assert (speech.said()[0], window.chat_panel.box.toPlainText()) == (
        f"You asked: {question.turn.question}",
        "A draft",
    )

    with qtbot.waitSignal(window.chat_panel.finished, timeout=PATIENCE):
        window.chat_panel.chat_controller.ask("What is the order number?")
    assert not window.accessibility.voice.is_speaking
    (tmp_path / "notes.wav").write_text("No sound")
    window.voice_questions.ask_with(tmp_path / "notes.wav")
    qtbot.waitUntil(lambda: "notes.wav" in window.banner_text.text(), timeout=PATIENCE)
    window.close()


def test_a_missing_model_is_offered_with_its_size_and_a_refusal_is_told(qtbot, whisper, open_letter, monkeypatch):
    save_settings(speech_model="")
    monkeypatch.setattr(announcer, "listeners", [(said := []).append])
    window = open_letter()
    composer = window.chat_panel.composer
    qtbot.waitUntil(lambda: window.offers.is_missing(LISTENER), timeout=PATIENCE)
    click(qtbot, composer.voice_button)
    assert "293 MB" in window.banner_text.text()
    assert (window.offer_button.text(), window.voice_questions.state) == ("Get Whisper Base", "idle")

    window.preferences.change(speech_model=TINY)
    monkeypatch.setattr("desktop_vlm.ui.voice.microphone._permission", lambda: Qt.PermissionStatus.Denied)
    qtbot.waitUntil(lambda: not window.accessibility.voice.is_speaking, timeout=PATIENCE)
    click(qtbot, composer.voice_button)
    qtbot.waitUntil(lambda: any("not allowed to use the microphone" in each for each in said), timeout=PATIENCE)
    assert "not allowed" in composer.listening_bar.text.text()
    assert window.voice_questions.state == "idle"
    window.close()

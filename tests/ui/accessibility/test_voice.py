"""The system's voice, through the real Speech Dispatcher."""

import psutil
import pytest

from desktop_vlm.ui.accessibility.voice import Voice
from tests.support import desktop
from tests.support.window import PATIENCE


@pytest.fixture
def voice(qapp):
    voice = Voice()
    yield voice
    voice.close()


def test_text_is_spoken_as_it_is_and_can_be_stopped_or_replaced(qtbot, speech, voice):
    def is_synthesising():
        return any(child.name() == "sleep" and child.status() != "zombie" for child in psutil.Process().children(True))

    text = "Un café, it's 3 < 4 & <b>so on</b>"
    voice.say(text)
    assert voice.is_speaking
    qtbot.waitUntil(lambda: not voice.is_speaking, timeout=PATIENCE)
    assert (speech.said(), voice.fault) == ([text], "")

    voice.say("forever")
    qtbot.waitUntil(is_synthesising, timeout=PATIENCE)
    voice.say("forever and ever")
    qtbot.waitUntil(
        lambda: speech.said()[1:] == ["forever", "forever and ever"] and is_synthesising(), timeout=PATIENCE
    )
    qtbot.waitUntil(lambda: voice.is_speaking)
    voice.stop()
    qtbot.waitUntil(lambda: not is_synthesising(), timeout=PATIENCE)
    assert not voice.is_speaking


def test_without_a_voice_the_text_comes_back_and_one_installed_later_is_found(qtbot, voice, monkeypatch):
    with qtbot.waitSignal(voice.failed, timeout=PATIENCE) as failure:
        voice.say("A boat.")
    assert failure.args == ["A boat."]
    assert "There is no voice" in voice.fault
    assert not voice.is_speaking
    with desktop.speech() as speech:
        monkeypatch.setenv("SPEECHD_ADDRESS", speech.address)
        with qtbot.waitSignal(voice.checked, timeout=PATIENCE):
            voice.check()
        assert (voice.fault, speech.said()) == ("", [])
        voice.close()

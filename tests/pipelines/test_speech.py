"""From samples to words, through the specialists' child."""

import re

import numpy as np
import pytest

import desktop_vlm
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, ModelError, NothingHeard, SoundError
from desktop_vlm.pipelines.speech import Listener
from desktop_vlm.progress import unreported
from tests.support.sounds import RATE, SAMPLES, noise, spoken

WORDS = re.compile(r"what colou?r is the circle", re.IGNORECASE)


@pytest.fixture
def listener(with_listener):
    return Listener.installed(with_listener.name)


def test_quiet_noisy_and_long_speech_is_heard_and_never_stored(with_listener, home, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    listener, voice = Listener.installed(with_listener.name), spoken()
    listener.warm_up(Cancel())
    before = set(home.rglob("*"))

    heard = desktop_vlm.transcribe(SAMPLES / "question.m4a", model=with_listener.name)
    assert WORDS.match(heard.text) and heard.language == "en"
    for samples in (voice / 200, voice + noise("hum")[: len(voice)] / 20):
        assert WORDS.match(listener.transcribe(samples, Cancel()).text)
    across_the_window = np.concatenate([voice, np.zeros(26 * RATE, np.float32), voice])
    assert len(WORDS.findall(listener.transcribe(across_the_window, Cancel()).text)) == 2

    assert set(home.rglob("*")) == before and not any(temporary.iterdir())


def test_silence_and_noise_are_heard_as_nothing(listener):
    steady = [np.zeros(0), np.zeros(3 * RATE), *(noise(kind) / 2 for kind in ("white", "pink", "hum", "clicks"))]
    beep = np.sin(np.arange(RATE) / 3)
    sudden = [np.pad(sound / 3, RATE) for sound in (beep, noise("hum", 2), noise("white", 2))]  # left to the model
    for samples in (*steady, *sudden):
        with pytest.raises(NothingHeard, match=r"^I heard nothing\.$"):
            listener.transcribe(samples, Cancel())

    (cancel := Cancel()).set()
    with pytest.raises(Cancelled):
        listener.transcribe(spoken(), cancel)


def test_samples_that_cannot_be_used_are_refused(listener):
    with pytest.raises(SoundError, match="longer than 5 minutes"):
        listener.transcribe(np.zeros(302 * RATE, np.float32), Cancel())
    with pytest.raises(SoundError, match="not numbers"):
        listener.transcribe(np.full(RATE, np.nan, np.float32), Cancel())


def test_only_a_speech_model_listens(tiny):
    assert Listener.installed() is None
    with pytest.raises(ModelError, match="speech"):
        Listener.get(tiny, "auto", unreported, Cancel())

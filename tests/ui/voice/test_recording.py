"""A question's sound, and the end of its speech."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from desktop_vlm.ui.voice.recording import PATIENCE_S, PAUSE_S, Recording

RATE = 16000


def sound(seconds, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE))


def ends_at(wave, chunk=1600):
    recording, data = Recording(RATE, 1), (wave * 32767).astype(np.int16).tobytes()
    for start in range(0, len(data), chunk):
        recording.add(data[start : start + chunk])
        if recording.has_ended:
            return recording.seconds
    return None


@settings(max_examples=15)
@given(
    strategies.floats(0, 0.01), strategies.floats(0.05, 0.2), strategies.floats(0, 3), strategies.integers(999, 4001)
)
def test_a_question_ends_after_a_pause_and_not_at_a_breath(noise, level, wait, chunk):
    speech = np.concatenate([sound(wait, 0), sound(0.8, level), sound(0.7, 0), sound(0.6, level), sound(3, 0)])
    offset = 0.05  # as a cheap microphone has
    end = ends_at(speech + sound(len(speech) / RATE, noise, seed=1) + offset, chunk)
    assert end == pytest.approx(wait + 2.1 + PAUSE_S, abs=0.2)


@pytest.mark.parametrize("noise", [0, 0.0005, 0.1])
def test_silence_noise_and_a_click_are_waited_out(noise):
    wave = sound(9, noise)
    wave[8000:9000] = sound(1000 / RATE, 0.2)
    assert ends_at(wave) == pytest.approx(PATIENCE_S, abs=0.1)


@pytest.mark.parametrize(("rate", "channels"), [(16000, 1), (44100, 2), (48000, 4), (8000, 1)])
def test_any_microphone_gives_the_same_samples(rate, channels):
    def tone(pitch, rate):
        return 0.4 * np.sin(2 * np.pi * pitch * np.arange(rate) / rate)

    too_high = tone(11000, rate) * (rate > 22000)  # which must not come back as a lower one
    recording = Recording(rate, channels)
    recording.add(np.repeat((tone(440, rate) + too_high) * 32767, channels).astype(np.int16).tobytes() + b"\1")
    assert not recording.is_muted
    assert recording.samples()[400:-400] == pytest.approx(tone(440, RATE)[400:-400], abs=1e-3)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from desktop_vlm.sound.activity import has_activity, pieces
from tests.support.sounds import RATE, noise, spoken

KINDS = ("white", "pink", "hum", "clicks")


@settings(max_examples=40)
@given(st.sampled_from(KINDS), st.floats(0.01, 6), st.floats(0, 1), st.integers(0, 1000))
def test_noise_of_any_length_and_level_is_not_speech(kind, seconds, level, seed):
    assert not has_activity(noise(kind, seconds, seed) * level)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("level", [1, 0.003])
def test_speech_is_found_under_noise_as_loud_as_itself(kind, level):
    voice = spoken()
    background = noise(kind)[: len(voice)]
    assert has_activity((voice + background * voice.std() / background.std()) * level)


@settings(max_examples=20)
@given(st.integers(0, 10 * RATE), st.floats(1, 4))
def test_pieces_lose_nothing_and_are_never_too_long(length, longest_s):
    samples = noise("white", 10)[:length]
    found = list(pieces(samples, longest_s))
    assert np.array_equal(np.concatenate(found), samples)
    assert max(map(len, found)) <= longest_s * RATE


def test_a_long_recording_is_split_in_its_pause():
    samples = noise("pink", 40)
    samples[21 * RATE : 22 * RATE] *= 0.01
    first, _ = pieces(samples, 30)
    assert 21 < len(first) / RATE < 22

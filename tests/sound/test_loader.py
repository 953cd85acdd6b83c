import numpy as np
import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, SoundError
from desktop_vlm.sound.loader import read_sound
from desktop_vlm.sound.resampling import resampled
from tests.support.sounds import RATE, SAMPLES, spoken, wav


def tone(rate, hertz=440):
    return (np.sin(2 * np.pi * hertz * np.arange(rate) / rate) / 2).astype(np.float32)


@pytest.mark.parametrize("suffix", ["flac", "mp3", "m4a"])
def test_each_format_gives_the_sound_that_it_was_made_from(suffix, tmp_path):
    (file := tmp_path / "a qüestion #1").write_bytes((SAMPLES / f"question.{suffix}").read_bytes())
    found, known = read_sound(file, Cancel()), spoken()
    assert abs(len(found) - len(known)) < 0.03 * RATE
    shared = min(len(found), len(known))
    assert np.corrcoef(found[:shared], known[:shared])[0, 1] > 0.95  # the M4A has 0.97 by ffmpeg itself


@pytest.mark.parametrize(("rate", "width", "channels"), [(8000, 1, 1), (44100, 2, 2), (96000, 3, 6)])
def test_any_rate_depth_and_number_of_channels(rate, width, channels):
    found = read_sound(wav(tone(rate), rate, width, channels), Cancel())
    np.testing.assert_allclose(found[100:-100], tone(RATE)[100:-100], atol=0.01)


def test_a_tone_too_high_for_the_rate_does_not_fold_into_speech():
    assert np.abs(resampled(tone(48000, 15000), 48000)[200:-200]).max() < 1e-3


@pytest.mark.parametrize("suffix", ["flac", "mp3", "m4a"])
def test_a_file_that_is_cut_short_is_refused(suffix):
    content = (SAMPLES / f"question.{suffix}").read_bytes()
    with pytest.raises(SoundError, match="is damaged, is cut short"):
        read_sound(content[: len(content) // 2], Cancel())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no recording at"),
        (b"", "is empty"),
        (b"#EXTM3U\nquestion.wav\n", "not a recording of a known kind"),
        ("What is this?".encode("utf-16"), "not a recording of a known kind"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "not a recording of a known kind"),
        (wav(np.zeros(301 * 1000), rate=1000), "longer than 5 minutes"),
    ],
    ids=["missing", "empty", "playlist", "text", "picture", "long"],
)
def test_what_cannot_be_used_is_named(content, message, tmp_path):
    if content is not None:
        (tmp_path / "question.wav").write_bytes(content)
    with pytest.raises(SoundError, match=message):
        read_sound(tmp_path / "question.wav", Cancel())


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(SoundError, match="Choose a sound file"):
        read_sound(tmp_path, Cancel())


def test_reading_can_be_stopped():
    (cancel := Cancel()).set()
    with pytest.raises(Cancelled):
        read_sound(SAMPLES / "question.wav", cancel)

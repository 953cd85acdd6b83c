"""`ask --voice`."""

import json
import re
from functools import partial

import pytest

from tests.support.pictures import disc
from tests.support.processes import cli
from tests.support.sounds import SAMPLES, noise, wav


@pytest.fixture
def ask(tiny, tmp_path):
    disc().save(picture := tmp_path / "disc.png")
    return partial(cli, "ask", picture, "--model", tiny, "--device", "cpu", "--max-tokens", "2", "--json")


def test_a_spoken_question_is_asked_before_a_typed_one(with_listener, ask):
    done = ask("--voice", SAMPLES / "question.mp3", "--voice-model", with_listener.name, "And why?")
    first, second = (json.loads(line)["question"] for line in done.stdout.splitlines())
    assert re.fullmatch(r"What colou?r is the circle\?", first) and second == "And why?"


def test_noise_asks_nothing(with_listener, ask, tmp_path):
    (tmp_path / "fan.wav").write_bytes(wav(noise("pink")))
    done = ask("--voice", tmp_path / "fan.wav", "--voice-model", with_listener.name, status=1)
    assert json.loads(done.stdout)["error"] == "I heard nothing."


def test_a_file_that_is_no_recording_is_refused_before_any_download(ask, tmp_path, home):
    done = ask("--voice", tmp_path / "disc.png", status=1)
    assert "disc.png is not a recording" in done.stderr
    assert not list(home.glob("models/*"))


def test_getting_a_speech_model_ends_well(with_listener):
    assert cli("models", "get", with_listener.name).returncode == 0

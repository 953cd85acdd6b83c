"""The real command line, in a throwaway home."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support import pictures
from tests.support.processes import COMMAND, cli

FIELDS = "image question answer stop confidence model device tiles prompt_tokens new_tokens first_token_s tokens_per_s"


@pytest.fixture
def picture(tmp_path):
    return pictures.saved(pictures.disc("blue"), tmp_path / "blue disc é.png")


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_photo_is_answered_and_followed_up(real, data, every_core):
    photo = data / "questions/images/coco_000000025560.jpg"  # COCO's captions: a cat in front of a television
    first, second = cli(
        "ask", photo, "What animal is this?", "What device is near it?", "--model", real
    ).stdout.splitlines()
    assert "cat" in first.lower()
    assert "tv" in second.lower() or "television" in second.lower()


def test_json_has_one_line_an_answer(tiny, picture):
    first, second = lines(
        cli("ask", picture, "One?", "--json", "Two?", "--model", tiny, "--max-tokens", 4, "--detail", "low")
    )
    assert set(FIELDS.split()) <= set(first)
    assert (first["image"], second["question"], first["device"]) == (picture, "Two?", "cpu")
    assert (first["tiles"], first["new_tokens"], first["stop"], first["prompt_tokens"]) == (1, 4, "length", 41)
    assert 0 < first["confidence"] <= 1


def test_a_picture_can_be_piped_in(tiny, picture, tmp_path):
    options = ["What?", "--model", tiny, "--max-tokens", 8]
    piped = cli("ask", "-", *options, input=(tmp_path / picture).read_bytes())
    assert piped.stdout == cli("ask", picture, *options).stdout != "\n"
    assert "length limit" in piped.stderr


def test_no_cache_keeps_features_off_the_disk(tiny, picture, home):
    cli("ask", picture, "What?", "--model", tiny, "--max-tokens", 1, "--no-cache")
    assert not list(home.glob("cache/features/*"))
    cli("ask", picture, "What?", "--model", tiny, "--max-tokens", 1)
    assert list(home.glob("cache/features/*"))


def test_caption_goes_on_past_a_bad_file(tiny, tmp_path):
    folder = tmp_path / "photos"
    (folder / "inner").mkdir(parents=True)
    (folder / "a.jpg").write_bytes(b"")
    for name in ("b.PNG", "inner/c.webp"):
        pictures.noise().save(folder / name)
    options = ["--recursive", "--ask", "One?", "--ask", "Two?", "--json", "--model", tiny, "--max-tokens", 2]
    bad, *good = lines(cli("caption", folder, *options, status=1))
    assert "a.jpg is empty" in bad["error"]
    assert [(line["image"][-5:], line["question"]) for line in good] == [
        (name, question) for name in ("b.PNG", ".webp") for question in ("One?", "Two?")
    ]
    assert len({line["prompt_tokens"] for line in good}) == 1  # neither question sees the other


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ask", "nowhere.jpg", "What?"], 1, "nowhere.jpg does not exist"),
        (["caption", "nowhere.jpg"], 1, "nowhere.jpg does not exist"),
        (["ask", "{}", "What?", "--model", "smol"], 1, "smolvlm-500m"),
        (["ask", "{}", ""], 2, "question is empty"),
        (["ask", "{}"], 2, "QUESTION"),
        (["ask", "{}", "What?", "--max-tokens", "0"], 2, "--max-tokens must be"),
        (["ask", "{}", "What?", "--temperature", "nan"], 2, "--temperature must be"),
        (["ask", "{}", "What?", "--device", "cpu", "--precision", "f16"], 1, "does not run f16"),
        (["captoin"], 2, "Did you mean caption?"),
        (["models", "remove", "smolvlm-256m"], 1, "not installed"),
    ],
)
def test_a_fault_is_one_message_and_downloads_nothing(hub, picture, arguments, status, message):
    result = cli(*(argument.format(picture) for argument in arguments), status=status)
    assert message in result.stderr
    assert (result.stdout, hub.requests) == ("", [])


def test_an_empty_home_downloads_builds_answers_and_can_be_emptied(hub, picture, home):
    def state():
        return next(line for line in cli("models", "list").stdout.splitlines() if line.startswith("smolvlm-500m"))

    hub.add("HuggingFaceTB/SmolVLM-500M-Instruct")
    assert "not installed" in state()
    result = cli("ask", picture, "What is this?", "--max-tokens", 3)
    assert len(result.stdout) == 4
    assert "Downloading" in result.stderr
    assert state().split()[1] == "installed"
    cli("models", "remove", "smolvlm-500m")
    assert "not installed" in state()
    assert not [*home.glob("models/*/*"), *home.glob("cache/graphs/*/*")]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("device", ["auto", "every"])
def test_answering_opens_no_connection(real, tiny, picture, tmp_path, device):
    quiet = ("TELEMETRY", "DO_NOT_TRACK", "OFFLINE")
    env = {name: value for name, value in os.environ.items() if name != "CI" and not any(x in name for x in quiet)}
    (outside := tmp_path / "user").mkdir()
    env.update(HOME=str(outside), XDG_CACHE_HOME=str(outside), XDG_CONFIG_HOME=str(outside))
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=socket,connect,execve", "-o", tmp_path / "calls"]
    command = [*COMMAND, "ask", picture, "What colour is the circle?", "--model", real]
    if device == "every":  # each runtime and plug-in is started, and each that works runs a model
        command = [*COMMAND, "devices", "--model", tiny]
    answer = subprocess.run([*trace, *command], env=env, capture_output=True, text=True, check=True).stdout
    calls = (tmp_path / "calls").read_text()
    assert ("chosen" if device == "every" else "blue") in answer.lower()
    assert '"-P", "-c"' in calls  # the child was traced too
    assert "AF_INET" not in calls
    stored = [path for path in outside.rglob("*") if path.is_file() and "mesa" not in path.as_posix()]
    assert not stored  # nothing is kept for sending later; Mesa's files are a driver's shader cache

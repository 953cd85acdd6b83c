import json
import threading
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm import files
from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.settings import (
    Settings,
    are_settings_damaged,
    load_settings,
    made_safe,
    save_settings,
    save_settings_soon,
)

SAMPLE = (Path(__file__).parent / "samples" / "settings-1.json").read_text(encoding="utf-8")


@pytest.fixture
def file(home):
    home.mkdir()
    return home / "settings.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_format_1_opens_however_an_editor_saved_it(file, encoding):
    file.write_text(SAMPLE, encoding=encoding, newline="\r\n")
    assert load_settings() == Settings(device="openvino", folder="/photos/été")


def test_a_newer_releases_keys_are_kept(file):
    file.write_text('{"format": 9, "future": [1], "folder": 5}')
    assert load_settings() == Settings()
    save_settings(folder="x")
    assert json.loads(file.read_text()) == {"format": 9, "future": [1], "folder": "x"}


@pytest.mark.parametrize("text", ["{oops", "", "[]", "[" * 100_000], ids=["cut", "empty", "list", "deep"])
def test_a_damaged_file_is_set_aside(file, text):
    assert not are_settings_damaged()
    file.write_text(text)
    assert are_settings_damaged()
    assert load_settings() == Settings()
    save_settings(folder="x")
    assert load_settings().folder == "x"
    assert file.with_suffix(".damaged").read_text() == text


def test_every_key_of_format_1_is_read(file):
    file.write_bytes((Path(__file__).parent / "samples" / "settings-1-full.json").read_bytes())
    read = load_settings()
    for name, value in json.loads(file.read_bytes()).items():
        if name != "format":
            assert getattr(read, name) == (tuple(value) if name == "added" else value)


def test_values_are_understood_as_a_person_would_type_them(file):
    file.write_text(
        '{"temperature": 1, "max_tokens": "64", "rest_minutes": 5.0, "theme": "Dark ", "is_private": "true"}'
    )
    assert load_settings() == Settings(temperature=1, max_tokens=64, rest_minutes=5, theme="dark", is_private=True)


@pytest.mark.parametrize(("typed", "meant"), [(" Yes", True), ("TRUE", True), (1, True), ("no", False), ("0", False)])
def test_a_switch_is_understood_in_other_spellings(typed, meant):
    assert made_safe({"is_private": typed}).is_private is meant


def test_an_unusable_value_gives_its_default_and_spoils_no_other(file):
    file.write_text(
        '{"temperature": NaN, "top_p": 0, "max_tokens": true, "rest_minutes": -1, "detail": "huge", "theme": null,'
        '"model": "a\\u0000b", "speaks": [], "added": ["a/b", 4], "device": " CPU"}'
    )
    assert load_settings() == Settings(added=("a/b",), device="cpu")


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)


@given(st.dictionaries(st.sampled_from([field.name for field in fields(Settings)]), SCALARS | st.lists(SCALARS)))
def test_any_values_give_settings_that_the_model_accepts(values):
    safe = made_safe(values)
    assert all(type(getattr(safe, field.name)) is type(field.default) for field in fields(Settings))
    assert Sampling(safe.max_tokens, safe.temperature, safe.top_p).max_tokens >= 1


def test_a_slow_disk_holds_up_neither_saving_nor_loading(file, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(files, "sync", lambda _: released.wait(60))
    save_settings_soon(theme="dark", folder="first")
    saving = save_settings_soon(folder="second")
    assert (load_settings(), file.exists()) == (Settings(theme="dark", folder="second"), False)
    released.set()
    saving.result()
    assert json.loads(file.read_text()) == {"format": 1, "theme": "dark", "folder": "second"}


def test_changes_last_for_the_run_when_the_home_cannot_be_written(home):
    home.write_text("a file in the folder's place")
    save_settings(is_private=True)
    assert load_settings().is_private

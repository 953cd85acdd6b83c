import json
from pathlib import Path

import pytest

from desktop_vlm.settings import Settings, load_settings, save_settings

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


def test_a_damaged_file_is_set_aside(file):
    file.write_text("{oops")
    save_settings(folder="x")
    assert load_settings().folder == "x"
    assert file.with_suffix(".damaged").read_text() == "{oops"

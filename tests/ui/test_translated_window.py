"""The real window in another language."""

import json
import os
import re
import subprocess
import sys

import pytest

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.models.catalogue import CATALOGUE
from desktop_vlm.styles import STYLES
from tests.support import pseudo
from tests.support.messages import ROOT, messages

# What is the same in every language.
NAMES = [
    *(name for entry in CATALOGUE for name in (entry.title, *entry.hub_ids, entry.name, entry.licence)),
    *(device.label for device in DEVICES.values()),
    *(style.prompt for style in STYLES.values()),
    "Desktop VLM",
    "Markdown",
    "hf_",
    *("{tags}", "{name}", "{folder}"),
]
KEYS = r"\b(Ctrl|Shift|Alt|Meta|Esc|Tab|Return|Enter|Home|End|Del|PgUp|PgDown)\b"
FILES = r"(https?:)?/\S+|[\w*]*(\.(png|txt|caption|tags|xmp|jpg|jsonl|csv|vlm))+|\*\.\w+"


def english_in(text, known):
    for name in sorted(known, key=len, reverse=True):
        text = text.replace(name, "")
    return re.findall(r"[A-Za-z][a-z]+", re.sub(rf"{KEYS}|{FILES}|\bint[48]\b", "", text))


def test_no_screen_or_dialog_has_any_english_left(qapp, tiny, tmp_path):
    (folder := tmp_path / "2024").mkdir()
    catalogue = pseudo.write_all(tmp_path / "ru.po", messages())  # Qt's own Russian has no Latin letters either
    env = {**os.environ, "DESKTOP_VLM_LANGUAGE": str(catalogue), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "tests.support.window_texts", tiny, folder]
    seen = json.loads(subprocess.run(command, env=env, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
    known = [*NAMES, os.environ["DESKTOP_VLM_HOME"], str(tmp_path), str(tiny), tiny.name]
    said = set(english_in(" ".join(seen["answers"]), ()))
    left = [f"{kind}: {text}" for text, kind in seen["texts"].items() if set(english_in(text, known)) - said]
    assert not left, "\n".join(left)
    dialogs = {
        "MessageDialog",
        "QFileDialog",
        "GateDialog",
        "KeysDialog",
        "SavedPromptsDialog",
        "SettingsDialog",
        "WriteDialog",
    }
    assert dialogs <= set(seen["dialogs"])
    assert len(seen["texts"]) > 300 and "CrashDialog" not in seen["dialogs"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the languages are not in the environment")
@pytest.mark.parametrize(("system", "spoken"), [("pt_BR", "pt_BR"), ("fi:pt_PT:de", "pt"), ("en_GB:de", "")])
def test_the_first_of_the_system_s_languages_that_has_a_catalogue_is_taken(tmp_path, system, spoken):
    for name in ("pt", "pt_BR", "de"):
        pseudo.write(tmp_path / f"{name}.po", {"Stopped.": name})
    code = (
        "import pathlib, sys; from desktop_vlm import errors, paths; paths.asset = lambda _: pathlib.Path(sys.argv[1]);"
        "from desktop_vlm.ui.window.app import take_language; take_language(); print(errors.Cancelled())"
    )
    env = {**os.environ, "LANGUAGE": system, "LC_ALL": "C.UTF-8", "DESKTOP_VLM_LANGUAGE": ""}
    said = subprocess.run([sys.executable, "-c", code, tmp_path], env=env, cwd=ROOT, capture_output=True, text=True)
    assert said.stdout.strip() == (spoken or "Stopped.")

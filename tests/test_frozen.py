"""Where the installed program looks for things. tests/packaging runs the real one."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from desktop_vlm import frozen, paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.models import store

MODEL, KEY = "owner/name", "owner--name"


@pytest.fixture
def program(tmp_path, monkeypatch):
    (folder := tmp_path / "Desktop VLM").mkdir()
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(folder / "Desktop VLM.exe"))
    return folder


@pytest.fixture
def built_in(program, hub):
    hub.add(MODEL)
    folder = shutil.move(store.get(MODEL, Cancel()).folder, program / "models" / KEY)
    hub.requests.clear()
    return folder


def test_a_mark_beside_the_program_makes_it_portable_unless_a_home_is_named(program, home, monkeypatch):
    (program / "portable.txt").touch()
    assert paths.home() == home
    monkeypatch.delenv("DESKTOP_VLM_HOME")
    assert paths.home() == program / "data"
    (program / "portable.txt").unlink()
    assert not paths.home().is_relative_to(program)


def test_the_windowed_program_starts_the_console_one_for_the_model(program):
    assert frozen.child_command(frozen.ENGINE_FLAG)[0] == str(program / "desktop-vlm.exe")


def test_a_checkout_run_from_its_root_starts_its_own_child_and_not_an_installed_copy(tmp_path, monkeypatch):
    (installed := tmp_path / "desktop_vlm").mkdir()
    (installed / "__init__.py").write_text("raise SystemExit('the other copy was imported')")
    monkeypatch.chdir(root := Path(frozen.__file__).parents[1])
    monkeypatch.setattr(sys, "path", [str(root), str(tmp_path), *sys.path])
    child = subprocess.run(
        frozen.child_command(frozen.ENGINE_FLAG), input="", capture_output=True, text=True, check=False
    )
    assert (child.returncode, child.stderr) == (0, "")


def test_on_macos_things_lie_among_the_bundles_resources(program, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(program / "Desktop VLM.app/Contents/MacOS/desktop-vlm"))
    assert frozen.program_folder() == program / "Desktop VLM.app/Contents/Resources"


def test_a_built_in_model_is_used_in_place_of_a_begun_download_and_cannot_be_removed(built_in, hub):
    (paths.models() / KEY).mkdir()
    assert store.get(MODEL, Cancel()).folder == built_in
    assert not hub.requests
    with pytest.raises(ModelError, match="came with this edition"):
        store.remove(MODEL)


def test_a_damaged_built_in_model_is_replaced_in_the_home(built_in, tiny):
    (built_in / "model.safetensors").write_bytes(b"cut")
    assert store.get(MODEL, Cancel()).folder == store.locate(MODEL).folder == paths.models() / KEY
    assert (built_in / "model.safetensors").read_bytes() == b"cut"

"""Nothing that comes of a person's pictures or words can be read by another user of the computer."""

import errno
import stat
from pathlib import Path

import numpy as np
import pytest

import desktop_vlm
from desktop_vlm import paths, settings
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import integrity
from desktop_vlm.engine.features import FeatureCache
from desktop_vlm.models import storage
from desktop_vlm.progress import unreported
from tests.support import pictures
from tests.support.permissions import open_to_others, pytestmark, usual_umask  # noqa: F401  (a mark and a fixture)
from tests.support.processes import cli


def use(model, **options):
    with desktop_vlm.load(model, device="cpu", **options) as loaded:
        loaded.chat(pictures.noise()).ask("What?", max_tokens=2)


def test_a_home_after_questions_and_a_folder_job(tiny, home, tmp_path):
    (tmp_path / "photos").mkdir()
    pictures.saved(pictures.noise(1), tmp_path / "photos" / "a.png")
    cli("caption", tmp_path / "photos", "--model", tiny, "--device", "cpu", "--max-tokens", "2", "--write", "txt")
    assert not open_to_others(home)
    use(tiny)
    settings.save_settings(folder="/home/anna/scans")
    assert len(list(paths.features().iterdir())) >= 2
    assert (home / "history.sqlite").exists() and paths.settings().exists()
    assert not open_to_others(home)


def test_features_are_private_before_a_byte_is_written(tmp_path, monkeypatch):
    seen, write = [], integrity.write_whole

    def watched(path, *arguments, **options):
        seen.append(stat.S_IMODE(path.parent.stat().st_mode))
        write(path, *arguments, **options)

    monkeypatch.setattr(integrity, "write_whole", watched)
    FeatureCache("encoder", tmp_path / "cache" / "features").put("tile", np.ones((2, 2), np.float32))
    assert seen == [0o700]


def test_what_an_earlier_version_left_open_is_closed_even_by_a_run_that_keeps_nothing(tiny, home, tmp_path):
    left = ["cache/features/0123-4567", "logs/desktop-vlm.log", "logs/crash.txt", "settings.json", "settings.damaged"]
    for name in left:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("{}")
    (own := tmp_path / "own.txt").touch()
    (link := home / "logs" / "link").symlink_to(own)
    assert len(open_to_others(home)) == len(left) + 3
    use(tiny, cache=False)
    link.unlink()
    assert not open_to_others(home)
    assert stat.S_IMODE(own.stat().st_mode) == 0o644


@pytest.mark.parametrize("can_link", [True, False], ids=["same disk", "another disk"])
def test_features_are_private_during_and_after_a_move(tiny, home, tmp_path, monkeypatch, can_link):
    def refuse(*_):
        raise OSError(errno.EXDEV, "another disk")

    def watched(source, copy, *arguments):
        assert any(not folder.stat().st_mode & 0o077 for folder in copy.parents if drive in folder.parents)
        copy_file(source, copy, *arguments)

    use(tiny)
    drive, copy_file = tmp_path / "drive", storage._copy_file
    monkeypatch.setattr(storage, "_copy_file", watched)
    if not can_link:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    storage.move_storage(drive, Cancel(), unreported)
    assert any((drive / "cache" / "features").iterdir())
    assert not open_to_others(drive)


def test_any_command_closes_what_was_left_open(home):
    (home / "cache" / "features").mkdir(parents=True)
    (home / "cache" / "features" / "0123-4567").touch()
    cli("models", "list")
    assert not open_to_others(home)

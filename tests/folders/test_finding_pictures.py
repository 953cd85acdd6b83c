import errno
import os
from pathlib import Path

import pytest
from PIL import Image

from desktop_vlm.folders.scan import find_pictures


def draw(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (1, 1)).save(folder / name, "PNG")


def link(path, target):
    try:
        path.symlink_to(target)
    except OSError:
        pytest.skip("this account cannot make links")


def found(folder, recursive=False):
    results = list(find_pictures([folder], recursive))
    assert not any(fault for _, fault in results)
    return [path.relative_to(folder).as_posix() for path, _ in results]


def test_pictures_are_known_by_suffix_or_content_and_come_by_name(tmp_path):
    draw(tmp_path, "d 写真.png", "b", "c.dat")
    (tmp_path / "a.JPG").touch()  # listed, so that its fault is reported
    for name, text in {"notes.txt": "BMW service history, 2019", "a.xmp": "<x:xmpmeta/>", "empty": ""}.items():
        (tmp_path / name).write_text(text)
    assert found(tmp_path) == ["a.JPG", "b", "c.dat", "d 写真.png"]


def test_inner_folders_are_entered_only_when_asked(tmp_path):
    draw(tmp_path, "z.png", "a.png/b.png", "a.png/c/d.png", "e/f.png")
    (tmp_path / "vacant").mkdir()
    assert found(tmp_path) == ["z.png"]
    assert found(tmp_path, recursive=True) == ["z.png", "a.png/b.png", "a.png/c/d.png", "e/f.png"]


def test_hidden_entries_are_skipped_unless_given(tmp_path):
    draw(tmp_path, "a.png", "._a.png", ".thumbnails/b.png")
    assert found(tmp_path, recursive=True) == ["a.png"]
    assert found(tmp_path / ".thumbnails") == ["b.png"]


def test_whatever_is_given_that_is_no_folder_is_passed_on_in_order(tmp_path):
    draw(tmp_path, "in/a.png")
    given = [tmp_path / "z.txt", tmp_path / ("x" * 5000), Path("a\0b")]
    assert list(find_pictures([*given, tmp_path / "in"])) == [(path, None) for path in [*given, tmp_path / "in/a.png"]]


def test_a_folder_without_pictures_comes_with_the_reason(tmp_path):
    draw(tmp_path, "inner/a.png")
    ((path, fault),) = find_pictures([tmp_path])
    assert path == tmp_path and str(fault).startswith(f"{tmp_path} holds no pictures")


def test_links_are_followed_but_not_in_circles(tmp_path):
    draw(tmp_path, "top/a.png", "elsewhere/b.png")
    link(tmp_path / "top" / "out", tmp_path / "elsewhere")
    link(tmp_path / "elsewhere" / "back", tmp_path / "top")
    link(tmp_path / "top" / "itself", tmp_path / "top" / "itself")
    assert found(tmp_path / "top", recursive=True) == ["a.png", "out/b.png"]


def test_a_link_that_cannot_be_followed_hides_nothing(tmp_path):
    draw(tmp_path, "a.png")
    link(tmp_path / "gone.png", tmp_path / "absent")
    link(tmp_path / "odd", "x" * 300)
    assert found(tmp_path) == ["a.png", "gone.png"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    draw(tmp_path, "a.png")
    os.mkfifo(tmp_path / "pipe.png")
    os.mkfifo(tmp_path / "pipe")
    assert found(tmp_path) == ["a.png"]


def test_an_unreadable_folder_is_reported_and_the_rest_go_on(tmp_path, monkeypatch):
    draw(tmp_path, "locked/a.png", "open/b.png")
    iterdir = Path.iterdir

    def guarded(folder):  # permissions do not bind an administrator
        if folder.name == "locked":
            raise PermissionError(errno.EACCES, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", guarded)
    (locked, fault), rest = find_pictures([tmp_path], recursive=True)
    assert str(fault).startswith(f"{locked} cannot be read (Permission denied)") and locked.name == "locked"
    assert rest == (tmp_path / "open" / "b.png", None)

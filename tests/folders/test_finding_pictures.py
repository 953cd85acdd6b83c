import errno
import json
import os
import sys
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw

from desktop_vlm.errors import UsageError
from desktop_vlm.folders import disk
from desktop_vlm.folders.left_out import LeftOut
from desktop_vlm.folders.scan import Shard, find_pictures
from tests.support import pictures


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
    scandir = os.scandir

    def guarded(folder):  # permissions do not bind an administrator
        if folder == tmp_path / "locked":
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", guarded)
    (locked, fault), rest = find_pictures([tmp_path], recursive=True)
    assert str(fault).startswith(f"{locked} cannot be read (Permission denied)") and locked.name == "locked"
    assert rest == (tmp_path / "open" / "b.png", None)


def left_out(folder, recursive=True):
    counted = LeftOut()
    list(find_pictures([folder], recursive, left_out=counted))
    return {(group["why"], group["format"]): group["names"] for group in json.loads(counted.to_json())}


def test_what_archives_and_file_servers_leave_behind_is_skipped_and_counted(tmp_path):
    folders = ["#recycle", "#snapshot", "$Recycle.Bin", ".@__thumb", "@Recently-Snapshot", "@Recycle", "@eaDir"]
    folders += ["Catalog Previews.lrdata", "RECYCLER", "__MACOSX", "~snapshot"]
    kept = ["#1 favourites/a.png", "@home/a.png", "recycle/a.png", "snapshots/a.png"]
    draw(tmp_path, "a.png", *kept, *(f"{name}/inner/b.png" for name in folders))
    assert found(tmp_path, recursive=True) == ["a.png", *kept]
    assert left_out(tmp_path) == {("system", ""): folders}


def test_all_else_that_is_passed_over_is_counted_but_for_companions(tmp_path):
    draw(tmp_path, "a.png", ".b.png", "inner/c.png")
    for name in ("bill.ps", "clip.mov", "layers.xcf", ".d.jpg.icloud", "a.txt", "a.xmp", "._a.png", "Thumbs.db"):
        (tmp_path / name).write_text("x")
    (tmp_path / "scan").write_text("%!PS")
    assert left_out(tmp_path, recursive=False) == {
        ("format", "PostScript"): ["bill.ps", "scan"],
        ("format", "XCF"): ["layers.xcf"],
        ("hidden", ""): [".b.png"],
        ("cloud", ""): [".d.jpg.icloud"],
        ("subfolder", ""): ["inner"],
        ("other", ""): ["clip.mov"],
    }


def test_masks_are_left_out_and_photos_of_masks_are_not(tmp_path):
    mask = Image.new("L", (640, 480))
    ImageDraw.Draw(mask).ellipse((100, 100, 400, 400), 255)
    masks = ["a-masklabel.png", "a.jpg.mask.png", "a_mask.png", "masks/a.png"]
    photos = ["a.jpg", "face.jpg", "face_mask.jpg", "masks/venice.jpg"]
    (tmp_path / "masks").mkdir()
    for name in (*masks, "lone_mask.png"):
        mask.save(tmp_path / name)
    for name in photos:
        pictures.noise().convert("L" if "face" in name else "RGB").save(tmp_path / name)
    assert sorted(found(tmp_path, recursive=True)) == sorted([*photos, "lone_mask.png"])
    assert left_out(tmp_path) == {("mask", ""): masks}
    assert found(tmp_path / "masks") == ["a.png", "venice.jpg"]


@pytest.mark.parametrize("mark", [{"st_file_attributes": 0x400020}, {"st_flags": 0x40000000}, {"st_blocks": 0}])
def test_no_cloud_placeholder_is_opened(tmp_path, monkeypatch, mark):
    draw(tmp_path, "here.png", "here")
    for name in ("far.png", "far", "far.mp4", "far.pdf", "far.docx", "here.mkv"):
        (tmp_path / name).write_bytes(b"x" * 5000)
    stat, open_file, opened = Path.stat, Path.open, []

    def marked(path, **options):
        status = stat(path, **options)
        fields = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return SimpleNamespace(**fields | mark) if path.stem == "far" else status

    monkeypatch.setattr(Path, "stat", marked)
    monkeypatch.setattr(disk, "MARKS_PLACEHOLDERS", "st_blocks" not in mark)
    monkeypatch.setattr(Path, "open", lambda path, *rest: opened.append(path.name) or open_file(path, *rest))
    is_sure = "st_blocks" not in mark  # some network disks say that of every file
    assert left_out(tmp_path)["cloud", ""] == ["far", "far.pdf", "far.png"][: 1 + 2 * is_sure]
    assert opened == ["here"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems hold only Unicode names")
def test_any_name_is_found_and_has_one_shard(tmp_path):
    names = ["a\nb.NEF", os.fsdecode(b"caf\xe9.png"), "🐈.JPEG"]
    draw(tmp_path, *names)
    assert found(tmp_path) == names
    assert sorted(name for part in shards(tmp_path, 2) for name in part) == names


def shards(folder, count):
    parts = (find_pictures([folder], True, Shard(index + 1, count)) for index in range(count))
    return [{path.relative_to(folder).as_posix() for path, _ in part} for part in parts]


def test_shards_split_a_folder_evenly_wherever_it_lies_and_whatever_is_added(tmp_path):
    names = [f"{number % 3}/{number}.png" for number in range(120)]
    draw(tmp_path / "here", *names)
    draw(tmp_path / "far" / "away", *reversed(names), "0/0 new.png")
    parts = shards(tmp_path / "here", 3)
    assert sorted(name for part in parts for name in part) == sorted(names)
    assert all(25 < len(part) < 55 for part in parts)
    assert [part - {"0/0 new.png"} for part in shards(tmp_path / "far" / "away", 3)] == parts


@pytest.mark.parametrize(
    "path",
    [PurePosixPath("in/été.jpg"), PurePosixPath("in/e\u0301te\u0301.CR2"), PureWindowsPath("In\\ÉTÉ.JPG")],
)
def test_a_pictures_shard_never_changes(path):
    first_bytes = 0x97B10DA804316B31  # of `printf in/été | sha256sum`
    assert [index for index in range(1, 1001) if Shard(index, 1000).holds(path)] == [first_bytes % 1000 + 1]


def test_an_empty_shard_is_no_fault_and_files_given_by_name_are_shared_out(tmp_path):
    draw(tmp_path, "a.png")
    for given in (tmp_path, tmp_path / "a.png"):
        results = [result for index in (1, 2, 3) for result in find_pictures([given], shard=Shard(index, 3))]
        assert results == [(tmp_path / "a.png", None)]


@pytest.mark.parametrize("text", ["0/4", "5/4", "1/0", "2", "-1/4", "a/b", "", "1/2/3"])
def test_a_wrong_shard_is_explained(text):
    assert Shard.parse(" 4 / 4") == Shard(4, 4)
    with pytest.raises(UsageError, match="K from 1 to N"):
        Shard.parse(text)

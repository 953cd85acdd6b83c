"""`find` and `duplicates`, as commands and as functions. What photos show comes from COCO's captions."""

import json
import random
import shutil

import pytest
from PIL import Image, ImageFilter

import desktop_vlm
from benchmarks import constructed
from desktop_vlm import paths
from tests.support import pdfs, pictures
from tests.support.processes import cli


def lines(result):
    return [*map(json.loads, result.stdout.splitlines())]


@pytest.fixture
def photos(data, tmp_path):
    """Each with one of its captions. The second is of a baby."""
    (folder := tmp_path / "photos" / "inner").mkdir(parents=True)
    rows = [*map(json.loads, (data / "captions" / "captions.jsonl").read_bytes().splitlines())][:4]
    return {shutil.copy(data / "captions" / row["image"], str(folder)): row["captions"][0] for row in rows}


def test_words_or_a_picture_find_a_photo_past_bad_files(with_embedder, photos, tmp_path):
    folder, baby = tmp_path / "photos", list(photos)[1]
    (folder / "cut.jpg").write_bytes(constructed.saved(pictures.noise())[:700])
    (folder / ".away.jpg.icloud").touch()
    pdfs.write(folder / "letter.pdf")
    result = cli("find", "Ein Baby mit Teddybär", folder, baby, "--recursive", "--json", "--top", "9", status=1)
    *hits, bad = lines(result)
    assert hits[0]["image"] == baby and [hit["match"] for hit in hits] == [True, False, False, False, False]
    assert hits == sorted(hits, key=lambda hit: -hit["score"])
    assert "cut off" in bad["error"] and "only in the cloud" in result.stderr

    small, reports = Image.open(baby).resize((200, 300)), []
    pictures.disc().save(folder / "new.png")
    result = cli("find", "--like", "-", folder, "--recursive", "--indexed-only", input=constructed.saved(small))
    assert result.stdout.splitlines()[0].endswith(f"  {baby}") and "not yet indexed: 2 of 7" in result.stderr

    for photo, caption in photos.items():
        assert desktop_vlm.find(caption, folder, recursive=True, progress=reports.append)[0].image == photo
    assert any("cut.jpg" in str(each) for each in reports)
    assert [hit.match for hit in desktop_vlm.find("blorf wibble", list(photos))] == [False] * 3
    assert {hit.image for hit in desktop_vlm.find(list(photos), like=baby, top=9)} == set(photos) - {baby}
    with pytest.raises(desktop_vlm.Error, match="too long"):
        desktop_vlm.find("a dog and " * 40, baby)


def test_copies_and_bursts_are_grouped_and_look_alikes_are_not(with_embedder, photos, tmp_path):
    (folder := tmp_path / "shoot").mkdir()
    rng, (original, scene, *_) = random.Random(0), photos
    shutil.copy(original, folder / "z original.jpg")
    for name in ("resized", "recompressed", "cropped"):
        (folder / f"{name}.jpg").write_bytes(constructed.COPIES[name](Image.open(original), rng)[1])
    Image.open(original).save(folder / "converted.png")
    (folder / "link.jpg").symlink_to(folder / "z original.jpg")
    for name, seconds in (("soft", 0), ("sharp", 0.5), ("blurred", 1), ("next day", 86_400)):
        frame = constructed.next_frame(Image.open(scene), rng)
        frame = frame.reduce(2).resize(frame.size) if name == "soft" else frame
        frame = frame.filter(ImageFilter.GaussianBlur(frame.width / 80)) if name == "blurred" else frame
        (folder / f"{name}.jpg").write_bytes(constructed.dated(frame, seconds))
    for number, (name, image) in enumerate(constructed.look_alikes(rng, 2)):
        (folder / f"{name}.jpg").write_bytes(constructed.dated(image, 1 + number / 10))
    for name, pages in (("short", 2), ("long", 3), ("long again", 3)):  # all with one first page
        pdfs.write(folder / f"{name}.pdf", pages)
    before = {path: path.read_bytes() for path in folder.iterdir()}

    documents, burst, copies = lines(cli("duplicates", folder, "--json", "--no-cache"))
    assert documents == {"images": [str(folder / "long.pdf"), str(folder / "long again.pdf")], "kind": "copies"}
    assert burst == {"images": [str(folder / f"{name}.jpg") for name in ("sharp", "soft", "blurred")], "kind": "burst"}
    assert copies["kind"] == "copies" and copies["images"][0] == str(folder / "z original.jpg")
    names = ("converted.png", "cropped.jpg", "recompressed.jpg", "resized.jpg")
    assert sorted(copies["images"][1:]) == [str(folder / name) for name in names]
    assert not paths.index().exists() and before == {path: path.read_bytes() for path in folder.iterdir()}

    pair = [folder / "resized.jpg", folder / "cropped.jpg"]
    for _ in ("compared", "remembered"):
        assert [group.images for group in desktop_vlm.duplicates(pair)] == [tuple(map(str, pair[::-1]))]


def test_bad_input_starts_no_download(hub, tmp_path):
    good, text = pictures.saved(pictures.disc(), tmp_path / "disc.png"), tmp_path / "text.jpg"
    text.write_text("no picture")
    assert "does not exist" in cli("duplicates", tmp_path / "gone", text, status=1).stderr
    assert "Put quotes" in cli("find", "red", "disc", good, status=2).stderr
    calls = [((" ", good), {}), ((5, good), {}), (("dog",), {}), (("dog", []), {}), (("dog", ""), {})]
    calls += [(("dog", good), {name: value}) for name, value in (("top", 0), ("like", good), ("device", "abacus"))]
    for arguments, options in calls:
        with pytest.raises(ValueError):
            desktop_vlm.find(*arguments, **options)
    for given, message in ((text, "not a picture"), ([good, tmp_path / "gone"], "does not exist")):
        with pytest.raises(desktop_vlm.Error, match=message):
            desktop_vlm.duplicates(given)
    assert not hub.requests

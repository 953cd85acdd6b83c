"""`locate`, as a command and as a function. Where things are comes from COCO's labels."""

import json

import pytest
from PIL import ExifTags, Image

import desktop_vlm
from desktop_vlm import paths
from tests.support.detector import detector, detector_bundle  # noqa: F401  (fixtures)
from tests.support.detr import PHOTO
from tests.support.pictures import disc, saved
from tests.support.processes import cli

# ruff: noqa: F811

EDGES = ("left", "top", "right", "bottom")


@pytest.fixture
def cat(data):
    rows = map(json.loads, (data / "objects" / "objects.jsonl").read_bytes().splitlines())
    objects = next(row["objects"] for row in rows if row["image"].endswith(PHOTO))
    return pytest.approx(next(each["box"] for each in objects if each["category"] == "cat"), abs=0.03)


def test_a_folder_gives_boxes_as_a_viewer_shows_them_and_goes_on_past_a_bad_file(detector, data, cat, tmp_path):
    (inner := tmp_path / "photos" / "inner").mkdir(parents=True)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(data / PHOTO).transpose(Image.Transpose.ROTATE_90).save(photo := inner / "turned.png", exif=exif)
    (inner.parent / "cut.png").write_bytes(photo.read_bytes()[:200])
    result = cli("locate", inner.parent, "The Cats and a television", "--recursive", "--json", status=1)
    bad, good = map(json.loads, result.stdout.splitlines())
    assert "cut off" in bad["error"] and good["image"] == str(photo)
    boxes = {box["label"]: box for box in good["boxes"]}
    assert set(boxes) == {"cat", "tv"} and [boxes["cat"][edge] for edge in EDGES] == cat
    assert good["boxes"] == sorted(good["boxes"], key=lambda box: -box["confidence"])

    assert cli("locate", "-", "a kitten", input=photo.read_bytes()).stdout.startswith("cat (")
    assert cli("locate", photo, "giraffes").stdout == "Not found.\n"
    unknown = cli("locate", photo, "a window", "--json", status=2)
    assert not unknown.stdout and "does not know “window”" in unknown.stderr and "zebra" in unknown.stderr


def test_the_function_finds_the_cat_and_can_leave_nothing_on_the_disk(detector, data, cat):
    before = set(paths.features().glob("*"))
    (box,) = desktop_vlm.locate(Image.open(data / PHOTO).resize((600, 450)), "my cat", cache=False).boxes
    assert box.label == "cat" and box.confidence > 0.9 and [getattr(box, edge) for edge in EDGES] == cat
    assert set(paths.features().glob("*")) == before


def test_bad_input_starts_no_download(hub, tmp_path):
    assert "does not exist" in cli("locate", tmp_path / "gone.jpg", "dog", status=1).stderr
    for words, options in (("the", {}), (None, {}), ("dog", {"device": "abacus"}), ("dog", {"progress": 1})):
        with pytest.raises(ValueError, match=r"Name the thing|must be"):
            desktop_vlm.locate(disc(), words, **options)
    assert not hub.requests


def test_offline_it_says_how_to_get_the_detector(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    message = cli("locate", saved(disc(), tmp_path / "disc.png"), "dog", status=1).stderr
    assert "detr-resnet-50 is not on this computer" in message and "Unset HF_HUB_OFFLINE to get it" in message

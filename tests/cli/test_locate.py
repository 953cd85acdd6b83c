"""`locate`, as a command and as a function. Where things are comes from COCO's labels, or from how they were drawn."""

import json
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, PngImagePlugin

import desktop_vlm
from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import StorageError, UsageError
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import SEGMENTER, find_entry
from desktop_vlm.pipelines.boxes import overlap
from desktop_vlm.types import Box
from desktop_vlm.worker import specialists
from tests.support import clipseg, pdfs
from tests.support.detr import PHOTO
from tests.support.pictures import disc, saved
from tests.support.processes import cli

EDGES = ("left", "top", "right", "bottom")
RED, BLUE = (0.05, 0.1, 0.3, 0.4), (0.6, 0.55, 0.9, 0.95)


@pytest.fixture
def cat(data):
    rows = map(json.loads, (data / "objects" / "objects.jsonl").read_bytes().splitlines())
    objects = next(row["objects"] for row in rows if row["image"].endswith(PHOTO))
    return next(each["box"] for each in objects if each["category"] == "cat")


@pytest.fixture
def with_clipseg(hub, tmp_path):
    hub.add(find_entry(SEGMENTER).hub_id, clipseg.write_colour_finder(tmp_path / "published"))
    yield store.get(SEGMENTER, Cancel())
    specialists.PROCESS.close()


def shapes(size=(600, 400)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).ellipse(list(np.multiply(RED, size * 2)), "red")
    ImageDraw.Draw(image).rectangle(list(np.multiply(BLUE, size * 2)), "blue")
    return image


def turned(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    return path


def edges_of(box):
    return [getattr(box, edge) for edge in EDGES]


def test_a_folder_gives_boxes_as_a_viewer_shows_them_and_goes_on_past_a_bad_file(with_detector, data, cat, tmp_path):
    (inner := tmp_path / "photos" / "inner").mkdir(parents=True)
    photo = turned(Image.open(data / PHOTO), inner / "turned.png")
    (inner.parent / "cut.png").write_bytes(photo.read_bytes()[:200])
    result = cli("locate", inner.parent, "The Cats and a television", "--recursive", "--json", status=1)
    bad, good = map(json.loads, result.stdout.splitlines())
    assert "cut off" in bad["error"] and good["image"] == str(photo) and not good["rough"]
    boxes = {box["label"]: box for box in good["boxes"]}
    assert set(boxes) == {"cat", "tv"} and [boxes["cat"][edge] for edge in EDGES] == pytest.approx(cat, abs=0.03)
    assert boxes["cat"]["place"] == "in the middle"
    assert good["boxes"] == sorted(good["boxes"], key=lambda box: -box["confidence"])

    kitten = cli("locate", "-", "a kitten", "--mask", tmp_path / "mask.png", input=photo.read_bytes())
    assert kitten.stdout.startswith("cat (") and "in the middle" in kitten.stdout
    assert "any cat" in kitten.stderr and "made of boxes" in kitten.stderr and "605 MB" in kitten.stderr
    mask = Image.open(tmp_path / "mask.png")
    assert np.divide(mask.getbbox(), mask.size * 2) == pytest.approx(cat, abs=0.03)
    assert cli("locate", photo, "giraffes").stdout == "Not found.\n"
    unknown = cli("locate", photo, "a window", "--json", status=2)
    assert not unknown.stdout and "does not know “window”" in unknown.stderr and "zebra" in unknown.stderr
    assert "605 MB" in unknown.stderr and "models get clipseg" in unknown.stderr


def test_the_function_finds_the_cat_and_can_leave_nothing_on_the_disk(with_detector, data, cat):
    (box,) = desktop_vlm.locate(Image.open(data / PHOTO).resize((600, 450)), "my cat", cache=False).boxes
    assert box.label == "cat" and box.confidence > 0.9 and edges_of(box) == pytest.approx(cat, abs=0.03)
    assert not list(paths.features().glob("*"))


def test_a_colour_or_a_position_chooses_among_boxes(with_detector, with_embedder, data):
    orange = Image.open(data / PHOTO).crop((100, 150, 560, 380))
    pair = Image.new("RGB", (920, 460), "grey")
    pair.paste(orange, (0, 115))
    pair.paste(Image.merge("RGB", orange.split()[::-1]), (460, 115))  # in which orange is blue

    def sides(words):
        return sorted(box.left > 0.5 for box in desktop_vlm.locate(pair, words).boxes)

    assert sides("cats") == [False, True]
    assert sides("the orange cat") == sides("the leftmost cat") == [False]
    assert sides("the blue cat") == sides("the cat on the right") == [True]
    green = desktop_vlm.locate(pair, "a green cat")
    (german,) = desktop_vlm.locate(pair, "die Katze on the left").boxes  # by the embedder, with the detector's edges
    assert german.is_rough and edges_of(german) == edges_of(desktop_vlm.locate(pair, "the left cat").boxes[0])
    assert not green.boxes and "Nothing seems to fit “green cat”" in green.notices[0]


def test_with_siglip_alone_it_is_rough_and_says_so(with_embedder, data, cat, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    result = cli("locate", data / PHOTO, "a cat or a tractor", "--mask", tmp_path / "mask.png", "--json")
    found = json.loads(result.stdout)
    assert "without the detector" in result.stderr and "rough estimate" in result.stderr
    assert found["rough"] and found["boxes"][0]["rough"] and found["mask_source"] == "rough"
    assert overlap(Box("", *(found["boxes"][0][edge] for edge in EDGES)), Box("", *cat)) > 0.5
    assert {box["label"] for box in found["boxes"]} == {"cat"} and "“tractor” was not found." in found["notices"]


def test_clipseg_outlines_any_words_in_a_mask_of_the_upright_pictures_full_size(with_clipseg, tmp_path):
    picture = turned(shapes(size := (5100, 1700)), tmp_path / "large.jpg")
    found = desktop_vlm.locate(picture, "the red disc", mask=tmp_path / "mask.png")
    (box,) = found.boxes
    assert edges_of(box) == pytest.approx(RED, abs=0.05) and (box.label, box.place) == ("red disc", "at the top left")
    assert (found.is_rough, found.mask_source, found.notices) == (False, "clipseg", ())
    mask = Image.open(tmp_path / "mask.png")
    assert (mask.mode, mask.size) == ("L", size) and {level for _, level in mask.getcolors()} == {0, 255}
    marked, red = np.asarray(mask.resize((600, 400))) > 127, (np.asarray(shapes()) == (255, 0, 0)).all(axis=-1)
    assert (marked & red).sum() / (marked | red).sum() > 0.75

    nothing = desktop_vlm.locate(picture, "green", mask=tmp_path / "mask.png")
    assert not nothing.boxes and "all black" in nothing.notices[0] and not Image.open(tmp_path / "mask.png").getbbox()


def test_a_mask_replaces_nothing_of_a_persons(with_clipseg, tmp_path):
    picture, mask = saved(shapes(), tmp_path / "shapes.png"), tmp_path / "mask.png"
    desktop_vlm.locate(picture, "blue", mask=mask)
    with Image.open(mask) as ours:  # retouched in an editor that keeps text chunks
        ours.putpixel((0, 0), 255)
        chunks = PngImagePlugin.PngInfo()
        chunks.add_text(*next(iter(ours.text.items())))
        ours.save(mask, pnginfo=chunks)
    before = {file: file.read_bytes() for file in tmp_path.glob("*.png")}
    for file, cause in ((picture, "the picture itself"), (mask, "there already")):
        with pytest.raises(StorageError, match=cause):
            desktop_vlm.locate(picture, "blue", mask=file)
    assert {file: file.read_bytes() for file in tmp_path.glob("*.png")} == before
    with pytest.raises(UsageError, match="several pages"):
        desktop_vlm.locate(pdfs.write(tmp_path / "three.pdf"), "blue", mask=tmp_path / "page.png")


def test_masks_of_a_folder_go_beside_the_pictures_or_into_a_folder_of_their_own(with_clipseg, tmp_path):
    (inner := tmp_path / "set" / "inner").mkdir(parents=True)
    for file in (inner / "a.jpg", inner.parent / "a.jpg", inner.parent / "a.png"):
        shapes().save(file)
    beside = cli("locate", inner.parent, "blue", "--mask-beside", status=1)
    assert "would have the same mask" in beside.stderr and (inner.parent / "a-masklabel.png").exists()
    (inner.parent / "a.png").unlink()
    out = inner.parent / "out"
    desktop_vlm.locate(inner / "a.jpg", "blue", mask=out / "inner" / "a.png")  # as an earlier run would leave it
    again = cli("locate", inner.parent, "blue", "--recursive", "--mask-folder", out, "--json")
    masks = {json.loads(line)["mask"] for line in again.stdout.splitlines()}
    assert masks == {str(out / "a.png"), str(out / "inner" / "a.png")} == set(map(str, out.rglob("*.png")))
    assert "--mask-beside" in cli("locate", inner, "blue", "--mask", tmp_path / "one.png", status=2).stderr


def test_a_clipseg_that_fails_its_own_test_is_set_aside_for_the_rough_way(with_embedder, hub, tmp_path):
    hub.add(find_entry(SEGMENTER).hub_id, clipseg.write_seeded(tmp_path / "published"))
    bundle = store.get(SEGMENTER, Cancel())
    for is_first in (True, False):
        specialists.PROCESS.close()
        found = desktop_vlm.locate(disc(), "a tractor", cache=False)
        assert found.is_rough and "set aside" in found.notices[0] and "models get" not in "".join(found.notices)
        graphs = list(bundle.cache.glob("*/encoder-*"))
        assert len(graphs) == 2 * is_first  # it is tried quantised and in f32, and after that not at all
        for folder in graphs:
            shutil.rmtree(folder)


def test_bad_input_starts_no_download(hub, tmp_path):
    assert "does not exist" in cli("locate", tmp_path / "gone.jpg", "dog", status=1).stderr
    wrong = [("the", {}), (None, {}), ("dog and window", {})]
    wrong += [("dog", each) for each in ({"device": "abacus"}, {"progress": 1}, {"mask": 1}, {"mask": "mask.jpg"})]
    for words, options in wrong:
        with pytest.raises(ValueError, match=r"Name the thing|must be|must end|does not know"):
            desktop_vlm.locate(disc(), words, **options)
    assert not hub.requests


def test_offline_it_says_how_to_get_the_detector(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    message = cli("locate", saved(disc(), tmp_path / "disc.png"), "dog", status=1).stderr
    assert "detr-resnet-50 is not on this computer" in message and "Unset HF_HUB_OFFLINE to get it" in message

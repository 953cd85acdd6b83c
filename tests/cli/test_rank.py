"""`rank`, as a command and as a function. What is better comes from people's ratings, or from how a copy was spoilt."""

import json
import shutil

import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

import desktop_vlm
from benchmarks.scoring.damage import on_a_table
from desktop_vlm.errors import UsageError
from desktop_vlm.folders.ratings import RatingReader
from desktop_vlm.pipelines.ranking.advice import Advice, advice
from tests.support.kept import link
from tests.support.processes import cli

HEADS = {"appeal", "sharpness", "exposure", "subject", "completeness", "category"}
SIDECAR = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="{}"/></rdf:RDF></x:xmpmeta>'
)


@pytest.fixture
def scorer(embedder, home, tmp_path_factory):
    """The vectors of its prompts are made once for all these tests."""
    (kept := tmp_path_factory.getbasetemp() / "ranking-prompts").mkdir(exist_ok=True)
    link(home / "cache" / "texts", kept)
    return embedder


@pytest.fixture
def shoot(data, tmp_path):
    """The three that people liked least and the three that they liked most, of every other photo."""
    rows = sorted(map(json.loads, (data / "quality/scores.jsonl").read_bytes().splitlines()), key=lambda r: r["image"])
    rows = sorted(rows[::2], key=lambda row: row["score"])
    (folder := tmp_path / "shoot").mkdir()
    for kind, chosen in (("poor", rows[:3]), ("good", rows[-3:])):
        for number, row in enumerate(chosen):
            shutil.copy(data / "quality" / row["image"], folder / f"{kind}{number}.jpg")
    return folder


def kinds(ranked):
    return [each.image[-9:-5] for each in ranked]


def test_the_command_ranks_as_people_do_and_its_stars_spare_a_persons_and_can_be_undone(scorer, shoot):
    (shoot / "good0.xmp").write_text(theirs := SIDECAR.format(1))
    (shoot / "cut.jpg").write_bytes((shoot / "good0.jpg").read_bytes()[:100])
    before = {path: path.read_bytes() for path in shoot.iterdir()}
    result = cli("rank", shoot, "--json", "--write", "xmp", status=1)
    *rows, bad = map(json.loads, result.stdout.splitlines())
    assert bad["image"].endswith("cut.jpg") and "cut.jpg" in bad["error"]
    assert [row["image"][-9:-5] for row in rows] == ["good"] * 3 + ["poor"] * 3
    assert all(set(row["heads"]) == HEADS for row in rows) and rows[0]["stars"] > rows[-1]["stars"]
    assert (shoot / "good0.xmp").read_text() == theirs
    assert RatingReader().read(shoot / rows[-1]["image"]).stars == rows[-1]["stars"]

    (alone,) = desktop_vlm.rank(rows[-1]["image"])
    assert (alone.score, alone.stars) == (rows[-1]["score"], rows[-1]["stars"])
    with pytest.raises(UsageError, match="at least two"):  # ours do not count
        desktop_vlm.rank(shoot, learn_stars=True)
    cli("undo")
    assert {path: path.read_bytes() for path in shoot.iterdir()} == before


def test_a_contrary_taste_is_learnt_on_any_scale_and_still_puts_spoilt_copies_lower(scorer, shoot, tmp_path):
    table, names = tmp_path / "mine.csv", sorted(path.name for path in shoot.iterdir())
    table.write_text("image,score\n" + "".join(f"shoot/{name},{900 if 'poor' in name else -3}\n" for name in names))
    ranked = desktop_vlm.rank(shoot, learn=table)
    assert kinds(ranked) == ["poor"] * 3 + ["good"] * 3
    for name in names:
        (shoot / name).with_suffix(".xmp").write_text(SIDECAR.format(5 if "poor" in name else 1))
    starred = desktop_vlm.rank(shoot, learn_stars=True)
    assert [each.image for each in starred] == [each.image for each in ranked]
    assert starred[0].stars >= 4 and starred[-1].stars <= 2

    (copies := tmp_path / "copies").mkdir()
    (photo := Image.open(shoot / "poor0.jpg")).save(copies / "sound.png")
    photo.filter(ImageFilter.GaussianBlur(2)).save(copies / "blurred.png")
    ImageEnhance.Brightness(photo).enhance(0.3).save(copies / "dark.png")
    ImageEnhance.Brightness(photo).enhance(2.5).save(copies / "bright.png")
    for learn in (None, table, shoot):
        best, *spoilt = desktop_vlm.rank(copies, learn=learn)
        assert best.image.endswith("sound.png") and not best.advice
        for each in spoilt:
            head = "sharpness" if each.image.endswith("blurred.png") else "exposure"
            assert each.heads[head] < 0.6 < best.heads[head]
            assert each.advice[0].split()[-1] + "png" in each.image


def test_focus_counts_at_the_subject_whose_place_and_cut_side_are_told(scorer, data, tmp_path):
    photo = Image.open(data / "questions/images/coco_000000372938.jpg")
    width, height = photo.size
    truck = (0.2546, 0.3701, 0.8277, 0.887)  # COCO's label
    corners = [edge * size for edge, size in zip(truck, photo.size * 2, strict=True)]
    ImageDraw.Draw(mask := Image.new("L", photo.size)).rectangle(corners, 255)
    mask, soft = mask.filter(ImageFilter.GaussianBlur(4)), photo.filter(ImageFilter.GaussianBlur(4.5))
    made = {
        "whole": photo,
        "shallow": Image.composite(photo, soft, mask),
        "missed": Image.composite(soft, photo, mask),
        "cut": photo.crop((round(0.54 * width), 0, width, height)),
        "sky": photo.crop((width // 30, height // 4, width // 4, height // 2)),  # below the wires, beside the tree
    }
    for name, image in made.items():
        image.save(tmp_path / f"{name}.png")
    whole, shallow, missed, cut, sky = (desktop_vlm.rank(tmp_path / f"{name}.png")[0] for name in made)
    assert shallow.heads["sharpness"] > 0.85 and missed.heads["sharpness"] < 0.6
    box = whole.subject_box
    centre = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    assert centre == pytest.approx(((truck[0] + truck[2]) / 2, (truck[1] + truck[3]) / 2), abs=0.15)
    assert box.bottom - box.top < 0.7
    assert (whole.cut_off, cut.cut_off) == ((), ("left",))
    assert cut.heads["completeness"] < 0.5 < whole.heads["completeness"]
    assert sky.heads["subject"] < 0.5 < whole.heads["subject"] and whole.heads["category"] == "vehicle"


def test_advice_can_use_the_embedder_too(scorer, data):
    page = Image.open(data / "documents/images/funsd_82092117.png")
    assert advice(on_a_table(page, ["right"], 0), scorer) == (Advice("cut-off", ("right",)),)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"learn": "absent.csv"}, "absent.csv cannot be read"),
        ({"learn": {"a.png": 3, "b.png": 3}}, "different ratings"),
        ({"learn": {"a.png": float("nan")}}, "a number for each"),
        ({"anno": [1]}, "--model"),
        ({"write": "txt"}, "xmp"),
    ],
)
def test_a_wrong_call_is_refused_before_any_download(options, words, tmp_path, home):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    with pytest.raises(UsageError, match=words):
        desktop_vlm.rank(tmp_path / "a.png", **options)
    assert not list(home.rglob("*siglip*"))

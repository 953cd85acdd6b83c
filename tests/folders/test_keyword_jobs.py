"""`caption --style tags` with SigLIP 2, and with a person's own list."""

# ruff: noqa: F811

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from desktop_vlm.cancel import Cancel
from desktop_vlm.cli import captioning
from desktop_vlm.cli.main import main
from desktop_vlm.folders import jobs, writing, xmp
from desktop_vlm.folders.changes import WriteOptions
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.folders.xmp import Fields
from desktop_vlm.history.database import Database
from desktop_vlm.pipelines.keywords import vectors
from desktop_vlm.pipelines.keywords.tagger import MOST_KEYWORDS
from desktop_vlm.pipelines.keywords.vocabulary import built_in
from tests.folders.tagged import DIGIKAM, KEYWORDS, LIGHTROOM, array, exiftool, packet  # noqa: F401
from tests.support.folder_jobs import FakeModel, fill, job_of, run, stand_in

TAGS = Question.of_style("tags")


@pytest.fixture
def caption(capsys, monkeypatch):
    """The command, in this process, with a language model that tells whether it was asked."""
    monkeypatch.setattr(captioning, "loaded", stand_in(model := FakeModel()))

    def call(*arguments, status=0):
        assert main(["caption", *map(str, arguments)]) == status
        return capsys.readouterr()

    call.model = model
    return call


@pytest.fixture
def shoot(tmp_path):
    (folder := tmp_path / "shoot").mkdir()
    pen = ImageDraw.Draw(picture := Image.new("RGB", (320, 240), "skyblue"))
    pen.rectangle((0, 180, 320, 240), "green")
    pen.rectangle((100, 105, 220, 195), "firebrick")
    pen.polygon([(88, 105), (160, 50), (232, 105)], "saddlebrown")
    pen.rectangle((148, 150, 172, 195), "saddlebrown")
    for left in (110, 185):
        pen.rectangle((left, 120, left + 25, 142), "white")
    picture.save(folder / "house.png")
    return folder


def test_the_shipped_vectors_are_the_models_for_every_word(embedder):
    shipped, texts = vectors.shipped(embedder.space), vectors.texts_of([vectors.NEUTRAL, *built_in().keywords])
    assert list(shipped) == texts, "run scripts/keyword_vectors.py"
    some = random.Random(0).sample(texts, 8)
    cosines = embedder.texts(some, Cancel()) @ np.stack(list(shipped.values())).T
    assert [texts[place] for place in cosines.argmax(1)] == some and cosines.max(1).min() > 0.995


def test_tags_need_no_language_model_and_their_tree_goes_to_xmp(with_embedder, caption, shoot, exiftool):
    Image.new("RGB", (64, 64), "white").save(shoot / "blank.png")
    (shoot / "house.xmp").write_bytes(packet(array("dc:subject", "Holiday")))
    assert "blank" in caption(shoot, "--style", "tags", "--write", "xmp").err
    tags = exiftool.tags((shoot / "house.xmp").read_bytes())
    assert {"Holiday", "house", "building"} <= {*tags[KEYWORDS]} and "structures" not in tags[KEYWORDS]
    assert {"Holiday", "structures|building|house"} <= {*tags[LIGHTROOM]}
    assert [path.split("|")[-1] for path in tags[LIGHTROOM]] == [*tags[KEYWORDS][1:], "Holiday"]
    assert not caption.model.asked and not (shoot / "blank.xmp").exists()
    assert not JobRequest((shoot,), (TAGS,)).may_need_model
    assert caption(shoot / "house.png", "--style", "tags", "--unchecked").out == "house, thing\n"


def test_a_list_in_another_language_gives_only_what_is_there(with_embedder, caption, shoot, tmp_path):
    (words := tmp_path / "list.txt").write_text("[Orte]\n\tGebäude\n\t\tHaus\n\tStrand\nHund\nPizza\n", "utf-8")
    assert caption(shoot / "house.png", "--keywords", words).out == "Haus, Gebäude\n"
    words.write_text("Hund, Pizza", "utf-8")
    row = json.loads(caption(shoot, "--keywords", words, "--json").out)
    assert (row["answer"], row["doubts"]) == ("", ["No keyword of your list fits this picture."])


def test_peoples_labels_are_among_the_keywords(with_embedder, with_detector, caption, data):
    labels = data / "objects" / "objects.jsonl"
    for row in map(json.loads, labels.read_text("utf-8").splitlines()[2:18:14]):
        words = json.loads(caption(labels.parent / row["image"], "--style", "tags", "--json").out)["answer"]
        words = words.lower().split(", ")
        assert {each["category"] for each in row["objects"] if each["area"] >= 0.1} <= {*words}
        assert {"pizza", "train", "bird", "toilet"}.isdisjoint(words) and 2 < len(words) <= MOST_KEYWORDS


def test_without_the_model_the_language_models_words_are_held_to_the_list(caption, tmp_path):
    folder = fill(tmp_path / "shoot", "hound.png")
    (words := tmp_path / "list.txt").write_text("Pets|Dog {hound}\nCat")
    assert caption(folder / "hound.png", "--keywords", words).out == "Dog, Pets\n"
    assert JobRequest((folder,), (TAGS,)).may_need_model


def test_a_bad_list_stops_the_command_before_any_work(caption, shoot):
    assert "none.txt" in caption(shoot, "--keywords", shoot / "none.txt", status=2).err and not caption.model.asked


def test_a_changed_list_is_another_job(database, tmp_path):
    def job(words):
        return jobs.resume_or_create(database, JobRequest((tmp_path,), (TAGS,), keywords=words), ["same"], Cancel())

    assert job("dog").id == job("dog").id != job("dog, cat").id
    assert jobs.get(database, job("dog").id).request.keywords == "dog"


def test_format_5_still_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.sqlite")) as sql:
        sql.executescript((Path(__file__).parents[1] / "samples" / "history-5.sql").read_text("utf-8"))
    with Database(tmp_path / "old.sqlite", pytest.fail) as database:
        stars, tags = jobs.listed(database, with_ratings=True)
        assert stars.can_undo and stars.job.request.is_ratings and jobs.newest(database).job == tags.job
        assert tags.job.request.keywords == "[Tiere]\n\tMöwe\n"
        assert tags.job.results.rows([1])[0].cells[0].details["parents"] == {"Möwe": ["Tiere"]}


def test_an_edited_keyword_keeps_its_place_in_the_tree(database, tmp_path, exiftool):
    job = job_of(database, folder := fill(tmp_path / "shoot", "dog.png"), TAGS, keywords="[Animals]|dog")
    run(job)
    job.results.edit(job.results.ids()[0], 0, "Rex, dog")
    list(writing.write(job, WriteOptions(("xmp",)), Cancel()))
    assert exiftool.tags((folder / "dog.xmp").read_bytes())[LIGHTROOM] == ["Rex", "Animals|dog"]


def test_paths_join_the_owners_trees_in_the_owners_spelling(exiftool):
    old = packet(array("dc:subject", "Coast", "Dog"), array("digiKam:TagsList", "Places/Coast", "Pets/Dog", kind="Seq"))
    new = Fields(keywords=("beach", "dog"), paths=(("places", "a/b", "beach"), ("animal", "dog")))
    tags = exiftool.tags(data := xmp.edit(old, new).data)
    assert tags[DIGIKAM] == ["Places/Coast", "Pets/Dog", "Places/a\N{DIVISION SLASH}b/beach"]
    assert tags[LIGHTROOM] == ["Places|Coast", "Pets|Dog", "Places|a\N{DIVISION SLASH}b|beach"]
    assert xmp.edit(data, new).data is None

"""Questions about things, through the command and the API, with the real models. Counts are from COCO's labels."""

import csv
import json
import shutil

import pytest
from PIL import Image, ImageDraw, ImageFilter

import desktop_vlm
from desktop_vlm import Message
from desktop_vlm.cli.main import main
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER
from desktop_vlm.pipelines.answers.offers import offered_model

NO_CAT = "I see no cat in this picture."


@pytest.fixture
def house(tmp_path):
    """A drawing of a red house, with no animal in it."""
    pen = ImageDraw.Draw(picture := Image.new("RGB", (640, 480), (135, 195, 240)))
    pen.rectangle((0, 360, 640, 480), fill=(60, 150, 60))
    pen.rectangle((200, 210, 440, 390), fill=(200, 40, 40))
    pen.polygon([(175, 210), (320, 100), (465, 210)], fill=(80, 50, 30))
    pen.rectangle((295, 300, 345, 390), fill=(70, 40, 20))
    for left in (220, 370):
        pen.rectangle((left, 240, left + 50, 285), fill="white")
    pen.ellipse((520, 30, 600, 110), fill=(255, 220, 30))
    picture.save(path := tmp_path / "house.png")
    return path


@pytest.fixture
def pets(data):
    """One dog and one cat on a couch."""
    return data / "questions" / "images" / "coco_000000219578.jpg"


def offers(answer):
    return list(filter(None, map(offered_model, answer.notices)))


@pytest.mark.parametrize("installed", [(), ("with_detector", "with_embedder")])
def test_an_absent_cat_is_denied_and_german_is_said_to_be_unknown(real, house, installed, request, capsys):
    for fixture in installed:
        request.getfixturevalue(fixture)
    questions = [
        "What is the cat doing?",
        "What colour is the house?",
        "Welche Farbe hat das Haus?",
        "Where is the dog?",
    ]
    assert main(["ask", str(house), *questions, "--model", real, "--max-tokens", "12", "--json"]) == 0
    cat, colour, german, dog = answers = [*map(json.loads, capsys.readouterr().out.splitlines())]
    assert (cat["answer"], cat["doubtful"], dog["answer"]) == (NO_CAT, False, "I see no dog in this picture.")
    assert "red" in colour["answer"].lower()
    told = [sum("only English" in notice for notice in answer["notices"]) for answer in answers]
    assert (told, german["doubtful"]) == ([0, 0, 1, 0], True)
    offered = [notice for answer in answers for notice in answer["notices"] if f"models get {DETECTOR}" in notice]
    assert ["167 MB" in notice for notice in offered] == ([] if installed else [True])


def test_counts_and_places_rest_on_the_detector(real, with_detector, pets, house):
    with desktop_vlm.load(real, device="cpu") as model:

        def ask(question, *pictures, **options):
            return model.generate([Message("user", question, pictures or [pets])], max_tokens=12, **options).answer()

        dogs = ask("How many dogs are there?")
        [dog] = dogs.evidence
        assert (dogs.text, dogs.new_tokens, dog.kind, dog.label) == ("1", 0, "object", "dog")
        assert dog.left < 0.3 < dog.right < 0.8
        assert ask("How many giraffes can you see?").text == "0"
        narrowed = ask("How many dogs are wearing hats?")
        assert narrowed.new_tokens and "cannot tell whether it fits" in narrowed.doubts[0]
        for question in ("Is there a dog?", "Where is the dog?"):
            assert ask(question).evidence == (dog,)
        both = ask("How many cats?", house, pets)
        assert (both.text, [each.picture for each in both.evidence]) == (
            "1 in all: 0 in picture 1, 1 in picture 2.",
            [1],
        )
        assert ask("What is the cat doing?", pets, house).new_tokens
        assert ask("What is the horse doing?", pets, house).text == "I see no horse in these pictures."
        assert ask("What is she wearing?", house).text == "I see no person in this picture."
        assert ask("What is he lying on?").new_tokens  # he may be the dog
        alone = ask("What is the horse doing?", checked=False)
        assert alone.new_tokens and not alone.evidence and "I see no" not in str((alone.text, alone.doubts))
        several = ask("What is the horse doing? And what colour is the couch?")
        assert several.new_tokens and several.doubts[0] == "I see no horse in this picture."
        told = model.chat(house, system="You are terse.").ask("What is the cat doing?", max_tokens=4)
        assert told.new_tokens and told.doubts[0] == NO_CAT


def test_a_folder_job_denies_counts_and_flags_a_forced_choice(real, with_detector, pets, house, tmp_path):
    shutil.copy(pets, tmp_path / "pets.jpg")
    asked = ["--ask", "What is the cat doing?", "--ask", "How many cats are there?", "--yes-no", "Is the cat asleep?"]
    table = tmp_path / "out.csv"
    assert main(["caption", str(tmp_path), *asked, "--out", str(table), "--model", real, "--max-tokens", "16"]) == 0
    drawn, photo = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert [drawn[question] for question in asked[1:4:2]] == [NO_CAT, "0"]
    assert drawn[asked[-1]] in ("yes", "no") and NO_CAT in drawn["review"]
    assert photo[asked[3]] == "1" and "I see no" not in str(photo)


def test_a_damaged_detector_is_a_notice_and_no_fault(tiny, detector_bundle, home, house):
    folder = home / "models" / DETECTOR
    folder.mkdir(parents=True)
    for file in filter(lambda each: each.is_file(), detector_bundle.settings.iterdir()):
        if file.suffix == ".safetensors":
            with (folder / file.name).open("wb") as zeros:
                zeros.truncate(file.stat().st_size)
        else:
            shutil.copy(file, folder)
    with desktop_vlm.load(tiny, device="cpu") as model:
        answer = model.chat(house).ask("How many cats are there?", max_tokens=2)
    assert (answer.new_tokens, offers(answer)) == (2, [])
    assert [each for each in answer.notices if each.startswith("DETR ResNet-50 could not be used")]


def test_tags_come_from_the_embedder_or_else_it_is_offered_once(tiny, pets, request):
    asked = [Message("user", "", [pets], style="tags")]
    with desktop_vlm.load(tiny, device="cpu") as model:
        first, second = (model.generate(asked, max_tokens=2).answer() for _ in range(2))
        assert (first.new_tokens, offers(first), offers(second)) == (2, [EMBEDDER], [])
    request.getfixturevalue("with_embedder")
    with desktop_vlm.load(tiny, device="cpu") as model:
        tags = model.generate(asked).answer()
        assert (tags.new_tokens, offers(tags)) == (0, []) and "dog" in tags.text.split(", ")
        assert model.generate(asked, max_tokens=2, checked=False).answer().new_tokens == 2


def test_a_question_about_a_spoilt_photo_says_what_is_wrong_with_it(tiny, pets):
    photo = desktop_vlm.open_image(pets)
    with desktop_vlm.load(tiny, device="cpu") as model:

        def told(image):
            chat = model.chat(image)
            answers = [chat.ask("What is this?", max_tokens=1) for _ in range(2)]
            return [tuple(each for each in answer.notices if each.startswith("The picture is")) for answer in answers]

        assert told(photo) == [(), ()]
        assert told(photo.filter(ImageFilter.GaussianBlur(8))) == [("The picture is blurred.",), ()]
        assert told(photo.point(lambda level: level // 8)) == [("The picture is too dark.",), ()]

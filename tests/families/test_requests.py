"""From what people type to the prompts of models that know fixed tasks, and from their coordinates to boxes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from desktop_vlm.families.family import Control, Tile
from desktop_vlm.families.paligemma import task
from desktop_vlm.families.registry import open_family
from desktop_vlm.styles import STYLES
from desktop_vlm.types import Box, Message
from tests.support.tiny_families import write_model


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    return lambda name: open_family(write_model(name, tmp_path_factory.mktemp("model")))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is this?", "caption en"),
        ("Please describe the photo.", "caption en"),
        ("describe it", "caption en"),
        ("Write a detailed description of this picture", "describe en"),
        ("Can you read the text in this screenshot?", "ocr"),
        ("What does it say?", "ocr"),
        ("Where’s the cat?", "detect cat"),
        ("Find my keys, a red mug and the dog in this photo.", "detect keys ; red mug ; dog"),
        ("Where is this?", "answer en Where is this?"),
        ("Where is the man going?", "answer en Where is the man going?"),
        ("Find out who wrote it", "answer en Find out who wrote it"),
        ("Describe the man's hat.", "answer en Describe the man's hat."),
        ("What is this made of?", "answer en What is this made of?"),
        ("How many\r\n  dogs?", "answer en How many dogs?"),
        ("answer in one word: is it red?", "answer en answer in one word: is it red?"),
        *((own, own) for own in ("caption es", "ocr", "answer fr Qui est-ce ?", "detect cat ; dog")),
    ],
)
def test_paligemmas_task_is_chosen_for_the_person(question, expected):
    assert task(question) == expected


def test_every_style_has_a_task_whatever_its_wording(family):
    messages = {name: [Message("user", "Other words", [[Tile(None, 1)]], style=name)] for name in STYLES}
    paligemma, blip = family("paligemma"), family("blip2-opt")
    assert [name for name in STYLES if blip.prompt(messages[name])[-1] == ""] == ["alt", "short", "detailed"]
    tasks = {name: paligemma.prompt(messages[name])[-1].removesuffix("\n") for name in STYLES}
    assert tasks.pop("tags") == "answer en What objects are in the image?"
    assert tasks == {"alt": "caption en", "short": "caption en", "detailed": "describe en", "text": "ocr"}


@given(st.text(min_size=1) | st.from_regex(r"(Find|where is|detect) [a-z ,;\n]{0,12}", fullmatch=True))
def test_a_task_is_one_line_and_never_detects_nothing(question):
    chosen = task(question)
    assert "\n" not in chosen
    assert not chosen.startswith("detect") or chosen == " ".join(question.split()) or all(chosen[7:].split(" ; "))


FOUND = "<loc0000><loc0256><loc0512><loc0768> cat ; <loc0768><loc1023><loc1000><loc0800><seg001><seg127> toy car"


def test_coordinates_become_boxes_and_words(family):
    reply = family("paligemma").reply(FOUND, is_whole=True)
    assert reply.boxes == (Box("cat", 0.25, 0, 0.75, 0.5), Box("toy car", 800 / 1024, 0.75, 1023 / 1024, 1000 / 1024))
    assert reply.text == "cat at the top; toy car at the bottom right"


def test_what_is_shown_only_grows_and_a_box_that_is_cut_off_is_dropped(family):
    paligemma, shown = family("paligemma"), ""
    tokens = FOUND.replace(">", ">|").replace(" ", "| ").split("|")
    for count in range(len(tokens) + 1):
        written = "".join(tokens[:count])
        assert paligemma.reply(written, is_whole=True).text.startswith(shown)
        assert (text := paligemma.reply(written, is_whole=False).text).startswith(shown)
        assert "<" not in (shown := text)
    assert len(paligemma.reply(FOUND[:60], is_whole=True).boxes) == 1


def test_one_shot_models_take_follow_ups_about_the_newest_picture(family):
    old, new = Tile(None, 1), Tile(None, 1)
    messages = [
        Message("user", "Who?", [[old]]),
        Message("assistant", "A man"),
        Message("user", "What animal?", [[new]]),
        Message("assistant", "a dog."),
        Message("user", "Wet?"),
    ]
    assert family("paligemma").prompt(messages) == [new, Control("<bos>"), "answer en Wet?\n"]
    asked = "Question: What animal? Answer: a dog. Question: Wet? Answer:"
    assert family("blip2-opt").prompt(messages) == [new, Control("</s>"), asked]
    assert family("blip2-flan-t5").prompt(messages) == [new, asked, Control("</s>")]


@pytest.fixture(scope="module")
def qwen(tmp_path_factory):
    folder = write_model("qwen3-vl", tmp_path_factory.mktemp("model"))
    (folder / "preprocessor_config.json").write_text('{"size": {"shortest_edge": 16384, "longest_edge": 4194304}}')
    return open_family(folder)


@given(st.integers(1, 1500), st.integers(1, 1500) | st.just(1))
def test_qwen_takes_any_shape_within_each_details_bound(qwen, width, height):
    for detail, most in (("low", 256), ("auto", 768)):
        _, tile, _ = qwen.split(Image.new("RGB", (width, height)), detail)
        assert 1 <= tile.tokens <= most
        assert tile.pixels.size == tile.tokens * 16 * 16 * 3

"""Wrong calls, stops that come early, and what is said beside an answer."""

import csv
import io
import threading
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import desktop_vlm
from desktop_vlm.errors import UsageError
from tests.support import pictures
from tests.support.processes import cli

BLANK = Image.new("RGB", (64, 64), "white")


@pytest.fixture
def model(tiny):
    with desktop_vlm.load(tiny, device="cpu", precision="f32") as loaded:
        yield loaded


def animation(path, first):
    """Its frames are all alike but for one pixel, so the first is the one that is read."""
    frames = [first.convert("RGB") for _ in range(3)]
    for index, frame in enumerate(frames[1:]):
        frame.putpixel((index, 0), tuple(level ^ 1 for level in frame.getpixel((index, 0))))
    frames[0].save(path, save_all=True, append_images=frames[1:])
    return path


def test_pictures_are_counted_before_any_is_read(model):
    unreadable = [b"not a picture"] * 41
    with pytest.raises(UsageError, match=r"123 pictures.*120 at once"):
        model.chat(unreadable, *unreadable, tuple(unreadable))
    chat = model.chat([BLANK] * 120)
    with pytest.raises(UsageError, match="121 pictures"):
        chat.add(b"not a picture")
    chat.ask("What?")
    chat.add(BLANK)  # the next question may bring its own


def test_also_counts_before_it_reads(hub):
    result = cli("ask", "none.jpg", "What?", *["--also", "none.jpg"] * 199, status=2)
    assert "That is 200 pictures" in result.stderr
    assert hub.requests == []


@pytest.mark.parametrize("name", ["model", "device", "precision", "cache", "progress"])
@pytest.mark.parametrize("value", [2.5, b"cpu", ["cpu"], np.zeros(2)])
def test_load_names_an_argument_of_the_wrong_type(hub, name, value):
    with pytest.raises(UsageError, match=f"^{name} must be"):
        desktop_vlm.load(**{name: value})
    assert hub.requests == []


def test_load_refuses_none():
    with pytest.raises(UsageError, match=r"^model must be .*, not None"):
        desktop_vlm.load(None)


def test_a_chat_names_an_argument_of_the_wrong_type(model):
    chat = model.chat(pictures.noise())
    for value in (b"low", {"a": 1}, np.zeros(2), io.StringIO()):
        for name in ("question", "max_tokens", "temperature", "seed", "choices", "whole_sentences"):
            with pytest.raises(UsageError, match=f"^{name} must be"):
                chat.ask(**{"question": "What?", name: value})
        with pytest.raises(UsageError, match=r"^detail must be"):
            chat.detail = value
    half = chat.ask("What?", max_tokens=np.int64(5), temperature=Fraction(1, 2), seed=1)
    assert half.text == model.chat(pictures.noise()).ask("What?", max_tokens=5, temperature=0.5, seed=1).text


@pytest.mark.parametrize("picture", [pictures.noise(), BLANK], ids=["noise", "blank"])
def test_a_stop_before_the_first_piece_ends_that_question_alone(model, picture):
    expected = model.chat(picture).ask("Two?", max_tokens=4)
    chat = model.chat(picture)
    stream = chat.stream("One?", max_tokens=4)
    (other := threading.Thread(target=chat.stop)).start()
    other.join()
    assert list(stream) == []
    assert (chat.answers[-1].text, chat.answers[-1].stop) == ("", "cancelled")
    chat.stop()  # with nothing asked
    chat.stream("Never read")
    chat.stop()
    later = chat.ask("Two?", max_tokens=4)
    assert (later.text, later.stop) == (expected.text, expected.stop)


def test_leaving_one_stream_does_not_stop_the_next(model):
    chat = model.chat(pictures.noise())
    first, second = chat.stream("One?"), chat.stream("Two?", max_tokens=4)
    next(first)
    first.close()
    list(second)
    assert (chat.answers[-1].new_tokens, chat.answers[-1].stop) == (4, "length")


def test_a_choice_about_a_blank_picture_is_one_of_them_and_a_guess(model):
    chat = model.chat(BLANK)
    for choices in (["yes", "no"], ["cat", "dog", "neither of the two that were named"]):  # and as a follow-up
        pieces = list(chat.stream("Which?", choices=choices))
        answer = chat.answers[-1]
        assert "".join(pieces) == answer.text
        assert answer.text in choices
        assert (answer.stop, answer.is_doubtful, answer.confidence) == ("blank", True, 0)
        assert answer.notices == ("The picture is blank, so this choice is a guess.",)
    assert "This picture is blank" in chat.ask("What?").text


def test_a_table_gets_a_choice_for_a_blank_picture(tiny, tmp_path):
    BLANK.save(tmp_path / "blank.png")
    result = cli("caption", tmp_path / "blank.png", "--yes-no", "A cat?", "--out", tmp_path / "t.csv", "--model", tiny)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as table:
        (row,) = csv.DictReader(table)
    assert row["A cat?"] in ("yes", "no")
    assert "this choice is a guess" in result.stderr


@pytest.mark.parametrize("first", [pictures.noise(), BLANK], ids=["noise", "blank"])
def test_a_picture_s_notices_come_with_the_first_answer_that_sees_it(model, first):
    picture = desktop_vlm.open_document(first, pages="1-2")  # which it does not have
    chat, notices = model.chat(picture), picture.notices
    assert len(notices) == 1
    stopped = chat.stream("Never mind")
    chat.stop()
    list(stopped)
    assert chat.ask("One?", max_tokens=2).notices == notices
    assert chat.ask("Two?", max_tokens=2).notices == ()
    for _ in chat.answers:
        chat.undo()
    assert chat.ask("Three?", max_tokens=2).notices == notices


def test_a_notice_names_its_picture_among_several_with_the_same_pixels(model, tmp_path):
    scan = animation(tmp_path / "scan.png", pictures.noise())
    chat = model.chat(scan, pictures.noise())
    for _ in range(2):
        assert chat.ask("What?", max_tokens=2).notices == (
            f"For the picture {scan}: Only frame 1 of 3 of the animation was read.",
        )
        chat.undo()


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_ask_tells_what_was_not_read_and_what_was_cut_off(tiny, tmp_path, options):
    scan = animation(tmp_path / "scan.png", pictures.noise())
    told = cli("ask", scan, "What?", "--model", tiny, "--max-tokens", 2, *options).stderr.splitlines()
    assert {"Only frame 1 of 3 of the animation was read.", "The answer was cut off at the length limit."} <= set(told)

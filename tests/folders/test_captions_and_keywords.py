import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.folders.captions import compose, keywords, merge_keywords


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Houses, trees, plants, grass, Trees.", ["houses", "trees", "plants", "grass"]),
        ("1. A blue rectangle.\n2) **Red** \n- the Eiffel Tower", ["blue rectangle", "red", "Eiffel Tower"]),
        ("The main objects in this image are a cat, a TV and a lamp, etc.", ["cat", "TV", "lamp"]),
        ("Here are the objects: 'dog'; and salt and pepper", ["dog", "salt and pepper"]),
        ("In this image we can see a 1,000 euro note, a 3.5 mm jack.", ["1,000 euro note", "3.5 mm jack"]),
        (
            "The image shows a reptile, likely a crocodile, which is it. It has a long, slender body with a tail.",
            ["reptile", "crocodile", "slender body"],
        ),
        ("Dining table, with a cloth, allowing for a meal", ["dining table"]),
        ("猫、沙发。", ["猫", "沙发"]),
        ("..., -, I,", []),
    ],
)
def test_an_answer_becomes_keywords(answer, expected):
    assert list(keywords(answer)) == expected


def test_an_answer_that_was_cut_off_loses_its_last_piece():
    assert keywords("cat, cat, cat, sofa, lam", is_cut_off=True) == ("cat", "sofa")


def test_keywords_that_differ_in_case_or_composition_are_one():
    assert merge_keywords(["Café", ""], ["cafe\u0301", "cafe"]) == ("Café", "cafe")


@given(st.text())
def test_keywords_are_single_trimmed_lines(answer):
    assert all(word == " ".join(word.split()) != "" for word in keywords(answer))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (" A cat. ", {}, "A cat."),
        ("A cat.", {"trigger": "ohwx,"}, "ohwx, A cat."),
        ("ohwx, A cat.", {"trigger": "ohwx"}, "ohwx, A cat."),
        ("A cat.", {"trigger": "ohwx", "prefix": "Photo:", "suffix": "Film grain."}, "ohwx, Photo: A cat. Film grain."),
        ("A cat.", {"suffix": ", 35 mm"}, "A cat, 35 mm"),
        ("mat, Cat", {"trigger": "cat", "prefix": "photo,", "suffix": ", 4k", "tags": True}, "cat, photo, mat, 4k"),
        (" ", {"trigger": "ohwx"}, ""),
    ],
)
def test_a_caption_is_composed(text, options, expected):
    assert compose(text, **options) == expected

"""From the words that people type to a detector's labels."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.errors import UsageError
from desktop_vlm.pipelines.boxes import place_of
from desktop_vlm.pipelines.thing_words import LABELS, named, phrases_of, rivals_of
from desktop_vlm.types import Box


def things(words):
    return [named(phrase) for phrase in phrases_of(words)]


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("the dogs", {"dog"}),
        ("A Sofa", {"couch"}),
        ("PEOPLE", {"person"}),
        ("cars and bikes", {"car", "bicycle", "motorcycle"}),
        ("Where's the TV?", {"tv"}),
        ("all of the hot-dogs", {"hot dog"}),
        ("teddies, knives, buses or wine glasses", {"teddy bear", "knife", "bus", "wine glass"}),
        ("an apple & an orange", {"apple", "orange"}),
        ("microwave oven", {"microwave"}),
        ("the parking meter in this picture", {"parking meter"}),
    ],
)
def test_everyday_words_mean_just_their_labels(words, wanted):
    assert {label for thing in things(words) for label in thing.labels} == wanted
    assert all(thing.is_exact for thing in things(words))


@pytest.mark.parametrize(
    ("words", "label"),
    [
        ("the red car", "car"),
        ("women", "person"),
        ("a dog bowl", "bowl"),
        ("the cat on the bed", "cat"),
        ("a black and white cat", "cat"),
        ("the man riding a horse", "person"),
        ("a woman holding umbrellas", "person"),
        ("the dog sleeping", "dog"),
        ("a wooden dining table", "dining table"),
        ("slices of pizza", "pizza"),
        ("the left sheep", "sheep"),
        ("a table", "dining table"),
    ],
)
def test_words_that_say_more_or_less_than_a_label_are_not_exact(words, label):
    (thing,) = things(words)
    assert thing.labels == (label,) and not thing.is_exact


@pytest.mark.parametrize(
    "words", ["unicorn", "a hat", "glasses", "car door", "the dog's collar", "apple pudding", "犬"]
)
def test_other_things_have_no_label(words):
    assert things(words)[0].labels == ()


@pytest.mark.parametrize(
    ("words", "description", "positions"),
    [
        ("the man on the left", "man", ("left",)),
        ("the rightmost red car", "red car", ("right",)),
        ("a window in the top left-hand corner", "window", ("top", "left")),
        ("a top hat", "top hat", ()),
        ("a tank top", "tank top", ()),
        ("the car to the left of the bus", "car to the left of the bus", ()),
        ("कुत्ता", "कुत्ता", ()),
    ],
)
def test_a_position_is_parted_from_the_description(words, description, positions):
    (thing,) = things(words)
    assert (thing.description, thing.positions) == (description, positions)


def test_a_colour_or_a_kind_of_person_has_rivals():
    assert "blue car" in rivals_of("red car") and "woman in a hat" in rivals_of("man in a hat")
    assert rivals_of("big orange") == rivals_of("old car") == []


def test_every_label_finds_itself():
    assert all(things(f"The {label}")[0].labels == (label,) for label in LABELS)


@given(st.text() | st.lists(st.sampled_from(["the", "and", "dog", "on", "left", ",", "of", "\ud800"])).map(" ".join))
def test_any_text_gives_things_or_a_message(words):
    try:
        assert all(thing.noun and set(thing.labels) <= set(LABELS) for thing in things(words))
    except UsageError as error:
        assert "Name the thing" in str(error)


@pytest.mark.parametrize(
    ("edges", "place"),
    [
        ((0, 0, 0.2, 0.3), "at the top left"),
        ((0.7, 0.1, 1, 0.9), "on the right"),
        ((0.4, 0.4, 0.6, 0.7), "in the middle"),
        ((0.4, 0.7, 0.6, 1), "at the bottom"),
        ((0, 0, 1, 0.3), "across the top"),
        ((0.05, 0, 1, 0.9), "over most of the picture"),
    ],
)
def test_a_box_has_a_place_in_words(edges, place):
    assert place_of(Box("", *edges)) == place

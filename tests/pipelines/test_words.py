"""From the words that people type to a detector's labels."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.errors import UsageError
from desktop_vlm.families.registry import open_predictor
from desktop_vlm.pipelines import locate
from desktop_vlm.pipelines.locate import parse_query, phrases_of
from tests.support.detector import detector_bundle  # noqa: F401  (a fixture)


@pytest.fixture(scope="module")
def labels(detector_bundle):  # noqa: F811
    return open_predictor(detector_bundle.settings).labels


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
    ],
)
def test_everyday_words_are_understood_without_remark(labels, words, wanted):
    query = parse_query(phrases_of(words), labels)
    assert (query.labels, query.notices) == (wanted, ())


@pytest.mark.parametrize(
    ("words", "label"),
    [("the red car", "car"), ("women", "person"), ("a dog bowl", "bowl"), ("the cat on the bed", "cat")],
)
def test_what_cannot_be_told_apart_is_reported(labels, words, label):
    query = parse_query(phrases_of(words), labels)
    assert query.labels == {label} and f"any {label}" in query.notices[0]


@pytest.mark.parametrize("words", ["unicorn", "a hat", "glasses", "car door", "dogs and trees", "N/A", "犬"])
def test_an_unknown_thing_is_refused_with_the_list(labels, words):
    with pytest.raises(UsageError, match=r"does not know .* airplane, apple, .* zebra"):
        parse_query(phrases_of(words), labels)


def test_every_label_finds_itself_and_every_listed_word_has_a_label(labels):
    assert all(parse_query(phrases_of(f"The {label}"), labels).labels == {label} for label in labels)
    assert {*locate._SYNONYMS, *locate._NEAR_WORDS} <= set(labels)


@given(st.text() | st.lists(st.sampled_from(["the", "and", "dog", "on", "s", ",", "of", "\ud800"])).map(" ".join))
def test_any_text_gives_labels_or_a_message(labels, words):
    try:
        assert set() < parse_query(phrases_of(words), labels).labels <= set(labels)
    except UsageError as error:
        assert "Name the thing" in str(error) or "does not know" in str(error)

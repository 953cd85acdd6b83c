"""Expected values are worked by hand from each metric's published definition."""

import math
import random

import pytest

from benchmarks.scoring import estimates, metrics
from benchmarks.scoring.cider import Cider


@pytest.mark.parametrize(
    ("answer", "labels", "expected"),
    [
        (" Two.", ["2"], 1),
        ("None.", ["0"], 1),
        ("A log.", ["tree", "log"], 1),
        ("T-shirt", ["t shirt"], 1),
        ("1,000", ["1000"], 1),
        ("dont", ["don't"], 1),
        ("2.5", ["25"], 0),
        ("Trees.", ["tree"], 0),
        ("A tall tree.", ["tree"], 0),
        ("", ["tree"], 0),
    ],
)
def test_a_photo_answer_must_match_once_normalised(answer, labels, expected):
    assert metrics.vqa_match(answer, labels) == expected


@pytest.mark.parametrize(
    ("answer", "means"),
    [("Yes.", "yes"), ("No, a cat.", "no"), ("There is not.", "no"), ("A nose. Not two.", "yes"), ("", None)],
)
def test_presence_is_read_from_the_first_sentence(answer, means):
    assert [label for label in ("yes", "no") if metrics.presence(answer, [label])] == ([means] if means else [])


@pytest.mark.parametrize(
    ("answer", "label", "expected"),
    [
        ("105.", "100", 1),
        ("95", "100", 1),
        ("105.1", "100", 0),
        ("100", "95", 0),  # 5% of the label, not of the answer
        ("-2.05", "-2", 1),
        ("0.0", "0", 1),
        ("0.01", "0", 0),
        ("43%.", "43", 1),
        ("43%", "0.43", 1),
        ("43", "0.43", 0),
        ("teal blue.", "Teal Blue", 1),
        ("Blue", "Teal Blue", 0),
        ("5", "inf", 0),
    ],
)
def test_a_chart_number_may_be_five_percent_off(answer, label, expected):
    assert metrics.relaxed_accuracy(answer, [label]) == expected


def test_a_receipt_field_must_be_exact_but_anls_credits_a_near_miss():
    assert metrics.exact_field("Segi Cash & Carry Sdn.Bhd.", ["SEGI CASH & CARRY SDN. BHD."]) == 1
    assert metrics.exact_field("9.00.", ["RM9.00", "9.00"]) == 1
    assert metrics.exact_field("900", ["9.00"]) == 0
    assert metrics.anls("Kitten", ["dog", "sitting"]) == pytest.approx(1 - 3 / 7)
    assert metrics.anls("abxy", ["abcd"]) == 0  # the distance must be under a half


def test_cider_weighs_rare_words_clips_repeats_and_penalises_length():
    cider = Cider([["a red bus stops"], ["a dog"]])  # "a" is in every picture, so weighs 0; all else weighs log 2
    assert cider("A red bus stops.", ["a red bus stops"]) == pytest.approx(10)
    assert cider("A red bus stops.", ["a red bus stops", "a dog"]) == pytest.approx(5)
    assert cider("a", ["a dog"]) == cider("", ["a dog"]) == 0
    # Cosines: 2 of 3 words, 1 of 3 pairs, nothing longer. Two words short.
    cosines = 2 / math.sqrt(2 * 3) + 1 / math.sqrt(3)
    assert cider("red bus", ["a red bus stops"]) == pytest.approx(10 / 4 * cosines * math.exp(-4 / 72))
    # The second "dog" adds to the norm and not to the product.
    assert cider("dog dog", ["a dog"]) == pytest.approx(10 / 4 / 2)


def test_auroc_counts_ordered_pairs_and_half_of_the_ties():
    assert estimates.auroc([0.9, 0.5, 0.2], [0.5, 0.1]) == pytest.approx(4.5 / 6)
    assert estimates.threshold([0.9, 0.8, 0.7, 0.2], [0.6, 0.5, 0.1]) == 0.7


def test_the_interval_is_that_of_the_pictures_not_of_their_questions():
    values = [random.Random(seed).gauss(0, 1) for seed in range(200)]
    mean = sum(values) / 200
    margin = 1.96 * math.sqrt(sum((value - mean) ** 2 for value in values)) / 200
    for copies in (1, 4):  # asking the same thing again tells nothing new
        low, high = estimates.interval([[value] * copies for value in values])
        assert (low, high) == pytest.approx((mean - margin, mean + margin), abs=0.1 * margin)

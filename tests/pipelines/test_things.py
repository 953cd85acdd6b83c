"""Presence and counts from a detector's findings, and choosing among its boxes."""

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.pipelines.boxes import ScoredBox
from desktop_vlm.pipelines.locate.choosing import by_landmark, by_position
from desktop_vlm.pipelines.thing_words import named
from desktop_vlm.pipelines.things import Things
from desktop_vlm.types import Box, Finding
from tests.support.pictures import disc

LEFT, MIDDLE, RIGHT = (ScoredBox("person", left, 0.2, left + 0.2, 0.9, 0.99) for left in (0, 0.3, 0.75))


def things(*found):
    findings = [Finding("object", Box(label, *edges), confidence) for label, confidence, *edges in found]
    return Things(read_picture(disc()), findings, None, Cancel())


def test_a_part_or_a_second_name_of_a_thing_is_not_counted_but_a_child_before_a_parent_is():
    whole, part, apart = (0.1, 0.1, 0.5, 0.9), (0.2, 0.5, 0.4, 0.9), (0.6, 0.1, 0.9, 0.9)
    count = things(("dog", 0.99, *whole), ("dog", 0.9, *part), ("dog", 0.98, *apart)).count("dogs")
    assert (len(count.boxes), count.is_sure) == (2, True)
    assert len(things(("bicycle", 0.99, *whole), ("motorcycle", 0.98, *whole)).count("bikes").boxes) == 1
    assert len(things(("person", 0.999, *whole), ("person", 0.99, *part)).count("people").boxes) == 2
    assert not things(("dog", 0.99, *whole), ("dog", 0.75, *apart)).count("dogs").is_sure


def test_the_detector_alone_denies_and_counts_only_what_it_knows():
    seen = things(("person", 0.99, 0, 0, 1, 1), ("cup", 0.7, 0, 0, 0.1, 0.1))
    verdicts = [each.verdict for each in seen.look_all(["a woman", "the cat", "cup", "a window", "table"])]
    assert verdicts == ["present", "absent", "unsure", "unsure", "unsure"]
    assert [seen.count(phrase) for phrase in ("men", "red cups", "windows")] == [None] * 3
    assert Things(read_picture(disc()), None, None, Cancel()).look("cat").verdict == "unsure"


@pytest.mark.parametrize(
    ("phrase", "chosen"),
    [
        ("the man on the left", [LEFT]),
        ("the people on the left", [LEFT, MIDDLE]),
        ("the person in the middle", [MIDDLE]),
        ("the man riding a horse", [MIDDLE]),
        ("the woman to the right of the horse", [RIGHT]),
    ],
)
def test_a_position_or_a_neighbour_chooses(phrase, chosen):
    thing, boxes = named(phrase), [LEFT, MIDDLE, RIGHT]
    if thing.landmark:
        boxes = by_landmark(boxes, [Box("horse", 0.19, 0.5, 0.65, 1)], thing.side)
    assert by_position(boxes, thing) == chosen

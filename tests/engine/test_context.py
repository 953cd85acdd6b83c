import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.engine.prompts import fit, remembered
from desktop_vlm.errors import Error
from desktop_vlm.types import Message


def length(turns):
    return sum(100 * len(turn.pictures) + len(turn.text) for turn in turns)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 300)), max_size=30))
def test_the_question_and_the_newest_pictures_always_stay_and_fit(shapes):
    turns, dropped = [], 0
    for index, (count, letters) in enumerate([(1, 5), *shapes]):
        turns.append(Message("user", "x" * letters, [f"{index}.{n}" for n in range(count)]))
        before, dropped = dropped, fit(turns, dropped, length, context=1000, answer_tokens=200)
        kept = remembered(turns, dropped)
        assert length(kept) <= 800
        assert dropped == before or length(remembered(turns, before)) > 800
        assert [turn.text for turn in kept] == [turn.text for turn in turns[dropped:]]
        assert [key for turn in kept for key in turn.pictures][-1] == [key for turn in turns for key in turn.pictures][
            -1
        ]


def test_a_question_that_cannot_fit_says_how_long_it_is():
    with pytest.raises(Error, match=r"1,100 tokens.*holds 1,000"):
        fit([Message("user", "x" * 1000, ["a"])], 0, length, context=1000, answer_tokens=10)

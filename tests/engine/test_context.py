import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.engine.messages import PromptTurn
from desktop_vlm.engine.prompts import fit, remembered
from desktop_vlm.errors import Error


def length(turns):
    return sum(100 * len(turn.pictures) + len(turn.question) for turn in turns)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 300)), max_size=30))
def test_the_question_and_the_newest_pictures_always_stay_and_fit(shapes):
    turns, forgotten = [], 0
    for index, (count, letters) in enumerate([(1, 5), *shapes]):
        turns.append(PromptTurn([f"{index}.{n}" for n in range(count)], "x" * letters))
        before, forgotten = forgotten, fit(turns, forgotten, length, context=1000, answer_tokens=200)
        kept = remembered(turns, forgotten)
        assert length(kept) <= 800
        assert forgotten == before or length(remembered(turns, before)) > 800
        assert [turn.question for turn in kept] == [turn.question for turn in turns[forgotten:]]
        assert [key for turn in kept for key in turn.pictures][-1] == [key for turn in turns for key in turn.pictures][
            -1
        ]


def test_a_question_that_cannot_fit_says_how_long_it_is():
    with pytest.raises(Error, match=r"1,100 tokens.*holds 1,000"):
        fit([PromptTurn(["a"], "x" * 1000)], 0, length, context=1000, answer_tokens=10)

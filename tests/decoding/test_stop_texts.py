import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.decoding.sampling import Sampling
from desktop_vlm.decoding.stop_texts import StopFilter
from desktop_vlm.errors import UsageError


@given(st.lists(st.text("ab\n", max_size=4)), st.lists(st.text("ab\n", min_size=1, max_size=3), max_size=3))
def test_however_it_is_cut_up_a_text_ends_before_the_first_stop_that_is_complete(pieces, stops):
    text = expected = "".join(pieces)
    for end in range(len(text) + 1):
        if found := [stop for stop in stops if text[:end].endswith(stop)]:
            expected = text[: end - max(map(len, found))]
            break
    stream = StopFilter(stops)
    assert "".join(map(stream.add, pieces)) + stream.add("", is_last=True) == expected


@pytest.mark.parametrize("stop", [3, [None], ["x"] * 33, ["x" * 201]])
def test_other_stops_are_refused(stop):
    with pytest.raises(UsageError, match="stop must be"):
        Sampling(stop=stop)

"""The share of a job's last pictures that each worker gets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.ray.shares import Load, share


@pytest.mark.parametrize(
    ("unsent", "own", "other", "expected"),
    [
        (10, Load(0, 0, 0), Load(0, 0, 0), 5),
        (10, Load(0, 0, 0), Load(8, 5, 0), 9),  # nobody has been timed, so all of the other's are still to do
        (12, Load(0, 0, 3), Load(0, 0, 1), 9),  # both then take 3 s
        (12, Load(0, 0, 1), Load(0, 0, 3), 3),
        (8, Load(0, 0, 1), Load(8, 6, 1), 5),  # the other has two left
        (4, Load(8, 0, 1), Load(0, 0, 1), 0),
    ],
)
def test_two_workers_finish_together(unsent, own, other, expected):
    assert share(unsent, own, [own, other]) == expected


LOADS = st.builds(Load, st.integers(0, 16), st.floats(0, 1e4), st.just(0) | st.floats(1e-3, 1e4))


@given(st.integers(1, 10**6), LOADS, st.lists(LOADS, max_size=8))
def test_an_idle_worker_always_gets_some_of_what_there_is(unsent, load, others):
    idle = load._replace(pictures=0)
    assert 1 <= share(unsent, idle, [idle, *others]) <= unsent

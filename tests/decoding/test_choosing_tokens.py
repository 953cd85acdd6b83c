import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.decoding.sampling import Sampling, log_softmax
from desktop_vlm.errors import UsageError

CHANCES = [0.1, 0.4, 0.2, 0.3]
LOGITS = np.log(CHANCES, dtype=np.float32) + 7


def draws(sampling, count, logits=LOGITS):
    return [sampling.choose(logits, step) for step in range(count)]


def test_the_default_is_greedy():
    assert set(draws(Sampling(), 20)) == {1}


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, [1, 4, 2, 3]),
        ({"temperature": 0.5}, [1, 16, 4, 9]),
        ({"temperature": 2}, [1, 2, 2**0.5, 3**0.5]),
        ({"temperature": 1e-300}, [0, 1, 0, 0]),
        ({"top_k": 1}, [0, 1, 0, 0]),
        ({"top_k": 2}, [0, 4, 0, 3]),
        ({"top_k": 99}, [1, 4, 2, 3]),
        ({"top_p": 1e-9}, [0, 1, 0, 0]),
        ({"top_p": 0.69}, [0, 4, 0, 3]),
        ({"top_p": 0.71}, [0, 4, 2, 3]),
        ({"top_k": 3, "top_p": 0.75}, [0, 4, 0, 3]),  # 7/9 of what top-k leaves
        ({"temperature": 0.5, "top_p": 0.5}, [0, 1, 0, 0]),  # 16/30 after temperature
    ],
)
def test_evenly_spread_draws_give_the_exact_distribution(monkeypatch, options, weights):
    points = iter((np.arange(1000) + 0.5) / 1000)
    monkeypatch.setattr(np.random, "default_rng", lambda _: SimpleNamespace(random=lambda: next(points)))
    counts = np.bincount(draws(Sampling(**{"temperature": 1, **options}), 1000), minlength=4)
    assert counts == pytest.approx(1000 * np.array(weights) / sum(weights), abs=1)
    assert list(counts > 0) == [weight > 0 for weight in weights]


def test_successive_steps_are_independent_draws():
    tokens = np.array(draws(Sampling(temperature=1, seed=0), 4000))
    pairs = np.bincount(4 * tokens[::2] + tokens[1::2], minlength=16)
    expected = 2000 * np.outer(CHANCES, CHANCES).ravel()
    assert ((pairs - expected) ** 2 / expected).sum() < 37.7  # chi-squared, 15 degrees of freedom, p = 0.001


def test_a_seed_fixes_the_draws():
    same, again, other, free, free_again = (draws(Sampling(temperature=1, seed=s), 60) for s in (0, 0, 1, None, None))
    assert same == again != other and free != free_again


def test_seeding_keeps_a_chosen_seed_and_otherwise_picks_a_new_one():
    assert Sampling(seed=0).seeded().seed == 0
    assert len({Sampling(temperature=1).seeded().seed for _ in range(3)}) == 3


@given(
    st.lists(st.floats(-1e4, 1e4, width=32) | st.just(-math.inf), max_size=30),
    st.floats(0, 100),
    st.floats(0, 1, exclude_min=True),
    st.integers(1, 40),
    st.integers(0),
)
def test_the_choice_is_always_possible_and_among_the_top_k(values, temperature, top_p, top_k, seed):
    values = [*values, 0.0]
    token = Sampling(9, temperature, top_p, top_k, seed).choose(np.array(values, np.float32), 0)
    assert values[token] > -math.inf and sum(value > values[token] for value in values) < top_k


@pytest.mark.parametrize("shift", [0, 500, -500])
def test_log_probabilities_do_not_overflow(shift):
    found = log_softmax(LOGITS + shift).tolist()
    assert found == pytest.approx([math.log(chance) for chance in CHANCES], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("max_tokens", [0, 1.5, None, "5"]),
        ("temperature", [-0.1, 101, math.nan, math.inf, 10**400]),
        ("top_p", [0, 1.01, math.nan]),
        ("top_k", [-1, 0.5]),
        ("seed", [-1, 0.5, -(10**400)]),
    ],
)
def test_options_out_of_range_are_named(name, values):
    for value in values:
        with pytest.raises(UsageError, match=f"^{name} must be"):
            Sampling(**{name: value})

"""An encoder's attention in bytes, against NumPy in f64."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from desktop_vlm.graph import quantise
from desktop_vlm.graph.attention import full_attention
from tests.support.sites import error

# Rounding loses 0.014 of the values and 0.008 of the odds, and scores of size 1 are out by 0.015. Together, 0.022.
TOLERANCE = 0.03


def normal(batch, positions, heads, size):
    return np.random.default_rng(0).normal(size=(batch, positions, 3, heads, size)).astype(np.float32)


def attended(compiled, qkv, threads=1, **options):
    batch, positions, _, heads, size = qkv.shape
    run = compiled(lambda x: full_attention(x, heads), 3 * heads * size, threads, **options)
    return run(qkv.reshape(batch, positions, -1)).reshape(batch, positions, heads, size)


def defined(qkv):
    query, key, value = qkv.astype(float).transpose(2, 0, 3, 1, 4)
    scores = query @ key.swapaxes(2, 3) / np.sqrt(query.shape[-1])
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return (odds / odds.sum(-1, keepdims=True) @ value).swapaxes(1, 2)


@settings(max_examples=30)
@given(st.integers(1, 2), st.integers(1, 300), st.integers(1, 3), st.integers(3, 128))
@example(1, 1024, 2, 64)
@example(1, 129, 1, 128)
@example(1, 9, 1, 130)  # too large, so left to the runtime
def test_any_shape(compiled, batch, positions, heads, size):
    qkv = normal(batch, positions, heads, size)
    found, expected = attended(compiled, qkv), defined(qkv)
    by_chance = 0.03  # a few results may be small, as their terms cancel
    assert np.linalg.norm(found - expected) < TOLERANCE * np.linalg.norm(expected) + by_chance


@pytest.mark.parametrize("sharpness", [0, 0.01, 8])
def test_even_odds_and_sharp_ones(compiled, sharpness):
    qkv = normal(1, 300, 2, 64)
    qkv[:, :, 0] *= sharpness
    assert error(attended(compiled, qkv), defined(qkv)) < TOLERANCE * max(1, sharpness / 3)


@pytest.mark.parametrize("sign", [1, -1])
def test_no_sum_overflows_when_every_code_is_the_greatest(compiled, sign):
    qkv = np.full((1, 300, 3, 1, 128), 5, np.float32)
    qkv[:, :, 1:] *= sign
    qkv[:, 200:, 1:] *= -1
    assert error(attended(compiled, qkv), defined(qkv)) < TOLERANCE


@pytest.mark.parametrize("filled", [1, 2, 3, 8, 32, 64])
def test_no_sum_overflows_when_each_side_is_the_image_of_the_other(compiled, filled):
    """Once turned, queries and keys are gathered in `filled` places of a run; and so are the odds and the values."""
    chosen = np.isin(np.arange(64), np.argsort(np.arange(64) // 2 % 2, kind="stable")[:filled])
    query = quantise.turn_for_runs(np.eye(64, dtype=np.float32)) @ chosen * 20
    qkv = np.zeros((1, 128, 3, 1, 64), np.float32)
    qkv[0, :, 0, 0], qkv[0, :64, 1, 0][chosen], qkv[0, 64:, 1, 0][chosen] = query, query, -query
    qkv[0, :64, 2, 0][chosen] = values = (-1.0) ** np.arange(64)
    assert np.allclose(attended(compiled, qkv), values, atol=TOLERANCE)


def test_what_all_keys_share_costs_no_digits(compiled):
    qkv = normal(1, 100, 1, 72)
    qkv[:, :, 1] += 100 * qkv[:, :1, 2]
    assert error(attended(compiled, qkv), defined(qkv)) < TOLERANCE


def test_what_all_values_share_costs_no_digits(compiled):
    qkv = normal(1, 100, 1, 72)
    qkv[:, :, 2] += 100
    assert error(attended(compiled, qkv) - 100, defined(qkv) - 100) < TOLERANCE


def test_padding_takes_no_odds_from_keys_that_all_score_far_below_zero(compiled):
    qkv = normal(1, 130, 1, 64)
    qkv[:, :, 0], qkv[:, :, 1], qkv[:, 128:, 1] = 1, 0, -20
    assert error(attended(compiled, qkv), defined(qkv)) < TOLERANCE


def test_a_large_channel_of_values_does_not_drown_the_others(compiled):
    qkv = normal(1, 50, 1, 64)
    qkv[:, :, 2, :, 0] *= 1e4
    assert error(attended(compiled, qkv)[..., 1:], defined(qkv)[..., 1:]) < TOLERANCE


def test_zeros_give_zeros(compiled):
    assert not attended(compiled, np.zeros((1, 9, 3, 2, 24), np.float32)).any()


@pytest.mark.parametrize("part", range(3))
@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_a_value_that_is_not_finite_shows(compiled, part, fault):
    qkv = normal(1, 9, 2, 24)
    qkv[0, 4, part, 1, 3] = fault
    found = attended(compiled, qkv)
    assert not np.isfinite(found[0, 4, 1, 3])
    assert np.isfinite(found[:, :, 0]).all()


def test_threads_and_instruction_sets_change_no_bit(compiled):
    qkv = normal(2, 300, 3, 72)
    assert np.array_equal(attended(compiled, qkv, threads=3), attended(compiled, qkv, instructions="avx2"))


@pytest.mark.parametrize("heads", [0, 1, 7])
def test_heads_that_do_not_fit_are_refused(compiled, heads):
    run = compiled(lambda x: x.kernel("Attention", np.array(heads, np.int32), width=200), 600)
    with pytest.raises(Exception, match="do not fit"):
        run(np.zeros((1, 2, 600)))

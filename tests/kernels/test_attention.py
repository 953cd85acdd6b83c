"""An encoder's attention in 16 bits, against NumPy in f64."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from desktop_vlm.graph.attention import full_attention
from tests.support.sites import error

TOLERANCE = 0.003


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
@given(st.integers(1, 2), st.integers(1, 300), st.integers(1, 3), st.integers(1, 128))
@example(1, 1024, 2, 64)
@example(1, 129, 1, 128)
@example(1, 9, 1, 130)  # too large, so left to the runtime
def test_any_shape(compiled, batch, positions, heads, size):
    qkv = normal(batch, positions, heads, size)
    assert error(attended(compiled, qkv), defined(qkv)) < TOLERANCE


@pytest.mark.parametrize("sharpness", [0, 0.01, 8])
def test_even_odds_and_sharp_ones(compiled, sharpness):
    qkv = normal(1, 300, 2, 64)
    qkv[:, :, 0] *= sharpness
    assert error(attended(compiled, qkv), defined(qkv)) < TOLERANCE


@pytest.mark.parametrize("sign", [1, -1])
def test_no_sum_overflows_when_every_code_is_the_greatest(compiled, sign):
    qkv = np.full((1, 300, 3, 1, 128), 5, np.float32)
    qkv[:, :, 1:] *= sign
    qkv[:, 200:, 1:] *= -1
    assert error(attended(compiled, qkv), defined(qkv)) < TOLERANCE


def test_padding_takes_no_odds_from_keys_that_all_score_far_below_zero(compiled):
    qkv = normal(1, 130, 1, 64)
    qkv[:, :, 0, :, 0], qkv[:, :, 1, :, 0] = 20, -20
    assert error(attended(compiled, qkv), defined(qkv)) < 2 * TOLERANCE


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
    assert not np.isfinite(found[0, 4, 1]).any()
    assert np.isfinite(found[:, :, 0]).all()


def test_threads_and_instruction_sets_change_no_bit(compiled):
    qkv = normal(2, 300, 3, 40)
    assert np.array_equal(attended(compiled, qkv, threads=3), attended(compiled, qkv, instructions="avx2"))


@pytest.mark.parametrize("heads", [0, 1, 7])
def test_heads_that_do_not_fit_are_refused(compiled, heads):
    run = compiled(lambda x: x.kernel("Attention", np.array(heads, np.int32), width=200), 600)
    with pytest.raises(Exception, match="do not fit"):
        run(np.zeros((1, 2, 600)))

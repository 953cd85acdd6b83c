"""The linear layer in bytes, against NumPy in f64."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from desktop_vlm.graph import quantise
from desktop_vlm.graph.layers import Activated, Norm, gelu_tanh, relu, silu
from desktop_vlm.graph.linear import product
from tests.support.sites import error

TOLERANCE = 0.02  # each side is rounded to about a 27th of its usual size, which makes 0.015
EPSILON = 0.5
# The largest of 32 normal weights is about 2.35. With that at code 8, plain rounding loses 2.35 / 8 / sqrt(12) = 0.085.
NIBBLE_TOLERANCE = 0.09
each_precision = pytest.mark.parametrize("precision", ["int8", "int4"])


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def layer(compiled, matrix, bias=None, threads=1, **options):
    return compiled(lambda x: product(x, matrix, bias), matrix.shape[1], threads, **options)


def assert_close(found, x, matrix, bias=0, share=0.033):
    """Every result, as a share of its row's length times its weights'. By default, all that rounding could lose."""
    x, matrix = x.astype(float), matrix.astype(float)
    lengths = np.linalg.norm(x, axis=-1, keepdims=True) * np.linalg.norm(matrix, axis=1)
    assert (np.abs(found - x @ matrix.T - bias) <= share * lengths + 1e-6).all()


@each_precision
@settings(max_examples=40)
@given(st.integers(1, 3), st.integers(1, 20), st.integers(1, 200), st.integers(1, 70), st.booleans())
@example(1, 200, 1000, 333, True)  # several tasks each way
def test_any_shape(compiled, precision, batch, rows, inputs, outputs, has_bias):
    x, matrix, bias = normal(0, batch, rows, inputs), normal(1, outputs, inputs), normal(2, outputs)
    found = layer(compiled, matrix, bias if has_bias else None, precision=precision)(x)
    assert found.shape == (batch, rows, outputs)
    assert_close(found, x, matrix, bias * has_bias, share={"int8": 0.1, "int4": 0.6}[precision] / inputs**0.5)


def test_the_error_is_that_of_rounding(compiled):
    x, matrix = normal(0, 1, 50, 960), normal(1, 100, 960)
    assert error(layer(compiled, matrix)(x), x @ matrix.T) < TOLERANCE
    assert error(layer(compiled, matrix, precision="int4")(x), x @ matrix.T) < NIBBLE_TOLERANCE


def test_in_nibbles_a_block_of_small_weights_keeps_its_digits(compiled):
    x, matrix = normal(0, 1, 50, 256), normal(1, 100, 256)
    x[..., :32], matrix[:, :32] = 0, 8 * matrix[:, :32]
    assert error(layer(compiled, matrix, precision="int4")(x), x @ matrix.T) < NIBBLE_TOLERANCE


@pytest.mark.parametrize("filled", [1, 2, 3, 4, 8, 32, 64])
def test_no_sum_overflows_when_an_input_is_the_image_of_its_weights(compiled, filled):
    """The worst case: once turned, both sides are alike, as even as can be, and gathered in `filled` places."""
    signs = np.stack([np.ones(128), -np.ones(128), *np.sign(normal(0, 6, 128))])
    in_one_run = np.argsort(np.arange(64) // 2 % 2, kind="stable")[:filled]
    back = quantise.turn_for_runs(np.eye(128, dtype=np.float32)).T
    matrix = (signs * np.isin(np.arange(128) % 64, in_one_run)).astype(np.float32) @ back
    x = np.stack([matrix, -matrix])
    assert_close(layer(compiled, matrix)(x), x, matrix)


def test_in_nibbles_no_sum_overflows_when_every_code_is_the_greatest(compiled):
    matrix = np.ones((2, 128), np.float32)
    matrix[1, ::32] = -8 / 7  # which takes the lowest code, and leaves the rest the highest
    x = np.stack([matrix, -matrix])
    assert_close(layer(compiled, matrix, precision="int4")(x), x, matrix)


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_rows_and_weights_of_any_size_keep_their_digits(compiled, size):
    x, matrix = normal(0, 1, 2, 128), normal(1, 40, 128)
    x[0, 1] *= size
    matrix[20:] *= size
    found = layer(compiled, matrix)(x)
    for place in (np.s_[0, row, start : start + 20] for row in (0, 1) for start in (0, 20)):
        assert error(found[place], (x.astype(float) @ matrix.T)[place]) < 1.5 * TOLERANCE


def test_an_outlier_spoils_only_its_own_block(compiled):
    x, matrix = normal(0, 1, 9, 256), normal(1, 40, 256)
    x[..., 7], matrix[:, :64] = 1e4, 0
    assert error(layer(compiled, matrix)(x), x @ matrix.T) < TOLERANCE


@each_precision
def test_zeros_give_the_bias(compiled, precision):
    bias, zeros = normal(0, 20), np.zeros((20, 70), np.float32)
    assert (layer(compiled, normal(1, 20, 70), bias, precision=precision)(zeros[None]) == bias).all()
    assert (layer(compiled, zeros, bias, precision=precision)(normal(1, 1, 3, 70)) == bias).all()


@each_precision
@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_shows_in_its_own_row_alone(compiled, precision, fault):
    x = normal(0, 1, 3, 100)
    x[0, 1, 70] = fault
    found = layer(compiled, normal(1, 20, 100), precision=precision)(x)
    assert np.isfinite(found).sum(axis=-1).tolist() == [[20, 0, 20]]


@each_precision
def test_a_row_gives_the_same_bits_in_any_company_on_any_threads_and_any_processor(compiled, precision):
    x, matrix = normal(0, 1, 110, 700), normal(1, 500, 700)
    together = layer(compiled, matrix, threads=3, precision=precision, instructions="avx2")(x)
    alone = layer(compiled, matrix, precision=precision)
    for start, count in [(0, 1), (3, 2), (7, 3), (50, 4), (100, 5), (20, 11), (95, 13), (0, 110)]:
        assert np.array_equal(alone(x[:, start : start + count]), together[:, start : start + count])


def _sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def _unit(x):
    return x / np.sqrt(np.square(x).mean(-1, keepdims=True) + EPSILON)


GAIN, SHIFT = 1 + normal(3, 90) / 3, normal(4, 90)
PRELUDES = {
    "rms norm": (90, lambda x: Norm(x, EPSILON, GAIN, None), lambda x: _unit(x) * GAIN),
    "layer norm": (
        90,
        lambda x: Norm(x, EPSILON, GAIN, SHIFT),
        lambda x: _unit(x - x.mean(-1, keepdims=True)) * GAIN + SHIFT,
    ),
    "gelu": (
        90,
        lambda x: Activated(x, gelu_tanh),
        lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    ),
    "gate": (180, lambda x: Activated(x, silu, True), lambda x: x[..., :90] * _sigmoid(x[..., :90]) * x[..., 90:]),
    "one left to the runtime": (180, lambda x: Activated(x, relu, True), lambda x: x[..., :90].clip(0) * x[..., 90:]),
}


@pytest.mark.parametrize("name", PRELUDES)
@pytest.mark.parametrize(("mean", "spread"), [(0, 1), (-2, 0.5), (30, 300)])
def test_what_is_done_to_a_row_first(compiled, name, mean, spread):
    width, prelude, defined = PRELUDES[name]
    x, matrix = mean + spread * normal(0, 2, 7, width), normal(1, 40, 90)
    found, expected = compiled(lambda x: product(prelude(x), matrix, None), width)(x), defined(x.astype(float))
    assert np.linalg.norm(found - expected @ matrix.T) <= TOLERANCE * np.linalg.norm(expected @ matrix.T)


@pytest.mark.parametrize(
    ("kind", "outputs", "rest"),
    [
        ("Linear", 40, ()),
        ("Linear", 16, (None, normal(0, 15))),
        ("Linear", 16, (np.ones(64, np.int8),)),
        ("Linear", 32, (np.ones(127, np.int8),)),
        ("GatedLinear", 16, ()),
        ("NormLinear", 16, ()),
        ("NormLinear", 16, (None, None, np.array(1, np.float32), normal(0, 127))),
    ],
)
def test_weights_that_do_not_fit_are_refused_rather_than_overrun(compiled, kind, outputs, rest):
    codes, _ = quantise.by_run(normal(0, 16, 128))
    run = compiled(lambda x: x.kernel(kind, codes, normal(0, outputs), *rest, width=outputs), 128)
    with pytest.raises(Exception, match="do not fit"):
        run(normal(0, 1, 1, 128))

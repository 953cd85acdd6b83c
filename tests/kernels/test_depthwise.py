"""The depthwise convolution, against NumPy in f64."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

sides, steps = st.sampled_from([1, 3, 7]), st.integers(1, 2)


def layer(compiled, shape, weights, bias, strides, threads=1):
    def network(x):
        y = x.reshape(*shape).kernel("Depthwise", weights, bias, np.array(strides, np.int32), width=shape[-1])
        return y.reshape(0, -1, shape[-1])

    return compiled(network, shape[-1], threads)


@settings(max_examples=25)
@given(st.integers(1, 2), st.integers(1, 9), st.integers(1, 40), st.sampled_from([16, 48]), sides, sides, steps, steps)
@example(1, 3, 10, 16, 3, 3, 1, 1)  # just wide enough for eight outputs together
def test_any_shape(compiled, batch, rows, columns, channels, high, wide, down, across):
    chance, shape = np.random.default_rng(0), (batch, rows, columns, channels)
    x, weights, bias = (
        chance.normal(size=each).astype(np.float32) for each in (shape, (high, wide, channels), channels)
    )
    padded = np.pad(x.astype(float), ((0, 0), (high // 2,) * 2, (wide // 2,) * 2, (0, 0)))
    windows = sliding_window_view(padded, (high, wide), axis=(1, 2))[:, ::down, ::across]
    right = np.einsum("brckhw,hwk->brck", windows, weights) + bias
    found = layer(compiled, shape, weights, bias, (down, across), threads=2)(x.reshape(batch, -1, channels))
    np.testing.assert_allclose(found, right.reshape(batch, -1, channels), atol=1e-4)


@pytest.mark.parametrize(("taps", "strides"), [((3, 3, 32), (1, 1)), ((2, 3, 16), (1, 1)), ((3, 3, 16), (0, 1))])
def test_weights_that_do_not_fit_are_refused(compiled, taps, strides):
    convolve = layer(compiled, (1, 4, 4, 16), np.ones(taps, np.float32), np.ones(16, np.float32), strides)
    with pytest.raises(Exception, match="do not fit"):
        convolve(np.ones((1, 16, 16)))

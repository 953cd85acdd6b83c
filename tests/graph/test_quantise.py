import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.graph import quantise


@st.composite
def matrices(draw):
    random = np.random.default_rng(draw(st.integers(0, 999)))
    shape = (draw(st.integers(1, 9)), draw(st.sampled_from([2, 6, 64, 96, 200])))
    matrix = random.standard_t(2, shape) * draw(st.sampled_from([1e-6, 1, 1e4])) + draw(st.sampled_from([0, 50]))
    matrix[0] *= draw(st.sampled_from([0, 1]))
    return matrix.astype(np.float32)


@given(matrices())
def test_rotation_keeps_every_product(matrix):
    turned = quantise.rotate(matrix)
    products = matrix.astype(float) @ matrix.T
    np.testing.assert_allclose(turned.astype(float) @ turned.T, products, atol=1e-5 * products.max() + 1e-30)


@given(matrices())
def test_bytes_are_within_half_a_step_and_cannot_saturate_16_bits(matrix):
    codes, scales = quantise.by_row(matrix)
    assert (np.abs(codes * scales[:, None] - matrix) <= 0.501 * scales[:, None]).all()
    pairs = codes.astype(int).reshape(len(codes), -1, 2)
    assert 255 * pairs.clip(min=0).sum(-1).max() <= 32767
    assert 255 * pairs.clip(max=0).sum(-1).min() >= -32768


@given(matrices(), st.sampled_from([4, 8]))
def test_blocks_are_within_a_step(matrix, bits):
    codes, scales = quantise.by_block(matrix, bits, np.gcd(matrix.shape[1], 32))
    restored = ((codes.astype(int) - 2 ** (bits - 1)) * scales[..., None]).reshape(len(matrix), -1)
    step = np.abs(matrix).max() / 2 ** (bits - 1)
    assert codes.max() < 2**bits
    assert np.abs(restored - matrix).max() <= 1.001 * step

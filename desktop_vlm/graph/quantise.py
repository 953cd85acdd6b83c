"""Turning a weight matrix, [outputs, inputs], into integers. Needs no calibration data."""

import math
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.graph.weights import Floats

_TINY = np.float32(1e-30)  # the scale of an all-zero row

_PANEL, _BLOCK = 16, 64  # outputs and inputs
_RUNS = np.eye(2, dtype=np.float32)[np.arange(_BLOCK) // 2 % 2]  # which of a block's two runs each input is in
_RUN_LENGTH, _ROUNDING = 32767 // 170, 2.9  # what the activations' runs leave; and the length of 32 halves
_PEAK_CODES = np.array([7.6, 8.0, 8.4, 8.9], np.float32)  # tried for a largest weight; as in `by_block`, below zero

_Code = TypeVar("_Code", bound=np.integer)


@cache
def hadamard(width: int) -> Floats:
    """The orthonormal, symmetric block that mixes up to 64 neighbouring channels of a row of `width`."""
    matrix = np.ones((1, 1))
    while len(matrix) < math.gcd(width, 64):
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return (matrix / math.sqrt(len(matrix))).astype(np.float32)


def rotate(matrix: Floats) -> Floats:
    block = hadamard(matrix.shape[1])
    return (matrix.reshape(-1, len(block)) @ block).reshape(matrix.shape)


def by_row(matrix: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Signed bytes with a scale a row.

    x86 without VNNI adds the products of each two neighbouring inputs in 16 bits, and saturates. With activations
    up to 255 that is safe while no weight, and no sum of such two, passes 128: about 7.6 bits a weight, where a
    limit of 64 on each would leave 7.
    """
    pairs = matrix[:, :-1:2] + matrix[:, 1::2]
    peak = np.maximum(np.abs(matrix).max(axis=1), np.abs(pairs).max(axis=1, initial=0))
    scales = np.maximum(peak / np.float32(127), _TINY)  # rounding can add 1 to a pair
    scaled = matrix / scales[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), scales


def turn_for_runs(matrix: Floats) -> Floats:
    """As kernels/bytes.c turns activations: a pattern of signs, and then `rotate`."""
    block = np.sign(hadamard(8)).reshape(_BLOCK, 1) * hadamard(_BLOCK)
    turned: Floats = (matrix.reshape(-1, _BLOCK) @ block).reshape(matrix.shape)
    return turned


def by_run(matrix: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """Turned, with a scale a row, and laid out as kernels/linear.c reads them. kernels/bytes.h explains runs."""
    turned = turn_for_runs(_padded(matrix))
    squares = np.square(turned).reshape(-1, _BLOCK) @ _RUNS
    longest = np.sqrt(squares.reshape(len(turned), -1).max(axis=1))
    peaks = np.maximum(turned.max(axis=1), -turned.min(axis=1))
    scales = np.maximum(longest / np.float32(_RUN_LENGTH - _ROUNDING), peaks / np.float32(127))
    turned /= scales.clip(min=1e-15, out=scales)[:, None]  # below that, squares would have vanished
    codes = np.rint(turned, out=turned).astype(np.int8).view(np.uint8) ^ np.uint8(128)
    return _in_panels(codes.view(np.uint32)).view(np.uint8), scales[: len(matrix)]


def by_run_in_nibbles(matrix: Floats, sizes: Floats) -> tuple[NDArray[np.uint8], Floats, NDArray[np.int8]]:
    """As `by_run`, with a factor for each half block too: weight = (code - 8) * factor * scale.

    `sizes` are those expected of the inputs. Nothing is turned, which would cost small weights their digits.
    """
    padded = _padded(matrix)
    stakes = np.square(np.pad(sizes, (0, -len(sizes) % _BLOCK))).reshape(-1, _BLOCK // 2).T[:, None]
    panels = (_nibbles(panel, stakes) for panel in np.split(padded, len(padded) // _PANEL))
    codes, scales, factors = map(np.concatenate, zip(*panels, strict=True))
    fours = codes.view(np.uint32)
    return _in_panels(fours[:, ::2] | fours[:, 1::2] << 4).view(np.uint8), scales[: len(matrix)], _in_panels(factors)


def _nibbles(panel: Floats, stakes: Floats) -> tuple[NDArray[np.uint8], Floats, NDArray[np.int8]]:
    """Each half block takes the step that loses least, where large weights and large inputs count for more."""
    halves = np.ascontiguousarray(panel.reshape(_PANEL, -1, _BLOCK // 2).transpose(2, 0, 1))  # NumPy sums fastest so
    highest, lowest, squares = halves.max(axis=0), halves.min(axis=0), np.square(halves)
    peaks = np.where(highest > -lowest, highest, lowest)
    scales = np.maximum(np.abs(peaks).max(axis=1, keepdims=True) / (_PEAK_CODES.min() * 127), np.float32(1e-15))
    halves /= scales

    def codes(factors: Floats) -> Floats:
        scaled: Floats = halves / factors
        np.rint(scaled, out=scaled).clip(-8, 7, out=scaled)
        return scaled

    stakes = stakes * (squares + squares.mean(axis=0))
    trials = np.rint(peaks / scales / -_PEAK_CODES[:, None, None])
    trials[trials == 0] = 1
    losses = [np.einsum("ijk,ijk->jk", np.square(codes(each) * each - halves), stakes) for each in trials]
    factors = np.choose(np.argmin(losses, axis=0), trials)
    chosen = (codes(factors) + 8).astype(np.uint8).transpose(1, 2, 0)
    return chosen.reshape(_PANEL, -1), scales.ravel(), factors.astype(np.int8)


def _padded(matrix: Floats) -> Floats:
    return np.pad(matrix, ((0, -len(matrix) % _PANEL), (0, -matrix.shape[1] % _BLOCK)))


def _in_panels(rows: NDArray[_Code]) -> NDArray[_Code]:
    return np.ascontiguousarray(rows.reshape(-1, _PANEL, rows.shape[1]).swapaxes(1, 2))


def by_block(matrix: Floats, bits: int, block: int) -> tuple[NDArray[np.uint8], Floats]:
    """Codes [outputs, blocks, block] and scales [outputs, blocks]: weight = (code - 2^(bits-1)) * scale."""
    blocks = matrix.reshape(len(matrix), -1, block)
    middle = 2 ** (bits - 1)
    # There is one more code below the middle than above it: give it to the largest weight, whatever its sign.
    peak = np.take_along_axis(blocks, np.abs(blocks).argmax(axis=-1, keepdims=True), axis=-1)
    scales = np.where(peak == 0, _TINY, peak / np.float32(-middle))
    codes = blocks / scales
    np.rint(codes, out=codes).clip(-middle, middle - 1, out=codes)
    codes += middle
    return codes.astype(np.uint8), scales[..., 0]


def pack_nibbles(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return (codes[..., ::2] | (codes[..., 1::2] << 4)).astype(np.uint8, copy=False)

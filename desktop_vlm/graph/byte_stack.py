"""A vision transformer's stack of blocks, in bytes on a CPU.

Quantising one linear layer at a time takes several passes over each input to even out its outliers. Seen whole, the
stack lets nearly all of that be done once, to the weights. See docs/arithmetic.md.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph import quantise
from desktop_vlm.graph.builder import CONTRIB, Value
from desktop_vlm.graph.layers import gelu_tanh, row_peaks, turn
from desktop_vlm.graph.weights import Floats, Weights

_GELU_DEPTH = 0.17  # it gives nothing further below zero
_GELU_ZERO = 24  # the code for zero: those below it are for that dip
# Keys stay near 85 at most. At full size, x86 without VNNI saturates on them; see `quantise.by_row`.
_KEY_ROOM = 1.5
_NORMED_RANGE = 4.5  # in standard deviations
_SHORTEST = 1e-12  # the length that a row of zeros is taken to have


@dataclass(frozen=True)
class Block:
    """Where the weights are of: x += out(attention(first_norm(x))); x += down(gelu_tanh(up(second_norm(x))))."""

    first_norm: Weights
    query: Weights
    key: Weights
    value: Weights
    out: Weights
    second_norm: Weights
    up: Weights
    down: Weights


@dataclass(frozen=True)
class _Layer:
    matrix: Floats  # [outputs, inputs]
    bias: Floats

    @classmethod
    def read(cls, w: Weights, outputs: int, inputs: int) -> "_Layer":
        return cls(w.weight(outputs, inputs), w.bias(outputs))

    def sizes(self) -> Floats:
        """What to expect of each output, from inputs of size one."""
        sizes: Floats = np.hypot(np.linalg.norm(self.matrix, axis=1), self.bias).clip(min=_SHORTEST)
        return sizes

    def after_norm(self, scale: Floats, shift: Floats) -> "_Layer":
        return _Layer(self.matrix * scale, self.bias + self.matrix @ shift)

    def times(self, factors: Floats) -> "_Layer":
        return _Layer(self.matrix * factors[:, None], self.bias * factors)

    def centred(self) -> "_Layer":
        return _Layer(self.matrix - self.matrix.mean(axis=0), self.bias - self.bias.mean())

    def taking_turned(self, group: int) -> "_Layer":
        """For inputs that were turned within each `group` of channels."""
        return _Layer(quantise.rotate(self.matrix.reshape(-1, group)).reshape(self.matrix.shape), self.bias)

    def giving_turned(self, group: int) -> "_Layer":
        block = quantise.hadamard(group)
        matrix = block @ self.matrix.reshape(-1, len(block), self.matrix.shape[1])
        return _Layer(matrix.reshape(self.matrix.shape), quantise.rotate(self.bias.reshape(-1, group)).ravel())


@dataclass(frozen=True)
class _Bytes:
    """Stands for (codes - zero) * scale."""

    codes: Value
    scale: Value
    zero: Value

    @classmethod
    def of(cls, x: Value) -> "_Bytes":
        return cls(*x.ops("DynamicQuantizeLinear", 3))

    def through(self, layer: _Layer) -> Value:
        codes, scales = quantise.by_row(layer.matrix)
        operands = (codes.T, self.scale, scales, self.zero, None, layer.bias)
        return self.codes.op("MatMulIntegerToFloat", *operands, domain=CONTRIB, width=len(codes))


def byte_stack(x: Value, blocks: Iterable[Block], heads: int, inner: int, epsilon: float) -> Value:
    """x: [tiles, patches, width]. Each row of the result lacks its mean, so a layer norm must follow.

    Between blocks the rows are kept centred, which makes a layer norm an RMS norm, and turned, which spreads outlier
    channels and changes no length. The layers that add to them centre and turn their results inside their weights.
    """
    x = turn(x.op("Sub", x.op("ReduceMean", np.array([-1], np.int64))))
    for block in blocks:
        x = x + _attention(_normed(x, epsilon), block, heads)
        x = x + _mlp(_normed(x, epsilon), block, inner)
    return turn(x)  # a second turn undoes the first


def _normed(x: Value, epsilon: float) -> _Bytes:
    """Its rows have a known length, so their range need not be searched for."""
    unit = x.op("SimplifiedLayerNormalization", np.ones(x.width, np.float32), axis=-1, epsilon=epsilon)
    lone_outlier = math.sqrt(x.width / len(quantise.hadamard(x.width)))  # a row that was all in one channel
    scale = x.graph.constant(np.array(max(_NORMED_RANGE, lone_outlier) / 127, np.float32))
    zero = x.graph.constant(np.array(128, np.uint8))
    return _Bytes(unit.op("QuantizeLinear", scale, zero), scale, zero)


def _readers(norm: Weights, width: int, outputs: int, *layers: Weights) -> list[_Layer]:
    scale, shift = norm.weight(width), norm.bias(width)
    return [_Layer.read(w, outputs, width).after_norm(scale, shift).taking_turned(width) for w in layers]


def _writer(w: Weights, width: int, inputs: int) -> _Layer:
    return _Layer.read(w, width, inputs).centred().giving_turned(width)


def _attention(x: _Bytes, block: Block, heads: int) -> Value:
    """Scores are made in bytes. Their odds stay in f32: rounding them takes as long as it saves."""
    width = x.codes.width
    size = width // heads
    query, key, value = _readers(block.first_norm, width, width, block.query, block.key, block.value)
    query, key, gains = _balanced(query, key, heads)
    queries, keys = _Bytes.of(x.through(query.giving_turned(size))), x.through(key.giving_turned(size))
    key_scale = _Bytes.of(keys).scale * _KEY_ROOM
    signed = keys.op("QuantizeLinear", key_scale, np.array(0, np.int8))  # the fast product wants one side signed
    each_head = zip(
        queries.codes.split(*[size] * heads),
        signed.transpose(0, 2, 1).ops("Split", heads, axis=1, num_outputs=heads),
        (key_scale * (gains * size**-0.5)).split(*[1] * heads),
        x.through(value.giving_turned(size)).split(*[size] * heads),  # so that the result comes turned for `out`
        strict=True,
    )
    results = (
        q.op("MatMulIntegerToFloat", k, queries.scale, scale, queries.zero, domain=CONTRIB)
        .op("Softmax", axis=-1)
        .op("MatMul", v)
        for q, k, scale, v in each_head
    )
    return _Bytes.of(Value.join(*results)).through(_writer(block.out, width, width).taking_turned(size))


def _balanced(query: _Layer, key: _Layer, heads: int) -> tuple[_Layer, _Layer, Floats]:
    """Make queries and keys, and all heads, alike in size. The third result is what each head's scores have lost."""
    key = _Layer(key.matrix, np.zeros_like(key.bias))  # it would use up range, and the softmax ignores it
    of_query, of_key = (layer.sizes().reshape(heads, -1) for layer in (query, key))
    gains = (of_query * of_key).mean(axis=1, keepdims=True)
    return (
        query.times(np.sqrt(of_key / of_query / gains).ravel()),
        key.times(np.sqrt(of_query / of_key / gains).ravel()),
        gains.ravel(),
    )


def _mlp(x: _Bytes, block: Block, inner: int) -> Value:
    """The activations are too many to turn. They are nearly all positive, so a scale for each row does as well."""
    width = x.codes.width
    (up,) = _readers(block.second_norm, width, inner, block.up)
    hidden = gelu_tanh(x.through(up))
    scales = (row_peaks(hidden) * (1 / (255 - _GELU_ZERO))).op("Max", np.array(_GELU_DEPTH / _GELU_ZERO, np.float32))
    one, zero = (hidden.graph.constant(c) for c in (np.array(1, np.float32), np.array(_GELU_ZERO, np.uint8)))
    codes = hidden.op("QuantizeLinear", scales, zero.op("Expand", scales.op("Shape")), axis=-1, block_size=inner)
    down = _writer(block.down, width, inner)
    return _Bytes(codes, one, zero).through(_Layer(down.matrix, np.zeros_like(down.bias))) * scales + down.bias

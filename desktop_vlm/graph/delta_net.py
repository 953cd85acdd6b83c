"""Gated DeltaNet (Yang and others, 2024): a causal convolution, and then linear attention by the gated delta rule.

Each layer adds two inputs `state.NAME` and two outputs `next_state.NAME`, which backends/recurrent.py feeds. Only the
first `settled` of a run's positions enter the next states; the rest are padding, or speculated.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from desktop_vlm import kernels
from desktop_vlm.graph.attention import split_heads
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.layers import Norm, silu
from desktop_vlm.graph.weights import Floats

_LEVELS = 7
LONGEST_RUN = 1 << _LEVELS  # positions. The plain form has no loop, so it takes one chunk.
_STRIP, _VECTOR = 32, 8  # kernels/delta.c takes values and keys whose sizes are multiples of these
_EPSILON = 1e-6  # added to the squared length of a query or a key


@dataclass(frozen=True)
class DeltaHeads:
    key: int
    value: int  # a multiple of `key`
    key_size: int
    value_size: int
    taps: int  # of the convolution

    def widths(self) -> tuple[int, int, int]:
        """Of the queries, keys and values of one position."""
        return self.key * self.key_size, self.key * self.key_size, self.value * self.value_size

    def states(self, layer: int) -> dict[str, tuple[int, ...]]:
        """One sequence's: the convolution's last inputs, and a matrix for each head. Both start as zeros."""
        return {
            f"tail.{layer}": (self.taps - 1, sum(self.widths())),
            f"matrix.{layer}": (self.value, self.key_size, self.value_size),
        }


class DeltaNet:
    """What the layers of one graph share. All is in f32, since the states add up rounding errors."""

    def __init__(self, graph: Graph, heads: DeltaHeads) -> None:
        self._graph, self._heads = graph, heads
        self._settled = graph.input("settled", [1], np.int32)
        self._is_ours = graph.target.has_kernels and not (heads.value_size % _STRIP or heads.key_size % _VECTOR)

    def attend(self, layer: int, qkv: Value, gates: Value, taps: Floats, rates: Floats) -> Value:
        """To [batch, new, heads, value size].

        qkv: [batch, new, width], and taps: [taps, width]. gates: [batch, new, 2 * heads], each head's `b` and then
        each one's `a`. rates: [2, heads]. A head writes sigmoid(b) of what it failed to predict, after its state has
        decayed by exp(-rates[0] * softplus(a + rates[1])).
        """
        graph, heads, shapes = self._graph, self._heads, self._heads.states(layer)
        qkv, gates = qkv.cast(np.float32), gates.cast(np.float32)
        tail, matrix = (graph.input(f"state.{name}", ["batch", *shape]) for name, shape in shapes.items())
        if self._is_ours:
            operands = (gates, tail, matrix, taps, rates, self._settled)
            attended, tail, matrix = qkv.ops("GatedDelta", 3, *operands, domain=kernels.DOMAIN)
            attended = attended.reshape(0, 0, heads.value, heads.value_size)
        else:
            qkv, tail = self._convolve(qkv, tail, taps)
            attended, matrix = self._chunk(qkv, *self._gates(gates, rates), matrix)
        for (name, shape), state in zip(shapes.items(), (tail, matrix), strict=True):
            graph.output(f"next_state.{name}", state, ["batch", *shape])
        return attended

    def _convolve(self, x: Value, tail: Value, taps: Floats) -> tuple[Value, Value]:
        whole, axis = tail.op("Concat", x, axis=1), np.array([1])
        ends = [*range(1 - len(taps), 0), np.iinfo(np.int64).max]
        terms = [whole.op("Slice", np.array([at]), np.array([ends[at]]), axis) * tap for at, tap in enumerate(taps)]
        return silu(sum(terms[1:], terms[0])), whole.op("Gather", self._tail_places, axis=1)

    def _gates(self, gates: Value, rates: Floats) -> tuple[Value, Value]:
        """How much is written, and the logarithm of the decay: [batch, heads, new, 1]."""
        b, a = gates.split(self._heads.value, self._heads.value)
        a = a + rates[1]
        above = a.op("Relu")  # softplus, in a form that cannot overflow and that every provider has
        decay = (above * 2.0).op("Sub", a).op("Sigmoid").op("Log").op("Sub", above) * rates[0]
        return split_heads(b.op("Sigmoid"), self._heads.value), split_heads(decay, self._heads.value)

    def _chunk(self, qkv: Value, share: Value, decay: Value, matrix: Value) -> tuple[Value, Value]:
        """All positions at once. What each one writes depends on what those before it wrote: a triangular system."""
        heads, (up_to, before, *_) = self._heads, self._masks
        query, key, value = qkv.split(*heads.widths())
        query, key = self._unit(query, heads.key_size**-0.5), self._unit(key, 1)
        keys, decays = key.transpose(0, 1, 3, 2), decay.transpose(0, 1, 3, 2)
        # Each span is summed by itself, since a difference of running sums would lose its precision.
        between = (up_to * decays).op("MatMul", before).op("Exp") * up_to
        from_start = up_to.op("MatMul", decay).op("Exp")
        missed = split_heads(value, heads.value).op("Sub", key.op("MatMul", matrix) * from_start) * share
        written = self._inverse(key.op("MatMul", keys) * between * share).op("MatMul", missed)
        attended = query.op("MatMul", matrix) * from_start + (query.op("MatMul", keys) * between).op("MatMul", written)

        is_settled = self._is_settled
        to_end = (decays * is_settled).op("MatMul", before).op("Exp") * is_settled
        matrix = matrix * is_settled.op("MatMul", decay).op("Exp") + (keys * to_end).op("MatMul", written)
        return attended.transpose(0, 2, 1, 3, width=heads.value_size), matrix

    def _unit(self, x: Value, length: float) -> Value:
        """Queries or keys of this length, one for each head of values: [batch, heads, new, size]."""
        heads, size = self._heads, self._heads.key_size
        scale = np.full(size, length * size**-0.5, np.float32)
        x = Norm(x.reshape(0, 0, heads.key, size), _EPSILON / size, scale, None).value().transpose(0, 2, 1, 3)
        if heads.key == heads.value:
            return x
        return x.op("Gather", np.arange(heads.value) // (heads.value // heads.key), axis=1)

    def _inverse(self, x: Value) -> Value:
        """Of the identity plus what lies below the diagonal of `x`, by blocks that double in size.

        A power series would take as many products, but its terms grow to 1e37 where keys repeat, as on a plain wall.
        """
        _, _, identity, first, *corners = self._masks
        inverse = identity.op("Sub", x * first)
        for corner in corners:
            inverse = inverse.op("Sub", inverse.op("MatMul", x * corner).op("MatMul", inverse))
        return inverse

    @cached_property
    def _tail_places(self) -> Value:
        return self._settled + np.arange(self._heads.taps - 1)

    @cached_property
    def _is_settled(self) -> Value:
        """[batch, 1, 1, new]."""
        return self._graph.input("is_settled", ["batch", "new", 1]).reshape(0, 1, 1, -1)

    @cached_property
    def _masks(self) -> list[Value]:
        """[1, 1, new, new]: with and without the diagonal, what lies below it; the diagonal; each level's corners.

        `order` counts positions from 1. It is 0 for padding, which is in no mask.
        """
        row, column = np.indices((LONGEST_RUN, LONGEST_RUN))
        corners = [(row > column) & ((row ^ column) >> level == 1) for level in range(_LEVELS)]
        table = np.pad(np.array([row >= column, row > column, row == column, *corners]), ((0, 0), (1, 0), (1, 0)))
        order = self._graph.input("order", ["batch", "new", 1], np.int32).op("Gather", np.array(0), axis=0).reshape(-1)
        masks = self._graph.constant(table[None].astype(np.float32)).op("Gather", order, axis=2)
        masks = masks.op("Gather", order, axis=3)
        return [masks.op("Gather", np.array([index]), axis=1) for index in range(len(table))]

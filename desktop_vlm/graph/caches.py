"""Causal, rotary attention over a KV cache, in the three forms that runtimes can keep one.

Each form adds inputs `past.N` and outputs `present.N`, two a layer, and has a decoder in backends/ that feeds it.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from desktop_vlm.graph.attention import Heads, multi_head_attention
from desktop_vlm.graph.builder import CONTRIB, Graph, Shape, Value
from desktop_vlm.graph.target import CacheForm


class Cache(Protocol):
    def attend(self, qkv: Value) -> Value:
        """One layer's attention. qkv: [batch, new positions, queries + keys + values]."""

    def last_position(self, x: Value) -> Value:
        """[batch, new positions, width] to [batch, 1, width]."""


def open_cache(graph: Graph, heads: Heads) -> Cache:
    return _FORMS[graph.target.cache](graph, heads)


class _Slots:
    def __init__(self, graph: Graph, shape: Shape, grown: Shape | None = None) -> None:
        self._graph, self._shape, self._grown = graph, shape, grown or shape
        self._pasts = self._presents = 0

    def past(self) -> Value:
        self._pasts += 1
        return self._graph.input(f"past.{self._pasts - 1}", self._shape, self._graph.dtype)

    def present(self, value: Value) -> Value:
        self._presents += 1
        return self._graph.output(f"present.{self._presents - 1}", value, self._grown)


class _Shared:
    """`GroupQueryAttention` writes in place when each past and its present are bound to one buffer."""

    def __init__(self, graph: Graph, heads: Heads) -> None:
        self._heads = heads
        self._slots = _Slots(graph, ["batch", heads.key_value, "capacity", heads.size])
        self._ends = graph.input("last_positions", ["batch"], np.int32)
        self._total = graph.input("total_length", [1], np.int32)
        self._rotary = [graph.constant(table.astype(graph.dtype)) for table in heads.rotary_tables()]

    def attend(self, qkv: Value) -> Value:
        heads = self._heads
        operands = (None, None, self._slots.past(), self._slots.past(), self._ends, self._total, *self._rotary)
        sizes = {"num_heads": heads.query, "kv_num_heads": heads.key_value}
        attended, keys, values = qkv.ops("GroupQueryAttention", 3, *operands, domain=CONTRIB, do_rotary=1, **sizes)
        self._slots.present(keys)
        self._slots.present(values)
        return Value(qkv.graph, attended.name, heads.widths()[0], qkv.dtype)

    def last_position(self, x: Value) -> Value:
        return x.op("Gather", np.array([-1]), axis=1)


class _Rotary:
    """Rotary positions from plain operators, for the positions in the input of that name."""

    def __init__(self, graph: Graph, heads: Heads, head_axis: int) -> None:
        positions = graph.input("positions", ["new"], np.int64)
        shape = (1, 1, -1, heads.size) if head_axis == 1 else (1, -1, 1, heads.size)
        self._cos, self._sin = (
            graph.constant(np.tile(table, 2).astype(graph.dtype)).op("Gather", positions, axis=0).reshape(*shape)
            for table in heads.rotary_tables()
        )

    def __call__(self, x: Value) -> Value:
        # Slices rather than a split, since that is how OpenVINO knows it.
        half, axis, step = np.array([x.width // 2]), np.array([3]), np.array([1])
        first = x.op("Slice", np.array([0]), half, axis, step)
        second = x.op("Slice", half, np.array([np.iinfo(np.int64).max]), axis, step)
        return x * self._cos + (second * -1.0).op("Concat", first, axis=-1, width=x.width) * self._sin


class _Fixed:
    """One sequence in a cache of fixed size, with a mask for the unused part, so that few shapes ever occur.

    DirectML compiles anew for each shape, and its `GroupQueryAttention` cannot add several tokens to a past.
    """

    def __init__(self, graph: Graph, heads: Heads) -> None:
        self._heads, self._group = heads, heads.query // heads.key_value
        graph.facts.update(group=str(self._group), context=str(heads.context))
        self._slots = _Slots(graph, [1, "capacity", heads.widths()[1]])
        self._rotary = _Rotary(graph, heads, head_axis=2)
        self._places = graph.input("places", [1, "new", 2], np.int64)
        self._mask = graph.input("mask", [1, heads.key_value, "queries", "capacity"], graph.dtype)
        self._last = graph.input("last", [1], np.int64)

    def attend(self, qkv: Value) -> Value:
        shared, group, size = self._heads.key_value, self._group, self._heads.size
        query, key, value = qkv.split(*self._heads.widths())
        key = self._rotary(key.reshape(1, -1, shared, size)).reshape(1, -1, shared * size)
        keys, values = (self._slots.present(self._slots.past().op("ScatterND", self._places, x)) for x in (key, value))
        # `MultiHeadAttention` has no grouped heads. Rather than repeat the cache, each group's heads become rows.
        query = self._rotary(query.reshape(1, -1, shared * group, size))
        rows = query.reshape(-1, shared, group, size).transpose(0, 2, 1, 3).reshape(1, -1, shared * size)
        rows = multi_head_attention(rows, keys, values, shared, self._mask)
        return rows.reshape(-1, group, shared, size).transpose(0, 2, 1, 3).reshape(1, -1, shared * group * size)

    def last_position(self, x: Value) -> Value:
        return x.op("Gather", self._last, axis=1)  # what follows it is padding


class _Growing:
    """Gather by `beam_idx`, append, attend: the pattern that OpenVINO fuses and then does in place."""

    def __init__(self, graph: Graph, heads: Heads) -> None:
        self._heads = heads
        shared, size = heads.key_value, heads.size
        self._slots = _Slots(graph, ["rows", shared, "past", size], ["batch", shared, "total", size])
        self._rotary = _Rotary(graph, heads, head_axis=1)
        self._beams = graph.input("beam_idx", ["batch"], np.int32)
        self._mask = graph.input("mask", ["batch", 1, "new", "total"])

    def attend(self, qkv: Value) -> Value:
        widths = self._heads.widths()
        query, key, value = (
            x.reshape(0, 0, x.width // self._heads.size, self._heads.size).transpose(0, 2, 1, 3)
            for x in qkv.split(*widths)
        )
        keys, values = (
            self._slots.present(self._slots.past().op("Gather", self._beams, axis=0).op("Concat", x, axis=2))
            for x in (self._rotary(key), value)
        )
        attended = self._rotary(query).op("Attention", self._repeat(keys), self._repeat(values), self._mask)
        return attended.transpose(0, 2, 1, 3).reshape(0, 0, widths[0])

    def _repeat(self, x: Value) -> Value:
        """A copy of each head for each query in its group. Spelt just so, it is fused away and nothing is copied."""
        heads = self._heads
        ones = np.ones((1, 1, heads.query // heads.key_value, 1, 1))
        return (x.op("Unsqueeze", np.array([2])) * ones).reshape(0, heads.query, -1, heads.size)

    def last_position(self, x: Value) -> Value:
        return x.op("Gather", np.array([-1]), axis=1)


_FORMS: dict[CacheForm, Callable[[Graph, Heads], Cache]] = {"shared": _Shared, "fixed": _Fixed, "growing": _Growing}

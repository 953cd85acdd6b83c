"""Attention over a KV cache, in each of the forms that runtimes can keep one.

Each form adds inputs `past.N` and outputs `present.N`, two a layer, and has a decoder in backends/ that feeds it.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from desktop_vlm import kernels
from desktop_vlm.graph.attention import Heads, join_heads, multi_head_attention, plain_attention, rotate, split_heads
from desktop_vlm.graph.builder import CONTRIB, Graph, Shape, Value
from desktop_vlm.graph.target import CacheForm
from desktop_vlm.graph.weights import Floats


class Cache(Protocol):
    @property
    def positions(self) -> Value:
        """Of what is new, [new]."""

    def attend(self, qkv: Value, bias: Floats | None = None) -> Value:
        """One layer's attention. qkv: [batch, new positions, queries + keys + values].

        `bias`, [heads or 1, context], is added to a score by how far back its key lies; minus infinity hides it.
        """

    def last_position(self, x: Value) -> Value:
        """[batch, new positions, width] to [batch, 1, width]; for a flexible target, to the positions wanted."""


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


class _BaseCache:
    """The pieces of a `Cache`. An input is added when a piece first needs it."""

    def __init__(self, graph: Graph, heads: Heads) -> None:
        self.graph, self.heads = graph, heads
        self._masks: dict[tuple[bytes, int, int], Value] = {}

    @cached_property
    def positions(self) -> Value:
        return self.graph.input("positions", ["new"], np.int64)

    @cached_property
    def distances(self) -> Value:
        """[new, keys]: 0 where a key is hidden, and elsewhere one more than how far back it lies."""
        return self.graph.input("distances", ["new", "keys"], np.int32)

    def last_position(self, x: Value) -> Value:
        return x.op("Gather", np.array([-1]), axis=1)

    def split(self, qkv: Value) -> tuple[Value, Value, Value]:
        """Queries, keys and values, [batch, heads, new, size], ready for attention with the usual scale."""
        heads = self.heads
        query, key, value = (split_heads(x, x.width // heads.size) for x in qkv.split(*heads.widths()))
        if heads.scale:
            query = query * (heads.scale * heads.size**0.5)
        if heads.rope_theta:
            query, key = rotate(query, *self._rotary), rotate(key, *self._rotary)
        return query, key, value

    def mask(self, bias: Floats | None, repeats: int = 1, heads: int = 1) -> Value:
        """[1, heads or the bias's own, repeats * new, keys]."""
        bias = np.zeros((1, self.heads.context), np.float32) if bias is None else bias
        if (key := (bias.tobytes(), repeats, heads)) not in self._masks:
            hidden = -30000 if self.graph.target.half else -1e30  # leaves room to add a score
            table = np.pad(bias, ((0, 0), (1, 0)), constant_values=hidden).clip(min=hidden)
            table = np.broadcast_to(table, (1, max(heads, len(table)), table.shape[1])).astype(self.graph.dtype)
            index = self.distances
            if repeats > 1:
                index = index.op("Concat", *[index] * (repeats - 1), axis=0)
            self._masks[key] = self.graph.constant(table).op("Gather", index, axis=2)
        return self._masks[key]

    def attend_plainly(self, query: Value, keys: Value, values: Value, bias: Floats | None) -> Value:
        """[batch, heads, positions, size] in and out. Rather than repeat the cache, a group's heads become rows."""
        heads = self.heads
        rows = (query * heads.size**-0.5).reshape(0, heads.key_value, -1, heads.size)
        rows = plain_attention(rows, keys, values, mask=self.mask(bias, heads.group), cap=heads.cap)
        return rows.reshape(0, heads.query, -1, heads.size)

    @cached_property
    def _rotary(self) -> list[Value]:
        tables = (self.graph.constant(np.tile(x, 2).astype(self.graph.dtype)) for x in self.heads.rotary_tables())
        return [table.op("Gather", self.positions, axis=0).reshape(1, 1, -1, self.heads.size) for table in tables]


class Fixed(_BaseCache):
    """One sequence in a cache of fixed size, with a mask for the unused part, so that few shapes ever occur.

    DirectML compiles anew for each shape, and its `GroupQueryAttention` cannot add several tokens to a past.
    """

    def __init__(self, graph: Graph, heads: Heads) -> None:
        super().__init__(graph, heads)
        self._slots = _Slots(graph, [1, "capacity", heads.widths()[1]])
        self._places = graph.input("places", [1, "new", 2], np.int64)
        self._last = graph.input("last", [1], np.int64)

    def attend(self, qkv: Value, bias: Floats | None = None) -> Value:
        heads, shared = self.heads, self.heads.key_value
        query, *new = self.split(qkv)
        keys, values = (
            self._slots.present(self._slots.past().op("ScatterND", self._places, join_heads(x, shared))) for x in new
        )
        if heads.cap:
            attended = self.attend_plainly(query, split_heads(keys, shared), split_heads(values, shared), bias)
        else:
            # `MultiHeadAttention` has no grouped heads. Rather than repeat the cache, a group's heads become rows.
            rows = join_heads(query.reshape(0, shared, -1, heads.size), shared)
            rows = multi_head_attention(rows, keys, values, shared, self.mask(bias, heads.group, shared))
            attended = split_heads(rows, shared).reshape(0, heads.query, -1, heads.size)
        return join_heads(attended, heads.query)

    def last_position(self, x: Value) -> Value:
        return x.op("Gather", self._last, axis=1)  # what follows it is padding


class Growing(_BaseCache):
    def __init__(self, graph: Graph, heads: Heads) -> None:
        super().__init__(graph, heads)
        shared, size = heads.key_value, heads.size
        self._slots = _Slots(graph, ["rows", shared, "past", size], ["batch", shared, "total", size])
        self._beams = graph.input("beam_idx", ["batch"], np.int32)
        self._batched: dict[str, Value] = {}

    def attend(self, qkv: Value, bias: Floats | None = None) -> Value:
        query, *new = self.split(qkv)
        keys, values = (
            self._slots.present(self._slots.past().op("Gather", self._beams, axis=0).op("Concat", x, axis=2))
            for x in new
        )
        if self.heads.cap:  # which the fused form lacks
            attended = self.attend_plainly(query, keys, values, bias)
        else:
            mask = self._for_each_sequence(self.mask(bias))
            attended = query.op("Attention", self._repeat(keys), self._repeat(values), mask)
        return join_heads(attended, self.heads.query)

    def _for_each_sequence(self, mask: Value) -> Value:
        """OpenVINO's oneDNN kernel, which reads prompts in bf16, does not broadcast a mask: it reads past its end."""
        if mask.name not in self._batched:
            shape = self._beams.op("Shape").op("Concat", np.ones(3, np.int64), axis=0)
            self._batched[mask.name] = mask.op("Expand", shape)
        return self._batched[mask.name]

    def _repeat(self, x: Value) -> Value:
        """A copy of each head for each query in its group. Spelt just so, it is fused away and nothing is copied."""
        heads = self.heads
        if heads.group == 1:
            return x
        ones = np.ones((1, 1, heads.group, 1, 1))
        return (x.op("Unsqueeze", np.array([2])) * ones).reshape(0, heads.query, -1, heads.size)


class Portable(_BaseCache):
    """The form of the hub's exports: the cache goes in and comes out longer, and the graph works out its own mask."""

    def __init__(self, graph: Graph, heads: Heads) -> None:
        super().__init__(graph, heads)
        shared, size = heads.key_value, heads.size
        self._slots = _Slots(graph, ["batch", shared, "past", size], ["batch", shared, "total", size])
        self._real = graph.input("attention_mask", ["batch", "total"], np.int64)  # 0 for padding, on the left
        self._ids = graph.input("position_ids", ["batch", "new"], np.int64)
        self._padded: dict[str, Value] = {}

    @cached_property
    def positions(self) -> Value:
        """[batch, new], which broadcasts wherever [new] does."""
        return self._ids

    @cached_property
    def distances(self) -> Value:
        total, new = (x.op("Shape").op("Gather", np.array(1)) for x in (self._real, self._ids))
        start, zero, one = total.op("Sub", new), np.array(0), np.array(1)
        queries, keys = start.op("Range", total, one), self.graph.constant(zero).op("Range", total, one)
        distances = (queries.reshape(-1, 1) + 1).op("Sub", keys).op("Clip", zero, np.array(self.heads.context))
        if not self.heads.prefix:
            return distances
        is_later = start.op("Min", one)
        return distances * is_later + self.graph.constant(one).op("Sub", is_later)

    def mask(self, bias: Floats | None, repeats: int = 1, heads: int = 1) -> Value:
        mask = super().mask(bias, repeats, heads)
        if mask.name not in self._padded:
            self._padded[mask.name] = mask + (self._real.cast(np.float32).reshape(0, 1, 1, -1) + -1.0) * 1e31
        return self._padded[mask.name]

    def attend(self, qkv: Value, bias: Floats | None = None) -> Value:
        query, *new = self.split(qkv)
        keys, values = (self._slots.present(self._slots.past().op("Concat", x, axis=2)) for x in new)
        return join_heads(self.attend_plainly(query, keys, values, bias), self.heads.query)

    @cached_property
    def _rotary(self) -> list[Value]:
        tables = (self.graph.constant(np.tile(x, 2)) for x in self.heads.rotary_tables())
        return [table.op("Gather", self.positions, axis=0).reshape(0, 1, -1, self.heads.size) for table in tables]


# A cache that is written in place, when each past and its present are bound to one buffer.
_OUR_HEAD_SIZES = range(32, 257, 32)  # those that kernels/causal.c takes


def shared(graph: Graph, heads: Heads) -> Cache:
    return _Fused(graph, heads) if heads.is_usual else _Masked(graph, heads)


class _Fused(_BaseCache):
    def __init__(self, graph: Graph, heads: Heads) -> None:
        super().__init__(graph, heads)
        self._ends = graph.input("last_positions", ["batch"], np.int32)
        self._is_ours = graph.target.has_kernels and heads.size in _OUR_HEAD_SIZES
        width = heads.size // 2 + 1 if self._is_ours else heads.size  # ours holds 16-bit codes, and a scale
        self._slots = _Slots(graph, ["batch", heads.key_value, "capacity", width])
        self._total = None if self._is_ours else graph.input("total_length", [1], np.int32)
        self._tables = [graph.constant(table.astype(graph.dtype)) for table in heads.rotary_tables()]

    def attend(self, qkv: Value, bias: Floats | None = None) -> Value:
        heads, cache = self.heads, (self._slots.past(), self._slots.past(), self._ends)
        if self._is_ours:
            attended, keys, values = qkv.ops("CausalAttention", 3, *cache, *self._tables, domain=kernels.DOMAIN)
        else:
            operands = (None, None, *cache, self._total, *self._tables)
            settings = {"num_heads": heads.query, "kv_num_heads": heads.key_value, "do_rotary": int(bool(self._tables))}
            attended, keys, values = qkv.ops("GroupQueryAttention", 3, *operands, domain=CONTRIB, **settings)
        self._slots.present(keys)
        self._slots.present(values)
        return Value(qkv.graph, attended.name, heads.widths()[0], qkv.dtype)

    def last_position(self, x: Value) -> Value:
        if not self.graph.target.flexible:
            return super().last_position(x)
        return x.op("Gather", self.graph.input("wanted", ["wanted"], np.int64), axis=1)


class _Masked(_BaseCache):
    """For what `GroupQueryAttention` cannot do. `ScatterND`, too, copies nothing when its result is its input."""

    def __init__(self, graph: Graph, heads: Heads) -> None:
        super().__init__(graph, heads)
        self._slots = _Slots(graph, ["batch", heads.key_value, "capacity", heads.size])
        self._places = graph.input("places", ["batch", heads.key_value, "new", 3], np.int64)

    def attend(self, qkv: Value, bias: Floats | None = None) -> Value:
        query, *new = self.split(qkv)
        keys, values = (self._slots.present(self._slots.past().op("ScatterND", self._places, x)) for x in new)
        return join_heads(self.attend_plainly(query, keys, values, bias), self.heads.query)


_FORMS: dict[CacheForm, Callable[[Graph, Heads], Cache]] = {
    "shared": shared,
    "fixed": Fixed,
    "growing": Growing,
    "portable": Portable,
}


def open_cache(graph: Graph, heads: Heads) -> Cache:
    graph.facts.update(context=str(heads.context), prefix=str(int(heads.prefix)))
    return _FORMS[graph.target.cache](graph, heads)

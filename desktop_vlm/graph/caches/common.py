"""What the forms of cache have in common."""

from functools import cached_property
from typing import Protocol

import numpy as np

from desktop_vlm.graph.attention import Heads, plain_attention, rotate, split_heads
from desktop_vlm.graph.builder import Graph, Shape, Value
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


class Slots:
    def __init__(self, graph: Graph, shape: Shape, grown: Shape | None = None) -> None:
        self._graph, self._shape, self._grown = graph, shape, grown or shape
        self._pasts = self._presents = 0

    def past(self) -> Value:
        self._pasts += 1
        return self._graph.input(f"past.{self._pasts - 1}", self._shape, self._graph.dtype)

    def present(self, value: Value) -> Value:
        self._presents += 1
        return self._graph.output(f"present.{self._presents - 1}", value, self._grown)


class CacheForm:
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

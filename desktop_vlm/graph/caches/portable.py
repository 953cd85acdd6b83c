"""The form of the hub's exports: the cache goes in and comes out longer, and the graph works out its own mask."""

from functools import cached_property

import numpy as np

from desktop_vlm.graph.attention import Heads, join_heads
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.caches.common import Form, Slots
from desktop_vlm.graph.weights import Floats


class Portable(Form):
    def __init__(self, graph: Graph, heads: Heads) -> None:
        super().__init__(graph, heads)
        shared, size = heads.key_value, heads.size
        self._slots = Slots(graph, ["batch", shared, "past", size], ["batch", shared, "total", size])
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

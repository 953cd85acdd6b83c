"""One sequence in a cache of fixed size, with a mask for the unused part, so that few shapes ever occur.

DirectML compiles anew for each shape, and its `GroupQueryAttention` cannot add several tokens to a past.
"""

import numpy as np

from desktop_vlm.graph.attention import Heads, join_heads, multi_head_attention, split_heads
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.caches.common import Form, Slots
from desktop_vlm.graph.weights import Floats


class Fixed(Form):
    def __init__(self, graph: Graph, heads: Heads) -> None:
        super().__init__(graph, heads)
        self._slots = Slots(graph, [1, "capacity", heads.widths()[1]])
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

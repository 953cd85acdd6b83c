"""A cache that is written in place, when each past and its present are bound to one buffer."""

import numpy as np

from desktop_vlm import kernels
from desktop_vlm.graph.attention import Heads, join_heads
from desktop_vlm.graph.builder import CONTRIB, Graph, Value
from desktop_vlm.graph.caches.common import Cache, Form, Slots
from desktop_vlm.graph.weights import Floats

_STRIP = 32  # kernels/causal.c takes heads whose size is a multiple of this


def shared(graph: Graph, heads: Heads) -> Cache:
    slots = Slots(graph, ["batch", heads.key_value, "capacity", heads.size])
    return _Fused(graph, heads, slots) if heads.is_usual else _Masked(graph, heads, slots)


class _Fused(Form):
    def __init__(self, graph: Graph, heads: Heads, slots: Slots) -> None:
        super().__init__(graph, heads)
        self._slots = slots
        self._ends = graph.input("last_positions", ["batch"], np.int32)
        self._is_ours = graph.target.has_kernels and heads.size % _STRIP == 0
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


class _Masked(Form):
    """For what `GroupQueryAttention` cannot do. `ScatterND`, too, copies nothing when its result is its input."""

    def __init__(self, graph: Graph, heads: Heads, slots: Slots) -> None:
        super().__init__(graph, heads)
        self._slots = slots
        self._places = graph.input("places", ["batch", heads.key_value, "new", 3], np.int64)

    def attend(self, qkv: Value, bias: Floats | None = None) -> Value:
        query, *new = self.split(qkv)
        keys, values = (self._slots.present(self._slots.past().op("ScatterND", self._places, x)) for x in new)
        return join_heads(self.attend_plainly(query, keys, values, bias), self.heads.query)

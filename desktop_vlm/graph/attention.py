"""Fused attention: over a whole tile, and causal over a KV cache."""

from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.builder import CONTRIB, Graph, Shape, Value
from desktop_vlm.graph.weights import Floats


def full_attention(qkv: Value, heads: int) -> Value:
    """Every position sees every other. qkv: [batch, positions, 3 * width]."""
    query, key, value = qkv.split(*[qkv.width // 3] * 3)
    return query.op("MultiHeadAttention", key, value, domain=CONTRIB, num_heads=heads)


@dataclass(frozen=True)
class Heads:
    """The shape of a decoder's attention."""

    query: int
    key_value: int
    size: int
    rope_theta: float
    context: int

    def rotary_tables(self) -> tuple[Floats, Floats]:
        """Cosines and sines, [context, size / 2]."""
        frequencies = (self.rope_theta ** -(np.arange(0, self.size, 2) / self.size)).astype(np.float32)
        angles = np.outer(np.arange(self.context, dtype=np.float32), frequencies)
        return np.cos(angles), np.sin(angles)


class SharedCache:
    """`GroupQueryAttention` writes in place when each `past.N` and its `present.N` are bound to one buffer."""

    def __init__(self, graph: Graph, heads: Heads) -> None:
        self._graph, self._heads, self._count = graph, heads, 0
        self._ends = graph.input("last_positions", ["batch"], np.int32)
        self._total = graph.input("total_length", [1], np.int32)
        self._rotary = [graph.constant(table) for table in heads.rotary_tables()]

    def attend(self, qkv: Value) -> Value:
        """One layer's attention. qkv: [batch, new positions, (query + 2 * key_value heads) * size]."""
        graph, heads = self._graph, self._heads
        shape: Shape = ["batch", heads.key_value, "capacity", heads.size]
        slots = (self._count, self._count + 1)
        self._count += 2
        past = [graph.input(f"past.{slot}", shape) for slot in slots]
        attended, *present = graph.node(
            "GroupQueryAttention",
            [qkv, None, None, *past, self._ends, self._total, *self._rotary],
            results=3,
            domain=CONTRIB,
            num_heads=heads.query,
            kv_num_heads=heads.key_value,
            do_rotary=1,
        )
        for slot, name in zip(slots, present, strict=True):
            graph.output(f"present.{slot}", Value(graph, name, heads.size), shape)
        return Value(graph, attended, heads.query * heads.size)

    def last_position(self, x: Value) -> Value:
        return x.op("Gather", np.array([-1]), axis=1)

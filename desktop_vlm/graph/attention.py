"""Attention over a whole tile, and the shape of the attention of a decoder."""

from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.builder import CONTRIB, Value
from desktop_vlm.graph.weights import Floats


def full_attention(qkv: Value, heads: int) -> Value:
    """Every position sees every other. qkv: [batch, positions, 3 * width]."""
    query, key, value = qkv.split(*[qkv.width // 3] * 3)
    return multi_head_attention(query, key, value, heads)


def multi_head_attention(query: Value, key: Value, value: Value, heads: int, mask: Value | None = None) -> Value:
    """Each is [batch, positions, width]. `mask`, [batch, heads, queries, keys], is added to the scores."""
    if query.graph.target.fused_attention:
        masking = (None, None, mask) if mask else ()
        return query.op("MultiHeadAttention", key, value, *masking, domain=CONTRIB, num_heads=heads)
    width, size = query.width, query.width // heads
    query, key, value = (x.reshape(0, 0, heads, size) for x in (query * size**-0.5, key, value))
    scores = query.transpose(0, 2, 1, 3).op("MatMul", key.transpose(0, 2, 3, 1))
    odds = (scores + mask if mask else scores).op("Softmax", axis=-1)
    return odds.op("MatMul", value.transpose(0, 2, 1, 3)).transpose(0, 2, 1, 3).reshape(0, 0, width)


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

    def widths(self) -> tuple[int, int, int]:
        """Of the queries, keys and values of one position."""
        return self.query * self.size, self.key_value * self.size, self.key_value * self.size

"""Attention without a cache, and the shape of the attention of a decoder."""

from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.builder import CONTRIB, Value
from desktop_vlm.graph.weights import Floats

_LARGEST_HEAD = 128  # that kernels/attention.c takes


def full_attention(qkv: Value, heads: int) -> Value:
    """Every position sees every other. qkv: [batch, positions, 3 * width]."""
    if qkv.graph.target.has_kernels and qkv.width <= 3 * heads * _LARGEST_HEAD:
        return qkv.kernel("Attention", np.array(heads, np.int32), width=qkv.width // 3)
    query, key, value = qkv.split(*[qkv.width // 3] * 3)
    return multi_head_attention(query, key, value, heads)


def multi_head_attention(query: Value, key: Value, value: Value, heads: int, mask: Value | None = None) -> Value:
    """Each is [batch, positions, width]. `mask`, [batch, heads, queries, keys], is added to the scores."""
    if query.graph.target.fused_attention:
        masking = (None, None, mask) if mask else ()
        return query.op("MultiHeadAttention", key, value, *masking, domain=CONTRIB, num_heads=heads)
    scaled = query * (query.width // heads) ** -0.5
    return join_heads(plain_attention(*(split_heads(x, heads) for x in (scaled, key, value)), mask=mask), heads)


def plain_attention(
    query: Value, key: Value, value: Value, *, mask: Value | None = None, cap: float | None = None
) -> Value:
    """Each is [batch, heads, positions, size], the query already scaled. `cap` is a soft limit on the scores."""
    scores = query.op("MatMul", key.transpose(0, 1, 3, 2))
    if cap:
        scores = soft_cap(scores, cap)
    return (scores + mask if mask else scores).op("Softmax", axis=-1).op("MatMul", value)


def soft_cap(x: Value, cap: float) -> Value:
    return (x * (1 / cap)).op("Tanh") * cap


def split_heads(x: Value, heads: int) -> Value:
    """[batch, positions, heads * size] to [batch, heads, positions, size]."""
    return x.reshape(0, 0, heads, x.width // heads).transpose(0, 2, 1, 3)


def join_heads(x: Value, heads: int) -> Value:
    return x.transpose(0, 2, 1, 3).reshape(0, 0, heads * x.width)


def rotate(x: Value, cos: Value, sin: Value) -> Value:
    """Rotary positions, on the last of four axes."""
    # Slices rather than a split, since that is how OpenVINO knows it.
    half, axis, step = np.array([x.width // 2]), np.array([3]), np.array([1])
    first = x.op("Slice", np.array([0]), half, axis, step)
    second = x.op("Slice", half, np.array([np.iinfo(np.int64).max]), axis, step)
    return x * cos + (second * -1.0).op("Concat", first, axis=-1, width=x.width) * sin


def rotary_angles(theta: float, size: int, positions: int) -> Floats:
    """[positions, size / 2]."""
    frequencies = (theta ** -(np.arange(0, size, 2) / size)).astype(np.float32)
    return np.outer(np.arange(positions, dtype=np.float32), frequencies)


@dataclass(frozen=True)
class Heads:
    """The shape of a decoder's attention."""

    query: int
    key_value: int
    size: int
    context: int
    rope_theta: float | None = None  # None if the network marks positions itself
    scale: float | None = None  # of the scores, if not one over the root of `size`
    cap: float | None = None
    prefix: bool = False  # what is read first is attended in both directions
    biased: bool = False  # its layers add something to the scores by distance

    @property
    def group(self) -> int:
        return self.query // self.key_value

    @property
    def is_usual(self) -> bool:
        """Causal and nothing more, which is all that a fused cache can be trusted with."""
        return not (self.scale or self.cap or self.prefix or self.biased)

    def rotary_tables(self) -> tuple[Floats, ...]:
        """Cosines and sines, [context, size / 2], if it has rotary positions."""
        if not self.rope_theta:
            return ()
        angles = rotary_angles(self.rope_theta, self.size, self.context)
        return np.cos(angles), np.sin(angles)

    def widths(self) -> tuple[int, int, int]:
        """Of the queries, keys and values of one position."""
        return self.query * self.size, self.key_value * self.size, self.key_value * self.size

"""Calls of each of our operators, small enough to emulate, with ragged ends on every axis."""

from typing import NamedTuple

import numpy as np

from desktop_vlm.graph import quantise


class Call(NamedTuple):
    kind: str
    inputs: list
    results: int = 1


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def integers(values):
    return np.array(values, np.int32)


def spoilt(x):
    x.flat[x.size // 2] = np.nan
    return x


def linear(kind, x, outputs, *rest, in_nibbles=False):
    matrix = normal(outputs, x.shape[-1] // (2 if kind == "GatedLinear" else 1))
    ones = np.ones(matrix.shape[1], np.float32)
    weights = quantise.by_run_in_nibbles(matrix, ones) if in_nibbles else (*quantise.by_run(matrix), None)
    return Call(kind, [x, *weights, normal(outputs), *rest])


def causal(new, heads, sharing, size, turning):
    """Into an empty cache."""
    cache, angles = np.zeros((1, heads, 288, size // 2 + 1), np.float32), normal(288, turning // 2)
    qkv = normal(1, new, (sharing + 2) * heads * size)
    return Call("CausalAttention", [qkv, cache, cache, integers([new - 1]), np.cos(angles), np.sin(angles)], 3)


def delta(new, settled):
    """Three heads of 16 by 64, which share one of keys."""
    width = 2 * 16 + 3 * 64
    states = [normal(2, 3, width), normal(2, 3, 16, 64)]
    rest = [normal(4, width), abs(normal(2, 3)), integers(settled)]
    return Call("GatedDelta", [normal(2, new, width), 3 * normal(2, new, 6), *states, *rest], 3)


EPSILON = np.array(1e-5, np.float32)
CALLS = {
    **{f"bytes, {rows} rows": linear("Linear", normal(rows, 150), 37) for rows in (1, 2, 5, 13, 31, 230)},
    **{f"nibbles, {rows} rows": linear("Linear", normal(rows, 150), 37, in_nibbles=True) for rows in (1, 4, 55)},
    "several tasks across": linear("Linear", normal(13, 2100), 70),
    "a row that is not a number": linear("Linear", spoilt(normal(13, 64)), 16),
    "layer norm": linear("NormLinear", 3 + normal(7, 90), 20, EPSILON, normal(90), -normal(90)),
    "rms norm": linear("NormLinear", normal(7, 90), 20, EPSILON, normal(90), in_nibbles=True),
    "gelu": linear("GeluLinear", 9 * normal(7, 530), 20),
    "gate": linear("GatedLinear", 40 * normal(7, 180), 20),
    "attention": Call("Attention", [2 * normal(1, 150, 3 * 64), integers(1)]),
    "attention, wide heads": Call("Attention", [normal(2, 21, 3 * 2 * 72), integers(2)]),
    "attention, a value that is not a number": Call("Attention", [spoilt(normal(1, 9, 3 * 2 * 24)), integers(2)]),
    "causal, one step": causal(1, 2, 3, 64, 64),
    "causal, a few steps": causal(5, 2, 1, 256, 64),
    "causal, a long prompt": causal(270, 1, 1, 32, 20),
    "delta rule": delta(9, 4),
    "depthwise": Call("Depthwise", [normal(1, 5, 21, 16), normal(3, 3, 16), normal(16), integers([2, 1])]),
}

"""Linear layers, in each of the ways that a target can ask for."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from desktop_vlm.graph import quantise
from desktop_vlm.graph.builder import CONTRIB, Value
from desktop_vlm.graph.layers import Activated, Activation, Norm, gelu_tanh, row_peaks, silu, turn
from desktop_vlm.graph.target import Scheme
from desktop_vlm.graph.weights import Floats, Weights

Source = Value | Norm | Activated

# Our operators that apply an activation as they read: by that, and by whether it is gated.
_PRELUDES: dict[tuple[Activation, bool], str] = {(gelu_tanh, False): "GeluLinear", (silu, True): "GatedLinear"}
_MOST_AT_ONCE = 2**26  # weights. A layer with more, such as a large vocabulary's head, is built in pieces half as big.


def linear(
    x: Source, *parts: tuple[Weights, int], bias: bool = False, delicate: bool = False, wide: bool = False
) -> Value:
    """Multiply by one or more layers, each given with its number of outputs, side by side in one product.

    A `delicate` layer loses much accuracy when quantised, and a `wide` one has results that overflow f16.
    """
    multiply = partial(product, x, delicate=delicate, wide=wide)
    offsets = np.concatenate([w.bias(outputs) for w, outputs in parts]) if bias else None
    if len(parts) > 1:
        return multiply(np.concatenate([w.weight(outputs, x.width) for w, outputs in parts]), offsets)
    ((w, outputs),) = parts
    if outputs * x.width <= _MOST_AT_ONCE:
        return multiply(w.weight(outputs, x.width), offsets)
    step = _MOST_AT_ONCE // 2 // x.width
    pieces = (slice(start, min(start + step, outputs)) for start in range(0, outputs, step))
    return _plus(Value.join(*(multiply(w.weight(outputs, x.width, rows=rows), None) for rows in pieces)), offsets)


def product(x: Source, matrix: Floats, bias: Floats | None, delicate: bool = False, wide: bool = False) -> Value:
    """matrix: [outputs, inputs]."""
    graph = (x if isinstance(x, Value) else x.x).graph
    if graph.target.half:
        x = _plain(x).cast(np.float32 if wide else graph.dtype)
    return _SCHEMES[graph.target.delicate_linear if delicate else graph.target.linear](x, matrix, bias)


def _float(x: Source, matrix: Floats, bias: Floats | None) -> Value:
    x = _plain(x)
    return _plus(x.op("MatMul", matrix.T.astype(x.dtype, copy=False), width=len(matrix)), bias)


def _stored16(x: Source, matrix: Floats, bias: Floats | None) -> Value:
    """Weights kept in f16, for a runtime that itself chooses the type to compute in."""
    x = _plain(x)
    return _plus(x.op("MatMul", x.graph.constant(matrix.T.astype(np.float16)).cast(x.dtype), width=len(matrix)), bias)


def _dynamic8(x: Source, matrix: Floats, bias: Floats | None) -> Value:
    """Bytes times bytes, the fastest product that the runtime has for a CPU.

    The operator gives all activations one scale, which a few outlier channels or one huge row would use up.
    So channels are evened out and mixed, and rows brought to one length. See docs/arithmetic.md.
    """
    is_even = isinstance(x, Norm)
    x, matrix = _evened(x, matrix)
    codes, scales = quantise.by_row(matrix)
    if is_even:
        return x.op("DynamicQuantizeMatMul", codes.T, scales, None, bias, domain=CONTRIB, width=len(matrix))
    unit, inverse_length = x.ops("SimplifiedLayerNormalization", 2, np.ones(x.width, np.float32), epsilon=1e-12)
    y = unit.op("DynamicQuantizeMatMul", codes.T, scales, domain=CONTRIB, width=len(matrix))
    return _plus(y.op("Div", inverse_length), bias)


def _rows8(x: Source, matrix: Floats, bias: Floats | None) -> Value:
    """As `_dynamic8`, but each row has a scale of its own, so its result is the same whatever rows come with it."""
    x, matrix = _evened(x, matrix)
    codes, scales = quantise.by_row(matrix)
    peaks, zero = row_peaks(x.op("Abs")), np.array(128, np.uint8)
    steps = x.op("Div", peaks).op("QuantizeLinear", np.array(1 / 127, np.float32), zero)
    y = steps.op("MatMulIntegerToFloat", codes.T, peaks, scales / 127, zero, domain=CONTRIB, width=len(matrix))
    return _plus(y, bias)  # the operator would scale its own bias by the rows' peaks


def _runs(x: Source, matrix: Floats, bias: Floats | None, bits: int) -> Value:
    """In one operator of our own, kernels/linear.c. As with `_rows8`, no row's result depends on another's."""
    norm: tuple[Floats | None, ...] = ()
    if isinstance(x, Norm):
        x, matrix = _sharing_scale(x, matrix)
        kind, source, norm = "NormLinear", x.x, (np.array(x.epsilon, np.float32), x.scale, x.shift)
    elif isinstance(x, Activated) and (x.activation, x.is_gated) in _PRELUDES:
        kind, source = _PRELUDES[x.activation, x.is_gated], x.x
    else:
        kind, source = "Linear", _plain(x)
    sizes = x.scale if isinstance(x, Norm) else np.ones(x.width, np.float32)
    weights = (*quantise.by_run(matrix), None) if bits == 8 else quantise.by_run_in_nibbles(matrix, sizes)
    return source.kernel(kind, *weights, bias, *norm, width=len(matrix))


def _evened(x: Source, matrix: Floats) -> tuple[Value, Floats]:
    """Both sides, with their outliers spread and their product unchanged."""
    if isinstance(x, Norm):
        x, matrix = _sharing_scale(x, matrix)
    return turn(_plain(x)), quantise.rotate(matrix)


def _sharing_scale(x: Norm, matrix: Floats) -> tuple[Norm, Floats]:
    """The norm's scale makes outliers on whichever side it is applied, so each side takes its root."""
    share = np.sqrt(np.abs(x.scale)).clip(min=1e-3)
    return x.divided_by(share), matrix * share


def _blocks(x: Source, matrix: Floats, bias: Floats | None, bits: int, block: int) -> Value:
    outputs, inputs = matrix.shape
    block = math.gcd(block, inputs)  # DirectML takes whole blocks only
    if block < 16:
        return _float(x, matrix, bias)
    x = _plain(x)
    codes, scales = quantise.by_block(matrix, bits, block)
    packed = quantise.pack_nibbles(codes) if bits == 4 else codes
    attributes = {"K": inputs, "N": outputs, "bits": bits, "block_size": block}
    if not x.graph.target.half:
        attributes["accuracy_level"] = 4  # lets a CPU multiply in bytes
    return _plus(x.op("MatMulNBits", packed, scales.astype(x.dtype), domain=CONTRIB, width=outputs, **attributes), bias)


def _plain(x: Source) -> Value:
    return x if isinstance(x, Value) else x.value()


def _plus(y: Value, bias: Floats | None) -> Value:
    return y if bias is None else y + bias


_SCHEMES: dict[Scheme, Callable[[Source, Floats, Floats | None], Value]] = {
    "float": _float,
    "stored16": _stored16,
    "dynamic8": _dynamic8,
    "rows8": _rows8,
    "runs8": partial(_runs, bits=8),
    "runs4": partial(_runs, bits=4),
    "blocks8": partial(_blocks, bits=8, block=64),
    "blocks4": partial(_blocks, bits=4, block=32),
}

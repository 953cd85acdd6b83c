"""Norms, activations and patch embedding."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph import quantise
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.weights import Floats, Weights


@dataclass(frozen=True)
class Norm:
    """A norm that is not yet in the graph, so that a linear layer can take part of its scale into its weights."""

    x: Value
    epsilon: float
    scale: Floats
    shift: Floats | None  # None for an RMS norm

    @property
    def width(self) -> int:
        return self.x.width

    def divided_by(self, factors: Floats) -> "Norm":
        return Norm(self.x, self.epsilon, self.scale / factors, None if self.shift is None else self.shift / factors)

    def value(self) -> Value:
        x = self.x.cast(np.float32)
        if self.shift is not None:
            return x.op("LayerNormalization", self.scale, self.shift, axis=-1, epsilon=self.epsilon)
        return x.op("SimplifiedLayerNormalization", self.scale, axis=-1, epsilon=self.epsilon)


def layer_norm(x: Value, w: Weights, epsilon: float) -> Norm:
    return Norm(x, epsilon, w.weight(x.width), w.bias(x.width))


def rms_norm(x: Value, w: Weights, epsilon: float, offset: float = 0.0) -> Norm:
    return Norm(x, epsilon, w.weight(x.width) + np.float32(offset), None)


def gelu(x: Value) -> Value:
    if x.graph.opset >= 20:
        return x.op("Gelu")
    return x * ((x * math.sqrt(0.5)).op("Erf") * 0.5 + 0.5)


def gelu_tanh(x: Value) -> Value:
    if x.graph.opset >= 20:
        return x.op("Gelu", approximate="tanh")
    # The same function, as (1 + tanh(u)) / 2 is sigmoid(2u). Written with Tanh it would be fused into FastGelu,
    # which DirectML computes with erf.
    twice = 2 * math.sqrt(2 / math.pi)
    return x * (x * (x * x * (twice * 0.044715) + twice)).op("Sigmoid")


def silu(x: Value) -> Value:
    return x * x.op("Sigmoid")


def relu(x: Value) -> Value:
    return x.op("Relu")


Activation = Callable[[Value], Value]
# By their names in config.json.
ACTIVATIONS: dict[str, Activation] = {
    "gelu": gelu,
    "gelu_new": gelu_tanh,
    "gelu_pytorch_tanh": gelu_tanh,
    "relu": relu,
    "silu": silu,
}


@dataclass(frozen=True)
class Activated:
    """An activation that is not yet in the graph, so that a linear layer can apply it as it reads."""

    x: Value
    activation: Activation
    is_gated: bool = False  # the first half of `x` is activated, and multiplied by the second

    @property
    def width(self) -> int:
        return self.x.width // 2 if self.is_gated else self.x.width

    def value(self) -> Value:
        if not self.is_gated:
            return self.activation(self.x)
        gate, up = self.x.split(self.width, self.width)
        return self.activation(gate) * up


def patch_embedding(pixels: Value, w: Weights, width: int, patch: int) -> Value:
    """[tiles, 3, side, side] to [tiles, patches, width]."""
    count = (pixels.width // patch) ** 2
    grid = pixels.op("Conv", w.weight(width, 3, patch, patch), w.bias(width), strides=[patch, patch])
    return grid.reshape(0, width, count).transpose(0, 2, 1, width=width)


def row_peaks(x: Value) -> Value:
    """[batch, rows, width] to the greatest of each row, [batch, rows, 1]. `ReduceMax` takes three times as long."""
    return x.op("GlobalMaxPool", width=1)


def turn(x: Value) -> Value:
    """Do to activations what `quantise.rotate` does to weights."""
    block = quantise.hadamard(x.width)
    return x.reshape(0, 0, -1, len(block)).op("MatMul", block).reshape(0, 0, x.width)

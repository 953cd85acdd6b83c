"""An imported network with its separable convolutions in our own operators, which want channels last.

A pointwise convolution is then a linear layer, in bytes. All else stays the runtime's, with channels first, and a
tensor is transposed where it passes from the one to the other.
"""

import math
from typing import Any

import numpy as np

from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.imported import ImportedNetwork, Node
from desktop_vlm.graph.layers import Activated, gelu_tanh
from desktop_vlm.graph.linear import product

_ELEMENTWISE = ("Add", "Mul", "Relu", "HardSigmoid")
_LANES = 16  # kernels/depthwise.c takes whole registers of channels


class ChannelsLast:
    def __init__(self, network: ImportedNetwork) -> None:
        self._network, self._constants, self._readers = network, network.constants, network.readers()
        self._first: dict[str, Any] = {"": None, **network.constants}
        self._last: dict[str, Value | Activated] = {}
        self._pooled: set[str] = set()  # tensors of one pixel, on which a rounding error would count for every pixel
        self._fused: set[Node] = set()

    @staticmethod
    def suits(network: ImportedNetwork) -> bool:
        """It is made for blocks with a GELU. Others would be transposed at every layer, and run slower."""
        return network.opset < 18 and any(node.kind == "Erf" for node in network.nodes)  # 18 changed ReduceMean

    def __call__(self, x: Value) -> Value:
        x.graph.opset = self._network.opset
        self._first[self._network.input] = x
        for node in self._network.nodes:
            if node in self._fused:
                continue
            if node.kind == "GlobalAveragePool" or _is_spatial_mean(node) or node.inputs[0] in self._pooled:
                self._pooled.add(node.outputs[0])
            if y := self._rewritten(node):
                self._last[node.outputs[0]] = y
            elif y := self._vocabulary(node):
                self._first[node.outputs[0]] = y
            else:
                self._first |= node.copy_to(x.graph, [self._channels_first(name) for name in node.inputs])
        result: Value = self._channels_first(self._network.output)
        return result

    def _rewritten(self, node: Node) -> Value | None:
        if node.kind == "Conv":
            return self._convolution(node)
        if not isinstance(x := self._last.get(node.inputs[0]), Value):
            return None
        if node.kind == "GlobalAveragePool" or _is_spatial_mean(node):
            return x.op("ReduceMean", axes=[1, 2])
        if node.kind in _ELEMENTWISE and all(name in self._last for name in node.inputs):
            return x.op(node.kind, *(self._plain(name) for name in node.inputs[1:]), **node.attributes)
        if gelu := self._gelu_from(node):
            self._fused.update(gelu)
            self._last[gelu[-1].outputs[0]] = Activated(x, gelu_tanh)
            return x
        return None

    def _convolution(self, node: Node) -> Value | None:
        source, weights, bias = node.inputs[0], *(self._constants.get(name) for name in [*node.inputs, ""][1:3])
        if weights is None or weights.ndim != 4:
            return None
        outputs, inputs, high, wide = weights.shape
        settings = {"group": 1, "strides": [1, 1], "pads": [0] * 4, "dilations": [1, 1], **node.attributes}
        is_centred = settings["pads"] == [high // 2, wide // 2] * 2 and high % 2 and wide % 2
        if not is_centred or settings["dilations"] != [1, 1]:
            return None
        if settings["group"] == outputs and inputs == 1 and not outputs % _LANES:
            offsets = np.zeros(outputs, np.float32) if bias is None else bias
            taps, strides = weights[:, 0].transpose(1, 2, 0), np.array(settings["strides"], np.int32)
            return self._channels_last(source, outputs).kernel("Depthwise", taps, offsets, strides, width=outputs)
        if (settings["group"], high, wide, settings["strides"]) != (1, 1, 1, [1, 1]) or source not in self._last:
            return None
        matrix = weights[:, :, 0, 0]
        if source not in self._pooled:
            return product(self._last[source], matrix, bias)
        y = self._plain(source).op("MatMul", matrix.T, width=outputs)
        return y if bias is None else y + bias

    def _vocabulary(self, node: Node) -> Value | None:
        """The last layer, which scores thousands of classes."""
        match node, self._readers[node.outputs[0]]:
            case Node("MatMul", [source, name]), [Node("Add", [_, offsets], [result]) as add]:
                matrix, bias = self._constants.get(name), self._constants.get(offsets)
                if result == self._network.output and matrix is not None and bias is not None:
                    self._fused.add(add)
                    x = self._channels_first(source)
                    self._first[result] = y = product(Value(x.graph, x.name, len(matrix)), matrix.T, bias)
                    return y
        return None

    def _gelu_from(self, node: Node) -> list[Node]:
        """x * (erf(x / sqrt(2)) + 1) * 0.5, if this node begins that and only a convolution reads the result."""
        chain = [node]
        while len(chain) < 6 and len(readers := self._readers[chain[-1].outputs[0]]) == 1:
            chain += readers
        if [each.kind for each in chain] != ["Div", "Erf", "Add", "Mul", "Mul", "Conv"]:
            return []
        numbers = [self._constants.get(chain[index].inputs[1], np.nan) for index in (0, 2, 4)]
        are_right = all(map(np.allclose, numbers, (math.sqrt(2), 1, 0.5)))
        return chain[:-1] if are_right and node.inputs[0] in chain[3].inputs else []

    def _plain(self, name: str) -> Value:
        x = self._last[name]
        return x if isinstance(x, Value) else x.value()

    def _channels_last(self, name: str, channels: int) -> Value:
        if name not in self._last:
            self._last[name] = self._first[name].transpose(0, 2, 3, 1, width=channels)
        return self._plain(name)

    def _channels_first(self, name: str) -> Any:
        if name not in self._first:
            self._first[name] = self._plain(name).transpose(0, 3, 1, 2)
        return self._first[name]


def _is_spatial_mean(node: Node) -> bool:
    return node.kind == "ReduceMean" and node.attributes.get("axes") == [2, 3] and node.attributes.get("keepdims", 1)

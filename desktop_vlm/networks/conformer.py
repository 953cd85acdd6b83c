"""FireRedASR's encoder: a Conformer with relative positions, for one utterance of any length."""

from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.attention import join_heads, plain_attention, split_heads
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.layers import Activated, Norm, layer_norm, relu, silu
from desktop_vlm.graph.linear import linear, product
from desktop_vlm.graph.weights import Arrays, Floats, Weights
from desktop_vlm.networks.blocks import mlp

EPSILON = 1e-5
LEAST_FRAMES = 7  # that make one position
_CHANNELS = 32  # of the two convolutions that subsample


def subsampled(length: int) -> int:
    """After two convolutions of size 3 and stride 2."""
    return ((length - 1) // 2 - 1) // 2


def sinusoids(positions: Value, width: int) -> Value:
    """[count] to [1, count, width], with sines and cosines by turns."""
    frequencies = 10000.0 ** -(np.arange(0, width, 2) / width)
    angles = positions.cast(np.float32).reshape(-1, 1, 1) * frequencies[:, None]
    return angles.op("Sin").join(angles.op("Cos")).reshape(1, -1, width)


def conformer_inputs(features: Floats) -> Arrays:
    """For [frames, bins]. The publisher's code pads the frames and then masks what that adds; neither is needed."""
    length = subsampled(len(features))
    queries, keys = np.arange(length, dtype=np.int32)[:, None], np.arange(length, dtype=np.int32)
    return {
        "features": features[None, None],
        "distances": np.arange(length - 1, -length, -1, dtype=np.int32),
        # Where, among the scores of each query for each distance, that of a query for a key lies.
        "pairs": queries * (2 * length - 1) + (length - 1 - queries + keys),
    }


@dataclass(frozen=True)
class Conformer:
    bins: int
    width: int
    heads: int
    layers: int
    kernel: int

    def __call__(self, graph: Graph, w: Weights) -> Norm:
        """`conformer_inputs` to [1, positions, width]."""
        x = self._subsample(graph.input("features", [1, 1, "frames", self.bins]), w / "input_preprocessor")
        distances = sinusoids(graph.input("distances", ["distances"], np.int32), self.width)
        pairs = graph.input("pairs", ["positions", "positions"], np.int32)
        for index in range(self.layers - 1):
            x = self._block(x, distances, pairs, w / "layer_stack" / index).value()
        return self._block(x, distances, pairs, w / "layer_stack" / (self.layers - 1))

    def _subsample(self, x: Value, w: Weights) -> Value:
        for conv, inputs in ((w / "conv.0", 1), (w / "conv.2", _CHANNELS)):
            x = relu(x.op("Conv", conv.weight(_CHANNELS, inputs, 3, 3), conv.bias(_CHANNELS), strides=[2, 2]))
        x = x.transpose(0, 2, 1, 3).reshape(0, 0, _CHANNELS * subsampled(self.bins))
        return linear(x, (w / "out", self.width), bias=True, delicate=True)

    def _block(self, x: Value, distances: Value, pairs: Value, w: Weights) -> Norm:
        x = x + self._feed_forward(x, w / "ffn1.net") * 0.5
        x = x + self._attention(x, distances, pairs, w / "mhsa")
        x = x + self._convolution(x, w / "conv")
        x = x + self._feed_forward(x, w / "ffn2.net") * 0.5
        return layer_norm(x, w / "layer_norm", EPSILON)

    def _feed_forward(self, x: Value, w: Weights) -> Value:
        return mlp(layer_norm(x, w / 0, EPSILON), w / 1, w / 4, 4 * self.width, silu)

    def _attention(self, x: Value, distances: Value, pairs: Value, w: Weights) -> Value:
        """As in Transformer-XL, a score is a query's for the key plus its score for the distance to that key."""
        heads, size = self.heads, self.width // self.heads
        query, key, value = (
            split_heads(linear(layer_norm(x, w / f"layer_norm_{each}", EPSILON), (w / f"w_{each}s", x.width)), heads)
            for each in "qkv"
        )
        for_keys, for_distances = (
            (query + w.array(f"pos_bias_{each}", heads, size)[:, None]) * size**-0.5 for each in "uv"
        )
        places = split_heads(linear(distances, (w / "linear_pos", x.width)), heads).transpose(0, 1, 3, 2)
        by_distance = for_distances.op("MatMul", places).reshape(0, 0, -1).op("Gather", pairs, axis=2)
        return linear(join_heads(plain_attention(for_keys, key, value, mask=by_distance), heads), (w / "fc", x.width))

    def _convolution(self, x: Value, w: Weights) -> Value:
        width, inner = self.width, 2 * self.width
        normed = layer_norm(x, w / "pre_layer_norm", EPSILON)
        both = product(normed, (w / "pointwise_conv1").weight(2 * inner, width, 1)[..., 0], None)
        passed, gate = both.split(inner, inner)
        filters = (w / "depthwise_conv").weight(inner, 1, self.kernel)
        along = (passed * gate.op("Sigmoid")).transpose(0, 2, 1)
        mixed = along.op("Conv", filters, group=inner, pads=[self.kernel // 2] * 2).transpose(0, 2, 1)
        hidden = Activated(layer_norm(mixed, w / "batch_norm", EPSILON).value(), silu)  # a layer norm, despite its name
        return product(hidden, (w / "pointwise_conv2").weight(width, inner, 1)[..., 0], None)

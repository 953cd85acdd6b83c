"""DETR: a ResNet, a transformer over its feature map, and learnt queries that each give one object's class and box."""

from dataclasses import dataclass, replace

import numpy as np

from desktop_vlm.graph.attention import multi_head_attention
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.byte_convolutions import FeatureMap
from desktop_vlm.graph.layers import ACTIVATIONS, Activation, layer_norm, relu
from desktop_vlm.graph.linear import linear, product
from desktop_vlm.graph.weights import Floats, Weights
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.config import Config

_EPSILON = 1e-5  # of every norm
_STRIDE = 32  # pixels along a side of one cell of the feature map
_RESNETS = {"resnet50": (3, 4, 6, 3)}  # blocks in each stage
# Of each stage. The calibration picture has harder edges than a photo, but none of the things that deep layers know.
_HEADROOMS = (0.75, 0.9, 1.5, 1.5)


def resnet(pixels: FeatureMap, w: Weights, stages: tuple[int, ...]) -> Value:
    """[1, 3, height, width] to [1, cells, 2048]. The first convolution is always in f32."""
    x = _conv_norm(replace(pixels, headroom=_HEADROOMS[0]), w / "conv1", w / "bn1", 64, 7, stride=2)
    x = x.max_pooled(3, stride=2).relu()  # the same as the other way round, on a quarter of the values
    for stage, (blocks, headroom) in enumerate(zip(stages, _HEADROOMS, strict=True)):
        x = replace(x, headroom=headroom)
        for block in range(blocks):
            x = _bottleneck(x, w / f"layer{stage + 1}" / block, 64 << stage, stride=2 if stage and not block else 1)
    return x.value.transpose(0, 2, 3, 1).reshape(1, -1, x.value.width)


def _bottleneck(x: FeatureMap, w: Weights, inner: int, stride: int) -> FeatureMap:
    y = _conv_norm(x, w / "conv1", w / "bn1", inner, 1).relu()
    y = _conv_norm(y, w / "conv2", w / "bn2", inner, 3, stride).relu()
    y = _conv_norm(y, w / "conv3", w / "bn3", 4 * inner, 1)
    if x.value.width != y.value.width:
        x = _conv_norm(x, w / "downsample.0", w / "downsample.1", 4 * inner, 1, stride)
    return (y + x).relu()


def _conv_norm(x: FeatureMap, conv: Weights, norm: Weights, channels: int, side: int, stride: int = 1) -> FeatureMap:
    """A convolution, with the batch norm after it folded into its weights."""
    norm.checkpoint.allow_unused(f"{norm.prefix}num_batches_tracked")
    scale = norm.weight(channels) / np.sqrt(norm.array("running_var", channels) + np.float32(_EPSILON))
    kernel = conv.weight(channels, x.value.width, side, side) * scale[:, None, None, None]
    return x.convolved(kernel, norm.bias(channels) - norm.array("running_mean", channels) * scale, stride)


@dataclass(frozen=True)
class DetrNetwork:
    stages: tuple[int, ...]
    width: int
    queries: int
    layers: dict[str, int]  # these three are by "encoder" and "decoder"
    heads: dict[str, int]
    mlp_width: dict[str, int]
    activation: Activation

    @classmethod
    def from_config(cls, config: Config) -> "DetrNetwork":
        config.require("position_embedding_type", "sine")
        config.require("dilation", False)
        config.require("use_timm_backbone", True)  # transformers' own ResNet has other names for its weights
        halves = ("encoder", "decoder")
        return cls(
            stages=config.choice("backbone", _RESNETS, "resnet50"),
            width=config.count("d_model", 256),
            queries=config.count("num_queries", 100),
            layers={half: config.count(f"{half}_layers", 6) for half in halves},
            heads={half: config.count(f"{half}_attention_heads", 8) for half in halves},
            mlp_width={half: config.count(f"{half}_ffn_dim", 2048) for half in halves},
            activation=config.choice("activation_function", ACTIVATIONS, "relu"),
        )

    def positions(self, height: int, width: int) -> Floats:
        """[1, cells, width], for a picture of this size: sines and cosines of each cell's row, then of its column."""
        periods = 10000 ** np.linspace(0, 1, self.width // 4, endpoint=False)

        def along(pixels: int) -> Floats:
            cells = -(-pixels // _STRIDE)
            angles = 2 * np.pi * np.arange(1, cells + 1)[:, None] / cells / periods
            return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(cells, -1).astype(np.float32)

        grid = np.concatenate(np.broadcast_arrays(along(height)[:, None], along(width)[None]), axis=-1)
        return grid.reshape(1, -1, self.width)

    def __call__(self, pixels: FeatureMap, positions: Value, w: Weights, classes: int) -> tuple[Value, Value]:
        """Each query's logits, the last of which is for no object; and its box's centre and size, from 0 to 1."""
        features = resnet(pixels, w / "model.backbone.conv_encoder.model", self.stages)
        projection = w / "model.input_projection"
        matrix = projection.weight(self.width, features.width, 1, 1)[:, :, 0, 0]
        cells = product(features, matrix, projection.bias(self.width))
        x = self._decode(self._encode(cells, positions, w / "model.encoder"), positions, w / "model")
        box = x
        for index in range(2):
            box = relu(linear(box, (w / "bbox_predictor.layers" / index, self.width), bias=True))
        box = linear(box, (w / "bbox_predictor.layers.2", 4), bias=True).op("Sigmoid")
        return linear(x, (w / "class_labels_classifier", classes + 1), bias=True), box

    def _encode(self, x: Value, positions: Value, w: Weights) -> Value:
        for index in range(self.layers["encoder"]):
            layer, placed = w / "layers" / index, x + positions
            x = _add_norm(x, self._attend(placed, placed, x, layer / "self_attn", "encoder"), layer, "self_attn")
            x = self._feed_forward(x, layer, "encoder")
        return x

    def _decode(self, memory: Value, positions: Value, w: Weights) -> Value:
        queries = (w / "query_position_embeddings").weight(self.queries, self.width)[None]
        x, keys = memory.graph.constant(np.zeros_like(queries)), memory + positions
        for index in range(self.layers["decoder"]):
            layer, placed = w / "decoder.layers" / index, x + queries
            x = _add_norm(x, self._attend(placed, placed, x, layer / "self_attn", "decoder"), layer, "self_attn")
            found = self._attend(x + queries, keys, memory, layer / "encoder_attn", "decoder")
            x = self._feed_forward(_add_norm(x, found, layer, "encoder_attn"), layer, "decoder")
        return layer_norm(x, w / "decoder.layernorm", _EPSILON).value()

    def _attend(self, query: Value, key: Value, value: Value, w: Weights, half: str) -> Value:
        query, key, value = (
            linear(x, (w / name, self.width), bias=True)
            for x, name in ((query, "q_proj"), (key, "k_proj"), (value, "v_proj"))
        )
        mixed = multi_head_attention(query, key, value, self.heads[half])
        return linear(mixed, (w / "out_proj", self.width), bias=True)

    def _feed_forward(self, x: Value, w: Weights, half: str) -> Value:
        return _add_norm(x, mlp(x, w / "fc1", w / "fc2", self.mlp_width[half], self.activation), w, "final")


def _add_norm(x: Value, change: Value, layer: Weights, name: str) -> Value:
    return layer_norm(x + change, layer / f"{name}_layer_norm", _EPSILON).value()

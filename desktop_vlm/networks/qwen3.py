"""Qwen3-VL's decoder: norms on queries and keys, positions on three axes, and picture features at early layers."""

from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.attention import Heads, rotary_angles, rotate
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.caches import Cache, open_cache
from desktop_vlm.graph.layers import Norm, rms_norm, silu
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Weights
from desktop_vlm.language import tr
from desktop_vlm.networks.blocks import context, gated_mlp, project_qkv, rope_settings, rope_theta
from desktop_vlm.networks.config import Config


@dataclass(frozen=True)
class Rotary:
    """Positions on three axes, which take frequencies in turn. Time takes those that are left."""

    size: int  # the channels of a head that are turned
    theta: float
    sections: tuple[int, ...]  # how many frequencies follow time, rows and columns

    @classmethod
    def from_config(cls, config: Config, size: int, theta: float, sections: tuple[int, ...]) -> "Rotary":
        """`theta` and `sections` are the defaults."""
        rope = rope_settings(config)
        if len(sections := rope.indices("mrope_section", sections)) != 3:
            raise rope.fault("mrope_section", tr("three numbers"))
        return cls(size, rope_theta(config, theta), sections)

    def tables(self, graph: Graph, context: int) -> list[Value]:
        """Cosines and sines, [batch, new, 1, size], from the input `coordinates`."""
        coordinates = graph.input("coordinates", ["batch", "new", 3], np.int32)
        order = np.arange(self.size // 2)
        axes = np.where(order < 3 * np.array(self.sections)[order % 3], order % 3, 0)
        chosen = np.tile(axes, 2) == np.arange(3)[:, None]
        angles = np.tile(rotary_angles(self.theta, self.size, context), 2)
        on_each_axis = (graph.constant(f(angles)).op("Gather", coordinates, axis=0) for f in (np.cos, np.sin))
        summing = graph.constant(np.ones((1, 3), np.float32))
        return [summing.op("MatMul", x * chosen, width=x.width) for x in on_each_axis]


@dataclass(frozen=True)
class Qwen3:
    width: int
    mlp_width: int
    layers: int
    heads: Heads
    vocabulary: int
    epsilon: float
    rotary: Rotary

    @classmethod
    def from_config(cls, config: Config) -> "Qwen3":
        config.require("hidden_act", "silu")
        size, query_heads = config.count("head_dim", 128), config.count("num_attention_heads", 32)
        key_heads = config.count("num_key_value_heads", query_heads)
        return cls(
            width=config.count("hidden_size"),
            mlp_width=config.count("intermediate_size"),
            layers=config.count("num_hidden_layers", 32),
            heads=Heads(query_heads, key_heads, size, context(config, 128000)),
            vocabulary=config.count("vocab_size", 151936),
            epsilon=config.number("rms_norm_eps", 1e-6),
            rotary=Rotary.from_config(config, size, theta=500000, sections=(24, 20, 20)),
        )

    def __call__(self, x: Value, w: Weights, head: Weights, depth: int) -> Value:
        """Embeddings [batch, new positions, width] to the last position's logits, [batch, 1, vocabulary].

        Beside them it takes `coordinates`, and `deep_features` to add after each of the first `depth` layers.
        """
        graph = x.graph
        cache, rotary = open_cache(graph, self.heads), self.rotary.tables(graph, self.heads.context)
        deep = []
        if depth:
            deep = graph.input("deep_features", ["batch", "new", depth * self.width]).split(*[self.width] * depth)
        for index in range(self.layers):
            layer = w / "layers" / index
            normed = rms_norm(x, layer / "input_layernorm", self.epsilon)
            x = x + self._attention(normed, layer / "self_attn", cache, rotary)
            normed = rms_norm(x, layer / "post_attention_layernorm", self.epsilon)
            x = x + gated_mlp(normed, layer / "mlp", self.mlp_width, silu)
            if index < depth:
                x = x + deep[index]
        last = rms_norm(cache.last_position(x), w / "norm", self.epsilon)
        return linear(last, (head, self.vocabulary), delicate=True)

    def _attention(self, x: Norm, w: Weights, cache: Cache, rotary: list[Value]) -> Value:
        def turn(x: Value, norm: Weights) -> Value:
            each = rms_norm(x.reshape(0, 0, -1, self.heads.size), norm, self.epsilon).value()
            return rotate(each, *rotary).reshape(0, 0, x.width).cast(x.dtype)

        query, key, value = project_qkv(x, w, self.heads).split(*self.heads.widths())
        attended = cache.attend(turn(query, w / "q_norm").join(turn(key, w / "k_norm"), value))
        return linear(attended, (w / "o_proj", self.width))

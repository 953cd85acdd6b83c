"""Qwen3.5's decoder: most layers are Gated DeltaNet, and the rest attention whose result is gated."""

from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.attention import Heads, rotate
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.caches import Cache, open_cache
from desktop_vlm.graph.delta_net import DeltaHeads, DeltaNet
from desktop_vlm.graph.layers import Activated, Norm, rms_norm, silu
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Weights
from desktop_vlm.language import tr
from desktop_vlm.networks.blocks import context, gated_mlp, rope_settings
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.qwen3 import Rotary

_RECURRENT, _FULL = "linear_attention", "full_attention"


@dataclass(frozen=True)
class Qwen35Text:
    width: int
    mlp_width: int
    kinds: tuple[str, ...]  # of each layer
    heads: Heads
    delta_heads: DeltaHeads
    vocabulary: int
    epsilon: float
    rotary: Rotary

    @classmethod
    def from_config(cls, config: Config) -> "Qwen35Text":
        config.require("hidden_act", "silu")
        config.require("attn_output_gate", True)
        size = config.count("head_dim", 256)
        part = rope_settings(config).number("partial_rotary_factor", config.number("partial_rotary_factor", 0.25))
        query_heads, key_heads = config.count("num_attention_heads", 16), config.count("num_key_value_heads", 4)
        return cls(
            width=config.count("hidden_size"),
            mlp_width=config.count("intermediate_size"),
            kinds=_kinds(config),
            heads=Heads(query_heads, key_heads, size, context(config, 32768)),
            delta_heads=DeltaHeads(
                key=config.count("linear_num_key_heads", 16),
                value=config.count("linear_num_value_heads", 32),
                key_size=config.count("linear_key_head_dim", 128),
                value_size=config.count("linear_value_head_dim", 128),
                taps=config.count("linear_conv_kernel_dim", 4),
            ),
            vocabulary=config.count("vocab_size", 248320),
            epsilon=config.number("rms_norm_eps", 1e-6),
            rotary=Rotary.from_config(config, int(size * min(part, 1)), theta=10000, sections=(11, 11, 10)),
        )

    def states(self) -> dict[str, tuple[int, ...]]:
        layers = (index for index, kind in enumerate(self.kinds) if kind == _RECURRENT)
        return {name: shape for index in layers for name, shape in self.delta_heads.states(index).items()}

    def __call__(self, x: Value, w: Weights, head: Weights) -> Value:
        """Embeddings [batch, new positions, width] and `coordinates` to logits, [batch, 1, vocabulary]."""
        graph = x.graph
        cache, delta_net = open_cache(graph, self.heads), DeltaNet(graph, self.delta_heads)
        rotary = self.rotary.tables(graph, self.heads.context)
        for index, kind in enumerate(self.kinds):
            layer = w / "layers" / index
            normed = self._norm(x, layer / "input_layernorm")
            if kind == _RECURRENT:
                x = x + self._delta(normed, layer / "linear_attn", delta_net, index)
            else:
                x = x + self._attention(normed, layer / "self_attn", cache, rotary)
            if index == len(self.kinds) - 1:
                x = cache.last_position(x)
            x = x + gated_mlp(self._norm(x, layer / "post_attention_layernorm"), layer / "mlp", self.mlp_width, silu)
        return linear(self._norm(x, w / "norm"), (head, self.vocabulary), delicate=True)

    def _norm(self, x: Value, w: Weights) -> Norm:
        return rms_norm(x, w, self.epsilon, offset=1)

    def _delta(self, x: Norm, w: Weights, delta_net: DeltaNet, index: int) -> Value:
        heads, widths = self.delta_heads, self.delta_heads.widths()
        mixed, values = sum(widths), widths[2]
        qkv, gate = linear(x, (w / "in_proj_qkv", mixed), (w / "in_proj_z", values)).split(mixed, values)
        gates = linear(x, (w / "in_proj_b", heads.value), (w / "in_proj_a", heads.value), delicate=True)
        taps = (w / "conv1d").weight(mixed, 1, heads.taps)[:, 0].T
        rates = np.stack([np.exp(w.array("A_log", heads.value)), w.array("dt_bias", heads.value)])
        attended = delta_net.attend(index, qkv, gates, taps, rates)
        normed = rms_norm(attended, w / "norm", self.epsilon).value()  # the one norm that has no offset
        both = gate.cast(np.float32).join(normed.reshape(0, 0, values))
        return linear(Activated(both, silu, is_gated=True), (w / "out_proj", self.width))

    def _attention(self, x: Norm, w: Weights, cache: Cache, rotary: list[Value]) -> Value:
        size, turned, (queries, keys, values) = self.heads.size, self.rotary.size, self.heads.widths()

        def turn(each: Value, norm: Weights, width: int) -> Value:
            normed = self._norm(each, norm).value()
            first, *rest = normed.split(turned, size - turned) if turned < size else [normed]
            return rotate(first, *rotary).join(*rest).reshape(0, 0, width).cast(each.dtype)

        projected = linear(x, (w / "q_proj", 2 * queries), (w / "k_proj", keys), (w / "v_proj", values))
        paired, key, value = projected.split(2 * queries, keys, values)
        query, gate = paired.reshape(0, 0, -1, 2 * size).split(size, size)  # each head's gate follows its query
        query, key = turn(query, w / "q_norm", queries), turn(key.reshape(0, 0, -1, size), w / "k_norm", keys)
        attended = cache.attend(query.join(key, value)) * gate.reshape(0, 0, queries).op("Sigmoid")
        return linear(attended, (w / "o_proj", self.width))


def _kinds(config: Config) -> tuple[str, ...]:
    layers, interval = config.count("num_hidden_layers", 32), config.count("full_attention_interval", 4)
    kinds = config.names("layer_types", [_RECURRENT if (index + 1) % interval else _FULL for index in range(layers)])
    if len(kinds) != layers or set(kinds) != {_RECURRENT, _FULL}:
        wanted = tr("{first} or {second} for each layer, with some of each", first=_RECURRENT, second=_FULL)
        raise config.fault("layer_types", wanted)
    return kinds

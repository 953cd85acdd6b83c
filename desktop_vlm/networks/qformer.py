"""The Q-Former: learnt queries that gather what a language model needs from a picture's patches."""

from dataclasses import dataclass

from desktop_vlm.graph.attention import multi_head_attention
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.layers import ACTIVATIONS, Activation, layer_norm
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Weights
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.config import Config


@dataclass(frozen=True)
class QFormer:
    width: int
    mlp_width: int
    layers: int
    heads: int
    cross_attention_every: int  # layers
    epsilon: float
    activation: Activation

    @classmethod
    def from_config(cls, config: Config) -> "QFormer":
        config.require("position_embedding_type", "absolute")
        config.require("use_qformer_text_input", False)  # that is for retrieval, and has no language model
        return cls(
            width=config.count("hidden_size", 768),
            mlp_width=config.count("intermediate_size", 3072),
            layers=config.count("num_hidden_layers", 12),
            heads=config.count("num_attention_heads", 12),
            cross_attention_every=config.count("cross_attention_frequency", 2),
            epsilon=config.number("layer_norm_eps", 1e-12),
            activation=config.choice("hidden_act", ACTIVATIONS, "gelu"),
        )

    def __call__(self, queries: Value, patches: Value, w: Weights) -> Value:
        """[1, queries, width] in and out."""
        x = layer_norm(queries, w / "layernorm", self.epsilon).value()
        for index in range(self.layers):
            layer = w / "encoder.layer" / index
            x = self._attend(x, x, layer / "attention")
            if index % self.cross_attention_every == 0:
                x = self._attend(x, patches, layer / "crossattention")
            first, second = layer / "intermediate_query.dense", layer / "output_query.dense"
            x = x + mlp(x, first, second, self.mlp_width, self.activation)
            x = layer_norm(x, layer / "output_query.LayerNorm", self.epsilon).value()
        return x

    def _attend(self, x: Value, source: Value, w: Weights) -> Value:
        query = linear(x, (w / "attention.query", self.width), bias=True)
        key, value = (linear(source, (w / "attention" / name, self.width), bias=True) for name in ("key", "value"))
        x = x + linear(multi_head_attention(query, key, value, self.heads), (w / "output.dense", self.width), bias=True)
        return layer_norm(x, w / "output.LayerNorm", self.epsilon).value()

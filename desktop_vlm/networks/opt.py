"""The OPT decoder."""

from dataclasses import dataclass

from desktop_vlm.graph.attention import Heads
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.caches import open_cache
from desktop_vlm.graph.layers import ACTIVATIONS, Activation, layer_norm
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Weights
from desktop_vlm.networks.blocks import mlp, project_qkv
from desktop_vlm.networks.config import Config

_EPSILON = 1e-5
_POSITION_OFFSET = 2  # rows of the position table that are never used


@dataclass(frozen=True)
class Opt:
    width: int
    mlp_width: int
    layers: int
    heads: Heads
    vocabulary: int
    activation: Activation

    @classmethod
    def from_config(cls, config: Config) -> "Opt":
        width, heads = config.count("hidden_size", 768), config.count("num_attention_heads", 12)
        config.require("word_embed_proj_dim", width)
        config.require("do_layer_norm_before", True)
        return cls(
            width=width,
            mlp_width=config.count("ffn_dim", 3072),
            layers=config.count("num_hidden_layers", 12),
            heads=Heads(heads, heads, width // heads, context=config.count("max_position_embeddings", 2048)),
            vocabulary=config.count("vocab_size", 50272),
            activation=config.choice("activation_function", ACTIVATIONS, "relu"),
        )

    def __call__(self, x: Value, w: Weights, head: Weights) -> Value:
        """Embeddings [batch, new positions, width] to the last position's logits, [batch, 1, vocabulary]."""
        cache = open_cache(x.graph, self.heads)
        places = (w / "embed_positions").weight(_POSITION_OFFSET + self.heads.context, self.width)[_POSITION_OFFSET:]
        x = x + x.graph.constant(places).op("Gather", cache.positions, axis=0)
        for index in range(self.layers):
            layer = w / "layers" / index
            normed = layer_norm(x, layer / "self_attn_layer_norm", _EPSILON)
            attended = cache.attend(project_qkv(normed, layer / "self_attn", self.heads, bias=True))
            x = x + linear(attended, (layer / "self_attn.out_proj", self.width), bias=True)
            normed = layer_norm(x, layer / "final_layer_norm", _EPSILON)
            x = x + mlp(normed, layer / "fc1", layer / "fc2", self.mlp_width, self.activation)
        last = layer_norm(cache.last_position(x), w / "final_layer_norm", _EPSILON)
        return linear(last, (head, self.vocabulary), delicate=True)

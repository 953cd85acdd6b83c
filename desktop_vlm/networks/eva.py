"""BLIP-2's vision transformer, EVA-CLIP."""

from dataclasses import dataclass

from desktop_vlm.graph.attention import full_attention
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.layers import ACTIVATIONS, Activation, layer_norm, patch_embedding
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Weights
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.config import Config


@dataclass(frozen=True)
class Eva:
    width: int
    mlp_width: int
    layers: int
    heads: int
    side: int
    patch: int
    epsilon: float
    activation: Activation
    qkv_bias: bool

    @classmethod
    def from_config(cls, config: Config) -> "Eva":
        return cls(
            width=config.count("hidden_size", 1408),
            mlp_width=config.count("intermediate_size", 6144),
            layers=config.count("num_hidden_layers", 39),
            heads=config.count("num_attention_heads", 16),
            side=config.count("image_size", 224),
            patch=config.count("patch_size", 14),
            epsilon=config.number("layer_norm_eps", 1e-6),
            activation=config.choice("hidden_act", ACTIVATIONS, "gelu"),
            qkv_bias=config.flag("qkv_bias", True),
        )

    @property
    def positions(self) -> int:
        return 1 + (self.side // self.patch) ** 2

    def __call__(self, pixels: Value, w: Weights) -> Value:
        """[1, 3, side, side] to [1, a class token and the patches, width]."""
        patches = patch_embedding(pixels, w / "embeddings.patch_embedding", self.width, self.patch)
        first = pixels.graph.constant(w.array("embeddings.class_embedding", 1, 1, self.width))
        x = first.op("Concat", patches, axis=1)
        x = x + w.array("embeddings.position_embedding", 1, self.positions, self.width)
        for index in range(self.layers):
            layer = w / "encoder.layers" / index
            normed = layer_norm(x, layer / "layer_norm1", self.epsilon)
            qkv = linear(normed, (layer / "self_attn.qkv", 3 * self.width), bias=self.qkv_bias)
            x = x + linear(full_attention(qkv, self.heads), (layer / "self_attn.projection", self.width), bias=True)
            normed = layer_norm(x, layer / "layer_norm2", self.epsilon)
            x = x + mlp(normed, layer / "mlp.fc1", layer / "mlp.fc2", self.mlp_width, self.activation)
        return layer_norm(x, w / "post_layernorm", self.epsilon).value()

"""The SigLIP vision transformer."""

from dataclasses import dataclass

from desktop_vlm.graph.attention import full_attention
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.layers import Norm, gelu_tanh, layer_norm, patch_embedding
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Weights
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.config import Config


@dataclass(frozen=True)
class Siglip:
    width: int
    mlp_width: int
    layers: int
    heads: int
    side: int
    patch: int
    epsilon: float

    @classmethod
    def from_config(cls, config: Config) -> "Siglip":
        config.require("hidden_act", "gelu_pytorch_tanh")
        return cls(
            width=config.count("hidden_size"),
            mlp_width=config.count("intermediate_size", 3072),
            layers=config.count("num_hidden_layers", 12),
            heads=config.count("num_attention_heads", 16),
            side=config.count("image_size", 224),
            patch=config.count("patch_size"),
            epsilon=config.number("layer_norm_eps", 1e-6),
        )

    def __call__(self, pixels: Value, w: Weights) -> Value:
        """[tiles, 3, side, side] to [tiles, patches, width]."""
        x = patch_embedding(pixels, w / "embeddings.patch_embedding", self.width, self.patch)
        x = x + (w / "embeddings.position_embedding").weight((self.side // self.patch) ** 2, self.width)
        for index in range(self.layers):
            layer = w / "encoder.layers" / index
            x = x + self._attention(layer_norm(x, layer / "layer_norm1", self.epsilon), layer / "self_attn")
            normed = layer_norm(x, layer / "layer_norm2", self.epsilon)
            x = x + mlp(normed, layer / "mlp.fc1", layer / "mlp.fc2", self.mlp_width, gelu_tanh)
        return layer_norm(x, w / "post_layernorm", self.epsilon).value()

    def _attention(self, x: Norm, w: Weights) -> Value:
        qkv = linear(x, *((w / name, self.width) for name in ("q_proj", "k_proj", "v_proj")), bias=True)
        return linear(full_attention(qkv, self.heads), (w / "out_proj", self.width), bias=True)

"""The SigLIP vision transformer."""

from dataclasses import dataclass

from desktop_vlm.graph.attention import full_attention
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.byte_stack import Block, byte_stack
from desktop_vlm.graph.layers import Norm, gelu_tanh, layer_norm, patch_embedding
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Weights
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.config import Config

_BASE_WIDTH = 768  # the bolder 8-bit recipe has been checked on real weights at this size only


@dataclass(frozen=True)
class Stack:
    """The layers, which the text tower has too."""

    width: int
    mlp_width: int
    layers: int
    heads: int
    epsilon: float

    @classmethod
    def from_config(cls, config: Config) -> "Stack":
        config.require("hidden_act", "gelu_pytorch_tanh")
        return cls(
            width=config.count("hidden_size"),
            mlp_width=config.count("intermediate_size", 3072),
            layers=config.count("num_hidden_layers", 12),
            heads=config.count("num_attention_heads", 16),
            epsilon=config.number("layer_norm_eps", 1e-6),
        )

    def __call__(self, x: Value, w: Weights) -> Value:
        """A layer norm must follow."""
        layers = [w / index for index in range(self.layers)]
        if x.graph.target.byte_stack and self.width <= _BASE_WIDTH:
            return byte_stack(x, map(_block, layers), self.heads, self.mlp_width, self.epsilon)
        for layer in layers:
            x = x + self._attention(layer_norm(x, layer / "layer_norm1", self.epsilon), layer / "self_attn")
            normed = layer_norm(x, layer / "layer_norm2", self.epsilon)
            x = x + mlp(normed, layer / "mlp.fc1", layer / "mlp.fc2", self.mlp_width, gelu_tanh)
        return x

    def _attention(self, x: Norm, w: Weights) -> Value:
        qkv = linear(x, *((w / name, self.width) for name in ("q_proj", "k_proj", "v_proj")), bias=True)
        return linear(full_attention(qkv, self.heads), (w / "out_proj", self.width), bias=True)


@dataclass(frozen=True)
class Siglip:
    stack: Stack
    side: int
    patch: int

    @classmethod
    def from_config(cls, config: Config) -> "Siglip":
        return cls(Stack.from_config(config), config.count("image_size", 224), config.count("patch_size"))

    def __call__(self, pixels: Value, w: Weights) -> Value:
        """[tiles, 3, side, side] to [tiles, patches, width]."""
        x = patch_embedding(pixels, w / "embeddings.patch_embedding", self.stack.width, self.patch)
        x = x + (w / "embeddings.position_embedding").weight((self.side // self.patch) ** 2, self.stack.width)
        return layer_norm(self.stack(x, w / "encoder.layers"), w / "post_layernorm", self.stack.epsilon).value()


def _block(w: Weights) -> Block:
    query, key, value, out = (w / "self_attn" / name for name in ("q_proj", "k_proj", "v_proj", "out_proj"))
    return Block(w / "layer_norm1", query, key, value, out, w / "layer_norm2", w / "mlp.fc1", w / "mlp.fc2")

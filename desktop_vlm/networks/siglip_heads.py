"""The rest of SigLIP, which only a search needs: the pooling of a picture's patches, and the text tower."""

from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.attention import join_heads, split_heads
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.layers import gelu_tanh, layer_norm
from desktop_vlm.graph.linear import linear, product
from desktop_vlm.graph.weights import Weights
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.siglip import Stack


@dataclass(frozen=True)
class AttentionPool:
    """One learned query attends to the patches, and an MLP follows."""

    stack: Stack

    def attend(self, x: Value, w: Weights) -> tuple[Value, Value, Value]:
        """The pooled row, [1, 1, width]; the attention, [1, heads, 1, patches]; and the rows that were pooled."""
        width, heads = self.stack.width, self.stack.heads
        to_query, to_key, to_value = np.split((w / "attention").array("in_proj_weight", 3 * width, width), 3)
        query_bias, _, value_bias = np.split((w / "attention").array("in_proj_bias", 3 * width), 3)
        # The query is a constant, so it goes into the keys' weights. Their bias adds the same to every score.
        query = (to_query @ w.array("probe", 1, 1, width).ravel() + query_bias) * (width // heads) ** -0.5
        to_scores = (query[:, None] * to_key).reshape(heads, -1, width).sum(axis=1)
        scores = x.op("MatMul", to_scores.T.astype(np.float32), width=heads).transpose(0, 2, 1)
        attention = scores.op("Softmax", axis=-1).op("Unsqueeze", np.array([2], np.int64))
        values = product(x, to_value, value_bias)
        pooled = attention.op("MatMul", split_heads(values, heads), width=width // heads)
        return join_heads(pooled, heads), attention, values

    def project(self, rows: Value, w: Weights) -> Value:
        """Into the texts' space. Given a patch's own row, this is what the picture would be if it alone counted."""
        x = linear(rows, (w / "attention.out_proj", self.stack.width), bias=True)
        normed = layer_norm(x, w / "layernorm", self.stack.epsilon)
        return x + mlp(normed, w / "mlp.fc1", w / "mlp.fc2", self.stack.mlp_width, gelu_tanh)


@dataclass(frozen=True)
class SiglipText:
    stack: Stack
    vocabulary: int
    positions: int

    @classmethod
    def from_config(cls, config: Config) -> "SiglipText":
        return cls(
            Stack.from_config(config), config.count("vocab_size", 32000), config.count("max_position_embeddings", 64)
        )

    def __call__(self, embeddings: Value, w: Weights, outputs: int) -> Value:
        """[1, positions, width] to [1, 1, outputs]. No position is masked, and the last is read, padding or not."""
        x = embeddings + (w / "embeddings.position_embedding").weight(self.positions, self.stack.width)
        last = self.stack(x, w / "encoder.layers").op("Gather", np.array([self.positions - 1], np.int64), axis=1)
        return linear(layer_norm(last, w / "final_layer_norm", self.stack.epsilon), (w / "head", outputs), bias=True)

"""FireRedASR-AED: a Conformer that hears the sound once, and a cached Transformer decoder that attends to it."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from desktop_vlm.graph.attention import Heads, join_heads, split_heads
from desktop_vlm.graph.builder import Graph, Shape, Value
from desktop_vlm.graph.caches import open_cache
from desktop_vlm.graph.layers import Norm, gelu, layer_norm
from desktop_vlm.graph.linear import linear, product
from desktop_vlm.graph.weights import EmbeddingTable, Weights
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.conformer import EPSILON, Conformer, sinusoids

CONTEXT = 1500  # a token for each position of a minute of sound
_TABLES = ("tgt_word_emb", "tgt_word_prj")  # one table, saved under either name or both


@dataclass(frozen=True)
class FireRedNetwork:
    encoder: Conformer
    layers: int
    vocabulary: int

    @classmethod
    def from_weights(cls, w: Weights, bins: int) -> "FireRedNetwork":
        """By the shapes of its tensors, since the publisher keeps its settings inside the pickle."""

        def shape(place: Weights, name: str, axes: int) -> tuple[int, ...]:
            name = place.prefix + name
            if not w.checkpoint.has(name) or len(found := w.checkpoint.shape(name)) != axes:
                w.checkpoint.claim(name, (1,) * axes)  # which raises, with what is wrong
            return found

        def layers(stack: Weights) -> int:
            return next(index for index in count(1) if not (stack / "layer_stack" / index).exists)

        heads, size = shape(w / "encoder.layer_stack.0.mhsa", "pos_bias_u", 2)
        *_, kernel = shape(w / "encoder.layer_stack.0.conv.depthwise_conv", "weight", 3)
        vocabulary, _ = shape((w / "decoder").either(*_TABLES), "weight", 2)
        return cls(
            Conformer(bins, heads * size, heads, layers(w / "encoder"), kernel), layers(w / "decoder"), vocabulary
        )

    @staticmethod
    def is_encoders(name: str) -> bool:
        """Whether a weight belongs to `encode`'s graph."""
        return name.startswith("encoder.") or any(f".cross_attn.w_{which}s." in name for which in "kv")

    @property
    def heads(self) -> Heads:
        return Heads(self.encoder.heads, self.encoder.heads, self.encoder.width // self.encoder.heads, CONTEXT)

    def table(self, w: Weights) -> EmbeddingTable:
        return (w / "decoder").either(*_TABLES).table(self.vocabulary, self.encoder.width, self.encoder.width**0.5)

    def encode(self, graph: Graph, w: Weights) -> None:
        """To the keys and values that each decoder layer attends to, made once and laid out for it."""
        w.checkpoint.allow_unused("encoder.positional_encoding.pe")
        heard = self.encoder(graph, w / "encoder")
        for index in range(self.layers):
            both = self._project(heard, w / "decoder.layer_stack" / index / "cross_attn", "kv")
            keys, values = (split_heads(x, self.heads.query) for x in both.split(heard.width, heard.width))
            laid_out = keys.transpose(0, 1, 3, 2), values
            for (name, shape), value in zip(self._memory(index).items(), laid_out, strict=True):
                graph.output(name, value, shape)

    def __call__(self, x: Value, w: Weights) -> Value:
        """Embeddings [batch, new positions, width] to the last position's logits, [batch, 1, vocabulary]."""
        w, heads = w / "decoder", self.heads
        for name in ("positional_encoding.pe", *(f"{table}.weight" for table in _TABLES)):
            w.checkpoint.allow_unused(w.prefix + name)
        cache = open_cache(x.graph, heads)
        x = x + sinusoids(cache.positions, x.width)
        for index in range(self.layers):
            layer = w / "layer_stack" / index
            qkv = self._project(layer_norm(x, layer / "self_attn_norm", EPSILON), layer / "self_attn", "qkv")
            x = x + linear(cache.attend(qkv), (layer / "self_attn.fc", x.width), bias=True)
            query = self._project(layer_norm(x, layer / "cross_attn_norm", EPSILON), layer / "cross_attn", "q")
            keys, values = (x.graph.input(name, shape) for name, shape in self._memory(index).items())
            scores = split_heads(query * heads.size**-0.5, heads.query).op("MatMul", keys)
            attended = scores.op("Softmax", axis=-1).op("MatMul", values)
            x = x + linear(join_heads(attended, heads.query), (layer / "cross_attn.fc", x.width), bias=True)
            normed = layer_norm(x, layer / "mlp_norm", EPSILON)
            x = x + mlp(normed, layer / "mlp.w_1", layer / "mlp.w_2", 4 * x.width, gelu)
        last = layer_norm(cache.last_position(x), w / "layer_norm_out", EPSILON)
        return linear(last, (w.either(*_TABLES), self.vocabulary), delicate=True)

    def _memory(self, layer: int) -> dict[str, Shape]:
        heads, size = self.heads.query, self.heads.size
        return {f"keys.{layer}": [1, heads, size, "heard"], f"values.{layer}": [1, heads, "heard", size]}

    def _project(self, x: Norm, w: Weights, which: str) -> Value:
        """Queries, keys or values, side by side. Keys have no bias."""
        width = x.width
        matrices = [(w / f"w_{each}s").weight(width, width) for each in which]
        biases = [np.zeros(width, np.float32) if each == "k" else (w / f"w_{each}s").bias(width) for each in which]
        return product(x, np.concatenate(matrices), np.concatenate(biases))

"""Whisper: an encoder of log-mel frames, and a cached decoder that attends to it."""

from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.attention import Heads, full_attention, join_heads, split_heads
from desktop_vlm.graph.builder import Graph, Shape, Value
from desktop_vlm.graph.caches import open_cache
from desktop_vlm.graph.layers import Norm, gelu, gelu_tanh, layer_norm
from desktop_vlm.graph.linear import linear, product
from desktop_vlm.graph.weights import EmbeddingTable, Floats, Weights
from desktop_vlm.networks.blocks import mlp
from desktop_vlm.networks.config import Config

_EPSILON = 1e-5


@dataclass(frozen=True)
class WhisperNetwork:
    bands: int
    positions: int  # of the encoder, each from two frames
    width: int
    encoder_layers: int
    encoder_heads: int
    encoder_mlp_width: int
    decoder_layers: int
    heads: Heads
    decoder_mlp_width: int
    vocabulary: int

    @classmethod
    def from_config(cls, config: Config) -> "WhisperNetwork":
        config.require("activation_function", "gelu")
        config.require("scale_embedding", False)
        width, heads = config.count("d_model", 384), config.count("decoder_attention_heads", 6)
        return cls(
            bands=config.count("num_mel_bins", 80),
            positions=config.count("max_source_positions", 1500),
            width=width,
            encoder_layers=config.count("encoder_layers", 4),
            encoder_heads=config.count("encoder_attention_heads", 6),
            encoder_mlp_width=config.count("encoder_ffn_dim", 1536),
            decoder_layers=config.count("decoder_layers", 4),
            heads=Heads(heads, heads, width // heads, config.count("max_target_positions", 448)),
            decoder_mlp_width=config.count("decoder_ffn_dim", 1536),
            vocabulary=config.count("vocab_size", 51865),
        )

    @staticmethod
    def is_encoders(name: str) -> bool:
        """Whether a weight belongs to `encode`'s graph."""
        return name.startswith("model.encoder.") or any(f".encoder_attn.{which}_proj." in name for which in "kv")

    def table(self, w: Weights) -> EmbeddingTable:
        return (w / "decoder.embed_tokens").table(self.vocabulary, self.width)

    def encode(self, graph: Graph, w: Weights) -> None:
        """`features` to the keys and values that each decoder layer attends to, made once and laid out for it."""
        x, own, width = graph.input("features", [1, self.bands, 2 * self.positions]), w / "encoder", self.width
        for conv, inputs, stride in ((own / "conv1", self.bands, 1), (own / "conv2", width, 2)):
            x = gelu(x.op("Conv", conv.weight(width, inputs, 3), conv.bias(width), pads=[1, 1], strides=[stride]))
        x = x.transpose(0, 2, 1, width=width) + (own / "embed_positions").weight(self.positions, width)
        for index in range(self.encoder_layers):
            layer = own / "layers" / index
            attended = full_attention(self._qkv(x, layer), self.encoder_heads)
            x = x + linear(attended, (layer / "self_attn.out_proj", width), bias=True)
            x = x + self._mlp(x, layer, self.encoder_mlp_width)
        heard = layer_norm(x, own / "layer_norm", _EPSILON)
        for index in range(self.decoder_layers):
            both = self._project(heard, w / "decoder.layers" / index / "encoder_attn", "kv")
            keys, values = (x.reshape(0, 0, self.heads.query, self.heads.size) for x in both.split(width, width))
            laid_out = keys.transpose(0, 2, 3, 1), values.transpose(0, 2, 1, 3)
            for (name, shape), value in zip(self._memory(index).items(), laid_out, strict=True):
                graph.output(name, value, shape)

    def __call__(self, x: Value, w: Weights, head: Weights) -> Value:
        """Embeddings [batch, new positions, width] to the last position's logits, [batch, 1, vocabulary]."""
        graph, heads, width = x.graph, self.heads, self.width
        cache = open_cache(graph, heads)
        x = x + graph.constant((w / "embed_positions").weight(heads.context, width)).op(
            "Gather", cache.positions, axis=0
        )
        for index in range(self.decoder_layers):
            layer = w / "layers" / index
            x = x + linear(cache.attend(self._qkv(x, layer)), (layer / "self_attn.out_proj", width), bias=True)
            normed = layer_norm(x, layer / "encoder_attn_layer_norm", _EPSILON)
            query = split_heads(self._project(normed, layer / "encoder_attn", "q") * heads.size**-0.5, heads.query)
            keys, values = (graph.input(name, shape) for name, shape in self._memory(index).items())
            attended = join_heads(query.op("MatMul", keys).op("Softmax", axis=-1).op("MatMul", values), heads.query)
            x = x + linear(attended, (layer / "encoder_attn.out_proj", width), bias=True)
            x = x + self._mlp(x, layer, self.decoder_mlp_width)
        last = layer_norm(cache.last_position(x), w / "layer_norm", _EPSILON)
        return linear(last, (head, self.vocabulary), delicate=True)

    def _memory(self, layer: int) -> dict[str, Shape]:
        heads, size = self.heads.query, self.heads.size
        return {f"keys.{layer}": [1, heads, size, self.positions], f"values.{layer}": [1, heads, self.positions, size]}

    def _qkv(self, x: Value, layer: Weights) -> Value:
        return self._project(layer_norm(x, layer / "self_attn_layer_norm", _EPSILON), layer / "self_attn", "qkv")

    def _project(self, x: Norm, w: Weights, which: str) -> Value:
        def bias(letter: str) -> Floats:
            return np.zeros(self.width, np.float32) if letter == "k" else (w / f"{letter}_proj").bias(self.width)

        matrix = np.concatenate([(w / f"{letter}_proj").weight(self.width, self.width) for letter in which])
        return product(x, matrix, np.concatenate([bias(letter) for letter in which]))

    def _mlp(self, x: Value, layer: Weights, inner: int) -> Value:
        # Our operator applies the tanh form as it reads, and the two differ by less than its bytes can show.
        activation = gelu_tanh if x.graph.target.has_kernels else gelu
        return mlp(layer_norm(x, layer / "final_layer_norm", _EPSILON), layer / "fc1", layer / "fc2", inner, activation)

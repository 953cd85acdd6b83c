"""T5, mT5 and Flan-T5: an encoder that reads the prompt once, and a cached decoder that attends to it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.graph.attention import Heads, join_heads, plain_attention, split_heads
from desktop_vlm.graph.builder import NEEDS_F32, Graph, Value
from desktop_vlm.graph.caches import open_cache
from desktop_vlm.graph.layers import ACTIVATIONS, Activation, Norm, rms_norm
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.padding import padding_mask
from desktop_vlm.graph.weights import EmbeddingTable, Floats, Weights
from desktop_vlm.networks.blocks import output_head
from desktop_vlm.networks.config import Config

_CONTEXT = 1024  # positions are relative and have no limit, but it was trained on 512 of prompt
_TABLES = ("shared", "encoder.embed_tokens", "decoder.embed_tokens")  # one table, saved under any of these names
# By feed_forward_proj: whether it is gated, and its activation unless dense_act_fn names another.
_FEED_FORWARD = {"relu": (False, "relu"), "gelu": (False, "gelu"), "gated-gelu": (True, "gelu_new")}
_FEED_FORWARD |= {"gated-relu": (True, "relu"), "gated-silu": (True, "silu")}


@dataclass(frozen=True)
class T5:
    width: int
    mlp_width: int
    encoder_layers: int
    decoder_layers: int
    heads: Heads
    vocabulary: int
    epsilon: float
    buckets: int
    far: int  # the distance from which all share a bucket
    is_gated: bool
    activation: Activation
    is_tied: bool
    scales_output: bool
    start: int  # the token that the decoder begins with

    @classmethod
    def from_config(cls, config: Config) -> "T5":
        is_mt5 = config.choice("model_type", {"t5": False, "mt5": True}, "t5")
        is_gated, activation = config.choice("feed_forward_proj", _FEED_FORWARD, "gated-gelu" if is_mt5 else "relu")
        layers, heads = config.count("num_layers", 8 if is_mt5 else 6), config.count("num_heads", 6 if is_mt5 else 8)
        is_tied = config.flag("tie_word_embeddings", not is_mt5)
        return cls(
            width=config.count("d_model", 512),
            mlp_width=config.count("d_ff", 1024 if is_mt5 else 2048),
            encoder_layers=layers,
            decoder_layers=config.count("num_decoder_layers", layers),
            heads=Heads(heads, heads, config.count("d_kv", 64), _CONTEXT, scale=1.0, biased=True),
            vocabulary=config.count("vocab_size", 250112 if is_mt5 else 32128),
            epsilon=config.number("layer_norm_epsilon", 1e-6),
            buckets=config.count("relative_attention_num_buckets", 32),
            far=config.count("relative_attention_max_distance", 128),
            is_gated=is_gated,
            activation=config.choice("dense_act_fn", ACTIVATIONS, activation),
            is_tied=is_tied,
            # transformers 5 saves every T5 as tied, and this apart.
            scales_output=not is_mt5 and config.flag("scale_decoder_outputs", is_tied),
            start=config.index("decoder_start_token_id", 0),
        )

    @staticmethod
    def is_encoders(name: str) -> bool:
        """Whether a weight, named from the model's root, belongs to `encode`'s graph."""
        return (name.startswith("encoder.") and "embed_tokens" not in name) or any(
            f".EncDecAttention.{which}." in name for which in "kv"
        )

    def table(self, w: Weights) -> EmbeddingTable:
        return w.either(*_TABLES).table(self.vocabulary, self.width)

    def encode(self, graph: Graph, w: Weights) -> None:
        """`embeddings` to `memory`: the keys and values that each decoder layer attends to, made once."""
        x = graph.input("embeddings", [1, "prompt", self.width])
        positions, count = graph.input("positions", ["prompt"], np.int32), self.heads.query
        offsets = (positions + (_CONTEXT - 1)).op("Sub", positions.reshape(-1, 1))  # [queries, keys]
        ahead, half = np.arange(1 - _CONTEXT, _CONTEXT), self.buckets // 2
        table = self._biases(w / "encoder")[:, self._bucket(np.abs(ahead), half) + half * (ahead > 0)]
        bias = graph.constant(table[None].astype(graph.dtype)).op("Gather", offsets, axis=2)
        for index in range(self.encoder_layers):
            layer = w / "encoder.block" / index / "layer"
            qkv = self._project(self._norm(x, layer / 0), layer / "0.SelfAttention", "qkv")
            attended = plain_attention(*(split_heads(x, count) for x in qkv.split(*self.heads.widths())), mask=bias)
            x = x + linear(join_heads(attended, count), (layer / "0.SelfAttention.o", self.width))
            x = x + self._mlp(x, layer / 1)
        read = rms_norm(x, w / "encoder.final_layer_norm", self.epsilon)
        crossings = (w / "decoder.block" / index / "layer.1.EncDecAttention" for index in range(self.decoder_layers))
        memory = Value.join(*(self._project(read, crossing, "kv") for crossing in crossings))
        memory = memory.reshape(1, -1, 2 * self.decoder_layers, count, self.heads.size).transpose(0, 2, 3, 1, 4)
        graph.output("memory", memory.cast(np.float32), [1, *self._memory_shape()])

    def __call__(self, x: Value, w: Weights) -> Value:
        """Embeddings [batch, new positions, width] to the last position's logits, [batch, 1, vocabulary]."""
        cache, count = open_cache(x.graph, self.heads), self.heads.query
        memory = x.graph.input("memory", self._memory_shape()).cast(x.graph.dtype)
        mask = padding_mask(x.graph, "prompt") if x.graph.target.cache == "fixed" else None
        bias = self._biases(w / "decoder")[:, self._bucket(np.arange(_CONTEXT), self.buckets)]
        for index in range(self.decoder_layers):
            layer = w / "decoder.block" / index / "layer"
            attended = cache.attend(self._project(self._norm(x, layer / 0), layer / "0.SelfAttention", "qkv"), bias)
            x = x + linear(attended, (layer / "0.SelfAttention.o", self.width))
            query = split_heads(self._project(self._norm(x, layer / 1), layer / "1.EncDecAttention", "q"), count)
            keys, values = (memory.op("Gather", np.array([2 * index + which]), axis=0) for which in (0, 1))
            attended = join_heads(plain_attention(query, keys, values, mask=mask), count)
            x = x + linear(attended, (layer / "1.EncDecAttention.o", self.width))
            x = x + self._mlp(x, layer / 2)
        # Copies of the table, and a table of biases that the first T5s saved and never used.
        for name in (*_TABLES, "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias"):
            w.checkpoint.allow_unused(f"{w.prefix}{name}.weight")
        last = rms_norm(cache.last_position(x), w / "decoder.final_layer_norm", self.epsilon)
        if self.scales_output:
            last = last.divided_by(np.full(1, math.sqrt(self.width), np.float32))
        head = output_head(w / "lm_head", w.either(*_TABLES), self.is_tied)
        return linear(last, (head, self.vocabulary), delicate=True)

    def _memory_shape(self) -> list[int | str]:
        return [2 * self.decoder_layers, self.heads.query, "prompt", self.heads.size]

    def _norm(self, x: Value, w: Weights) -> Norm:
        return rms_norm(x, w / "layer_norm", self.epsilon)

    def _project(self, x: Norm, w: Weights, which: str) -> Value:
        return linear(x, *((w / letter, self.heads.widths()[0]) for letter in which))

    def _mlp(self, x: Value, w: Weights) -> Value:
        normed, w, inner = self._norm(x, w), w / "DenseReluDense", self.mlp_width
        if self.is_gated:
            gate, up = linear(normed, (w / "wi_0", inner), (w / "wi_1", inner)).split(inner, inner)
            hidden = self.activation(gate).cast(np.float32) * up
        else:
            hidden = self.activation(linear(normed, (w / "wi", inner)))
        x.graph.facts[NEEDS_F32] = "1"
        return linear(hidden, (w / "wo", self.width), delicate=True, wide=True)

    def _biases(self, stack: Weights) -> Floats:
        """[heads, buckets]. The first layer's serve them all."""
        w = stack / "block.0.layer.0.SelfAttention.relative_attention_bias"
        return w.weight(self.buckets, self.heads.query).T

    def _bucket(self, distances: NDArray[np.int64], buckets: int) -> NDArray[np.int64]:
        """Half of the buckets hold one distance each, and the rest ever wider spans."""
        near = buckets // 2
        # In f32 as in training, since some distances fall just on a boundary.
        share = np.log(distances.clip(min=near).astype(np.float32) / near) / math.log(self.far / near)
        spans = near + (share * (buckets - near)).astype(np.int64)
        return np.where(distances < near, distances, spans.clip(max=buckets - 1))

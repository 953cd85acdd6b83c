"""What several architectures share."""

from collections.abc import Callable

import numpy as np

from desktop_vlm.graph.attention import Heads
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.caches import Cache
from desktop_vlm.graph.layers import Activated, Activation, Norm
from desktop_vlm.graph.linear import linear
from desktop_vlm.graph.weights import Checkpoint, EmbeddingTable, Floats, Weights
from desktop_vlm.networks.config import Config

_MAX_CONTEXT = 16384  # beyond this a laptop's CPU takes minutes to read a conversation


def context(config: Config, default: int) -> int:
    return min(config.count("max_position_embeddings", default), _MAX_CONTEXT)


def rope_settings(config: Config) -> Config:
    """transformers 5 gathers rope_theta and rope_scaling in rope_parameters."""
    rope = config / "rope_parameters" if (config / "rope_parameters").values else config / "rope_scaling"
    rope.require("rope_type", "default")
    if rope.values.get("type") != "mrope":  # an older name for the default, on several axes
        rope.require("type", "default")
    return rope


def rope_theta(config: Config, default: float) -> float:
    return rope_settings(config).number("rope_theta", config.number("rope_theta", default))


def mlp(x: Value | Norm, first: Weights, second: Weights, inner: int, activation: Activation) -> Value:
    return linear(Activated(linear(x, (first, inner), bias=True), activation), (second, x.width), bias=True)


def gated_mlp(x: Norm, w: Weights, inner: int, activation: Activation) -> Value:
    both = linear(x, (w / "gate_proj", inner), (w / "up_proj", inner))
    return linear(Activated(both, activation, is_gated=True), (w / "down_proj", x.width))


def project_qkv(x: Norm, w: Weights, heads: Heads, bias: bool = False) -> Value:
    return linear(x, *zip((w / "q_proj", w / "k_proj", w / "v_proj"), heads.widths(), strict=True), bias=bias)


def self_attention(x: Norm, w: Weights, heads: Heads, cache: Cache, by_distance: Floats | None = None) -> Value:
    return linear(cache.attend(project_qkv(x, w, heads), by_distance), (w / "o_proj", x.width))


def output_head(own: Weights, embeddings: Weights, is_tied: bool) -> Weights:
    """As in transformers, a head that was saved is used, whatever the config says of tying."""
    return embeddings if is_tied and not own.exists else own


def square_pixels(graph: Graph, side: int) -> Value:
    return graph.input("pixel_values", [1, 3, side, side])


def write_features(features: Value, tokens: int | str) -> None:
    features.graph.output("features", features.cast(np.float32), [1, tokens, features.width])


def write_decoder(
    graph: Graph, checkpoint: Checkpoint, table: EmbeddingTable, network: Callable[[Value], Value]
) -> None:
    checkpoint.claim(table.name, table.shape)
    logits = network(graph.input("embeddings", ["batch", "new", table.shape[1]]))
    graph.output("logits", logits.cast(np.float32), ["batch", "wanted" if graph.target.flexible else 1, logits.width])

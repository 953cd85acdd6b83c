"""The inputs and outputs by which the engine knows a family's graphs."""

from collections.abc import Callable

import numpy as np

from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.weights import Checkpoint, EmbeddingTable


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

"""Both ends of the input that hides padding from attention, where a runtime needs few shapes."""

import numpy as np

from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.weights import Arrays

_HIDDEN = -30000  # leaves f16 room to add a score


def padding_mask(graph: Graph, keys: str) -> Value:
    """To add to scores, [1, 1, 1, keys]. `keys` names that axis."""
    return graph.input("padding_mask", [1, 1, 1, keys]).cast(graph.dtype)


def padding_inputs(real: int, padded: int) -> Arrays:
    return {"padding_mask": np.where(np.arange(padded) < real, 0, _HIDDEN).astype(np.float32)[None, None, None]}

"""The most that this machine can do, and the least that the model asks of it."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from desktop_vlm.backends.ort.runtime import ort  # imported with its telemetry off

from .contender import threads

_SIDE = 2048


def limits() -> dict[str, float]:
    """The best of several tries: operations a second for two types, and bytes read a second."""
    square = np.random.default_rng(0).random((_SIDE, _SIDE), np.float32)
    # Far larger than any cache, and read once by all threads, as weights are for each token.
    tall, vector = np.ones((128 * 1024, _SIDE), np.float32), square[0]
    return {
        "int8": 2 * _SIDE**3 / _fastest(_integer_product((square * 63).astype(np.int8))),
        "f32": 2 * _SIDE**3 / _fastest(lambda: square @ square),
        "bandwidth": tall.nbytes / _fastest(lambda: tall @ vector),
    }


def demands(weights: Path) -> dict[str, float]:
    """Operations to encode a tile and to read a token, and weights used to write one. Linear layers and attention."""
    config = json.loads((weights / "config.json").read_bytes())
    text = config["text_config"]
    vision = {"num_hidden_layers": 12, "intermediate_size": 3072} | config["vision_config"]  # left out if default
    patches, width = (vision["image_size"] // vision["patch_size"]) ** 2, vision["hidden_size"]
    layer = 2 * patches * width * (4 * width + 2 * vision["intermediate_size"]) + 4 * patches**2 * width
    hidden = text["hidden_size"]
    keys = hidden * text["num_key_value_heads"] // text["num_attention_heads"]
    body = text["num_hidden_layers"] * hidden * (2 * hidden + 2 * keys + 3 * text["intermediate_size"])
    return {
        "tile": layer * vision["num_hidden_layers"],
        "token": 2 * body,
        "weights": body + hidden * text["vocab_size"],
    }


def _integer_product(square: np.ndarray) -> Callable[[], object]:
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, square.shape)],
        [helper.make_tensor_value_info("y", TensorProto.INT32, square.shape)],
        [numpy_helper.from_array(square, "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads()
    session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    inputs = {"x": square.view(np.uint8)}
    return lambda: session.run(None, inputs)


def _fastest(call: Callable[[], object]) -> float:
    times = []
    for _ in range(12):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)

"""Whether an exported graph multiplies what enters or leaves it by a given number.

A model that scales its embeddings may be exported with that step in any of its parts, or undone in another.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

_UNCHANGING = ("Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze")
_TOLERANCE = 0.01  # the number may have been rounded to bfloat16


def power_on_entry(model: Any, name: str, scale: float) -> int:
    """The power of `scale` by which the input `name` is multiplied before anything else is done with it."""
    scalars, power = _scalars(model.graph), 0
    for _ in model.graph.node:  # a graph with a cycle must not hold us for ever
        users = [node for node in model.graph.node if name in node.input and node.op_type not in ("Shape", "Size")]
        # A cast that leads nowhere but to a shape may lie beside the way, so a scaling is looked for first.
        steps = [(node, factor) for node in users for source, factor in _scaling(node, scalars) if source == name]
        if not steps or (len(steps) < len(users) and all(factor == 1 for _, factor in steps)):
            break
        node, factor = max(steps, key=lambda step: step[1] != 1)
        name, power = node.output[0], power + _power(factor, scale)
    return power


def power_on_exit(model: Any, scale: float) -> int:
    """The power of `scale` by which the graph's result is multiplied after all else."""
    scalars, power = _scalars(model.graph), 0
    makers = {name: node for node in model.graph.node for name in node.output}
    outputs = [output.name for output in model.graph.output]
    name = "image_features" if "image_features" in outputs else outputs[0]
    while name in makers and (step := next(_scaling(makers.pop(name), scalars), None)):
        name, power = step[0], power + _power(step[1], scale)
    return power


def _scaling(node: Any, scalars: dict[str, float]) -> Iterator[tuple[str, float]]:
    """The tensor that this node only scales, if it does no more, and by what."""
    if node.op_type in _UNCHANGING:
        yield node.input[0], 1.0
    elif node.op_type in ("Mul", "Div") and scalars.get(node.input[1]):
        yield node.input[0], scalars[node.input[1]] ** (1 if node.op_type == "Mul" else -1)
    elif node.op_type == "Mul" and node.input[0] in scalars:
        yield node.input[1], scalars[node.input[0]]


def _power(factor: float, scale: float) -> int:
    return next((power for power in (1, -1) if math.isclose(factor, scale**power, rel_tol=_TOLERANCE)), 0)


def _scalars(graph: Any) -> dict[str, float]:
    from onnx import numpy_helper

    def read(name: str, tensor: Any) -> None:
        if math.prod(tensor.dims) == 1 and not tensor.external_data and tensor.data_type != tensor.STRING:
            scalars[name] = float(numpy_helper.to_array(tensor).astype(np.float64).item())

    scalars: dict[str, float] = {}
    for tensor in graph.initializer:
        read(tensor.name, tensor)
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            read(node.output[0], node.attribute[0].t)
        elif node.op_type == "Constant" and node.attribute[0].name == "value_float":
            scalars[node.output[0]] = node.attribute[0].f
        elif node.op_type in (*_UNCHANGING, "CastLike", "Sqrt") and node.input[0] in scalars:
            value = scalars[node.input[0]]
            scalars[node.output[0]] = abs(value) ** 0.5 if node.op_type == "Sqrt" else value
    return scalars

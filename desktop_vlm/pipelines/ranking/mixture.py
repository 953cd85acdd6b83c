"""A multi-gate mixture of experts (Ma and others, 2018), whose weights are given by the names of what they join.

Every expert turns the same inputs into the same units. Each head has a softmax gate, which mixes the experts in its
own way for each picture, and a tower, which turns that mixture into its outputs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.weights import Floats

BIAS = "1"  # an input, and a unit, that is always 1

Layer = Mapping[str, Mapping[str, float]]  # for each output, the weights of its inputs. What is left out is 0.


@dataclass(frozen=True)
class Head:
    gate: Layer  # from the inputs to the experts that it may use
    tower: Layer  # from the units


@dataclass(frozen=True)
class HeadOutput:
    gate: dict[str, float]  # each expert's share
    units: dict[str, float]
    outputs: dict[str, float]


class Mixture:
    def __init__(self, inputs: Sequence[str], experts: Mapping[str, Layer], heads: Mapping[str, Head]) -> None:
        self._inputs, self._heads = [BIAS, *inputs], heads
        self._units = [BIAS, *dict.fromkeys(unit for layer in experts.values() for unit in layer)]
        weights = {
            name: _matrix({BIAS: {BIAS: 1}, **layer}, self._units, self._inputs) for name, layer in experts.items()
        }
        self._experts = np.stack(list(weights.values()))  # [experts, units, inputs]
        self._used = {name: [list(experts).index(each) for each in head.gate] for name, head in heads.items()}
        self._gates = {name: _matrix(head.gate, list(head.gate), self._inputs) for name, head in heads.items()}
        self._towers = {name: _matrix(head.tower, list(head.tower), self._units) for name, head in heads.items()}

    def __call__(self, inputs: Mapping[str, float]) -> dict[str, HeadOutput]:
        """An input that is not given is 0."""
        row = np.array([1, *(inputs.get(name, 0) for name in self._inputs[1:])], np.float32)
        units, results = np.maximum(self._experts @ row, 0), {}
        for name, head in self._heads.items():
            gate = softmax(self._gates[name] @ row)
            mixed = gate @ units[self._used[name]]
            results[name] = HeadOutput(
                dict(zip(head.gate, gate.tolist(), strict=True)),
                dict(zip(self._units, mixed.tolist(), strict=True)),
                dict(zip(head.tower, (self._towers[name] @ mixed).tolist(), strict=True)),
            )
        return results


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True), np.float32)


def _matrix(layer: Layer, rows: Sequence[str], columns: Sequence[str]) -> Floats:
    matrix = np.zeros((len(rows), len(columns)), np.float32)
    for output, weights in layer.items():
        for name, weight in weights.items():
            matrix[rows.index(output), columns.index(name)] = weight
    return matrix

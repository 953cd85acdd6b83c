"""Someone else's convolutional ONNX network, written again as a graph of ours."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from desktop_vlm.errors import ModelError
from desktop_vlm.graph.builder import Graph, Operand, Value
from desktop_vlm.language import tr


@dataclass(eq=False)
class Node:
    kind: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)

    def copy_to(self, graph: Graph, operands: Sequence[Operand]) -> dict[str, Value]:
        """Its results, by the names that they had."""
        names = graph.node(self.kind, operands, len(self.outputs), **self.attributes)
        return {old: Value(graph, new, 0) for old, new in zip(self.outputs, names, strict=True)}


class ImportedNetwork:
    """A network of one input and one output, without its Identity nodes and with its convolutions' biases folded in."""

    def __init__(self, file: Path) -> None:
        import onnx
        from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

        try:
            model = onnx.load(file, load_external_data=False)
            if any(tensor.external_data for tensor in model.graph.initializer):
                raise ValueError(tr("it is another kind of file"))
            self.constants: dict[str, NDArray[Any]] = {
                tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer
            }
            (self.input,) = (port.name for port in model.graph.input if port.name not in self.constants)
            (self.output,) = (port.name for port in model.graph.output)
            (self.opset,) = (each.version for each in model.opset_import if not each.domain)
        except (OSError, ValueError, DecodeError) as error:
            raise ModelError(
                tr("{path} is not a whole ONNX graph ({error}). Get the model again.", path=file, error=error)
            ) from error
        self.nodes: list[Node] = []
        same: dict[str, str] = {}
        for each in model.graph.node:
            attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in each.attribute}
            node = Node(each.op_type, [same.get(name, name) for name in each.input], [*each.output], attributes)
            if node.kind == "Identity":
                same[node.outputs[0]] = node.inputs[0]
            elif node.kind == "Constant" and "value" in attributes:
                self.constants[node.outputs[0]] = onnx.numpy_helper.to_array(attributes["value"])
            elif (
                node.kind == "Reshape"
                and set(node.inputs) <= set(self.constants)
                and self.constants[node.inputs[1]].all()
            ):
                self.constants[node.outputs[0]] = self.constants[node.inputs[0]].reshape(self.constants[node.inputs[1]])
            else:
                self.nodes.append(node)
        self.output = same.get(self.output, self.output)
        self._fold_biases()

    def drop_last(self, kind: str) -> bool:
        """End before the last operator, if that is of this kind."""
        if is_there := bool(self.nodes) and (self.nodes[-1].kind, self.nodes[-1].outputs) == (kind, [self.output]):
            self.output = self.nodes.pop().inputs[0]
        return is_there

    def readers(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            for name in node.inputs:
                found[name].append(node)
        return found

    def __call__(self, x: Value) -> Value:
        graph = x.graph
        graph.opset = self.opset
        values: dict[str, Any] = {"": None, **self.constants, self.input: x}
        for node in self.nodes:
            values |= node.copy_to(graph, [values[name] for name in node.inputs])
        return Value(graph, values[self.output].name, 0)

    def _fold_biases(self) -> None:
        readers = self.readers()
        for node in [each for each in self.nodes if each.kind in ("Conv", "ConvTranspose") and len(each.inputs) == 2]:
            match readers[node.outputs[0]]:
                case [Node("Add", [_, name]) as add] if (bias := self.constants.get(name)) is not None:
                    outputs = self.constants[node.inputs[1]].shape[node.kind == "ConvTranspose"]
                    if bias.shape == (1, outputs, 1, 1):
                        self.constants[f"{name}.flat"] = bias.ravel()
                        node.inputs, node.outputs = [*node.inputs, f"{name}.flat"], add.outputs
                        self.nodes.remove(add)

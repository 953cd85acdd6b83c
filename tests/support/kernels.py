"""Checks a graph against what ONNX Runtime 1.24's GPU providers accept, without a GPU.

A provider hands a node that it has no kernel for to the CPU, and ignores attributes that its kernel does not read.
Both are silent, so anything that the table does not list is a fault. Shapes are not checked: see the table's notes.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import onnx

TABLE = Path(__file__).parents[1] / "reference" / "kernels-1.24.json"

Entry = dict[str, Any]
# A value's element type, or None after a faulty node, so that one fault is not reported again all down the graph.
Types = dict[str, str | None]


def faults(model: onnx.ModelProto, provider: str) -> list[str]:
    """Say what in `model` would not run rightly on `provider`, "directml" or "cuda". Weights need not be loaded."""
    providers = _providers()
    if provider not in providers:
        raise ValueError(f"No kernel table for {provider!r}: choose from {', '.join(providers)}")
    table = providers[provider]
    opsets = {_domain(opset.domain): opset.version for opset in model.opset_import}
    graph = model.graph
    types: Types = {value.name: _type_name(value.type.tensor_type.elem_type) for value in graph.input}
    types |= {weight.name: _type_name(weight.data_type) for weight in graph.initializer}

    found = []
    for index, node in enumerate(graph.node):
        domain = _domain(node.domain)
        operator = f"{domain}.{node.op_type}" if domain else node.op_type
        if operator == "Constant":  # The runtime turns these into weights before any provider sees them.
            types[node.output[0]] = _constant_type(node)
            continue
        entry = table["operators"].get(operator)
        if entry is None:
            problems = [f"no usable kernel: {table['unsupported'].get(operator, 'not in the table')}"]
            types |= dict.fromkeys(node.output)
        else:
            problems = [
                *_opset_faults(entry, opsets.get(domain)),
                *_attribute_faults(node, entry),
                *_propagate(node, entry, types),
            ]
        found += [f"{operator} ({node.name or f'node {index}'}): {problem}" for problem in problems]

    for output in graph.output:
        declared = _type_name(output.type.tensor_type.elem_type)
        if output.name not in types:
            found.append(f"graph output {output.name!r} is never produced")
        elif types[output.name] not in (None, declared):
            found.append(f"graph output {output.name!r} is declared {declared} but is {types[output.name]}")
    return found


@cache
def _providers() -> dict[str, Any]:
    return json.loads(TABLE.read_text(encoding="utf-8"))["providers"]


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _type_name(code: int) -> str:
    return onnx.TensorProto.DataType.Name(code).lower()


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    values = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


def _constant_type(node: onnx.NodeProto) -> str:
    [(name, value)] = _attributes(node).items()
    if name == "value":
        return _type_name(value.data_type)
    if name == "sparse_value":
        return _type_name(value.values.data_type)
    return {"int": "int64", "float": "float", "string": "string"}[name.removeprefix("value_").removesuffix("s")]


def _opset_faults(entry: Entry, opset: int | None) -> Iterator[str]:
    first, last = entry["opsets"]
    if opset is None:
        yield "the model imports no opset for its domain"
    elif not first <= opset <= last:
        yield f"opset {opset} is outside {first} to {last}"


def _attribute_faults(node: onnx.NodeProto, entry: Entry) -> Iterator[str]:
    given = _attributes(node)
    for name, value in given.items():
        allowed = entry["attributes"].get(name)
        if allowed is None:
            yield f"attribute {name} is not honoured"
        elif allowed != "any" and value not in allowed:
            yield f"attribute {name} is {value!r}, not one of {allowed}"
    for name, unit in entry.get("multiple_of", {}).items():
        if name not in given or not given.get(unit) or given[name] % given[unit]:
            yield f"attribute {name} must be a multiple of {unit}"


def _slots(entry: Entry, side: str, names: Sequence[str]) -> Iterator[tuple[int, str, str | None]]:
    """Pair each input or output that is given with its type variable or type, or None if the kernel lacks it."""
    slots = entry[side]
    beyond = slots[-1] if entry.get("repeats") == side else None
    for position, name in enumerate(names):
        if name:
            yield position, name, slots[position] if position < len(slots) else beyond


def _propagate(node: onnx.NodeProto, entry: Entry, types: Types) -> list[str]:
    """Record the types of the node's outputs in `types`, and return the faults of its inputs and outputs."""
    problems = [
        f"input {position} is required"
        for position in entry["required"]
        if position >= len(node.input) or not node.input[position]
    ]
    bound: dict[str, str] = {}

    def bind(what: str, slot: str, actual: str) -> None:
        allowed = entry["types"].get(slot, [slot])
        if actual not in allowed:
            problems.append(f"{what} is {actual}, not one of {allowed}")
        elif bound.setdefault(slot, actual) != actual:
            problems.append(f"{what} is {actual}, but an earlier input that must match is {bound[slot]}")

    for position, name, slot in _slots(entry, "inputs", node.input):
        if slot is None:
            problems.append(f"input {position} is not honoured")
        elif name not in types:
            problems.append(f"input {position}, {name!r}, is not produced before it is used")
        elif actual := types[name]:
            bind(f"input {position}", slot, actual)
    if node.op_type == "Cast":
        bind("the target", entry["outputs"][0], _type_name(_attributes(node).get("to", onnx.TensorProto.UNDEFINED)))

    for position, name, slot in _slots(entry, "outputs", node.output):
        if slot is None:
            problems.append(f"output {position} is not honoured")
        types[name] = bound.get(slot) if slot else None
    return problems

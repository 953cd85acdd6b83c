"""An ONNX graph under construction. Large constants go to disk as they come, so a build holds one layer at most."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from desktop_vlm import kernels
from desktop_vlm.files import sync
from desktop_vlm.graph.target import Target

GRAPH_FILE, WEIGHTS_FILE = "graph.onnx", "weights.bin"
CONTRIB = "com.microsoft"
PRODUCER = "desktop-vlm"
NEEDS_F32 = "needs_f32"  # a fact of a graph in which some values that are typed f32 would overflow f16

_INLINE_BYTES = 1024
_SHARED_BYTES = 16384  # equal constants up to this size are stored once
_PAGE = 65536  # the coarsest boundary (Windows') on which a runtime can map weights rather than copy them

Shape = Sequence[int | str]


@dataclass(frozen=True)
class Value:
    """A tensor in a graph, with the size of its last axis."""

    graph: "Graph"
    name: str
    width: int
    dtype: DTypeLike = np.float32

    def op(self, kind: str, *others: "Operand", width: int | None = None, **attributes: Any) -> "Value":
        """Apply an operator that takes this tensor first and has one result."""
        (name,) = self.graph.node(kind, [self, *others], **attributes)
        return Value(self.graph, name, width or self.width, self.dtype)

    def ops(self, kind: str, results: int, *others: "Operand", **attributes: Any) -> list["Value"]:
        names = self.graph.node(kind, [self, *others], results, **attributes)
        return [Value(self.graph, name, self.width, self.dtype) for name in names]

    def kernel(self, kind: str, *others: "Operand", width: int) -> "Value":
        """Apply one of the operators in kernels/."""
        return self.op(kind, *others, domain=kernels.DOMAIN, width=width)

    def __add__(self, other: "Term") -> "Value":
        return self.op("Add", self._alike(other))

    def __mul__(self, other: "Term") -> "Value":
        return self.op("Mul", self._alike(other))

    def _alike(self, other: "Term") -> "Operand":
        """Arithmetic is done in the type of its left side."""
        return other.cast(self.dtype) if isinstance(other, Value) else np.asarray(other, self.dtype)

    def cast(self, dtype: DTypeLike) -> "Value":
        if np.dtype(dtype) == np.dtype(self.dtype):
            return self
        return replace(self.op("Cast", to=self.graph.type_code(dtype)), dtype=dtype)

    def reshape(self, *shape: int) -> "Value":
        """As in ONNX, 0 keeps an axis and -1 takes what is left. The last axis must be given."""
        return self.op("Reshape", np.array(shape, np.int64), width=shape[-1])

    def transpose(self, *axes: int, width: int | None = None) -> "Value":
        return self.op("Transpose", perm=axes, width=width)

    def join(self, *others: "Value") -> "Value":
        """Along the last axis."""
        width = self.width + sum(other.width for other in others)
        return self.op("Concat", *others, axis=-1, width=width) if others else self

    def split(self, *widths: int) -> list["Value"]:
        names = self.graph.node("Split", [self, np.array(widths, np.int64)], results=len(widths), axis=-1)
        return [Value(self.graph, name, width, self.dtype) for name, width in zip(names, widths, strict=True)]


# An array becomes a constant, and None leaves an optional input out.
Operand = Value | NDArray[Any] | None
Term = Value | NDArray[Any] | float


class Graph:
    def __init__(self, target: Target, weights: IO[bytes]) -> None:
        import onnx  # only builds pay for this import

        self.target, self.opset = target, target.opset
        self.dtype: DTypeLike = np.float16 if target.half else np.float32  # of linear layers and attention
        self.facts: dict[str, str] = {}  # what a back end needs to know and cannot read off the inputs
        self._onnx = onnx
        self._weights = weights
        self._proto = onnx.GraphProto(name=target.name)
        self._small: dict[tuple[str, tuple[int, ...], bytes], Value] = {}

    def input(self, name: str, shape: Shape, dtype: DTypeLike = np.float32) -> Value:
        self._proto.input.append(self._describe(name, shape, dtype))
        return Value(self, name, shape[-1] if shape and isinstance(shape[-1], int) else 0, dtype)

    def output(self, name: str, value: Value, shape: Shape) -> Value:
        """Renames the value rather than adding an Identity, which would copy it."""
        for node in self._proto.node:
            for names in (node.input, node.output):
                if value.name in names:
                    names[:] = [name if old == value.name else old for old in names]
        self._proto.output.append(self._describe(name, shape, value.dtype))
        return replace(value, name=name)

    def node(self, kind: str, operands: Sequence[Operand], results: int = 1, **attributes: Any) -> list[str]:
        inputs = [self.constant(x).name if isinstance(x, np.ndarray) else x.name if x else "" for x in operands]
        name = f"{kind}_{len(self._proto.node)}"
        outputs = [f"{name}.{index}" for index in range(results)]
        self._proto.node.append(self._onnx.helper.make_node(kind, inputs, outputs, name, **attributes))
        return outputs

    def constant(self, array: NDArray[Any]) -> Value:
        if array.nbytes > _SHARED_BYTES:
            return self._add_constant(array)
        key = (array.dtype.str, array.shape, array.tobytes())
        if key not in self._small:
            self._small[key] = self._add_constant(array)
        return self._small[key]

    def type_code(self, dtype: DTypeLike) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def save(self, path: Path) -> None:
        helper = self._onnx.helper
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(CONTRIB, 1)]
        if self.target.has_kernels:
            opsets.append(helper.make_opsetid(kernels.DOMAIN, 1))
        model = helper.make_model(self._proto, opset_imports=opsets, ir_version=10, producer_name=PRODUCER)
        helper.set_model_props(model, self.facts)
        sync(self._weights)
        with path.open("wb") as file:
            file.write(model.SerializeToString())
            sync(file)

    def _add_constant(self, array: NDArray[Any]) -> Value:
        tensor = self._proto.initializer.add(name=f"constant_{len(self._proto.initializer)}")
        tensor.data_type = self.type_code(array.dtype)
        tensor.dims.extend(array.shape)
        if array.nbytes <= _INLINE_BYTES:
            tensor.raw_data = array.tobytes()
        else:
            self._weights.write(bytes(-self._weights.tell() % (_PAGE if array.nbytes >= _PAGE else 64)))
            tensor.data_location = tensor.EXTERNAL
            for key, value in (("location", WEIGHTS_FILE), ("offset", self._weights.tell()), ("length", array.nbytes)):
                tensor.external_data.add(key=key, value=str(value))
            self._weights.write(np.ascontiguousarray(array).data)
        return Value(self, tensor.name, array.shape[-1] if array.ndim else 1, array.dtype)

    def _describe(self, name: str, shape: Shape, dtype: DTypeLike) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self.type_code(dtype), shape)

"""This machine's fastest products and its memory's bandwidth, as a `JsonChild`."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from onnx import helper, numpy_helper

from desktop_vlm import kernels
from desktop_vlm.backends.ort.runtime import ort  # imported with its telemetry off
from desktop_vlm.graph import quantise

# Rows, inputs and outputs. None is a power of two, at which rows fight over the same cache lines.
SHAPES = ((960, 768, 1536), (1920, 1152, 768), (384, 2304, 2304))
TRIES = 5
OURS = "Linear"  # in kernels/

Workload = tuple[int, Callable[[], object]]  # operations or bytes, and the call that does them


def product(shape: tuple[int, int, int], kind: str, threads: int) -> Workload:
    """Its operations, and a call that does nothing else: the weights are packed, and the result's memory is ready."""
    rows, inputs, outputs = shape
    types = (np.uint8, np.int8, np.int32) if kind == "MatMulInteger" else (np.float32,) * 3
    sizes = ((rows, inputs), (inputs, outputs), (rows, outputs))
    x, w, y = (np.random.default_rng(0).integers(0, 64, size).astype(t) for size, t in zip(sizes, types, strict=True))
    x_port, y_port = (
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in (("x", x), ("y", y))
    )
    options, opsets = ort.SessionOptions(), [helper.make_opsetid("", 17)]
    node, constants = helper.make_node(kind, ["x", "w"], ["y"]), {"w": w}
    if kind == OURS:
        constants = dict(zip(("w", "scales"), quantise.by_run(w.T), strict=True))
        node = helper.make_node(kind, ["x", *constants], ["y"], domain=kernels.DOMAIN)
        opsets.append(helper.make_opsetid(kernels.DOMAIN, 1))
        options.register_custom_ops_library(str(kernels.chosen_library()))
    tensors = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph([node], "product", [x_port], [y_port], tensors)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or they would spin in the next one's turn
    session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    values = [ort.OrtValue.ortvalue_from_numpy(array) for array in (x, y)]
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", values[0])
    binding.bind_ortvalue_output("y", values[1])
    return 2 * rows * inputs * outputs, lambda: (session.run_with_iobinding(binding), values)  # which must stay alive


def rate(amount: int, call: Callable[[], object]) -> float:
    times = []
    for _ in range(TRIES):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return amount / min(times)


def main() -> None:
    # Far larger than any cache, and read once by all threads, as weights are for each token.
    tall, vector = np.ones((64 * 1024, 2048), np.float32), np.ones(2048, np.float32)
    in_bytes = ("MatMulInteger", OURS) if kernels.best() else ("MatMulInteger",)
    workloads: dict[str, list[Workload]] = {
        "int8": [product(shape, kind, int(sys.argv[1])) for shape in SHAPES for kind in in_bytes],
        "f32": [product(shape, "MatMul", int(sys.argv[1])) for shape in SHAPES],
        "bandwidth": [(tall.nbytes, lambda: tall @ vector)],
    }
    for _ in sys.stdin:
        print(
            json.dumps({name: max(rate(*workload) for workload in each) for name, each in workloads.items()}),
            flush=True,
        )


if __name__ == "__main__":
    main()

"""Whether to use AMX. A processor that has it must first give the same bits with it, and be faster."""

import os
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from desktop_vlm import kernels
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.graph import quantise

_ROUNDS = 8
_WORTHWHILE = 0.9  # of the usual time


@cache
def _pays_here() -> bool:
    return pays(kernels.library("amx"), kernels.chosen_library())


def library() -> Path:
    """The library of operators to use."""
    may_try = os.environ.get(kernels.SWITCH) not in kernels.INSTRUCTION_SETS and kernels.can_run("amx")
    return kernels.library("amx") if may_try and _pays_here() else kernels.chosen_library()


def pays(candidate: Path, usual: Path, clock: Callable[[], float] = time.perf_counter) -> bool:
    """On a part of one of an encoder's layers, with the two taking turns."""
    chance = np.random.default_rng(0)
    x, matrix = (chance.standard_normal((rows, 768), np.float32) for rows in (96, 500))
    runs = [operator(each, "Linear", [x, *quantise.by_run(matrix)]) for each in (candidate, usual)]
    times = np.zeros((_ROUNDS, 2))
    for turn in range(_ROUNDS):
        results = []
        for which, run in enumerate(runs):
            start = clock()
            results.append(run()[0])
            times[turn, which] = clock() - start
        if not np.array_equal(results[0], results[1]):
            return False
    return bool(times[:, 0].min() < _WORTHWHILE * times[:, 1].min())


def operator(
    file: Path, kind: str, inputs: Sequence[NDArray[Any] | None], results: int = 1
) -> Callable[[], list[NDArray[Any]]]:
    """Runs one operator of a library on one thread."""
    from onnx import helper  # slow to import, and few computers come here

    names = ["" if each is None else f"x{place}" for place, each in enumerate(inputs)]
    feeds = {name: each for name, each in zip(names, inputs, strict=True) if each is not None}
    node = helper.make_node(kind, names, [f"y{place}" for place in range(results)], domain=kernels.DOMAIN)
    types = {name: helper.np_dtype_to_tensor_dtype(each.dtype) for name, each in feeds.items()}
    ports = [helper.make_tensor_value_info(name, code, None) for name, code in types.items()]
    graph = helper.make_graph([node], kind, ports, [*map(helper.make_empty_tensor_value_info, node.output)])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid(kernels.DOMAIN, 1)])
    options = ort.SessionOptions()
    options.register_custom_ops_library(str(file))
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda: list(session.run(None, feeds))

import numpy as np
import pytest

from desktop_vlm import kernels
from desktop_vlm.backends.devices import cpu_precisions
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.backends.ort.session import options_for
from desktop_vlm.graph.builder import GRAPH_FILE, WEIGHTS_FILE, Graph


@pytest.fixture(scope="session")
def opened(tmp_path_factory):
    """Turns graph code for one input of this width into a session."""
    if not kernels.can_run():
        pytest.skip("our own operators need an x86-64 processor with AVX2")

    def build(network, width, threads=1):
        folder = tmp_path_factory.mktemp("graph")
        with (folder / WEIGHTS_FILE).open("wb") as file:
            graph = Graph(cpu_precisions(has_kernels=True)["int8"][1].target, file)
            y = network(graph.input("x", ["batch", "rows", width]))
            graph.output("y", y, ["batch", "rows", y.width])
            graph.save(folder / GRAPH_FILE)
        options = options_for(graph.target)
        options.intra_op_num_threads = threads
        return ort.InferenceSession(folder / GRAPH_FILE, options)

    return build


@pytest.fixture(scope="session")
def compiled(opened):
    """As `opened`, but gives a function on arrays."""

    def build(network, width, threads=1):
        session = opened(network, width, threads)
        return lambda x: session.run(None, {"x": np.ascontiguousarray(x, np.float32)})[0]

    return build

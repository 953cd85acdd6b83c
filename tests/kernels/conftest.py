import numpy as np
import pytest

from desktop_vlm import kernels
from desktop_vlm.backends.devices import cpu_precisions
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.backends.ort.session import options_for
from desktop_vlm.graph.builder import GRAPH_FILE, WEIGHTS_FILE, Graph


@pytest.fixture(scope="session", params=kernels.INSTRUCTION_SETS)
def instructions(request):
    if not kernels.can_run(request.param):
        pytest.skip(f"this processor lacks {request.param}")
    return request.param


@pytest.fixture(scope="session")
def opened(tmp_path_factory, instructions):
    """Turns graph code for one input of this width into a session."""

    def build(network, width, threads=1, precision="int8", instructions=instructions):
        folder = tmp_path_factory.mktemp("graph")
        with (folder / WEIGHTS_FILE).open("wb") as file:
            graph = Graph(cpu_precisions(has_kernels=True)[precision][1].target, file)
            y = network(graph.input("x", ["batch", "rows", width]))
            graph.output("y", y, ["batch", "rows", y.width])
            graph.save(folder / GRAPH_FILE)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(kernels.SWITCH, instructions)
            options = options_for(graph.target)
        options.intra_op_num_threads = threads
        return ort.InferenceSession(folder / GRAPH_FILE, options)

    return build


@pytest.fixture(scope="session")
def compiled(opened):
    """As `opened`, but gives a function on arrays."""

    def build(network, width, threads=1, **options):
        session = opened(network, width, threads, **options)
        return lambda x: session.run(None, {"x": np.ascontiguousarray(x, np.float32)})[0]

    return build

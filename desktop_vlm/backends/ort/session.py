"""Opening and running an ONNX Runtime session."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from desktop_vlm.backends.faults import loading
from desktop_vlm.backends.ort import amx
from desktop_vlm.backends.ort.providers import Provider
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DeviceError
from desktop_vlm.graph.builder import GRAPH_FILE
from desktop_vlm.graph.target import Target
from desktop_vlm.graph.weights import Arrays
from desktop_vlm.language import tr


def options_for(target: Target) -> Any:
    options = ort.SessionOptions()
    if target.has_kernels:
        options.register_custom_ops_library(str(amx.library()))
    return options


def open_native(provider: Provider, file: Path, options: Any, choice: Any) -> Any:
    """`choice` is what the provider gave when it configured `options`."""
    native = ort.InferenceSession(str(file), options, choice, enable_fallback=0)
    if native.get_providers()[0] != provider.name:  # a provider that fails to start is skipped in silence
        raise DeviceError(tr("its driver or libraries did not start"))
    return native


@contextmanager
def cancellable(cancel: Cancel) -> Iterator[Any]:
    """Options for a run that `cancel` can stop."""
    options = ort.RunOptions()
    try:
        with cancel.interrupting(lambda: setattr(options, "terminate", True)):  # seen between operators
            yield options
    except Exception:
        cancel.check()
        raise


class Session:
    @loading()
    def __init__(self, provider: Provider, folder: Path, target: Target) -> None:
        options = options_for(target)
        self.native = open_native(provider, folder / GRAPH_FILE, options, provider.configure(options))
        self.memory = provider.memory
        self.dtype = np.float16 if target.half else np.float32
        self.shapes = {node.name: node.shape for node in (*self.native.get_inputs(), *self.native.get_outputs())}
        self.cache_slots = sum(name.startswith("past.") for name in self.shapes)
        self.facts: dict[str, str] = self.native.get_modelmeta().custom_metadata_map
        self._outputs = {node.name for node in self.native.get_outputs()}
        self._filled: WeakKeyDictionary[Any, Arrays] = WeakKeyDictionary()  # an old runtime's binding lets go of these

    def bind(self, binding: Any, inputs: Arrays) -> None:
        """Those that the graph has. One that is named for an output is filled by the run."""
        self._filled[binding] = inputs
        for name, array in inputs.items():
            if name in self._outputs:
                binding.bind_ortvalue_output(name, ort.OrtValue.ortvalue_from_numpy(array))
            elif name in self.shapes:
                binding.bind_cpu_input(name, np.ascontiguousarray(array))

    def run(self, binding: Any, cancel: Cancel) -> None:
        with cancellable(cancel) as options:
            self.native.run_with_iobinding(binding, options)

"""Opening and running an ONNX Runtime session."""

from pathlib import Path
from typing import Any

import numpy as np

from desktop_vlm.backends.faults import loading, running
from desktop_vlm.backends.ort.providers import Provider
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DeviceError
from desktop_vlm.graph.builder import GRAPH_FILE
from desktop_vlm.graph.target import Target
from desktop_vlm.graph.weights import Floats


class Session:
    @loading()
    def __init__(self, provider: Provider, folder: Path, target: Target) -> None:
        options = ort.SessionOptions()
        choice = provider.configure(options)
        self.native = ort.InferenceSession(str(folder / GRAPH_FILE), options, choice, enable_fallback=0)
        if self.native.get_providers()[0] != provider.name:  # a provider that fails to start is skipped in silence
            raise DeviceError("its driver or libraries did not start")
        self.memory = provider.memory
        self.dtype = np.float16 if target.half else np.float32
        self.shapes = {node.name: node.shape for node in (*self.native.get_inputs(), *self.native.get_outputs())}
        self.cache_slots = sum(name.startswith("past.") for name in self.shapes)

    def run(self, binding: Any, cancel: Cancel) -> None:
        options = ort.RunOptions()
        try:
            with cancel.interrupting(lambda: setattr(options, "terminate", True)):  # seen between operators
                self.native.run_with_iobinding(binding, options)
        except Exception:
            cancel.check()
            raise


class OrtEncoder:
    def __init__(self, session: Session) -> None:
        self._session = session

    @running()
    def encode(self, pixel_values: Floats, cancel: Cancel) -> Floats:
        binding = self._session.native.io_binding()
        binding.bind_cpu_input("pixel_values", pixel_values)
        binding.bind_output("features")
        self._session.run(binding, cancel)
        features: Floats = binding.copy_outputs_to_cpu()[0][0]
        return features

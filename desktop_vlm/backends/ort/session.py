"""Opening and running an ONNX Runtime session."""

import os
from pathlib import Path
from typing import Any

import psutil

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DeviceError
from desktop_vlm.graph.weights import Floats

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads

import onnxruntime as ort

__all__ = ["OrtEncoder", "Session", "ort"]

ort.disable_telemetry_events()
ort.set_default_logger_severity(4)  # a cancelled run is logged as an error, and real ones are raised anyway


def _threads() -> int:
    """One for each real core that we may use. Left to choose, the runtime pins threads to others too."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


class Session:
    def __init__(self, graph: Path) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = _threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or threads spin on between runs
        try:
            self.native = ort.InferenceSession(str(graph), options, ["CPUExecutionProvider"], enable_fallback=0)
        except Exception as error:
            raise DeviceError(f"it could not load the model ({error})") from error

    def run(self, binding: Any, cancel: Cancel) -> None:
        options = ort.RunOptions()
        try:
            with cancel.interrupting(lambda: setattr(options, "terminate", True)):  # seen between operators
                self.native.run_with_iobinding(binding, options)
        except Exception as error:
            cancel.check()
            raise DeviceError(f"it failed while running ({error})") from error


class OrtEncoder:
    def __init__(self, session: Session) -> None:
        self._session = session

    def encode(self, pixel_values: Floats, cancel: Cancel) -> Floats:
        binding = self._session.native.io_binding()
        binding.bind_cpu_input("pixel_values", pixel_values)
        binding.bind_output("features")
        self._session.run(binding, cancel)
        features: Floats = binding.copy_outputs_to_cpu()[0][0]
        return features

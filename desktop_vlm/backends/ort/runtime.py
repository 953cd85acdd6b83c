"""Importing ONNX Runtime, with its telemetry off."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads

import onnxruntime as ort

__all__ = ["ort"]

ort.disable_telemetry_events()
ort.set_default_logger_severity(4)  # a cancelled run is logged as an error, and real ones are raised anyway

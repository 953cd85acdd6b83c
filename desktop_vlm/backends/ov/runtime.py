"""Importing OpenVINO, with its telemetry off."""

import os
import sys

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
# None makes an import fail. OpenVINO does without both: its converter, which we never use, is what reports home.
sys.modules["openvino_telemetry"] = sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
from openvino import passes  # noqa: E402

__all__ = ["ov", "passes"]

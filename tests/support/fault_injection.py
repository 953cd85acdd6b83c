"""A pretend Intel GPU or NPU, which is OpenVINO's real CPU plug-in under another name, and faults to order.

The product has no hooks for this: the runtimes themselves are wrapped as each inference process starts.
"""

import json
import os
from pathlib import Path

import pytest


class FaultInjector:
    """Units are "ort", "CPU", "GPU" and "NPU". By default the CPUs are slowed, so that the GPU is the fastest."""

    def __init__(self, file):
        self._file = file
        self._plan = {}
        self.set(hardware={"GPU": "Pretend Graphics"}, delays={"ort": 0.02, "CPU": 0.04}, faults={}, after=0)

    def set(self, **changes):
        """Takes effect in running processes too. Faults begin `after` so many runs of a unit in a process."""
        self._plan |= changes
        partial_file = self._file.with_suffix(".new")
        partial_file.write_text(json.dumps(self._plan))
        partial_file.replace(self._file)


@pytest.fixture
def fault_injector(tmp_path, monkeypatch):
    from desktop_vlm.backends.devices import DEVICES

    monkeypatch.setenv("FAULT_PLAN", str(tmp_path / "faults.json"))
    search = (
        Path(__file__).with_name("faulty_runtimes"),
        Path(__file__).parents[2],
    )  # this checkout, whether or not it is installed
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, search)))
    for name in ("cuda", "directml", "webgpu"):  # a real GPU would be chosen in place of the pretend one
        monkeypatch.delitem(DEVICES, name)
    return FaultInjector(tmp_path / "faults.json")

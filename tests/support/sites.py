"""Building and opening the graphs of any device on this machine's hardware."""

from dataclasses import replace

import numpy as np
import pytest

from desktop_vlm import kernels
from desktop_vlm.backends.devices import DEVICES, cpu_precisions
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.graphs import ensure_graphs, graph_folder
from desktop_vlm.errors import DeviceError
from desktop_vlm.families.registry import open_family
from desktop_vlm.models import store
from desktop_vlm.progress import unreported

# A CPU has two sets of quantised graphs, with and without our own operators. "other-cpu" has the set not chosen here.
PAIRS = {(name, precision): pair for name, device in DEVICES.items() for precision, pair in device.precisions.items()}
if kernels.best():
    PAIRS |= {("other-cpu", each): cpu_precisions(not kernels.are_chosen())[each] for each in ("int8", "int4")}
EVERY = list(PAIRS)
ON_THE_CPU = [(device, precision) for device, precision in EVERY if device.endswith("cpu")]
# The error allowed in logits and features, as a share of their size. WebGPU not only stores but sums in f16.
TOLERANCE = {"f32": 1e-4, "f16": 0.02, "int8": 0.08, "int4": 0.45}


def build(model, part, target):
    bundle = store.get(model, Cancel())
    ensure_graphs(bundle, open_family(bundle.folder), {part: target}, Cancel(), unreported)
    return graph_folder(bundle, part, target)


def here(site):
    """The site itself if its hardware is here, a software renderer included; else its graph on its runtime's CPU."""
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
            site.probe()
    except DeviceError:
        return replace(site, unit={"ort": "cpu", "ov": "CPU"}[site.runtime])
    return site


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)

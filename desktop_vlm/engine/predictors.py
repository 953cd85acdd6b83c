"""The specialists that this child holds: each is loaded at its first request, and stays until the child ends."""

from dataclasses import replace
from functools import partial

import numpy as np

from desktop_vlm.backends.devices import CPU, DEVICES, Device
from desktop_vlm.backends.faults import running
from desktop_vlm.backends.protocols import Program
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.compiled import CompiledModels
from desktop_vlm.engine.decoder_state import finite
from desktop_vlm.engine.device_check import test_card
from desktop_vlm.engine.engine import Emit
from desktop_vlm.engine.graphs import edition, ensure_graphs, graph_folder
from desktop_vlm.engine.messages import Predict, Predicted
from desktop_vlm.errors import DeviceError
from desktop_vlm.families.family import Part
from desktop_vlm.families.registry import open_predictor
from desktop_vlm.graph.builder import GRAPH_FILE
from desktop_vlm.graph.weights import Arrays
from desktop_vlm.language import tr
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.progress import Progress

_MOST_ERROR = 0.02  # of an accelerator's output from the CPU's, as a share of its size. CUDA's f32 rounds to 10 bits.


class LoadedPredictor:
    """A specialist's graphs, in f32, where the device runs its encoders."""

    def __init__(self, bundle: Bundle, device: Device, cancel: Cancel, emit: Emit) -> None:
        self.predictor = open_predictor(bundle.settings)
        site = next(iter(device.precisions.values()))[0]
        site = replace(site, target=site.target.exact())
        if site.probe().software:
            raise DeviceError(tr("it is a software renderer, not a GPU"))
        ensure_graphs(bundle, self.predictor, dict.fromkeys(self.predictor.parts, site.target), cancel, emit)
        emit(Progress("load"))
        compiled = CompiledModels(bundle.key, cancel, emit)
        self._programs: dict[Part, Program] = {}
        for part in self.predictor.parts:
            folder = graph_folder(bundle, part, site.target)
            opener = partial(site.open_program, folder / GRAPH_FILE, True)
            self._programs[part] = compiled.open(part, site, folder / "compiled", opener)

    @running()
    def run(self, part: Part, inputs: Arrays, cancel: Cancel) -> Arrays:
        return {name: finite(output) for name, output in self._programs[part].run(inputs, cancel).items()}

    def check_against(self, reference: "LoadedPredictor", cancel: Cancel) -> None:
        """The known-answer check: every output of every run for a drawn picture."""

        def run_both(part: Part, inputs: Arrays) -> Arrays:
            found, known = self.run(part, inputs, cancel), reference.run(part, inputs, cancel)
            for name, right in known.items():
                if np.linalg.norm(found[name] - right) > _MOST_ERROR * np.linalg.norm(right):
                    raise DeviceError(tr("it gave wrong results in a check against the CPU"))
            return known

        self.predictor.predict(test_card(), run_both)


_loaded: dict[tuple[str, str, str], LoadedPredictor] = {}


def predict(request: Predict, cancel: Cancel, emit: Emit) -> None:
    bundle, device = request.bundle, DEVICES[request.device]
    key = (bundle.key, edition(bundle), device.name)
    if not (loaded := _loaded.get(key)):
        loaded = LoadedPredictor(bundle, device, cancel, emit)
        if device.accelerator:
            emit(Progress("check", note=device.label))
            loaded.check_against(LoadedPredictor(bundle, CPU, cancel, emit), cancel)
        _loaded[key] = loaded
    emit(Predicted(tuple(loaded.predictor.predict(request.image, partial(loaded.run, cancel=cancel)))))

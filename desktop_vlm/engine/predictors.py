"""The specialists that this child holds: each is loaded at its first request, and stays until the child ends."""

import threading
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from PIL import ImageDraw

from desktop_vlm.backends import system
from desktop_vlm.backends.devices import CPU, DEVICES, Device
from desktop_vlm.backends.faults import running
from desktop_vlm.backends.protocols import Program
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.compiled import CompiledModels
from desktop_vlm.engine.decoder_state import finite
from desktop_vlm.engine.device_check import test_card
from desktop_vlm.engine.engine import Emit
from desktop_vlm.engine.graphs import built_graphs, ensure_graphs, graph_folder
from desktop_vlm.engine.messages import Found, Predict, Predicted
from desktop_vlm.errors import DeviceError, ModelError
from desktop_vlm.families.family import Part
from desktop_vlm.families.ppocr import PPOCR
from desktop_vlm.families.ppocr_page import read_print
from desktop_vlm.families.registry import open_predictor
from desktop_vlm.graph.weights import Arrays
from desktop_vlm.language import tr
from desktop_vlm.models.bundle import Bundle, Manifest
from desktop_vlm.progress import Progress, unreported

_MOST_ERROR = 0.02  # of an accelerator's output from the CPU's, as a share of its size. CUDA's f32 rounds to 10 bits.


class LoadedPredictor:
    """A specialist's graphs, where the device runs its encoders. Each is opened at its first run."""

    def __init__(self, bundle: Bundle, device: Device, cancel: Cancel, emit: Emit, is_exact: bool = False) -> None:
        self.predictor = open_predictor(bundle.settings)
        site = next(iter(device.precisions.values()))[0]
        if is_exact or not (self.predictor.is_quantised and site.target.has_kernels):
            site = replace(site, target=site.target.exact())
        if site.probe().software:
            raise DeviceError(tr("it is a software renderer, not a GPU"))
        self._bundle, self._site = bundle, site
        self._folders = {part: graph_folder(bundle, part, site.target) for part in self.predictor.parts}
        if not bundle.weights and not built_graphs(bundle).issuperset(self._folders.values()):
            _require_intact(bundle, cancel, emit)
        ensure_graphs(bundle, self.predictor, dict.fromkeys(self.predictor.parts, site.target), cancel, emit)
        emit(Progress("load"))
        self._programs: dict[Part, Program] = {}
        self._opening = threading.Lock()

    @running()
    def run(self, part: Part, inputs: Arrays, cancel: Cancel) -> Arrays:
        return {name: finite(output) for name, output in self._program(part, cancel).run(inputs, cancel).items()}

    def check_against(self, reference: "LoadedPredictor", cancel: Cancel) -> None:
        """The known-answer check: every output of every run for a drawn picture."""

        def run_both(part: Part, inputs: Arrays) -> Arrays:
            found, known = self.run(part, inputs, cancel), reference.run(part, inputs, cancel)
            for name, right in known.items():
                if np.linalg.norm(found[name] - right) > _MOST_ERROR * np.linalg.norm(right):
                    raise DeviceError(tr("it gave wrong results in a check against the CPU"))
            return known

        card = test_card()
        ImageDraw.Draw(card).text((60, 60), "Known answer 1234", "black", font_size=40)
        self.predictor.predict(card, run_both)

    def _program(self, part: Part, cancel: Cancel) -> Program:
        with self._opening:
            if part not in self._programs:
                folder = self._folders[part]
                opener = partial(self._site.open_specialist, folder, part in self.predictor.parallel_parts)
                compiled = CompiledModels(self._bundle.key, cancel, unreported)
                self._programs[part] = compiled.open(part, self._site, folder / "compiled", opener)
            return self._programs[part]


def _require_intact(bundle: Bundle, cancel: Cancel, emit: Emit) -> None:
    """Before graphs are built from a publisher's own, in which a changed weight would go unnoticed."""
    if (manifest := Manifest.read(bundle.folder)) and not manifest.is_intact(bundle.folder, cancel, emit):
        raise ModelError(
            tr(
                "The files of {model} are damaged. Remove the model, and download it again.",
                model=bundle.name,
            )
        )


_loaded: dict[tuple[str, str, str], LoadedPredictor] = {}


def _load(bundle: Bundle, device: Device, cancel: Cancel, emit: Emit) -> LoadedPredictor:
    key = (bundle.key, bundle.fingerprint, device.name)
    if not (loaded := _loaded.get(key)):
        loaded = LoadedPredictor(bundle, device, cancel, emit)
        if device.accelerator:
            emit(Progress("check", note=device.label))
            loaded.check_against(LoadedPredictor(bundle, CPU, cancel, emit, is_exact=True), cancel)
        _loaded[key] = loaded
    return loaded


def predict(request: Predict, cancel: Cancel, emit: Emit) -> None:
    models = [_load(bundle, DEVICES[request.device], cancel, emit) for bundle in request.bundles]
    first, run = models[0].predictor, partial(models[0].run, cancel=cancel)

    def send(found: Found) -> None:
        emit(Predicted(found))

    if isinstance(first, PPOCR):  # every script's reader has the same detector
        recognisers = [cast(PPOCR, each.predictor).recogniser(partial(each.run, cancel=cancel)) for each in models]
        send(read_print(request.image, first.detector(run), recognisers, system.cores(), send))
    else:
        send(first.predict(request.image, run))

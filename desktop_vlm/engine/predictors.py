"""The specialists that this child holds: each is loaded at its first request, and stays until the child ends."""

import json
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from PIL import Image, ImageDraw

from desktop_vlm.backends import system
from desktop_vlm.backends.devices import CPU, DEVICES, Device
from desktop_vlm.backends.faults import running
from desktop_vlm.backends.protocols import Program
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.compiled import CompiledModels
from desktop_vlm.engine.decoder_state import finite
from desktop_vlm.engine.device_check import test_card
from desktop_vlm.engine.engine import Emit
from desktop_vlm.engine.graphs import built_graphs, edition, ensure_graphs, graph_folder
from desktop_vlm.engine.integrity import read_checked, write_checked
from desktop_vlm.engine.messages import Predict, Predicted
from desktop_vlm.errors import DeviceError, ModelError
from desktop_vlm.families.family import Part, has_self_test
from desktop_vlm.families.ppocr import PPOCR
from desktop_vlm.families.ppocr_page import read_print
from desktop_vlm.families.registry import open_predictor
from desktop_vlm.graph.weights import Arrays, Checkpoint
from desktop_vlm.language import notice_from_json, notice_to_json, tr
from desktop_vlm.models.bundle import Bundle, Manifest
from desktop_vlm.progress import Progress, unreported

_MOST_ERROR = 0.02  # of an accelerator's output from the CPU's, as a share of its size. CUDA's f32 rounds to 10 bits.


class LoadedPredictor:
    """A specialist's graphs, where the device runs its encoders. Each is built and opened at its first run."""

    def __init__(self, bundle: Bundle, device: Device, cancel: Cancel, emit: Emit, is_exact: bool = False) -> None:
        self.predictor = predictor = open_predictor(bundle.settings)
        self.emit = emit  # of the request in hand
        site = next(iter(device.precisions.values()))[0]
        can_quantise = site.target.has_kernels if predictor.needs_kernels else not device.accelerator
        if is_exact or not (predictor.is_quantised and can_quantise):
            site = replace(site, target=site.target.exact())
        if predictor.graph_file:
            site = device.site_for_graph(predictor.graph_file.suffix)
        if site.probe().software:
            raise DeviceError(tr("it is a software renderer, not a GPU"))
        self._bundle, self._site = bundle, site
        self._programs: dict[Part, Program] = {}
        self._opening = threading.Lock()
        if predictor.graph_file:
            program = self._program("encoder", cancel)
            predictor.use_ports(program.inputs, program.outputs)
        elif bundle.weights:
            predictor.use_weights(Checkpoint(bundle.weights))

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
        for query in self.predictor.sample_queries(card):
            self.predictor.predict(query, run_both)

    def self_test(self, cancel: Cancel) -> ModelError | None:
        """Its fault, if it fails. The verdict holds for as long as the graphs do."""
        if not has_self_test(self.predictor):
            return None
        file = self._bundle.cache / edition(self._bundle) / f"self-test-{self._site.target.name}"
        if stored := read_checked(file):
            fault = notice_from_json(json.loads(stored))
        else:
            fault = ""
            try:
                self.predictor.self_test(partial(self.run, cancel=cancel))
            except ModelError as error:
                fault = error.notice
            with suppress(OSError):
                write_checked(file, json.dumps(notice_to_json(fault)).encode())
        return ModelError(fault) if fault else None

    def _program(self, part: Part, cancel: Cancel) -> Program:
        with self._opening:
            if part not in self._programs:
                self._programs[part] = self._open(part, cancel)
            return self._programs[part]

    def _open(self, part: Part, cancel: Cancel) -> Program:
        bundle, site = self._bundle, self._site
        if file := self.predictor.graph_file:
            self.emit(Progress("load"))
            return site.open_program(file, exact=True)
        folder = graph_folder(bundle, part, site.target)
        if not bundle.weights and folder not in built_graphs(bundle):
            _require_intact(bundle, cancel, self.emit)
        ensure_graphs(bundle, self.predictor, {part: site.target}, cancel, self.emit)
        self.emit(Progress("load"))
        opener = partial(site.open_specialist, folder, part in self.predictor.parallel_parts)
        return CompiledModels(bundle.key, cancel, unreported).open(part, site, folder / "compiled", opener)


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
        if loaded.self_test(cancel):  # quantising may be to blame
            loaded = LoadedPredictor(bundle, device, cancel, emit, is_exact=True)
            if fault := loaded.self_test(cancel):
                raise fault
        _loaded[key] = loaded
    loaded.emit = emit
    return loaded


def predict(request: Predict, cancel: Cancel, emit: Emit) -> None:
    models = [_load(bundle, DEVICES[request.device], cancel, emit) for bundle in request.bundles]
    first, run = models[0].predictor, partial(models[0].run, cancel=cancel)

    def send(found: object) -> None:
        emit(Predicted(found))

    if request.query is None:
        return
    if isinstance(first, PPOCR):  # every script's reader has the same detector
        image = cast(Image.Image, request.query)
        recognisers = [cast(PPOCR, each.predictor).recogniser(partial(each.run, cancel=cancel)) for each in models]
        send(read_print(image, first.detector(run), recognisers, system.cores(), send))
    else:
        send(first.predict(request.query, run))

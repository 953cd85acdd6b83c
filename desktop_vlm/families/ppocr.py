"""PP-OCR, a specialist that reads print: a detector finds the lines, and a recogniser spells each."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from PIL import Image

from desktop_vlm.errors import ModelError
from desktop_vlm.families.family import Part, Pixels, Predictor, Run
from desktop_vlm.families.image_processor import IMAGENET_MEAN, IMAGENET_SPREAD
from desktop_vlm.families.ppocr_boxes import Detector
from desktop_vlm.families.ppocr_lines import LINE_HEIGHT, Recogniser
from desktop_vlm.families.ppocr_page import read_print
from desktop_vlm.graph.builder import Graph, Value
from desktop_vlm.graph.channels_last import ChannelsLast
from desktop_vlm.graph.imported import ImportedNetwork
from desktop_vlm.graph.weights import Checkpoint, Floats
from desktop_vlm.language import tr
from desktop_vlm.networks.config import Config
from desktop_vlm.page import Print

_HALVES = (0.5, 0.5, 0.5)


class PPOCR(Predictor[Image.Image, Print]):
    parts = ("detector", "recogniser")
    parallel_parts = ("recogniser",)
    is_quantised = needs_kernels = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        detection, recognition = (_read_settings(folder / name / "inference.yml") for name in ("det", "rec"))
        (detection / "PostProcess").require("name", "DBPostProcess")
        normalising = _steps(detection) / "NormalizeImage"
        self._mean, self._spread = (
            normalising.triple("mean", IMAGENET_MEAN),
            normalising.triple("std", IMAGENET_SPREAD),
        )
        decoding = recognition / "PostProcess"
        decoding.require("name", "CTCLabelDecode")
        if not isinstance(characters := decoding.values.get("character_dict"), list) or not characters:
            raise decoding.fault("character_dict", tr("a list of characters"))
        self._alphabet = ("", *map(str, characters), " ")  # class 0 is CTC's blank

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        if part == "detector":
            network = ImportedNetwork(self._folder / "det" / "inference.onnx")
            pixels = graph.input("pixels", [1, "height", "width", 3], np.uint8)
            found = _apply(network, _normalised(pixels, self._mean, self._spread))
            graph.output("probabilities", found, [1, 1, "rows", "columns"])
            return
        network = ImportedNetwork(self._folder / "rec" / "inference.onnx")
        pixels = graph.input("pixels", [1, LINE_HEIGHT, "width", 3], np.uint8)
        network.drop_last("Softmax")  # it is needed only where a character is read
        graph.output("logits", _apply(network, _normalised(pixels, _HALVES, _HALVES)), [1, "frames", "classes"])

    def detector(self, run: Run) -> Detector:
        return lambda pixels: run("detector", {"pixels": pixels[None]})["probabilities"][0, 0]

    def recogniser(self, run: Run) -> Recogniser:
        return Recogniser(self._alphabet, partial(self._logits, run))

    def predict(self, picture: Image.Image, run: Run) -> Print:
        return read_print(picture, self.detector(run), [self.recogniser(run)])

    def _logits(self, run: Run, pixels: Pixels) -> Floats:
        logits: Floats = run("recogniser", {"pixels": pixels[None]})["logits"][0]
        if logits.shape[1] != len(self._alphabet):
            raise ModelError(
                tr(
                    "The text reader's dictionary in {folder} does not fit its network. Get the model again.",
                    folder=self._folder,
                )
            )
        return logits


def _apply(network: ImportedNetwork, x: Value) -> Value:
    return ChannelsLast(network)(x) if x.graph.target.has_kernels and ChannelsLast.suits(network) else network(x)


def _normalised(pixels: Value, mean: tuple[float, ...], spread: tuple[float, ...]) -> Value:
    """From RGB bytes, channels last, to what the networks were trained on: BGR, channels first."""
    planes = pixels.transpose(0, 3, 1, 2).op("Gather", np.array([2, 1, 0]), axis=1).cast(np.float32)
    means, spreads = np.reshape(mean, (3, 1, 1)), np.reshape(spread, (3, 1, 1))
    normalised: Value = planes * (1 / 255 / spreads) + -means / spreads
    return normalised


def _read_settings(file: Path) -> Config:
    try:
        values = yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        if not isinstance(values, dict):
            raise ValueError(tr("it is another kind of file"))
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise ModelError(tr("{file} cannot be read ({error}). Get the model again.", file=file, error=error)) from error
    return Config(values, file)


def _steps(settings: Config) -> Config:
    """Preprocessing's steps by name. The file has a list of maps, each of one name."""
    listed: Any = (settings / "PreProcess").values.get("transform_ops")
    steps = [step for step in listed if isinstance(step, dict)] if isinstance(listed, list) else []
    return Config({name: step[name] for step in steps for name in step}, settings.file, "PreProcess.transform_ops.")

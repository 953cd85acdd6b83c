"""A scorer that someone else trained and exported: a picture and perhaps an `anno` vector in, named heads out.

What its graph does not say is as in EfficientMMOENet: RGB, squashed to 224 pixels, with ImageNet's mean and deviation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np
from PIL import Image

from desktop_vlm.backends.protocols import Port
from desktop_vlm.errors import DeviceError, ModelError, OutOfMemory
from desktop_vlm.families.family import Predictor, Run
from desktop_vlm.families.image_processor import IMAGENET_MEAN, IMAGENET_SPREAD, ImageProcessor
from desktop_vlm.families.registry import scorer_graph
from desktop_vlm.graph.weights import Arrays
from desktop_vlm.language import tr
from desktop_vlm.networks.config import Config

_SIDE = 224
_ANNO_LENGTHS = (*range(1, 65), 100, 128, 256, 512, 768, 1024)


@dataclass(frozen=True)
class ScoreQuery:
    image: Image.Image
    anno: tuple[float, ...] | None = None  # None for zeros


class Scorer(Predictor[ScoreQuery, Arrays]):
    """Gives each output for the one picture, as a row."""

    def __init__(self, folder: Path) -> None:
        self.graph_file = scorer_graph(folder)
        file = folder / "preprocessor_config.json"
        config = Config.read(file) if file.exists() else Config({}, file)
        self._processor = ImageProcessor.from_config(config, Image.Resampling.BILINEAR, IMAGENET_MEAN, IMAGENET_SPREAD)
        if isinstance(config.values.get("size"), dict):
            side = (config / "size").count("shortest_edge", _SIDE)
            self._size = (config / "size").count("width", side), (config / "size").count("height", side)
        else:
            self._size = (config.count("size", _SIDE),) * 2
        self._anno_lengths: Sequence[int] = _ANNO_LENGTHS

    def use_ports(self, inputs: Mapping[str, Port], outputs: Sequence[str]) -> None:
        """The inputs are told by their shapes, since exports differ in their order and some lose their names."""
        pictures = [name for name, port in inputs.items() if len(port.shape) in (3, 4) and name != "anno"]
        others = [name for name in inputs if name not in pictures]
        if len(pictures) != 1 or len(others) > 1 or not _is_colour(inputs[pictures[0]]):
            taken = ", ".join(f"{name} [{_shown(port)}]" for name, port in inputs.items())
            raise ModelError(
                tr(
                    "{file} takes {inputs}. A scorer takes one colour picture, such as [1, 3, 224, 224], and at most "
                    "one vector, anno. Export it with those inputs.",
                    file=self.graph_file,
                    inputs=taken,
                )
            )
        self._inputs, self._picture, self._anno = inputs, pictures[0], next(iter(others), None)

    def sample_queries(self, card: Image.Image) -> Sequence[ScoreQuery]:
        return [ScoreQuery(card)]

    def predict(self, query: ScoreQuery, run: Run) -> Arrays:
        pixels, faults = self._pixels(query.image), []
        batch = len(pixels) if pixels.ndim == 4 else 1
        for anno in self._annos(query.anno, batch):
            try:
                outputs = run("encoder", {self._picture: pixels, **anno})
            except OutOfMemory:
                raise
            except DeviceError as fault:
                faults.append(fault)
                continue
            if faults:
                self._anno_lengths = [self._anno_lengths[len(faults)]]
            return {name: (each[0] if each.shape[:1] == (batch,) else each).ravel() for name, each in outputs.items()}
        raise ModelError(
            tr(
                "{file} does not run on a picture: {cause}. If it needs a certain anno, give that with --anno; "
                "if a certain size, give that in preprocessor_config.json.",
                file=self.graph_file,
                cause=faults[0].notice,
            )
        )

    def _pixels(self, image: Image.Image) -> np.ndarray:
        port = self._inputs[self._picture]
        is_planar = _is_planar(port)
        height, width = port.shape[-2:] if is_planar else port.shape[-3:-1]
        resized = np.asarray(self._processor.resize(image, width or self._size[0], height or self._size[1]))
        # A graph that takes bytes scales them itself.
        planes = self._processor.values(resized) if port.dtype.kind == "f" else resized.transpose(2, 0, 1)
        values = planes if is_planar else planes.transpose(1, 2, 0)
        return np.ascontiguousarray([values] * (port.shape[0] or 1) if len(port.shape) == 4 else values, port.dtype)

    def _annos(self, given: Sequence[float] | None, batch: int) -> list[Arrays]:
        """Those to try. An export may declare any length and still need one, which only a run shows."""
        if self._anno is None:
            if given is not None:
                raise ModelError(tr("{file} takes no anno. Leave that out.", file=self.graph_file))
            return [{}]
        port = self._inputs[self._anno]
        rows, shape = ((batch,), port.shape[1:]) if len(port.shape) > 1 else ((), port.shape)
        length = prod(shape)
        if given is not None and length not in (0, len(given)):
            raise ModelError(
                tr(
                    "{file} takes an anno of {wanted} numbers, and was given {found}.",
                    file=self.graph_file,
                    wanted=length,
                    found=len(given),
                )
            )
        choices = (
            [given] if given is not None else [[0] * each for each in ([length] if length else self._anno_lengths)]
        )
        shaped = (np.reshape(each, shape if length else (1,) * (len(shape) - 1) + (-1,)) for each in choices)
        return [{self._anno: np.broadcast_to(each, rows + each.shape).astype(port.dtype, "C")} for each in shaped]


def _is_planar(port: Port) -> bool:
    return port.shape[-3] == 3 or (port.shape[-3] == 0 and port.shape[-1] != 3)


def _is_colour(port: Port) -> bool:
    return _is_planar(port) or port.shape[-1] == 3


def _shown(port: Port) -> str:
    return ", ".join(str(size or "?") for size in port.shape)

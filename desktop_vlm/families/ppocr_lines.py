"""Cutting a line out of a picture, and spelling it from the recogniser's frames (greedy CTC decoding)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from desktop_vlm.families.family import Pixels
from desktop_vlm.families.ppocr_boxes import LineBox
from desktop_vlm.graph.weights import Floats

LINE_HEIGHT = 48  # pixels, as the recogniser sees a line
_FRAME = 8  # pixels along the line for each of its outputs


@dataclass(frozen=True)
class Character:
    text: str
    confidence: float
    start: float  # as shares of the line's length
    end: float


@dataclass(frozen=True)
class Reading:
    box: LineBox
    characters: Sequence[Character]

    @property
    def text(self) -> str:
        return " ".join("".join(each.text for each in self.characters).split())

    @property
    def confidence(self) -> float:
        confidences = [each.confidence for each in self.characters if not each.text.isspace()]
        return sum(confidences) / len(confidences) if confidences else 0.0


@dataclass(frozen=True)
class Recogniser:
    alphabet: Sequence[str]  # by class
    logits: Callable[[Pixels], Floats]  # [frames, classes]

    def read(self, box: LineBox, pixels: Pixels) -> Reading:
        logits = self.logits(pixels)
        best = logits.argmax(axis=1)
        starts = np.flatnonzero(np.diff(best, prepend=-1))
        characters = []
        for start, end in zip(starts.tolist(), [*starts[1:].tolist(), len(best)], strict=True):
            if index := best[start]:
                frames = logits[start:end]
                confidence = 1 / np.exp(frames - frames[:, index, None]).sum(axis=1).min()
                characters.append(
                    Character(self.alphabet[index], float(confidence), start / len(best), end / len(best))
                )
        return Reading(box, characters)


def cut_out(picture: Image.Image, box: LineBox) -> Pixels:
    width = max(2, round(box.length / box.height * LINE_HEIGHT / _FRAME)) * _FRAME
    origin = box.corners()[0]
    fineness = max(1, math.floor(box.height / LINE_HEIGHT + 0.5))  # sampled finer and averaged, lest strokes be missed
    size = (width * fineness, LINE_HEIGHT * fineness)
    (a, d), (b, e) = box.axes * [[box.length / size[0]], [box.height / size[1]]]
    line = picture.transform(
        size, Image.Transform.AFFINE, (a, b, origin[0], d, e, origin[1]), Image.Resampling.BICUBIC, fillcolor="white"
    )
    return np.asarray(line.reduce(fineness))

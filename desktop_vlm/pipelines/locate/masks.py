"""Masks as trainers read them: 8-bit grey, of the picture's size, in which the thing is white and the rest black."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PIL import Image

from desktop_vlm.graph.weights import Floats
from desktop_vlm.pipelines.locate.choosing import pixels_of, widened
from desktop_vlm.types import Box

MaskSource = Literal["clipseg", "boxes", "rough"]  # from the best to the worst

_SLACK = 0.05  # of a box's size, by which an outline may reach past it
_LEAST_FILL = 0.03  # of a box. With less, the map has missed what the detector saw


@dataclass(frozen=True)
class Mask:
    image: Image.Image
    source: MaskSource
    notices: tuple[str, ...] = ()


def paint_boxes(mask: Image.Image, boxes: Sequence[Box]) -> None:
    for box in boxes:
        mask.paste(255, pixels_of(box, mask.size))


def paint_outlines(mask: Image.Image, boxes: Sequence[Box], fit: Floats, edge: float) -> list[Box]:
    """Whatever passes `edge` in each box. Returns the boxes in which next to nothing does."""
    grey = Image.fromarray(np.rint(fit * 255).astype(np.uint8)).resize(mask.size, Image.Resampling.BILINEAR)
    empty = []
    for box in boxes:
        within = pixels_of(widened(box, _SLACK), mask.size)
        outline = grey.crop(within).point(lambda level: 255 * (level >= 255 * edge))
        mask.paste(255, within, outline)
        if outline.histogram()[255] < _LEAST_FILL * outline.width * outline.height:
            empty.append(box)
    return empty

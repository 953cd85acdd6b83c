"""The size and the turn at which the detector is shown a picture. Its time goes with the pixels that it sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageOps

from desktop_vlm.families.ppocr_boxes import Detector, LineBox, find_boxes, probability_map

Window = tuple[int, int, int, int]  # left, top, right, bottom

_USUAL_PIXELS, _MOST_PIXELS_FOR_FEW, _MOST_PIXELS = 300_000, 2_000_000, 24_000_000
_MANY_LINES = 12
_LEAST_SCORE = 0.6  # of a line that is worth a closer look
_SURROUNDINGS = 96  # of the detector's pixels, where a closer look may find more lines
_FIRST_ENLARGEMENT, _MOST_ENLARGEMENT = 1.25, 2.5
_LOW, _GOOD = 14, 19  # a line's height in the detector's pixels: where it begins to run lines together, and does well
_MARGIN = 16  # pixels around a small picture, which may be cut close to its print
_SMALL = 200
_BLOCK = 48  # pixels a side
_GOOD_CROSSINGS = 16  # of strokes' edges along a block, in print of a good height


@dataclass(frozen=True)
class View:
    window: Window  # the part of the picture that is shown
    scale: float
    angle: float = 0  # the direction in the picture that is shown as rightwards

    @classmethod
    def usual(cls, picture: Image.Image, angle: float = 0) -> "View":
        """Enough for all but small print."""
        short, long = sorted(picture.size)
        scale = math.sqrt(_USUAL_PIXELS / (short * min(long, 2 * short)))  # a long picture is several pages
        return cls((0, 0, *picture.size), min(scale, _FIRST_ENLARGEMENT), angle)._within(_MOST_PIXELS)

    @classmethod
    def first(cls, picture: Image.Image, angle: float = 0) -> "View":
        view = cls.usual(picture, angle)
        is_on_end = abs(math.sin(angle)) > abs(math.cos(angle))
        for_strokes = _scale_for_strokes(picture.transpose(Image.Transpose.TRANSPOSE) if is_on_end else picture)
        return replace(view, scale=max(view.scale, for_strokes))._within(_MOST_PIXELS)

    def closer(self, boxes: Sequence[LineBox]) -> "View":
        """A larger view of the part that has print, if many of the lines that this one found were too low in it."""
        heights = [box.height * self.scale for box in boxes if box.is_long and box.score >= _LEAST_SCORE]
        if not heights or (low := float(np.percentile(heights, 25))) >= _LOW:
            return self
        # The detector adds about four pixels to any line's height, however small the print.
        view = replace(self.around(boxes, _SURROUNDINGS), scale=self.scale * (_GOOD - 4) / max(low - 4, 4))
        view = view._within(_MOST_PIXELS if len(heights) > _MANY_LINES else _MOST_PIXELS_FOR_FEW)
        return view if view.scale > 1.2 * self.scale else self

    def around(self, boxes: Sequence[LineBox], margin: int) -> "View":
        """The part with these lines, and so many of the detector's pixels beside them."""
        corners = np.concatenate([box.corners() for box in boxes])
        left, top = np.maximum(corners.min(axis=0) - margin / self.scale, self.window[:2]).astype(int).tolist()
        right, bottom = (
            np.minimum(np.ceil(corners.max(axis=0) + margin / self.scale), self.window[2:]).astype(int).tolist()
        )
        return replace(self, window=(left, top, right, bottom))

    def lines(self, picture: Image.Image, detect: Detector) -> list[LineBox]:
        """In the picture's own pixels."""
        left, top, right, bottom = self.window
        size = (max(1, round((right - left) * self.scale)), max(1, round((bottom - top) * self.scale)))
        shown = picture.resize(size, Image.Resampling.BILINEAR, self.window, reducing_gap=2)
        paper = paper_colour(shown)
        shown = shown.rotate(round(math.degrees(self.angle), 3), Image.Resampling.BILINEAR, True, fillcolor=paper)
        if min(shown.size) < _SMALL:
            shown = ImageOps.expand(shown, _MARGIN, paper)
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        boxes = []
        for box in find_boxes(probability_map(shown, detect)):
            u, v = box.x - shown.width / 2, box.y - shown.height / 2
            x = left + ((u * cos - v * sin) / size[0] + 0.5) * (right - left)
            y = top + ((u * sin + v * cos) / size[1] + 0.5) * (bottom - top)
            if left <= x <= right and top <= y <= bottom:
                length, height = box.length / self.scale, box.height / self.scale
                boxes.append(LineBox(x, y, length, height, box.angle + self.angle, box.score))
        return boxes

    def _within(self, pixels: int) -> "View":
        width, height = self.window[2] - self.window[0], self.window[3] - self.window[1]
        cos, sin = abs(math.cos(self.angle)), abs(math.sin(self.angle))
        area = (width * cos + height * sin) * (width * sin + height * cos)
        return replace(self, scale=min(self.scale, _MOST_ENLARGEMENT, math.sqrt(pixels / area)))


def paper_colour(picture: Image.Image) -> tuple[int, ...]:
    sample = np.asarray(picture.resize((16, 16), Image.Resampling.NEAREST)).reshape(-1, 3)
    return tuple(np.sort(sample, axis=0)[len(sample) // 2].tolist())


def _scale_for_strokes(picture: Image.Image) -> float:
    """A guess from how closely strokes stand on a plain ground; 0 if there are none, as in most photos.

    Without it, small print on a large sheet would be shrunk until the detector saw nothing to look closer at.
    """
    rows, columns = picture.height // _BLOCK, picture.width // _BLOCK
    if not rows or not columns:
        return 0
    whole = (0, 0, columns * _BLOCK, rows * _BLOCK)
    sample = picture.resize((whole[2], whole[3] // 4), Image.Resampling.NEAREST, whole).convert("L")
    blocks = np.asarray(sample).reshape(rows, -1, columns, _BLOCK).swapaxes(1, 2).reshape(rows * columns, -1, _BLOCK)
    blocks = blocks[np.ptp(blocks, axis=(1, 2)) > 60]
    blocks = blocks[:: len(blocks) // 1500 + 1].astype(np.float32)
    if not len(blocks):
        return 0
    ink = np.abs(blocks - np.median(blocks[:, :, ::4], axis=(1, 2), keepdims=True))
    ink /= ink.max(axis=(1, 2), keepdims=True)
    crossings = np.sort(np.diff(ink > 0.4).sum(axis=2), axis=1)[:, -2]
    crossings = crossings[((ink < 0.08).mean(axis=(1, 2)) > 0.5) & (crossings >= 4)]
    return float(np.percentile(crossings, 70)) / _GOOD_CROSSINGS if len(crossings) >= 2 else 0

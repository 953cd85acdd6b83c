"""Reading a whole picture: finding its lines and which way up they are, and spelling them."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
from PIL import Image

from desktop_vlm.families.ppocr_boxes import Detector, LineBox
from desktop_vlm.families.ppocr_lines import LineImage, Reading, Recogniser
from desktop_vlm.families.ppocr_print import PrintBuilder
from desktop_vlm.families.ppocr_scripts import best_of, is_beyond_doubt
from desktop_vlm.families.ppocr_views import View
from desktop_vlm.page import Print

_QUARTER = math.pi / 2
_MOST_SKEW = math.radians(12)  # that the detector is left with
_MOST_VIEWS = 3
_FAR_CLOSER, _MOST_HEIGHT = 2.5, 120  # times the usual scale; and a line's height in the detector's pixels
_LEAST_LEVEL, _LEAST_TURNED = 0.15, 0.7  # shares of all the print's length
_FEW, _LEAST_AREA = 3, 0.1  # lines; and the share of a picture that fewer must cover for it to be turned
_FEW_WORDS = 6  # lines of any length: a table or a form may have only short ones
_LIKELY = 0.7  # the detector's score
_LEAST_ON_END, _STEP_BACK = 48, 24  # of the detector's pixels: more than one letter's length, and a margin
_SAMPLES, _SAMPLE_LENGTH = 4, 10  # lines that tell which way up a page is, and their best length in heights
_GOOD, _FAIR, _POOR = 0.92, 0.88, 0.75  # a reading's quality
_PROGRESS_S, _PROGRESS_S_A_LINE = 0.05, 0.001  # between reports, each of which holds all the lines so far


def read_print(
    picture: Image.Image,
    detect: Detector,
    recognisers: Sequence[Recogniser],
    threads: int = 1,
    on_progress: Callable[[Print], None] = lambda _: None,
) -> Print:
    pool = ThreadPoolExecutor(threads)
    try:
        speller = _Speller(picture, recognisers, pool)
        boxes, angle = _find_lines(picture, detect, speller)
        boxes.sort(key=lambda box: box.y * math.cos(angle) - box.x * math.sin(angle))
        builder, due = PrintBuilder(boxes, picture.size, angle), 0.0
        for reading in pool.map(partial(speller.best_way_up, page_angle=angle), boxes):
            builder.add(reading)
            if 0 < builder.settled < len(boxes) and time.monotonic() >= due:
                on_progress(builder.so_far())
                due = time.monotonic() + max(_PROGRESS_S, _PROGRESS_S_A_LINE * len(boxes))
        return builder.so_far()
    finally:
        pool.shutdown(cancel_futures=True)


def _find_lines(picture: Image.Image, detect: Detector, speller: "_Speller") -> tuple[list[LineBox], float]:
    """The lines, and the direction in which most are read. Small or turned print is looked at again."""
    view = View.first(picture)
    for views in range(1, _MOST_VIEWS + 1):
        boxes = view.lines(picture, detect)
        angle, better = speller.direction(boxes, view.angle), view.closer(boxes)
        if abs(math.remainder(angle - view.angle, math.tau)) > _MOST_SKEW:
            square = round(angle / _QUARTER) * _QUARTER  # which needs no resampling
            better = View.first(picture, square if abs(angle - square) < _MOST_SKEW else angle)
        if better == view or views == _MOST_VIEWS:
            break
        view = better
    if view.scale > _FAR_CLOSER * (usual := View.usual(picture, view.angle)).scale:
        # A headline that is far larger than the rest falls apart in so close a view.
        for large in usual.lines(picture, detect):
            if large.height * view.scale > _MOST_HEIGHT and speller.best_way_up(large, angle).quality > _GOOD:
                boxes = [*(box for box in boxes if not large.holds(box)), large]
    # The detector is less sure of print that stands on end, and may take in much around it.
    on_end = [box for box in boxes if box.score > _LIKELY and _stands_on_end(box.facing(angle), view)]
    for box in sorted(on_end, key=lambda box: -box.length)[:_SAMPLES]:
        if speller.best_way_up(box, angle).quality < _GOOD:
            found = replace(view.around([box], _STEP_BACK), angle=view.angle - _QUARTER).lines(picture, detect)
            readings = [speller.best_way_up(each, angle) for each in found if each.is_long and box.holds(each)]
            if better_boxes := [each.box for each in readings if each.quality > _GOOD and len(each.text) > 2]:
                boxes = [*(each for each in boxes if not box.holds(each)), *better_boxes]
    return boxes, angle


def _stands_on_end(box: LineBox, view: View) -> bool:
    return box.height > 1.5 * box.length and box.height * view.scale > _LEAST_ON_END


class _Speller:
    def __init__(self, picture: Image.Image, recognisers: Sequence[Recogniser], pool: Executor) -> None:
        self._picture, self._recognisers, self._pool = picture, recognisers, pool
        self._readings: dict[LineBox, Reading] = {}

    def read(self, box: LineBox) -> Reading:
        if box not in self._readings:
            line = LineImage(self._picture, box)
            readings = []
            for recogniser in self._recognisers:
                readings.append(recogniser.read(line))
                if is_beyond_doubt(readings[-1]):
                    break
            self._readings[box] = best_of(readings)
        return self._readings[box]

    def direction(self, boxes: Sequence[LineBox], expected: float) -> float:
        """Boxes give the axis of the print, and reading a few of them both ways gives its direction."""
        if not (long := [box for box in boxes if box.is_long]):
            return expected
        level = _along(long, expected, _MOST_SKEW)
        # A chart is upright, though most of its labels may be slanted or on end.
        is_level = _length(level) > _LEAST_LEVEL * _length(long)
        axis = float(np.angle(sum(box.length * np.exp(2j * box.angle) for box in (level if is_level else long)))) / 2
        angle = expected + math.remainder(axis - expected, math.pi)
        along = _along(long, angle, _QUARTER / 3)
        if not is_level and _length(along) < _LEAST_TURNED * (_length(long) + _length(boxes)) / 2:
            return expected
        is_small = sum(box.length * box.height for box in along) < _LEAST_AREA * math.prod(self._picture.size)
        if is_small and len(along) < _FEW and len(boxes) < _FEW_WORDS:
            return angle if is_level else expected  # a sign or a book's spine is no reason to turn a photo
        along.sort(key=lambda box: abs(math.log(box.length / box.height / _SAMPLE_LENGTH)))
        short = sorted((box for box in boxes if not box.is_long), key=lambda box: -box.facing(angle).length)
        samples = [box.facing(angle) for box in [*along, *short][:_SAMPLES]]
        forwards = self._quality(samples)
        backwards = 0.0 if forwards > _GOOD else self._quality([box.turned(2) for box in samples])
        is_on_end = abs(angle - expected) > _QUARTER / 2
        if is_on_end and max(forwards, backwards) < _POOR:
            return expected
        return angle + math.pi * (backwards > (forwards if is_on_end else max(forwards + 0.1, _FAIR)))

    def best_way_up(self, box: LineBox, page_angle: float) -> Reading:
        """Most lines run as the page does. One that stands on end may run either way, or be a single narrow letter."""
        level = box.facing(page_angle)
        if level.height < 1.2 * level.length:
            reading = self.read(level)
            if reading.quality >= _POOR or level.length < 1.5 * level.height:
                return reading
            flipped = self.read(level.turned(2))
            return flipped if is_beyond_doubt(flipped) and len(flipped.text) > 3 else reading
        ways = [self.read(level.turned(quarters)) for quarters in (-1, 1)]
        upright = self.read(level)
        on_end = max(ways, key=lambda reading: reading.quality)
        is_word = len(on_end.text) > max(1, len(upright.text)) and on_end.quality > min(_GOOD, upright.quality)
        return on_end if is_word or (level.height > 3 * level.length and upright.quality < _POOR) else upright

    def _quality(self, boxes: Sequence[LineBox]) -> float:
        """Without the worst, which may be a stamp or a scribble."""
        qualities = sorted(reading.quality for reading in self._pool.map(self.read, boxes))
        return fmean(qualities[1:] or qualities or [0.0])


def _along(boxes: Sequence[LineBox], axis: float, within: float) -> list[LineBox]:
    return [box for box in boxes if abs(math.remainder(box.angle - axis, math.pi)) < within]


def _length(boxes: Sequence[LineBox]) -> float:
    return sum(box.length for box in boxes)

"""Reading a whole picture: finding its lines and which way up they are, and spelling them."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from typing import cast

from PIL import Image

from desktop_vlm.families.ppocr_boxes import Detector, LineBox, find_boxes, probability_map
from desktop_vlm.families.ppocr_lines import Reading, Recogniser, cut_out
from desktop_vlm.page import Corners, Line, Print, Word


def read_print(
    picture: Image.Image,
    detect: Detector,
    recognisers: Sequence[Recogniser],
    threads: int = 1,
    on_progress: Callable[[Print], None] = lambda _: None,
) -> Print:
    scale = min(1.5, 736 / min(picture.size))
    small = picture.resize(
        (max(1, round(picture.width * scale)), max(1, round(picture.height * scale))), Image.Resampling.BILINEAR
    )
    boxes = [
        replace(b, x=b.x / scale, y=b.y / scale, length=b.length / scale, height=b.height / scale)
        for b in find_boxes(probability_map(small, detect))
    ]
    if not boxes:
        return Print(())

    def read(box: LineBox) -> Reading:
        pixels = cut_out(picture, box)
        return max((each.read(box, pixels) for each in recognisers), key=lambda reading: reading.confidence)

    def corners(box: LineBox, start: float = 0, end: float = 1) -> Corners:
        return cast(Corners, tuple(map(tuple, (box.corners(start, end) / picture.size).round(5).tolist())))

    with ThreadPoolExecutor(threads) as pool:
        longest = sorted(boxes, key=lambda box: box.height / box.length)[:3]
        angle = longest[0].angle
        longest = [box.turned(round((angle - box.angle) / (math.pi / 2))) for box in longest]
        merits = [sum(each.confidence for each in pool.map(read, [b.turned(q) for b in longest])) for q in (0, 2)]
        angle += math.pi * (merits[1] > merits[0] + 0.1)
        rotation = -round(angle / (math.pi / 2)) % 4 * 90
        boxes = [box.turned(round((angle - box.angle) / (math.pi / 2))) for box in boxes]
        boxes = [replace(box, angle=angle) if box.length < 2 * box.height else box for box in boxes]
        boxes.sort(key=lambda box: box.y * math.cos(angle) - box.x * math.sin(angle))
        lines, told = [], 0.0
        for done, reading in enumerate(pool.map(read, boxes), 1):
            if reading.confidence >= 0.5:
                words = []
                for is_space, group in groupby(reading.characters, lambda each: each.text.isspace()):
                    if not is_space:
                        word = list(group)
                        place = corners(reading.box, word[0].start, word[-1].end)
                        words.append(
                            Word("".join(c.text for c in word), min(c.confidence for c in word), corners=place)
                        )
                lines.append(Line(reading.text, reading.confidence, tuple(words), corners=corners(reading.box)))
            if done < len(boxes) and time.monotonic() > told + 0.1:
                told = time.monotonic()
                on_progress(Print(tuple(lines), rotation, pending=tuple(map(corners, boxes[done:]))))
    return Print(tuple(lines), rotation)

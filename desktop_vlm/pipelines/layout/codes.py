"""QR and bar codes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import zxingcpp
from PIL import Image

from desktop_vlm.page import Code, Corners, Line, Placed
from desktop_vlm.pipelines.layout.pieces import line_of, words_of

_SCANNED_STRAIGHT = zxingcpp.BarcodeFormats([zxingcpp.AllLinear, zxingcpp.PDF417])  # square codes may lie at any angle
_LEAST_BARS = 5  # pixels along a bar: a row of letters may pass for a code on a scan line or two
_MOST_TURNED = 4_000_000  # pixels


@dataclass(frozen=True)
class Codes:
    decoded: tuple[Code, ...] = ()  # top first
    damaged: tuple[Code, ...] = ()  # QR codes that are there, and cannot be decoded

    def cover(self, corners: Corners) -> bool:
        return any(covers(code, corners) for code in (*self.decoded, *self.damaged))


def find_codes(grey: Image.Image) -> Codes:
    found = zxingcpp.read_barcodes(np.asarray(grey), return_errors=True)
    decoded = _distinct([_code(each, grey.size, grey.size, 0) for each in found if _is_sound(each)])
    damaged = [_code(each, grey.size, grey.size, 0) for each in found if not each.valid and _is_qr_pattern(each, grey)]
    return Codes(decoded, _distinct([each for each in damaged if not Codes(decoded).cover(each.corners)]))


def with_slanted(codes: Codes, grey: Image.Image, angles: Sequence[float]) -> Codes:
    """With the bar codes that lie at about these angles, in degrees clockwise."""
    if not angles or max(grey.size) > 5 * min(grey.size):  # a long strip would grow vast as it turned
        return codes
    small = grey.reduce(math.ceil(math.sqrt(grey.width * grey.height / _MOST_TURNED)))
    found = list(codes.decoded)
    for angle in angles:
        turned = small.rotate(angle, Image.Resampling.BILINEAR, expand=True, fillcolor=255)
        read = zxingcpp.read_barcodes(np.asarray(turned), _SCANNED_STRAIGHT, try_invert=False)
        found += [_code(each, turned.size, small.size, angle) for each in read if _is_sound(each)]
    return Codes(_distinct(found), codes.damaged)


def without_patterns(lines: Sequence[Line], codes: Codes) -> list[Line]:
    """Without what the reader took for letters in a code's pattern."""
    kept = []
    for line in lines:
        if not any(code.top < line.bottom and line.top < code.bottom for code in (*codes.decoded, *codes.damaged)):
            kept.append(line)
        elif words := [word for word in words_of(line) if not codes.cover(word.corners)]:
            kept.append(line if len(words) == len(line.text.split()) else line_of(words, line.confidence))
    return kept


def covers(placed: Placed, corners: Corners) -> bool:
    """Whether the middle of these corners lies on it."""
    x, y = (sum(point[axis] for point in corners) / 4 for axis in (0, 1))
    sides = zip(placed.corners, (*placed.corners[1:], placed.corners[0]), strict=True)
    turns = [(x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) for (x0, y0), (x1, y1) in sides]
    return min(turns) > 0 or max(turns) < 0


def _distinct(codes: Sequence[Code]) -> tuple[Code, ...]:
    """A scan line that leaves slanted bars early gives a part of their text, so of two in one place the longer wins."""
    kept: list[Code] = []
    for code in sorted(codes, key=lambda code: (-len(code.text), code.left - code.right)):
        overlapped = (
            other
            for other in kept
            if other.left < code.right
            and code.left < other.right
            and other.top < code.bottom
            and code.top < other.bottom
        )
        if not any(code.text in other.text or covers(other, code.corners) for other in overlapped):
            kept.append(code)
    return tuple(sorted(kept, key=lambda code: (code.top, code.left)))


def _points(found: zxingcpp.Barcode) -> list[tuple[int, int]]:
    at = found.position
    return [(point.x, point.y) for point in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)]


def _code(found: zxingcpp.Barcode, turned: tuple[int, int], size: tuple[int, int], angle: float) -> Code:
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    points = (np.array(_points(found)) - np.array(turned) / 2) @ np.array([[cos, sin], [-sin, cos]])
    first, second, third, fourth = ((x, y) for x, y in (points / size + 0.5).tolist())
    return Code(found.text, str(found.format), corners=(first, second, third, fourth))


def _is_sound(found: zxingcpp.Barcode) -> bool:
    first, _, _, last = _points(found)
    return found.valid and bool(found.text) and math.dist(first, last) >= _LEAST_BARS


def _is_qr_pattern(found: zxingcpp.Barcode, grey: Image.Image) -> bool:
    """It is square, and about half dark. A ruled table can pass for the corners of one."""
    first, second, third, fourth = _points(found)
    if found.format != zxingcpp.QRCode or not 0.6 < math.dist(first, second) / (math.dist(first, fourth) + 1) < 1.6:
        return False
    pixels = np.asarray(grey.transform((64, 64), Image.Transform.QUAD, (*first, *fourth, *third, *second)))
    return bool(0.3 < (pixels < np.percentile(pixels, (5, 95)).mean()).mean() < 0.7)

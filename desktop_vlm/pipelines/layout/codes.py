"""QR and bar codes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from desktop_vlm.page import Code, Corners, Line
from desktop_vlm.pipelines.layout.pieces import line_of, words_of

if TYPE_CHECKING:
    from zxingcpp import Barcode

_SMALL = 1000  # pixels along a side


def find_codes(grey: Image.Image) -> tuple[tuple[Code, ...], tuple[Code, ...]]:
    """Those that were decoded, top first, and QR codes that are there but too damaged or blurred."""
    import zxingcpp

    found = zxingcpp.read_barcodes(np.asarray(grey), return_errors=True)
    codes = [_code(each, grey.size) for each in found if each.valid and each.text and _is_drawn(each, grey)]
    damaged = [_code(each, grey.size) for each in found if not each.valid and each.format == zxingcpp.QRCode]
    damaged = [each for each in damaged if not any(covers(code, each.corners) for code in codes)]
    return tuple(sorted(codes, key=lambda code: (code.top, code.left))), tuple(damaged)


def covers(code: Code, corners: Corners) -> bool:
    """Whether the middle of these corners lies on the code."""
    x, y = (sum(point[axis] for point in corners) / 4 for axis in (0, 1))
    sides = zip(code.corners, (*code.corners[1:], code.corners[0]), strict=True)
    turns = [(x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) for (x0, y0), (x1, y1) in sides]
    return min(turns) > 0 or max(turns) < 0


def without_patterns(lines: Sequence[Line], codes: Sequence[Code]) -> list[Line]:
    """Without what the reader took for letters in a code's pattern."""
    kept = []
    for line in lines:
        near = [code for code in codes if code.top < line.bottom and line.top < code.bottom]
        words = (
            [word for word in words_of(line) if not any(covers(code, word.corners) for code in near)] if near else None
        )
        if words is None or len(words) == len(line.text.split()):
            kept.append(line)
        elif words:
            kept.append(line_of(words, line.confidence))
    return kept


def _code(found: "Barcode", size: tuple[int, int]) -> Code:
    at = found.position
    points = (at.top_left, at.top_right, at.bottom_right, at.bottom_left)
    first, second, third, fourth = ((point.x / size[0], point.y / size[1]) for point in points)
    return Code(found.text, str(found.format), corners=(first, second, third, fourth))


def _is_drawn(found: "Barcode", grey: Image.Image) -> bool:
    return True

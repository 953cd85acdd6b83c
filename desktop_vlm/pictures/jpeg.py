"""JPEG files that lack their end marker: those with every pixel, and those that are really cut off."""

import io
import random
import re
from typing import IO

from PIL import Image

from desktop_vlm.pictures.decoded import digest

_END = b"\xff\xd9"
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # but the restart markers, which lie inside a scan
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE = (0xC2, 0xC6, 0xCA, 0xCE)
_SCAN = 0xDA
_OWN_ZEROS = 2  # bytes at the start of padding that may be the scan's own


def with_end_marker(file: IO[bytes]) -> bytes | None:
    """The file made whole, or None if it needs nothing. Raises EOFError if pixels are missing."""
    file.seek(-2, io.SEEK_END)
    if file.read(2) == _END:
        return None
    file.seek(0)
    data = file.read()
    if _last_scan_is_closed(data):
        return None
    data = data.rstrip(b"\xff")  # fill bytes, or half of the marker
    # Padding decodes as well as any bytes do, and must not stand in for lost ones.
    unpadded = data[: len(data.rstrip(data[-1:])) + _OWN_ZEROS]
    if _has_every_pixel(unpadded):
        return unpadded + _END
    if unpadded != data and _has_every_pixel(data) and not _has_every_pixel(data[:-1]):  # a plain area, not padding
        return data + _END
    raise EOFError


def _last_scan_is_closed(data: bytes) -> bool:
    """Whether any marker follows it. Raises EOFError if the data end before it begins."""
    missing: set[tuple[int, int]] | None = None  # components and coefficients that lack their last bit
    position, is_progressive = 2, False
    while found := _MARKER.search(data, position):
        if missing == set() or found[0] == _END:
            return True
        kind, start = found[0][1], found.end()
        position = start + int.from_bytes(data[start : start + 2])
        segment = data[start + 2 : position]
        if position > len(data):
            raise EOFError
        if kind in _FRAMES:
            missing = {(component, index) for component in segment[6::3] for index in range(64)}
            is_progressive = kind in _PROGRESSIVE
        elif kind == _SCAN and missing:
            first, last, bits = segment[-3:] if is_progressive else (0, 63, 0)
            if not bits & 15:
                missing -= {(component, index) for component in segment[1:-3:2] for index in range(first, last + 1)}
    if missing != set():
        raise EOFError
    return False


def _has_every_pixel(data: bytes) -> bool:
    """Then it makes no difference what follows. libjpeg makes up what is missing, and Pillow hides its warning."""
    noise = random.Random(0).randbytes
    filler = b"".join(noise(512).replace(b"\xff", b"\x7f") + bytes([0xFF, 0xD0 + restart]) for restart in range(8))
    return _digest(data + _END) == _digest(data + filler + filler[:512] + _END)


def _digest(data: bytes) -> str:
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        return digest(image)

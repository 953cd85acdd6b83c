"""The boxes of HEIF, AVIF, JPEG XL, JPEG 2000 and CR3 files (ISO/IEC 14496-12), for what decoders do not report."""

import io
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

# EXIF's orientation after a further quarter turn anticlockwise, and after `imir` has exchanged top and bottom or sides.
_QUARTER_TURN = {1: 8, 8: 3, 3: 6, 6: 1, 2: 5, 5: 4, 4: 7, 7: 2}
_MIRRORS = ({1: 4, 4: 1, 2: 3, 3: 2, 5: 8, 8: 5, 6: 7, 7: 6}, {1: 2, 2: 1, 3: 4, 4: 3, 5: 6, 6: 5, 7: 8, 8: 7})


def box_spans(file: IO[bytes], position: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each box's type or UUID, and its content's start and size. One that is cut off comes as far as it goes."""
    end = min(end, file.seek(0, io.SEEK_END))
    while position + 8 <= end:
        file.seek(position)
        size, kind = struct.unpack(">I4s", file.read(8))
        size = int.from_bytes(file.read(8)) if size == 1 else size or end - position
        kind = file.read(16) if kind == b"uuid" else kind
        start, position = file.tell(), min(position + size, end)
        if position < start:
            return
        yield kind, start, position - start


def boxes(file: IO[bytes], *wanted: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The type and content of those of the wanted types, or of all."""
    for kind, start, size in box_spans(file, 0, sys.maxsize):
        if not wanted or kind in wanted:
            file.seek(start)
            yield kind, file.read(size)


def colour_codes(file: IO[bytes]) -> tuple[int, int] | None:
    """The primaries and transfer function of the main picture, which a grid may leave to its tiles."""
    for properties in _properties(file):
        for kind, content in properties:
            if kind == b"colr" and content.startswith(b"nclx"):
                return int.from_bytes(content[4:6]), int.from_bytes(content[6:8])
    return None


def orientation(file: IO[bytes]) -> int:
    """What the main picture's turns and mirrors come to, as EXIF would say it."""
    result = 1
    for kind, content in next(_properties(file), []):
        if kind == b"irot":
            for _ in range(int.from_bytes(content[:1]) & 3):
                result = _QUARTER_TURN[result]
        elif kind == b"imir":
            result = _MIRRORS[int.from_bytes(content[:1]) & 1][result]
    return result


def _properties(file: IO[bytes]) -> Iterator[list[tuple[bytes, bytes]]]:
    """Of the primary item, and then of the first that it is made from."""
    with suppress(LookupError):  # a sequence need have no items
        meta = dict(_inside(dict(boxes(file, b"meta"))[b"meta"][4:]))
        parts, primary = _inside(meta[b"iprp"]), int.from_bytes(meta[b"pitm"][4:])
        known = _inside(dict(parts)[b"ipco"])
        owned = dict(pair for kind, content in parts if kind == b"ipma" for pair in _associations(content))
        yield [known[number - 1] for number in owned[primary] if number]
        width = 4 if meta[b"iref"][0] else 2
        for kind, content in _inside(meta[b"iref"][4:]):
            if kind == b"dimg" and int.from_bytes(content[:width]) == primary:
                tile = int.from_bytes(content[width + 2 : 2 * width + 2])
                yield [known[number - 1] for number in owned[tile] if number]


def _associations(content: bytes) -> Iterator[tuple[int, list[int]]]:
    """Each item, with the numbers of its properties."""
    item_width, width = 4 if content[0] else 2, 2 if content[3] & 1 else 1
    read = io.BytesIO(content[8:]).read
    while item := read(item_width):
        count = int.from_bytes(read(1))
        yield int.from_bytes(item), [int.from_bytes(read(width)) % 2 ** (8 * width - 1) for _ in range(count)]


def _inside(content: bytes) -> list[tuple[bytes, bytes]]:
    return list(boxes(io.BytesIO(content)))

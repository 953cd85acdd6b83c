"""A change to a large file as a few replaced runs of bytes, so that undoing it needs no copy of the file."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_HEAD = struct.Struct(">QQQ")


@dataclass(frozen=True)
class Splice:
    """`data` takes the place of the bytes from `start` up to `end`. Several are in order, and do not overlap."""

    start: int
    end: int
    data: bytes


def apply(old: bytes, splices: Iterable[Splice]) -> bytes:
    view, position = memoryview(old), 0
    parts: list[bytes | memoryview] = []
    for splice in splices:
        parts += view[position : splice.start], splice.data
        position = splice.end
    return b"".join([*parts, view[position:]])


def invert(old: bytes, splices: Iterable[Splice]) -> Iterator[Splice]:
    """Those that turn the new bytes back into `old`."""
    shift = 0
    for splice in splices:
        start = splice.start + shift
        yield Splice(start, start + len(splice.data), old[splice.start : splice.end])
        shift += len(splice.data) - (splice.end - splice.start)


def pack(splices: Iterable[Splice]) -> bytes:
    return b"".join(_HEAD.pack(each.start, each.end, len(each.data)) + each.data for each in splices)


def unpack(packed: bytes) -> Iterator[Splice]:
    position = 0
    while position < len(packed):
        start, end, size = _HEAD.unpack_from(packed, position)
        position += _HEAD.size + size
        yield Splice(start, end, packed[position - size : position])

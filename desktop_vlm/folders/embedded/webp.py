"""Metadata in a WebP's chunks, and a new XMP packet among them."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from desktop_vlm.folders.embedded.blocks import Blocks, Damaged, File, even, exactly, padded, signed, up_to
from desktop_vlm.history.splices import Splice

_HAS_XMP, _HAS_ALPHA = 0x04, 0x10


@dataclass(frozen=True)
class _RiffChunk:
    kind: bytes
    start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + 8 + even(self.size)


def has_signature(head: bytes) -> bool:
    return head.startswith(b"RIFF") and head.startswith(b"WEBP", 8)


def read(file: File, found: Blocks) -> None:
    for chunk in _chunks(file):
        if chunk.kind == b"XMP ":
            found.add_xmp(up_to(file, chunk.start + 8, chunk.size))
        elif chunk.kind == b"EXIF":
            found.exif.append(up_to(file, chunk.start + 8, chunk.size))


def write(data: bytes, packet: bytes) -> list[Splice]:
    file = io.BytesIO(data)
    chunks, end = list(_chunks(file)), _end(file)
    if not chunks or chunks[-1].end != end or end > len(data):
        raise Damaged
    if any(chunk.kind == b"C2PA" for chunk in chunks):
        raise signed()
    old = next((chunk for chunk in chunks if chunk.kind == b"XMP " and chunk.size), None)
    packet = padded(packet, old.size if old else 0)
    splices = [
        _header_with_xmp_flag(data, chunks[0]),
        Splice(old.start if old else end, old.end if old else end, _chunk(b"XMP ", packet)),
    ]
    growth = sum(len(splice.data) - (splice.end - splice.start) for splice in splices)
    return [Splice(4, 8, struct.pack("<I", end - 8 + growth)), *splices]


def _end(file: File) -> int:
    return 8 + int.from_bytes(exactly(file, 4, 4), "little")


def _chunks(file: File) -> Iterator[_RiffChunk]:
    position, end = 12, _end(file)
    while position < end:
        kind, size = struct.unpack("<4sI", exactly(file, position, 8))
        if not all(32 <= byte < 127 for byte in kind):
            raise Damaged
        yield (chunk := _RiffChunk(kind, position, size))
        position = chunk.end


def _header_with_xmp_flag(data: bytes, first: _RiffChunk) -> Splice:
    """Readers look for XMP only if the extended header says so. A simple file has none, so it gets one."""
    start = first.start + 8
    if first.kind == b"VP8X" and first.size >= 10:
        return Splice(start, start + 1, bytes([data[start] | _HAS_XMP]))
    if first.kind == b"VP8 " and first.size >= 10 and data.startswith(b"\x9d\x01\x2a", start + 3):
        width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", data, start + 6))
        flags = _HAS_XMP
    elif first.kind == b"VP8L" and first.size >= 5 and data[start] == 0x2F:
        (bits,) = struct.unpack_from("<I", data, start + 1)
        width, height = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
        flags = _HAS_XMP | _HAS_ALPHA * (bits >> 28 & 1)
    else:
        raise Damaged
    if not width or not height:
        raise Damaged
    header = struct.pack("<I", flags) + (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
    return Splice(first.start, first.start, _chunk(b"VP8X", header))


def _chunk(kind: bytes, content: bytes) -> bytes:
    return kind + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)

"""Metadata in a PNG's chunks, and a new XMP packet among them."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from desktop_vlm.folders.embedded.blocks import Blocks, Damaged, File, exactly, immovable, padded, signed, up_to
from desktop_vlm.history.splices import Splice

SIGNATURE = b"\x89PNG\r\n\x1a\n"
DESCRIPTION, TITLE = "Description", "Title"

_XMP = "XML:com.adobe.xmp"
_XMP_HEADER = _XMP.encode() + bytes(5)  # not compressed, and in no language
_PROFILE = "Raw profile type "  # ImageMagick's and GIMP's way: a line of name, a line of size, then hexadecimal
_RAW_XMP = f"{_PROFILE}xmp"
_LARGEST_TEXT = 1 << 27  # once it is decompressed


@dataclass(frozen=True)
class _PngChunk:
    kind: bytes
    start: int
    end: int
    keyword: str  # of a text


def read(file: File, found: Blocks) -> None:
    for chunk in _chunks(file):
        with suppress(ValueError, zlib.error):  # one chunk's damage is no other's
            if chunk.kind == b"eXIf":
                found.exif.append(_content(file, chunk))
            elif packet := _packet(file, chunk):
                found.add_xmp(packet)
            elif chunk.keyword in (DESCRIPTION, TITLE):
                text = _text(file, chunk)  # in the encoding that PNG sets for the chunk's kind
                found.texts.setdefault(chunk.keyword, text.decode("utf-8" if chunk.kind == b"iTXt" else "latin-1"))
            elif chunk.keyword in (f"{_PROFILE}exif", f"{_PROFILE}APP1"):
                found.exif.append(_profile(file, chunk))
            elif chunk.keyword in (f"{_PROFILE}iptc", f"{_PROFILE}8bim"):
                found.iptc.append(_profile(file, chunk))
                found.add_photoshop_resources(_profile(file, chunk))


def write(data: bytes, packet: bytes) -> list[Splice]:
    file = io.BytesIO(data)
    chunks = list(_chunks(file))
    kinds = [chunk.kind for chunk in chunks]
    if kinds[0] != b"IHDR" or b"IDAT" not in kinds or not all(_is_whole(data, chunk) for chunk in chunks):
        raise Damaged
    if b"caBX" in kinds or b"dSIG" in kinds:
        raise signed()
    try:
        old = next((chunk for chunk in chunks if _packet(file, chunk)), None)
    except (ValueError, zlib.error):
        raise Damaged from None
    # Adobe's and Apple's programs look only ahead of the pixels.
    if not old or old.start > chunks[kinds.index(b"IDAT")].start:
        added = Splice(chunks[0].end, chunks[0].end, _chunk(packet))
        return [added, Splice(old.start, old.end, b"")] if old else [added]
    chunk = _chunk(padded(packet, old.end - old.start - len(_chunk(b""))))
    if len(chunk) != old.end - old.start and b"iDOT" in kinds[: chunks.index(old)]:  # Apple's offsets to the pixels
        raise immovable()
    return [Splice(old.start, old.end, chunk)]


def _chunks(file: File) -> Iterator[_PngChunk]:
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND":
        size, kind = struct.unpack(">I4s", exactly(file, position, 8))
        if not kind.isalpha():
            raise Damaged
        head = up_to(file, position + 8, min(size, 80)) if kind in (b"tEXt", b"zTXt", b"iTXt") else b""
        yield _PngChunk(kind, position, position + 12 + size, head.partition(b"\0")[0].decode("latin-1"))
        position += 12 + size


def _is_whole(data: bytes, chunk: _PngChunk) -> bool:
    checksum = zlib.crc32(memoryview(data)[chunk.start + 4 : chunk.end - 4])
    return checksum.to_bytes(4) == data[chunk.end - 4 : chunk.end]


def _content(file: File, chunk: _PngChunk) -> bytes:
    return up_to(file, chunk.start + 8, chunk.end - chunk.start - 12)


def _text(file: File, chunk: _PngChunk) -> bytes:
    text = _content(file, chunk).partition(b"\0")[2]
    if chunk.kind == b"iTXt":
        is_compressed, (_, _, text) = text.startswith(b"\1"), text[2:].split(b"\0", 2)
    elif is_compressed := chunk.kind == b"zTXt":
        text = text[1:]
    return zlib.decompressobj().decompress(text, _LARGEST_TEXT) if is_compressed else text


def _profile(file: File, chunk: _PngChunk) -> bytes:
    _, _, _, digits = _text(file, chunk).split(b"\n", 3)
    return bytes.fromhex(b"".join(digits.split()).decode())


def _packet(file: File, chunk: _PngChunk) -> bytes:
    return _text(file, chunk) if chunk.keyword == _XMP else _profile(file, chunk) if chunk.keyword == _RAW_XMP else b""


def _chunk(packet: bytes) -> bytes:
    body = b"iTXt" + _XMP_HEADER + packet
    return (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)

"""Metadata in a JPEG's segments, and a new XMP packet among them."""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

from desktop_vlm.folders.embedded.blocks import (
    Blocks,
    Damaged,
    File,
    exactly,
    immovable,
    padded,
    refusal,
    signed,
    up_to,
)
from desktop_vlm.folders.embedded.tiff import Tiff
from desktop_vlm.history.splices import Splice
from desktop_vlm.language import tr

SIGNATURE = b"\xff\xd8\xff"

_APP0, _APP1, _APP2, _APP11, _APP13, _SCAN, _END = 0xE0, 0xE1, 0xE2, 0xEB, 0xED, 0xDA, 0xD9
_XMP, _EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_EXIF, _PHOTOSHOP, _MPF = b"Exif\0", b"Photoshop 3.0\0", b"MPF\0"
_EXIF_HEADER = 6
_LARGEST_PACKET = 65502
_MARKER = re.compile(rb"\xff[^\0\x01\xd0-\xd7\xff]")  # not a stuffed byte, a restart or filling
_PREVIEW = re.compile(rb"\xd8\xff[\xc0-\xef]")  # some makers spoil the first byte
_SONY_PREVIEW_HEADER = 32
_MAKER_NOTE, _THUMBNAIL, _MP_ENTRIES = 37500, 513, 0xB002
# Trailers that count from the start of the file: AFCP, and Samsung's Sound & Shot.
_FIXED_TRAILER = re.compile(rb"(?:AXS[!*].{8}|QDIOBS)\Z", re.DOTALL)


@dataclass(frozen=True)
class _Segment:
    marker: int
    start: int
    end: int
    head: bytes  # enough of the content to tell its kind

    def is_kind(self, marker: int, signature: bytes) -> bool:
        return self.marker == marker and self.head.startswith(signature)

    def content(self, file: File, skipped: int) -> bytes:
        return up_to(file, self.start + 4 + skipped, self.end - self.start - 4 - skipped)


def read(file: File, found: Blocks, start: int = 0) -> None:
    parts: dict[bytes, dict[int, bytes]] = defaultdict(dict)  # of extended XMP, by digest and offset
    resources = b""
    with suppress(Damaged):
        for segment in _segments(file, start):
            if segment.is_kind(_APP1, _XMP):
                found.add_xmp(segment.content(file, len(_XMP)))
            elif segment.is_kind(_APP1, _EXTENDED_XMP):
                part = segment.content(file, len(_EXTENDED_XMP))
                parts[part[:32]][int.from_bytes(part[36:40])] = part[40:]
            elif segment.is_kind(_APP1, _EXIF):
                found.exif.append(segment.content(file, _EXIF_HEADER))
            elif segment.is_kind(_APP13, _PHOTOSHOP):
                resources += segment.content(file, len(_PHOTOSHOP))
    for digest, pieces in parts.items():
        if digest in found.xmp:  # others are left over from an earlier packet, and readers pass over them
            found.other_xmp.append(b"".join(pieces[offset] for offset in sorted(pieces)))
    found.add_photoshop_resources(resources)


def write(data: bytes, packet: bytes) -> list[Splice]:
    file = io.BytesIO(data)
    segments = list(_segments(file))
    picture_end = _picture_end(data, segments[-1].start)
    if any(each.marker == _APP11 and b"jumdc2pa" in each.content(file, 0) for each in segments):
        raise signed()
    old = next((each for each in segments if each.is_kind(_APP1, _XMP) and each.content(file, len(_XMP))), None)
    if old:
        start, end = old.start, old.end
    else:  # JFIF and EXIF must come first
        leading = takewhile(lambda each: each.marker == _APP0 or each.is_kind(_APP1, _EXIF), segments)
        start = end = max((each.end for each in leading), default=2)
    room = end - start - 4 - len(_XMP)
    if len(packet) > max(room, _LARGEST_PACKET):
        raise refusal(lambda file: tr("{file} would hold more XMP than the 64 KB that a JPEG allows.", file=file))
    content = _XMP + padded(packet, room)
    splices = [Splice(start, end, struct.pack(">BBH", 0xFF, _APP1, 2 + len(content)) + content)]
    if growth := len(splices[0].data) - (end - start):
        if _FIXED_TRAILER.search(data[-12:]) or _exif_points_to_trailer(data, segments, start, picture_end):
            raise immovable()
        for segment in segments:
            if segment.is_kind(_APP2, _MPF):
                splices += _moved_pictures(file, segment, start, growth)
    return sorted(splices, key=lambda splice: splice.start)


def _segments(file: File, start: int = 0) -> Iterator[_Segment]:
    """Up to the first scan, whose header is the last."""
    position = start + 2
    while True:
        first, marker, size = struct.unpack(">BBH", exactly(file, position, 4))
        if first != 0xFF or marker in (0, 0xFF):  # filling, or stray bytes that decoders pass over too
            if not (following := _MARKER.search(up_to(file, position, 1 << 16))):
                raise Damaged
            position += following.start()
            continue
        if size < 2 or marker < 0xC0 or 0xD0 <= marker <= _END:
            raise Damaged
        yield _Segment(marker, position, position + 2 + size, up_to(file, position + 4, min(size - 2, 40)))
        if marker == _SCAN:
            return
        position += 2 + size


def _picture_end(data: bytes, position: int) -> int:
    while marker := _MARKER.search(data, position):
        if marker[0][1] == _END:
            return marker.end()
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
    raise Damaged


def _moved_pictures(file: File, segment: _Segment, position: int, growth: int) -> Iterator[Splice]:
    """The Multi-Picture Format lists each picture's size, and its offset from this list's header."""
    index, base = Tiff(io.BytesIO(segment.content(file, len(_MPF)))), segment.start + 4 + len(_MPF)
    if not (entry := index.directory(index.first).entries.get(_MP_ENTRIES)):
        return
    for number, (size, offset) in enumerate(struct.iter_unpack(f"{index.order}4xII4x", index.value(entry))):
        at = base + entry.start + 16 * number + 4
        if not offset and size > position:  # the first picture, in which the packet lies
            yield Splice(at, at + 4, struct.pack(f"{index.order}I", size + growth))
        elif offset and base < position <= base + offset:
            yield Splice(at + 4, at + 8, struct.pack(f"{index.order}I", offset + growth))


def _exif_points_to_trailer(data: bytes, segments: list[_Segment], position: int, picture_end: int) -> bool:
    """Sony, Olympus, Pentax and others put a preview after the picture, and its offset in the maker note.

    Each has a layout of its own, so the note is searched for any number that could be such an offset.
    """
    if not (trailer := data[picture_end:].lstrip(b"\0\xff")):
        return False
    previews = [each.start() - 1 for each in islice(_PREVIEW.finditer(data, picture_end), 8)]
    targets = {picture_end, len(data) - len(trailer), *previews, *(each - _SONY_PREVIEW_HEADER for each in previews)}
    for segment in filter(lambda each: each.is_kind(_APP1, _EXIF), segments):
        header = segment.start + 4 + _EXIF_HEADER
        with suppress(Damaged):
            exif = Tiff(io.BytesIO(data[header : segment.end]))
            for directory in exif.directories():
                for entry in filter(None, map(directory.entries.get, (_MAKER_NOTE, _THUMBNAIL))):
                    note = up_to(exif.file, entry.start, entry.size)
                    bases = [base for base in (0, header, header + entry.start) if base <= position]
                    offsets = {target - base for target in targets for base in bases if 0 < target - base < 2**32}
                    if any(struct.pack(f"{order}I", offset) in note for offset in offsets for order in "<>"):
                        return True
    return False

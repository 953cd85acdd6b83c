"""TIFF's directories, which EXIF and most raw files use too, and a new XMP packet in a TIFF or DNG file.

Offsets are everywhere in such a file, also where only its maker can find them. So nothing in it is ever moved: what
does not fit where it was goes to the end.
"""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from desktop_vlm.folders.embedded.blocks import (
    Blocks,
    Damaged,
    File,
    exactly,
    immovable,
    length,
    padded,
    refusal,
    signed,
    up_to,
)
from desktop_vlm.history.splices import Splice
from desktop_vlm.language import tr
from desktop_vlm.pictures import raw

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
RAW_SIGNATURES = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0")  # Olympus and Panasonic

DESCRIPTION, MAKE, MODEL, ARTIST, COPYRIGHT, RATING = 270, 271, 272, 315, 33432, 18246
XP_TITLE, XP_COMMENT, XP_AUTHOR, XP_KEYWORDS, XP_SUBJECT = range(40091, 40096)
PANASONIC_PREVIEW = 46

_TEXTS = (DESCRIPTION, MAKE, MODEL, ARTIST, COPYRIGHT, XP_TITLE, XP_COMMENT, XP_AUTHOR, XP_KEYWORDS, XP_SUBJECT)
_XMP, _IPTC, _PHOTOSHOP, _DNG_VERSION, _C2PA, _HAMAMATSU = 700, 33723, 34377, 50706, 52545, 65420
_INNER_DIRECTORIES = (330, 34665, 34853, 40965)  # SubIFDs, EXIF, GPS, interoperability
_PIXELS = ((273, 279), (324, 325), (513, 514))  # offsets and sizes of strips, of tiles, of a thumbnail
_BYTE = 1
_SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 2, 8, 8, 8, 8), 1)) | {129: 1}
_NUMBERS = {3: "H", 4: "I", 8: "H", 9: "I", 13: "I", 16: "Q", 17: "Q", 18: "Q"}
_ROOM = 2048  # so that the next change to a packet need not add it to the file again
# Trailers that are found from the end of the file: Samsung, Photo Mechanic, FotoStation, AFCP, Canon, MIE.
_TRAILER = re.compile(
    rb"(?:SEFT|cbipcbbl|\xa1\xb2\xc3\xd4|AXS[!*].{8}|CANON OPTIONAL DATA\0.{44}|zmie~\0\0.{7,11})\Z", re.DOTALL
)


@dataclass(frozen=True)
class TagEntry:
    tag: int
    type: int
    position: int  # of the entry itself
    start: int  # of its value
    size: int


@dataclass(frozen=True)
class Directory:
    start: int
    end: int
    entries: dict[int, TagEntry]  # of a repeated tag, the first
    next: int


class Tiff:
    """Raises Damaged."""

    def __init__(self, file: File) -> None:
        head = exactly(file, 0, 8)
        if not head.startswith((b"II", b"MM")):
            raise Damaged
        self.file, self.order = file, "<" if head.startswith(b"II") else ">"
        is_big = head.startswith(SIGNATURES[2:])
        self.count = struct.Struct(self.order + ("Q" if is_big else "H"))
        self.offset = struct.Struct(self.order + ("Q" if is_big else "I"))
        self.entry = struct.Struct(self.order + ("HHQQ" if is_big else "HHII"))
        self.first = self._number(self.offset, self.offset.size)

    def directory(self, start: int) -> Directory:
        if start < 8:
            raise Damaged
        position, entries = start + self.count.size, dict[int, TagEntry]()
        table = exactly(self.file, position, self._number(self.count, start) * self.entry.size)
        for tag, kind, count, offset in self.entry.iter_unpack(table):
            size, following = count * _SIZES.get(kind, 0), position + self.entry.size
            value = offset if size > self.offset.size else following - self.offset.size
            entries.setdefault(tag, TagEntry(tag, kind, position, value, size))
            position = following
        end = position + self.offset.size
        return Directory(start, end, entries, self._number(self.offset, position) if end <= length(self.file) else 0)

    def directories(self) -> Iterator[Directory]:
        """Each once: the pages, and all that they lead to."""
        waiting, seen = [self.first], {0}
        while waiting:
            if (start := waiting.pop()) not in seen:
                seen.add(start)
                yield (directory := self.directory(start))
                is_page = 256 in directory.entries or 513 in directory.entries or start == self.first
                waiting += [directory.next] * is_page  # elsewhere that field is often junk
                waiting += (inner for tag in _INNER_DIRECTORIES for inner in self.numbers(directory, tag))

    def value(self, entry: TagEntry) -> bytes:
        return exactly(self.file, entry.start, entry.size)

    def numbers(self, directory: Directory, tag: int) -> list[int]:
        if not (entry := directory.entries.get(tag)) or entry.type not in _NUMBERS:
            return []
        return [number for (number,) in struct.iter_unpack(self.order + _NUMBERS[entry.type], self.value(entry))]

    def _number(self, form: struct.Struct, position: int) -> int:
        return int(form.unpack(exactly(self.file, position, form.size))[0])


def read(file: File, found: Blocks, is_exif: bool = False) -> None:
    """Of the first page, which is the one that is captioned."""
    tiff = Tiff(file)
    first = tiff.directory(tiff.first)

    def value(tag: int) -> bytes:
        return up_to(file, entry.start, entry.size) if (entry := first.entries.get(tag)) else b""

    for tag in filter(value, _TEXTS):
        found.tags.setdefault(tag, value(tag))
    if packet := value(_XMP):
        (found.other_xmp.append if is_exif else found.add_xmp)(packet)
    found.iptc.append(value(_IPTC))
    found.add_photoshop_resources(value(_PHOTOSHOP))
    with suppress(Damaged):
        for rating in tiff.numbers(first, RATING):
            found.tags.setdefault(RATING, b"%d" % rating)


def is_makers_raw(data: bytes) -> bool:
    """As opposed to DNG, whose layout is published."""
    tiff = Tiff(io.BytesIO(data))
    return _DNG_VERSION not in tiff.directory(tiff.first).entries and raw.is_raw(tiff.file)


def write(data: bytes, packet: bytes) -> list[Splice]:
    tiff = Tiff(io.BytesIO(data))
    directories = list(tiff.directories())
    if not directories or not (first := directories[0]).entries or _HAMAMATSU in first.entries:
        raise Damaged
    if any(_C2PA in directory.entries for directory in directories):
        raise signed()
    old = first.entries.get(_XMP)
    others = [span for directory in directories for span in _spans(tiff, directory, old)]
    if max(end for _, end in others) > len(data) or (old and old.start + old.size > len(data)):
        raise Damaged  # and what we add would be taken for the part that is missing
    splices = []
    if old and old.size and all(end <= old.start or old.start + old.size <= start for start, end in others):
        if len(packet) <= old.size:
            return [Splice(old.start, old.start + old.size, padded(packet, old.size))]
        # Programs that search a file for its packet would find the old one first.
        splices.append(Splice(old.start, old.start + old.size, bytes(old.size)))
    if _TRAILER.search(data[-64:]):
        raise immovable()
    packet = padded(packet, (len(packet) + _ROOM) // 8 * 8)
    alignment = bytes(-len(data) % 8)
    start = len(data) + len(alignment)
    if start + len(packet) + first.end - first.start + tiff.entry.size >= 256**tiff.offset.size:
        raise refusal(lambda file: tr("{file} would grow beyond the 4 GB that a TIFF allows.", file=file))
    entry = tiff.entry.pack(_XMP, _BYTE, len(packet), start)
    if old:
        splices.append(Splice(old.position, old.position + len(entry), entry))
        added = packet
    else:
        splices.append(Splice(tiff.offset.size, 2 * tiff.offset.size, tiff.offset.pack(start + len(packet))))
        added = packet + _with_entry(tiff, data, first, entry)
    return [*sorted(splices, key=lambda splice: splice.start), Splice(len(data), len(data), alignment + added)]


def _spans(tiff: Tiff, directory: Directory, but: TagEntry | None) -> Iterator[tuple[int, int]]:
    """The parts of the file that a directory takes up or points to."""
    yield 0, 2 * tiff.offset.size
    yield directory.start, directory.end
    yield from ((entry.start, entry.start + entry.size) for entry in directory.entries.values() if entry != but)
    for offsets, sizes in _PIXELS:
        pairs = zip(tiff.numbers(directory, offsets), tiff.numbers(directory, sizes), strict=False)
        yield from ((offset, offset + size) for offset, size in pairs if size)


def _with_entry(tiff: Tiff, data: bytes, directory: Directory, entry: bytes) -> bytes:
    """A copy of the directory, with the entry for XMP in its place by number."""
    start, end = directory.start + tiff.count.size, directory.end - tiff.offset.size
    place = min((each.position for each in directory.entries.values() if each.tag > _XMP), default=end)
    if (count := (end - start) // len(entry) + 1) >= 256**tiff.count.size:
        raise Damaged
    return tiff.count.pack(count) + data[start:place] + entry + data[place : directory.end]

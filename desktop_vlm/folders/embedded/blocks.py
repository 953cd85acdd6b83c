"""What the picture formats share: the blocks of metadata that a file holds, and reasons not to write into it."""

import io
import re
import struct
from dataclasses import dataclass, field
from typing import IO

from desktop_vlm.folders.edits import Reason, SidecarError
from desktop_vlm.language import joined, tr

File = IO[bytes]

_RESOURCE_SIGNATURES = (b"8BIM", b"PHUT", b"AgHg", b"DCSR", b"MeSa")
_IPTC_RESOURCE, _EXIF_RESOURCE, _XMP_RESOURCE = 0x0404, 0x0422, 0x0424
_TRAILER = re.compile(rb"<\?xpacket\s+end[^>]*>")


class Damaged(Exception):
    """The file's structure is not what its format requires."""


@dataclass
class Blocks:
    """A reader adds to it as it goes, so what lies ahead of any damage is kept."""

    xmp: bytes = b""  # the packet that is written to
    other_xmp: list[bytes] = field(default_factory=list)  # extended XMP, and packets that should not be there
    exif: list[bytes] = field(default_factory=list)  # each a TIFF structure that is yet to be read
    tags: dict[int, bytes] = field(default_factory=dict)  # EXIF's, with numbers as digits
    iptc: list[bytes] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)  # PNG's

    def add_xmp(self, packet: bytes) -> None:
        """For a file's packets in their order."""
        if self.xmp:
            self.other_xmp.append(packet)
        else:
            self.xmp = packet

    def add_photoshop_resources(self, data: bytes) -> None:
        position = 0
        while data.startswith(_RESOURCE_SIGNATURES, position) and position + 12 <= len(data):
            kind, name_size = struct.unpack_from(">HB", data, position + 4)
            start = position + 6 + even(1 + name_size) + 4
            size = int.from_bytes(data[start - 4 : start])
            lists = {_IPTC_RESOURCE: self.iptc, _EXIF_RESOURCE: self.exif, _XMP_RESOURCE: self.other_xmp}
            lists.get(kind, []).append(data[start : start + size])
            position = start + even(size)


def even(size: int) -> int:
    return size + size % 2


def length(file: File) -> int:
    return file.seek(0, io.SEEK_END)


def up_to(file: File, start: int, size: int) -> bytes:
    """As much as there is. A damaged size is never allocated."""
    if start < 0 or (size := min(size, length(file) - start)) <= 0:
        return b""
    file.seek(start)
    return file.read(size)


def exactly(file: File, start: int, size: int) -> bytes:
    if start + size > length(file) or len(data := up_to(file, start, size)) != size:
        raise Damaged
    return data


def split_packet(packet: bytes) -> tuple[bytes, bytes]:
    """The XML, and what its writer left after the trailer that ends it."""
    end = trailer.end() if (trailer := _TRAILER.search(packet)) else len(packet)
    return packet[:end], packet[end:]


def padded(packet: bytes, size: int) -> bytes:
    """With white space ahead of the trailer, which is where XMP keeps room to grow."""
    position = trailer.start() if (trailer := _TRAILER.search(packet)) else len(packet)
    room = max(0, size - len(packet))
    return packet[:position] + ((b" " * 99 + b"\n") * (room // 100)).rjust(room) + packet[position:]


def refusal(cause: Reason) -> SidecarError:
    cure = tr("Write an XMP sidecar instead.")
    return SidecarError(lambda file: joined(" ", [cause(file), cure]))


def signed() -> SidecarError:
    return refusal(
        lambda file: tr("{file} has Content Credentials or another signature, which any change would void.", file=file)
    )


def immovable() -> SidecarError:
    return refusal(
        lambda file: tr(
            "{file} has no room for more text, and holds a preview or other data that must not move.", file=file
        )
    )

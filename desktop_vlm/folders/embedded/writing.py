"""Our description, keywords and stars into a picture file, by changing its XMP packet and nothing else."""

import io
import struct
from collections.abc import Callable
from dataclasses import replace

from lxml.etree import _Element as Element

from desktop_vlm.folders import xmp
from desktop_vlm.folders import xmp_properties as properties
from desktop_vlm.folders.captions import merge_keywords
from desktop_vlm.folders.edits import Edit, Existing, SidecarError
from desktop_vlm.folders.embedded import formats, jpeg, png, reading, tiff, webp
from desktop_vlm.folders.embedded.blocks import Blocks, Damaged, refusal, signed, split_packet
from desktop_vlm.folders.xmp_packet import EMPTY, is_blank, parse
from desktop_vlm.folders.xmp_properties import Property
from desktop_vlm.folders.xmp_rating import RATING
from desktop_vlm.history.splices import Splice, apply
from desktop_vlm.language import tr

_Write = Callable[[bytes, bytes], list[Splice]]  # of a file and its new packet

SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".dng", ".png", ".webp")

_NEW_PACKET = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'.encode() + EMPTY + b'<?xpacket end="w"?>'
_REMOTE_MANIFEST = Property("dcterms", "http://purl.org/dc/terms/", "provenance")  # of C2PA


def edit(data: bytes, new: xmp.Fields, existing: Existing = "skip", trigger: str = "") -> Edit:
    """As `xmp.edit`, but of a whole picture file. `Edit.splices` make the new file of the old."""
    return _unless_faulty(lambda: _edit(data, new, existing, trigger))


def edit_stars(data: bytes, change: Callable[[Element], bool]) -> Edit:
    """`change` is given the packet's tree, and says whether it changed it."""
    return _unless_faulty(lambda: _edit_stars(data, change))


def _unless_faulty(edit: Callable[[], Edit]) -> Edit:
    try:
        return edit()
    except SidecarError as error:
        return Edit.fault(error.reason)
    except (Damaged, struct.error):
        return Edit.fault(refusal(_damaged).reason)


def _edit(data: bytes, new: xmp.Fields, existing: Existing, trigger: str) -> Edit:
    write, found = _writer(data), formats.find(io.BytesIO(data))
    inside = reading.combined(found)
    before = xmp.read(inside)
    packet, rest = (_NEW_PACKET, b"") if is_blank(found.xmp) else split_packet(found.xmp)
    try:
        rdf = parse(packet).rdf
        own, is_signed = xmp.fields_of(rdf), properties.values(rdf, _REMOTE_MANIFEST)
    except SidecarError:
        raise refusal(_damaged_xmp) from None
    edited = xmp.edit(packet, new, existing, inside, trigger)
    is_added = "keywords" not in new.revised and merge_keywords(own.keywords, new.keywords) != own.keywords
    if edited.data and own.keywords and is_added:
        # Once XMP is the newer, programs copy its keywords over IPTC's. So it takes those that only IPTC has.
        others = merge_keywords(own.keywords, before.keywords)[len(own.keywords) :]
        edited = xmp.edit(packet, replace(new, keywords=(*others, *new.keywords)), existing, inside, trigger)
    if edited.is_fault:
        raise refusal(_damaged_xmp)
    if not edited.data:
        return replace(edited, before=str(before), after=str(before))
    if is_signed:
        raise signed()
    _require_one_place(found, own, xmp.read(edited.data))
    return replace(_with_packet(data, edited.data, rest, found, write), before=str(before))


def _edit_stars(data: bytes, change: Callable[[Element], bool]) -> Edit:
    write, found = _writer(data), formats.find(io.BytesIO(data))
    old, rest = (_NEW_PACKET, b"") if is_blank(found.xmp) else split_packet(found.xmp)
    try:
        packet = parse(old)
    except SidecarError:
        raise refusal(_damaged_xmp) from None
    if not change(packet.rdf):
        return Edit(None)
    if properties.values(packet.rdf, _REMOTE_MANIFEST):
        raise signed()
    if any(properties.values(other, RATING) for other in reading.parsed(found.other_xmp)):
        raise refusal(
            lambda file: tr(
                "{file} keeps its rating in extended XMP or a second packet, which cannot be changed.", file=file
            )
        )
    return _with_packet(data, packet.serialise(), rest, found, write)


def _with_packet(data: bytes, packet: bytes, rest: bytes, found: Blocks, write: _Write) -> Edit:
    packet = packet.rstrip() + (b"" if is_blank(rest) else rest)
    splices = tuple(write(data, packet))
    result = apply(data, splices)
    return Edit(result, after=str(_verified(result, packet, found, write)), splices=splices)


def _writer(data: bytes) -> _Write:
    if data.startswith(jpeg.SIGNATURE):
        return jpeg.write
    if data.startswith(png.SIGNATURE):
        return png.write
    if webp.has_signature(data):
        return webp.write
    if data.startswith(tiff.SIGNATURES) and not tiff.is_makers_raw(data):
        return tiff.write
    raise refusal(
        lambda file: tr("{file} cannot be written into: only JPEG, TIFF, DNG, PNG and WebP files can.", file=file)
    )


def _require_one_place(found: Blocks, old: xmp.Fields, new: xmp.Fields) -> None:
    """A field that a second packet has too would then say two things, and programs differ on which they show."""
    for other in map(xmp.fields_of, reading.parsed(found.other_xmp)):
        if any(getattr(other, name) and getattr(old, name) != getattr(new, name) for name in vars(other)):
            raise refusal(
                lambda file: tr(
                    "{file} keeps its description or keywords in extended XMP or a second packet, "
                    "which cannot be changed.",
                    file=file,
                )
            )


def _verified(result: bytes, packet: bytes, old: Blocks, write: _Write) -> xmp.Fields:
    """The new file is read afresh: its structure must be sound, its packet ours, and its other metadata as it was."""
    found = formats.find(io.BytesIO(result))
    is_stable = all(result[each.start : each.end] == each.data for each in write(result, packet))
    is_ours = b"".join(found.xmp.split()) == b"".join(packet.split())
    if not is_stable or not is_ours or replace(found, xmp=old.xmp) != old:
        raise Damaged
    return xmp.read(reading.combined(found))


def _damaged(file: object) -> str:
    return tr("{file} is cut off, damaged or oddly built, so writing into it could spoil it.", file=file)


def _damaged_xmp(file: object) -> str:
    return tr("{file} holds XMP that cannot be read, which would be lost.", file=file)

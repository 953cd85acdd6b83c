"""All of a picture's metadata, as one XMP packet."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from desktop_vlm.folders import xmp
from desktop_vlm.folders import xmp_properties as properties
from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.embedded import formats, older_fields, tiff
from desktop_vlm.folders.embedded.blocks import Blocks, split_packet
from desktop_vlm.folders.xmp_packet import RDF, parse
from desktop_vlm.folders.xmp_rating import RATING
from desktop_vlm.language import tr

# True only of the file's own bytes: its orientation, which in a sidecar overrides EXIF's, and what is attached to it.
_OF_THE_FILE = re.compile(
    r"\{http://ns\.adobe\.com/(?:tiff|exif)/1\.0/\}Orientation$"
    r"|\{http://ns\.adobe\.com/(?:xmp/note/|hdr-gain-map/|xap/1\.0/\}Thumbnails$)"
    r"|\{http://ns\.google\.com/photos/(?:dd/|1\.0/(?:audio|camera|container|depthmap|image)/)"
    r"|\{http://purl\.org/dc/terms/\}provenance$"
)
_WORDS = (xmp.DESCRIPTION, xmp.ALT, xmp.KEYWORDS, *xmp.TREES)
_NAMES_WORDS = re.compile(rb"\w:(?:%b)\b" % "|".join(prop.name for prop in _WORDS).encode())


def read(picture: Path, data: bytes | None = None) -> bytes | None:
    """A packet to start a sidecar from, or None if the picture holds nothing. `data` stands in for the file.

    Raises SidecarError if a sidecar would hide words that cannot be carried over. Its reason names the picture.
    """
    with _faults(picture), picture.open("rb") if data is None else io.BytesIO(data) as file:
        return combined(formats.find(file))


def stars(picture: Path) -> Element:
    """The packet that holds the picture's rating, whatever state its words are in. Raises SidecarError."""
    with _faults(picture), picture.open("rb") as file:
        found = formats.find(file)
        packets = parsed([found.xmp, *found.other_xmp])
    of_exif = parse(None).rdf
    if rating := found.tags.get(tiff.RATING):
        properties.put(of_exif, RATING, [rating.decode()])
    return next((rdf for rdf in packets if properties.values(rdf, RATING)), of_exif)


@contextmanager
def _faults(picture: Path) -> Iterator[None]:
    try:
        yield
    except SidecarError as error:
        reason = error.reason
        raise SidecarError(lambda _: reason(picture)) from None
    except OSError as error:
        cause = error.strerror or error
        raise SidecarError(
            lambda _: tr(
                "{picture} cannot be searched for text of its own ({cause}). Check that you may read it.",
                picture=picture,
                cause=cause,
            )
        ) from None


def fields(data: bytes) -> xmp.Fields:
    """Of a whole picture file. Raises SidecarError."""
    return xmp.read(combined(formats.find(io.BytesIO(data))))


def combined(found: Blocks) -> bytes | None:
    """Of a property that several packets have, the first counts. Raises SidecarError."""
    whole = parse(None)
    empty = properties.subjects(whole.rdf)[0]
    for rdf in parsed([found.xmp, *found.other_xmp]):
        _merge(rdf, whole.rdf)
    older_fields.add_to(whole.rdf, found)
    if not any(map(_tags, properties.subjects(whole.rdf))):
        return None
    if not _tags(empty):
        properties.detach(empty)
    etree.cleanup_namespaces(whole.rdf)
    etree.indent(whole.rdf.getparent(), " ")
    return whole.serialise()


def parsed(packets: list[bytes]) -> list[Element]:
    """A damaged packet is passed over, unless it may hold words. Raises SidecarError."""
    trees = []
    for packet in filter(None, packets):
        try:
            rdf = parse(split_packet(packet)[0]).rdf
            for prop in _WORDS:
                properties.values(rdf, prop)
            trees.append(rdf)
        except SidecarError:
            if _NAMES_WORDS.search(packet.replace(b"\0", b"")):
                raise SidecarError(_damaged_words) from None
    return trees


def _merge(source: Element, target: Element) -> None:
    for prop in _WORDS:
        if not properties.values(target, prop):
            properties.remove(target, prop.tag)
        elif prop.array != "Alt":
            for word in properties.values(source, prop):
                if word not in properties.values(target, prop):
                    properties.add_item(target, prop, word)
    taken = {tag for subject in properties.subjects(target) for tag in _tags(subject)}
    for tag in {tag for subject in properties.subjects(source) for tag in _tags(subject)}:
        if tag in taken or _OF_THE_FILE.match(tag):
            properties.remove(source, tag)
    for subject in map(deepcopy, filter(_tags, properties.subjects(source))):
        subject.attrib.pop("about", None)
        subject.set(f"{RDF}about", "")  # it must be the same in all
        target.append(subject)


def _tags(subject: Element) -> list[str]:
    """Of its properties, whether they are attributes or elements."""
    tags = [*subject.attrib, *(element.tag for element in subject.iterchildren(etree.Element))]
    return [tag for tag in tags if tag.startswith("{") and not tag.startswith((RDF, "{http://www.w3.org/XML/"))]


def _damaged_words(file: object) -> str:
    return tr(
        "{file} holds a description or keywords in XMP that is damaged, and ours would hide them. "
        "Save its metadata again in the program that wrote it.",
        file=file,
    )

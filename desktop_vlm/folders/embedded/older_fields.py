"""The words that a picture holds outside XMP, in IPTC-IIM, EXIF, Windows' tags and PNG's texts, as XMP properties."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator

from lxml.etree import _Element as Element

from desktop_vlm.folders import xmp
from desktop_vlm.folders import xmp_properties as properties
from desktop_vlm.folders.captions import merge_keywords
from desktop_vlm.folders.edits import SidecarError, plain
from desktop_vlm.folders.embedded import png, tiff
from desktop_vlm.folders.embedded.blocks import Blocks
from desktop_vlm.folders.xmp_properties import DC, Property
from desktop_vlm.folders.xmp_rating import RATING
from desktop_vlm.language import tr

_PHOTOSHOP = "http://ns.adobe.com/photoshop/1.0/"
_TITLE, _RIGHTS = Property("dc", DC, "title", "Alt"), Property("dc", DC, "rights", "Alt")
_CREATOR = Property("dc", DC, "creator", "Seq")
_IIM = {
    5: _TITLE,
    25: xmp.KEYWORDS,
    80: _CREATOR,
    90: Property("photoshop", _PHOTOSHOP, "City"),
    92: Property(xmp.ALT.prefix, xmp.ALT.namespace, "Location"),
    95: Property("photoshop", _PHOTOSHOP, "State"),
    101: Property("photoshop", _PHOTOSHOP, "Country"),
    105: Property("photoshop", _PHOTOSHOP, "Headline"),
    110: Property("photoshop", _PHOTOSHOP, "Credit"),
    115: Property("photoshop", _PHOTOSHOP, "Source"),
    116: _RIGHTS,
    120: xmp.DESCRIPTION,
}
_IIM_CHARACTER_SET = (1, 90)
_IIM_ENCODINGS = {b"A": "iso-8859-1", b"B": "iso-8859-2", b"L": "iso-8859-5", b"F": "iso-8859-7", b"M": "iso-8859-9"}
_LONGEST_IIM_KEYWORD = 64  # bytes
_EXIF = {tiff.DESCRIPTION: xmp.DESCRIPTION, tiff.ARTIST: _CREATOR, tiff.COPYRIGHT: _RIGHTS, tiff.RATING: RATING}
_WINDOWS = {
    tiff.XP_COMMENT: xmp.DESCRIPTION,
    tiff.XP_SUBJECT: xmp.DESCRIPTION,
    tiff.XP_TITLE: _TITLE,
    tiff.XP_AUTHOR: _CREATOR,
    tiff.XP_KEYWORDS: xmp.KEYWORDS,
}
# EXIF has no mark for a description that the camera or a program filled in, so these are known by their text.
_CAMERA_WORDS = {
    *("digital", "still", "camera", "dsc", "csc", "pictures", "techwin"),
    *("olympus", "sony", "samsung", "minolta", "konica", "sanyo", "kodak", "pentax", "ricoh", "casio", "benq"),
}
_BOILERPLATE = re.compile(
    r"default|untitled|Exif_JPEG_\w+|DCIM[\\/].*|<.*>|LEAD Technologies.*|Created with (The )?GIMP"
    r"|ImageJ=.*|\{\s*\"shape\".*\}"  # the layout of a scientific TIFF
    r"|(?-i:_?cuva|[bs]dr|cof|dav|dig|fbt|hdr|[mpr]de|nfd|nor|ozedf|oznor|ptr|qrf|rbt|rhdr|rpt|smart|vivi)",  # Huawei
    re.IGNORECASE | re.DOTALL,
)

_BINARY = re.compile(rb"[\x01-\x08\x0e-\x1a]|\xff{4}")  # memory that a camera never filled in

_Text = str | None  # None if its encoding is not known


def add_to(rdf: Element, found: Blocks) -> None:
    """XMP goes first, then IPTC, then EXIF. Keywords are pooled. Raises SidecarError."""
    sources: dict[Property, list[list[_Text]]] = defaultdict(list)
    for prop, texts in (*_iptc(found), *_exif(found), *_png(found)):
        if texts := [text and plain(text) for text in texts if text is None or plain(text)]:
            sources[prop].append(texts)
    _add_keywords(rdf, sources.pop(xmp.KEYWORDS, []))
    for prop, choices in sources.items():
        if _has(rdf, prop):
            continue
        if known := next((texts for texts in choices if None not in texts), None):
            properties.put(rdf, prop, list(filter(None, known)))
        elif prop == xmp.DESCRIPTION:  # the others are never written by us, and so stay in sight
            raise _unknown_encoding()


def _has(rdf: Element, prop: Property) -> bool:
    try:
        return bool(properties.values(rdf, prop))
    except SidecarError:  # in an odd form, which is kept as it is
        return True


def _add_keywords(rdf: Element, lists: list[list[_Text]]) -> None:
    """Programs that write Unicode add a copy for older ones, in a code page or cut short. That is no new keyword."""
    own = xmp.fields_of(rdf).keywords
    whole = merge_keywords(own, *(filter(None, words) for words in lists if None not in words))
    if any(None in words for words in lists) and all(word.isascii() for word in whole):
        raise _unknown_encoding()
    pooled = merge_keywords(own, *(filter(None, words) for words in lists))
    for word in pooled[len(own) :]:
        is_cut = len(word.encode()) > _LONGEST_IIM_KEYWORD - 4
        copy_of = re.compile(re.escape(word).replace(r"\?", r"[^\0-\x7f]") + ".*" * is_cut)
        if not any(other != word and copy_of.fullmatch(other) for other in whole):
            properties.add_item(rdf, xmp.KEYWORDS, word)


def _iptc(found: Blocks) -> Iterator[tuple[Property, list[_Text]]]:
    for block in found.iptc:
        sets: dict[tuple[int, int], list[bytes]] = defaultdict(list)
        position = 0
        while block.startswith(b"\x1c", position) and position + 5 <= len(block):
            record, number, size = struct.unpack_from(">xBBH", block, position)
            position += 5
            if digits := size & 0x8000 and size & 0x7FFF:
                size, position = int.from_bytes(block[position : position + digits]), position + digits
            sets[record, number].append(block[position : position + size])
            position += size
        declared = re.fullmatch(rb"\x1b[-./](.)", b"".join(sets[_IIM_CHARACTER_SET]))
        encoding = _IIM_ENCODINGS.get(declared[1] if declared else b"", "utf-8")
        for number, prop in _IIM.items():
            texts = [_decoded(value, encoding) for value in sets[2, number]]
            yield prop, [text for text in texts if prop != xmp.DESCRIPTION or not _is_boilerplate(text, found)]


def _exif(found: Blocks) -> Iterator[tuple[Property, list[_Text]]]:
    for tag, prop in _EXIF.items():
        value = found.tags.get(tag, b"").partition(b"\0")[0]
        text = "" if _BINARY.search(value) else _decoded(value, "utf-8")
        if prop != xmp.DESCRIPTION or not _is_boilerplate(text, found):
            yield prop, [text]
    for tag, prop in _WINDOWS.items():
        value = found.tags.get(tag, b"")
        text = _decoded(value[: len(value) // 2 * 2], "utf-16-le")
        yield prop, [*text.split(";")] if text and prop.array != "Alt" else [text]
    # Windows keeps a title in EXIF's description too, where it can be in a code page.
    if _decoded(found.tags.get(tiff.DESCRIPTION, b"").partition(b"\0")[0], "utf-8") is None:
        yield xmp.DESCRIPTION, [_decoded(found.tags.get(tiff.XP_TITLE, b""), "utf-16-le")]


def _png(found: Blocks) -> Iterator[tuple[Property, list[_Text]]]:
    yield xmp.DESCRIPTION, [found.texts.get(png.DESCRIPTION, "")]
    yield _TITLE, [found.texts.get(png.TITLE, "")]


def _decoded(value: bytes, encoding: str) -> _Text:
    try:
        return value.decode(encoding).partition("\0")[0]
    except UnicodeError:
        return None


def _is_boilerplate(text: _Text, found: Blocks) -> bool:
    """Such as OLYMPUS DIGITAL CAMERA: nothing but the names of a camera and its maker."""
    if text is None:
        return False
    camera = b" ".join(found.tags.get(tag, b"") for tag in (tiff.MAKE, tiff.MODEL)).decode("ascii", "ignore")
    words, names = (set(re.findall(r"\w+", each.casefold())) for each in (text, camera))
    is_camera = words <= names | _CAMERA_WORDS and (text.isupper() or bool(words & names))
    return is_camera or bool(_BOILERPLATE.fullmatch(text.strip()))


def _unknown_encoding() -> SidecarError:
    return SidecarError(
        lambda file: tr(
            "{file} holds a description or keywords in an encoding that it does not name, and ours would hide them. "
            "Save its metadata again in a photo manager, which adds them as XMP.",
            file=file,
        )
    )

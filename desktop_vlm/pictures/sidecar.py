"""The turn that a photo manager keeps in a picture's XMP sidecar. docs/folders.md says which sidecar is whose."""

import itertools
import os
from os.path import isfile  # which, unlike Path's, never raises
from pathlib import Path

from desktop_vlm.pictures import raw
from desktop_vlm.pictures.formats import SUFFIXES

# ruff: noqa: PTH113

# Not pictures to this app, but a photo library keeps an `a.xmp` for them.
OTHER_OWNERS = (".mov", ".mp4", ".m4v", ".avi", ".crw", ".x3f", ".3fr", ".iiq", ".mrw", ".raw")

_OWNERS = (*(each for each in SUFFIXES if each != ".pdf"), *OTHER_OWNERS)  # a PDF never takes a picture's sidecar
_SPELLINGS = ["".join(letters) for letters in itertools.product(".", "xX", "mM", "pP")]
_MOST_BYTES = 64 << 20  # masks and edit histories take a few megabytes
_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
}


def orientation(path: Path) -> int | None:
    """EXIF's number, if the picture's own sidecar states one. `a.jpg.xmp` goes before `a.xmp`. No folder is listed."""
    folder = os.fspath(path.parent)
    for stem in dict.fromkeys((path.name, path.stem)):
        start = os.path.join(folder, stem)  # noqa: PTH118  (plain strings, as a job asks this of every picture)
        sidecar = next((Path(start + suffix) for suffix in _SPELLINGS if _is_there(start + suffix)), None)
        stated, extension = _read(sidecar) if sidecar else (None, "")
        if stated and (stem == path.name or _owns_short_name(path, extension)):
            return stated
    return None


def _is_there(name: str) -> bool:
    """`access` is ten times as quick for a file that is not."""
    return "\0" not in name and os.access(name, os.F_OK) and isfile(name)


def _owns_short_name(path: Path, extension: str) -> bool:
    """Adobe's programs say which file they mean. Otherwise a raw file comes first, and among equals none has it."""
    own = path.suffix.lower()
    if (meant := f".{extension.lower()}") in (own, *raw.SUFFIXES):
        return meant == own
    competing = raw.SUFFIXES if own in raw.SUFFIXES else _OWNERS
    names = [f"{path.stem}{spelt}" for each in competing if each != own for spelt in (each, each.upper())]
    if Path(path.stem).suffix:  # `a.jpg.xmp` is the full form of `a.jpg`, and not the short form of `a.jpg.png`
        names.append(path.stem)
    return not any(isfile(path.parent / name) for name in names)


def _read(sidecar: Path) -> tuple[int | None, str]:
    """Its orientation, and the extension of the file that it is for. Damage is no reason to refuse the picture."""
    from lxml import etree

    try:
        with sidecar.open("rb") as file:
            root = etree.fromstring(file.read(_MOST_BYTES), etree.XMLParser(resolve_entities=False, huge_tree=True))
    except (OSError, etree.LxmlError):
        return None, ""

    def value(name: str) -> str:
        top = "(//rdf:RDF)[1]/rdf:Description"  # those further in are about other pictures, such as its sources
        return str(root.xpath(f"normalize-space({top}/@{name} | {top}/{name})", namespaces=_NAMESPACES))

    numbers = {str(number): number for number in range(1, 9)}
    return numbers.get(value("tiff:Orientation")), value("photoshop:SidecarForExtension")

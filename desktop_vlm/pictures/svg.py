"""SVG drawings, through resvg, which runs no scripts and has no network code. It is shown no link to another file."""

import gzip
import io
import re
from functools import cache
from typing import IO

import resvg_py
from lxml import etree
from PIL import Image

from desktop_vlm.language import tr
from desktop_vlm.pictures.decoded import Decoded

# Of the longer side. A drawing has no pixels of its own, and an icon's stated size is too small to ask about.
SIDE = 2048

_MOST_BYTES = 200 << 20  # once unzipped
_MOST_DEPTH = 128  # resvg recurses, on a thread's small stack
_EMBEDDED = re.compile(r"data:[^,#]*,")  # resvg takes any other address of a picture for a path
_FONTS = {  # not translated
    "sans": ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans", "Noto Sans", "Ubuntu", "Cantarell", "FreeSans"),
    "serif": ("Times New Roman", "Liberation Serif", "DejaVu Serif", "Noto Serif", "FreeSerif"),
    "mono": ("Courier New", "Liberation Mono", "DejaVu Sans Mono", "Noto Sans Mono", "FreeMono"),
}


def read(file: IO[bytes]) -> Decoded:
    file.seek(0)
    data = file.read()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MOST_BYTES)
    root = etree.fromstring(data, etree.XMLParser(resolve_entities="internal", huge_tree=True))  # for pictures inside
    if etree.QName(root).localname != "svg" or root.xpath("/*" * (_MOST_DEPTH + 1)):
        raise ValueError(root.tag)
    notices = []
    if _remove_links(root):
        notices.append(tr("The drawing links to other files, which were not opened."))
    has_text = next(root.iter("{*}text"), None) is not None
    has_html = any(each.getparent().find("{*}text") is None for each in root.iter("{*}foreignObject"))
    if has_html or (has_text and not _font("sans")):
        notices.append(tr("Some of the drawing's text could not be drawn."))
    fonts = [_font(kind) or _font("sans") if has_text else None for kind in _FONTS]
    return Decoded(_render(etree.tostring(root, encoding="unicode"), SIDE, *fonts), notices=tuple(notices))


def _remove_links(root: etree._Element) -> bool:
    """Whether there were any. resvg itself opens no file for a drawing inside the drawing."""
    links = [
        (element, name)
        for element in root.iter("{*}image", "{*}feImage", "{*}use")
        for name, address in element.items()
        if name.rpartition("}")[2] == "href" and not _is_inside(element, address)
    ]
    for element, name in links:
        del element.attrib[name]
    return bool(links)


def _is_inside(element: etree._Element, address: str) -> bool:
    may_name_a_part = etree.QName(element).localname != "image"
    return bool(_EMBEDDED.match(address.strip())) or (may_name_a_part and address.strip().startswith("#"))


@cache
def _font(kind: str) -> str | None:
    """One that this computer has: resvg leaves out any text whose font it cannot find."""
    probe = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><text y="14">H</text></svg>'
    return next((name for name in _FONTS[kind] if _render(probe, 16, name, name, name).getbbox()), None)


def _render(drawing: str, side: int, sans: str | None, serif: str | None, mono: str | None) -> Image.Image:
    try:
        png = resvg_py.svg_to_bytes(
            drawing,
            width=side,
            height=side,
            dpi=96,
            skip_system_fonts=not sans,
            font_family=serif,
            serif_family=serif,
            sans_serif_family=sans,
            cursive_family=sans,
            fantasy_family=sans,
            monospace_family=mono,
        )
    except (Exception, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as panic:  # as a fault in Rust code arrives
        raise ValueError(panic) from panic
    image = Image.open(io.BytesIO(png), formats=["PNG"])
    image.load()
    return image

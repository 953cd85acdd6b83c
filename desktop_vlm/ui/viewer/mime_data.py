"""Finding the picture among the forms that a drag or the clipboard offers. A link is never followed."""

import base64
import binascii
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from PIL import Image
from PySide6.QtCore import QMimeData
from PySide6.QtGui import QImage

from desktop_vlm.language import tr

_ENCODED = (
    *("image/png", "image/jpeg", "image/jpg", "image/webp", "image/avif", "image/heic", "image/heif"),
    *("image/tiff", "image/gif", "image/bmp", "application/pdf"),
)
_CHROMIUM = "application/octet-stream"  # on Wayland, followed by `;name="cat.jpg"`
_WINDOWS = 'application/x-qt-windows-mime;value="{}"'  # Qt's name for a native format
_DESCRIPTOR, _NAME_AT = 592, 72  # the bytes of a FILEDESCRIPTORW, and where its name starts
_LINKS = ("text/uri-list", "text/x-moz-url", "text/x-moz-url-data", "_NETSCAPE_URL")
_SOURCE = re.compile(r"""<img\s(?:[^<>]*?\s)?src\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_SHORTCUTS = (".url", ".webloc", ".desktop", ".website")  # a dragged link, written as a file


@dataclass(frozen=True)
class Unsaved:
    """A picture that has a name, and no file."""

    name: str
    content: bytes | QImage | Image.Image = field(repr=False)


@dataclass(frozen=True)
class Unlocked:
    """A locked PDF, with the password that was typed for it."""

    name: str
    content: str | bytes = field(repr=False)
    password: str = field(default="", repr=False)


DroppedItem = str | bytes | QImage | Unsaved | Unlocked


def may_hold_pictures(data: QMimeData) -> bool:
    """By the names of the forms alone. Links and text count, so that the drop can be answered with a reason."""
    known = (*_LINKS, *_ENCODED, "text/html", "text/plain", _WINDOWS.format("FileContents"))
    return data.hasImage() or any(kind.startswith((*known, _CHROMIUM)) for kind in data.formats())


def dropped_items(data: QMimeData) -> list[DroppedItem]:
    """Files first, then encoded bytes, whose profile and orientation our loader honours, then Qt's own pixels."""
    files: list[DroppedItem] = [url.toLocalFile() for url in data.urls() if url.isLocalFile()]
    if files and not _SOURCE.search(_text(data, "text/html")):  # from a page, the file may be a link around the picture
        return files
    if found := [*_windows_files(data)] or [*_encoded(data)] or files:
        return [*found]
    if data.hasImage() and not (image := QImage(data.imageData())).isNull():
        return [Unsaved(_name_of(data), image)]
    held = next(filter(None, map(_data_url_content, _addresses(data))), None)
    return [Unsaved(_name_of(data), held)] if held else []


def is_link(data: QMimeData) -> bool:
    return any(re.match(r"(https?|ftp|blob):|www\.", address, re.IGNORECASE) for address in _addresses(data))


def _windows_files(data: QMimeData) -> Iterator[Unsaved]:
    """Files that exist only in the drag: a browser's picture, or the attachments of a mail."""
    listing = _bytes(data, _WINDOWS.format("FileGroupDescriptorW"))
    for index in range(min(int.from_bytes(listing[:4], "little"), len(listing) // _DESCRIPTOR)):
        entry = listing[4 + index * _DESCRIPTOR :][_NAME_AT:_DESCRIPTOR]
        name = PureWindowsPath(entry.decode("utf-16-le", "replace").partition("\0")[0]).name
        if not name.lower().endswith(_SHORTCUTS):
            kind = _WINDOWS.format("FileContents")
            # Qt lists the format without an index, which stands for the whole drag and not for one of its files.
            content = bytes(data.data(f"{kind};index={index}").data()) or (b"" if index else _bytes(data, kind))
            if content:
                yield Unsaved(name or _name_of(data), content)


def _encoded(data: QMimeData) -> Iterator[Unsaved]:
    for kind in (*_ENCODED, *(kind for kind in data.formats() if kind.startswith(_CHROMIUM))):
        name = re.sub(r"\\(.)", r"\1", kind.partition("name=")[2].strip('"'))
        if not name.lower().endswith(_SHORTCUTS) and (content := _bytes(data, kind)):
            yield Unsaved(name or _name_of(data), content)
            return


def _addresses(data: QMimeData) -> Iterator[str]:
    """The picture's own comes first: the others may be those of a link around it."""
    if source := _SOURCE.search(_text(data, "text/html")):
        yield html.unescape(source[1] or source[2] or "").strip()
    for kind in _LINKS:
        yield _text(data, kind).strip().partition("\n")[0].strip()
    yield _text(data, "text/plain").strip()


def _data_url_content(address: str) -> bytes | None:
    """A `data:` address is the picture itself."""
    head, _, body = address.partition(",")
    if not head.lower().startswith("data:image/"):
        return None
    content = unquote_to_bytes(body)
    try:
        return base64.b64decode(content + b"==") if head.lower().endswith(";base64") else content
    except binascii.Error:
        return content  # for the loader to refuse


def _name_of(data: QMimeData) -> str:
    address = next(filter(None, _addresses(data)), "")
    try:
        name = unquote(urlsplit(address).path.rpartition("/")[2]) if address.startswith("http") else ""
    except ValueError:
        name = ""
    return (
        name if re.fullmatch(r".{1,100}\.(jpe?g|png|webp|avif|gif|svg)", name, re.IGNORECASE) else tr("Pasted picture")
    )


def _bytes(data: QMimeData, kind: str) -> bytes:
    return bytes(data.data(kind).data()) if data.hasFormat(kind) else b""


def _text(data: QMimeData, kind: str) -> str:
    """Firefox writes UTF-16, with a byte order mark or without."""
    raw = _bytes(data, kind)
    is_wide = raw.startswith(b"\xff\xfe") or raw[1:2] == b"\0"
    return raw.decode("utf-16-le" if is_wide else "utf-8", "replace").strip("\ufeff\0")

"""What the sidecar formats share: old bytes go in, and new bytes or a reason to leave the file come out."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from desktop_vlm.errors import Error
from desktop_vlm.folders.captions import merge_keywords, split_keywords
from desktop_vlm.history.splices import Splice
from desktop_vlm.language import tr
from desktop_vlm.wording import whole_characters

Existing = Literal["skip", "append", "replace"]

Reason = Callable[[object], str]  # gives the message, once it is told the file's name

_CONTROLS = re.compile("[\0-\x08\x0e-\x1f\x7f\ufeff\ufffe\uffff]")


class SidecarError(Error):
    """A sidecar cannot be understood, and so must be left alone."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason(tr("The file")))
        self.reason = reason


@dataclass(frozen=True)
class Edit:
    """`data` is the whole new file. If it is None, `reason` says why."""

    data: bytes | None
    reason: Reason | None = None
    before: str = ""  # the file's text, for a preview
    after: str = ""
    is_fault: bool = False  # as opposed to a file that is kept on purpose
    splices: tuple[Splice, ...] = ()  # which make `data` of the old file, where that is too large to keep a copy of


def decode(data: bytes, legacy: str = "cp1252", keep_damage: bool = False) -> str:
    """With `keep_damage`, bytes that spoil a UTF-8 file come through as lone surrogates, and are no fault."""
    encoding = _encoding(data, legacy)
    keep_damage &= encoding == "utf-8"
    try:
        text = data.decode(encoding, "surrogateescape" if keep_damage else "strict").lstrip("\ufeff").rstrip("\0\x1a")
    except (UnicodeError, LookupError):
        raise _not_text() from None
    if "\0" in text and not keep_damage:
        raise _not_text()
    if encoding == "cp1252" and len(text.encode("ascii", "ignore")) + 4 < len(text) / 2:  # Cyrillic, Japanese...
        raise _not_text()
    return text


def _encoding(data: bytes, legacy: str) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-32" if data.startswith(codecs.BOM_UTF32_LE) else "utf-16"
    # In UTF-16, every other byte of alphabetic text is below 9, as no byte of other text is.
    head = data[:4096].rstrip(b"\0")
    even, odd = (sum(byte < 9 for byte in head[start::2]) for start in (0, 1))
    if abs(even - odd) > len(head) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    # One whole accent shows UTF-8. Were a damaged file read as legacy text, writing it would garble all the others.
    return "utf-8" if data.isascii() or not data.decode(errors="ignore").isascii() else legacy


def _not_text() -> SidecarError:
    return SidecarError(
        lambda file: tr(
            "{file} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or move it away.", file=file
        )
    )


def plain(text: str) -> str:
    """Text that every format can hold: line feeds for line ends, and no control characters."""
    return _CONTROLS.sub("", re.sub("\r\n?|[\v\f]", "\n", whole_characters(text))).strip()


def combine(old: str, new: str, existing: Existing, tags: bool = False) -> str:
    """Appending what is there already changes nothing, so a repeated job does not repeat itself."""
    if not old or not new:
        return old or new
    if existing != "append":
        return new if existing == "replace" else old
    if tags:
        known = merge_keywords(split_keywords(old))
        added = merge_keywords(known, split_keywords(new))[len(known) :]
        return ", ".join([old.rstrip(", "), *added]) if added else old
    # One line, since training tools read only a file's first line, or pick one at random.
    if re.search(rf"(^|\n|[.,;:!?…。] ){re.escape(new)}($|\n|,| (?<=[.!?…。] ))", old):
        return old
    return f"{old} {new}" if old[-1] in ".,;:!?…。" else f"{old}, {new}"


def why_unchanged(old: str, new: str, existing: Existing) -> Reason | None:
    """None if the file says this already."""
    return nothing if not new else kept if existing == "skip" and old != new else None


def kept(file: object) -> str:
    return tr("{file} already has text, which was kept.", file=file)


def nothing(file: object) -> str:
    return tr("{file} has nothing to receive: the caption is empty.", file=file)

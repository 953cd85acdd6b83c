"""People's text files as text that can be written back without changing a byte of it."""

import re
from dataclasses import dataclass
from typing import Self

import webencodings

from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.language import tr

PADDING = " \t\r\n\0\x1a"  # not Unicode's spaces, which two bytes of a code page can spell by chance
LINE_END = re.compile("\r*\n|\r")  # `splitlines` would also break at characters that a value may hold
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class TextFile:
    """UTF-8, or what a byte-order mark says. Bytes of a code page pass through as lone surrogates, unread."""

    text: str
    encoding: str
    has_mark: bool

    @classmethod
    def read(cls, data: bytes | None) -> Self:
        """Raises SidecarError. An absent file is an empty one."""
        data = data or b""
        try:
            text, encoding = webencodings.decode(data, "utf-8", "surrogateescape")
            name = encoding.codec_info.name
            return cls(text, name, len(text.encode(name, "surrogateescape")) < len(data))
        except UnicodeError:
            raise SidecarError(not_text) from None

    @property
    def line_end(self) -> str | None:
        return found[0] if (found := LINE_END.search(self.text)) else None

    def like(self, text: str) -> bytes:
        """Another text in this file's encoding."""
        return ("\ufeff" * self.has_mark + text).encode(self.encoding, "surrogateescape")


def is_unicode(text: str) -> bool:
    """Text in an unknown code page can take only ASCII: in either reading, something would be garbled."""
    return not _UNDECODED.search(text)


def as_utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def not_text(file: object) -> str:
    return tr("{file} is not text in an encoding that can be told. Save it as UTF-8, or move it away.", file=file)


def not_unicode(file: object) -> str:
    return tr("{file} is not in UTF-8, and the new text has letters that it may not hold. Save it as UTF-8.", file=file)

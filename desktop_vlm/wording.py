"""Numbers and names as people read them."""

import os
from collections.abc import Iterable
from functools import reduce

from desktop_vlm.language import Notice, escaped, map_text, tr


def size(count: float) -> str:
    if count >= 999.5e6:
        return tr("{size:.2f} GB", size=count / 1e9)
    return tr("{size:.0f} MB", size=count / 1e6) if count >= 999.5e3 else tr("{size:.0f} kB", size=count / 1e3)


def plural(count: int, noun: str) -> str:
    """For the command line alone, since it cannot be translated."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def either(names: Iterable[str]) -> str:
    return reduce(lambda first, second: tr("{first} or {second}", first=first, second=second), names)


def one_line(text: str) -> str:
    return " ".join(text.split())


def whole_characters(text: str | os.PathLike[str]) -> str:
    """Replace lone surrogates, which is how Python carries the bytes of a name or argument that are not UTF-8."""
    if isinstance(text, Notice):
        return text if text.isascii() else map_text(text, whole_characters)
    return os.fsdecode(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shown(name: str | os.PathLike[str]) -> str:
    """A file's name on one line, with line breaks and other control characters spelled as escapes such as `\\n`."""
    return escaped(whole_characters(name))

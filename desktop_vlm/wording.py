"""Numbers and names as people read them."""

import os


def size(count: float) -> str:
    if count >= 999.5e6:
        return f"{count / 1e9:.2f} GB"
    return f"{count / 1e6:.0f} MB" if count >= 999.5e3 else f"{count / 1e3:.0f} kB"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def whole_characters(text: str | os.PathLike[str]) -> str:
    """Replace lone surrogates, which is how Python carries the bytes of a name or argument that are not UTF-8."""
    return os.fspath(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

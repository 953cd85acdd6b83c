"""Ending an answer that was cut short on a whole sentence."""

import re

# Not a full stop after an initial, a title or a list's number.
_MARK = r"""(?:(?<!\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St|Mt|vs))(?<!\bMrs)(?<!^\d)(?<!^\d\d)\.|[!?…])["'”’)\]*]*"""
_END = re.compile(rf"{_MARK}(?=\s)|[。！？]", re.MULTILINE)  # noqa: RUF001
_LAST = re.compile(rf"(?<!\d){_MARK}\Z", re.MULTILINE)  # "costs 3." may have been going on


def whole_sentences(text: str, is_cut: bool) -> str:
    """The first sentence is given as it grows, since there is nothing shorter to fall back on."""
    if is_cut and _LAST.search(text):
        return text
    return text[: max((end.end() for end in _END.finditer(text)), default=len(text))]

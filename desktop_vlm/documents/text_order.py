"""Right-to-left print, which a PDF holds as it stands on the page, in the order in which it is read."""

import re
import unicodedata
from collections.abc import Sequence

_BRACKETS = ("()", "[]", "{}")
_KINDS = {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N", "CS": ",", "ES": ",", "ET": "%"}
_FORWARDS = re.compile(r"L[^R]*[LN]|%?N(?:,?N)*%?|.")  # words in other scripts, figures, and any one glyph
_BACKWARDS = re.compile("R(?:[^L]*R)?")
_LAM_ALEF = re.compile("\u0644[\u0622\u0623\u0625\u0627]")


def is_right_to_left(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL")


def reading_order(glyphs: Sequence[str]) -> list[int]:
    """Of a line's glyphs and spaces, given from left to right."""
    kinds = "".join(_KINDS.get(unicodedata.bidirectional(glyph[:1] or " "), " ") for glyph in glyphs)
    letters = re.sub("[^LR]", "", kinds)
    # The script at both ends gives the line's direction, and otherwise the commoner one.
    is_backward = letters[:1] == "R" if letters[:1] == letters[-1:] else letters.count("R") >= letters.count("L")
    order = list(range(len(kinds)))
    for start, end in [(0, len(kinds))] if is_backward else [each.span() for each in _BACKWARDS.finditer(kinds)]:
        parts = [range(*part.span()) for part in _FORWARDS.finditer(kinds, start, end)]
        order[start:end] = [place for part in reversed(parts) for place in part]
    return order


def with_brackets_paired(words: list[str]) -> list[str]:
    """Programs differ on whether they store a mirrored bracket by its look or by its sense."""
    line = " ".join(words)
    for pair in _BRACKETS:
        if 0 <= line.find(pair[1]) < line.find(pair[0]):
            line = line.translate(str.maketrans(pair, pair[::-1]))
    return line.split(" ")


def with_ligatures_in_order(glyphs: list[str]) -> list[str]:
    """PDFium turns round the letters of a ligature, unless the font names it as one character. Lam-alef tells which."""
    if any(_LAM_ALEF.fullmatch(glyph) for glyph in glyphs):
        return [glyph[::-1] if _LAM_ALEF.fullmatch(glyph[::-1]) else glyph for glyph in glyphs]
    return [glyph[::-1] if len(glyph) > 1 and all(map(is_right_to_left, glyph)) else glyph for glyph in glyphs]

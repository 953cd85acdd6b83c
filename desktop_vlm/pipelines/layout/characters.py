"""What a line's characters say of its part in the layout."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"  # Thai to Japanese
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_WIDE = re.compile("[\u3000-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uff60]")
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\u0750-\u077f\ufb1d-\ufdff\ufe70-\ufefc]")
_LETTER = re.compile(r"[^\W\d_]")
_DIGIT = re.compile(r"\d")
_BULLETS = "•●○◦▪■□‣·∙*–—>☐☑☒✓✔\uf0b7\uf0a7-"
_MARKER = rf"[{_BULLETS}]|--|\(?(\d{{1,2}}|[a-zA-Z]|[ivx]{{2,4}})[.)]|\[\d+\]"
_ITEM = re.compile(rf"({_MARKER})(\s|$)|[•●◦▪■‣·]|\d{{1,2}}[.、][^\d\s]")
_ONLY_MARKER = re.compile(_MARKER)
_SENTENCE_END = re.compile("[.!?…\u3002\uff01\uff1f\u061f\u0964][\"'”’»)\u300d]*$")
_LABELLED = re.compile(r"[^\s:]+( [^\s:]+){0,2} ?[:\uff1a](\s|$)")
_NOT_PROSE = re.compile(r"[={}\\]|\w\(\S*\)|\w_\w|^(\S+@\S+|www\.\S+|\w+://\S+)$|^[$#] ")
_STREET = re.compile(
    r"^\d+[a-z]?,? .*\b(street|st|road|rd|avenue|ave|lane|ln|way|drive|close|court|place|square|terrace|crescent|row|"
    r"park|gardens|boulevard|blvd|hill)\.?(,|$)|\b(suite|p\.?o\.? box) \d|"
    r"(stra(ss|ß)e|str\.|weg|platz|gasse|straat) \d|"
    r"\d,? (rue|avenue|boulevard|jalan) |^(calle|via|rua|jalan) .*\d",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"\d[.,]\d\d$")
_POSTCODE = re.compile(r"\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}$|\b[A-Z]{2,3},? \d{4,5}(-\d{4})?$|^\d{5} [A-Z][a-zäöüé]")
_EMAIL = re.compile(r"\S@\S+\.\w+$")
_PREFIXES = frozenset(
    "all cross ex full half high ill long low non self short well twenty thirty forty fifty sixty seventy eighty "  # noqa: SIM905
    "ninety".split()
)
_HYPHENS = "-\u2010\u00ad"


def width_of(text: str) -> int:
    """In Latin letters."""
    return len(text) if text.isascii() else len(text) + len(_WIDE.findall(text))


def is_figure(text: str) -> bool:
    """An amount, a date, a time or the like, perhaps with a unit."""
    digits = len(_DIGIT.findall(text))
    return bool(digits) and len(_LETTER.findall(text)) <= max(3, digits)


def is_item(text: str) -> bool:
    """It starts with a list's bullet or number."""
    return bool(_ITEM.match(text))


def is_marker(text: str) -> bool:
    return bool(_ONLY_MARKER.fullmatch(text))


def is_label(text: str) -> bool:
    return text.endswith((":", "\uff1a"))


def has_label(text: str) -> bool:
    return bool(_LABELLED.match(text)) and not text[0].islower()


def is_amount(text: str) -> bool:
    return bool(_AMOUNT.search(text))


def is_address(lines: Sequence[str]) -> bool:
    """One address: a table's column of them has a street on every line."""
    if not 2 <= len(lines) <= 9 or any(is_label(line) or len(line) > 50 for line in lines[1:]):
        return False
    streets, *others = (sum(bool(each.search(line)) for line in lines) for each in (_STREET, _POSTCODE, _EMAIL))
    return bool(streets or any(others)) and streets <= 1 + (len(lines) > 3) and max(others) <= 1


def is_code_or_link(text: str) -> bool:
    return bool(_NOT_PROSE.search(text))


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def starts_small(text: str) -> bool:
    return text.lstrip("(\"'“«")[:1].islower()


def has_no_case(text: str) -> bool:
    return bool(text) and unicodedata.category(text[0]) == "Lo"


def is_hyphenated(text: str) -> bool:
    return text[-1:] in _HYPHENS and text[-2:-1].isalpha()


def first_word(text: str) -> str:
    """The least of it that could have gone on the line before."""
    return text[:2] if _IS_UNSPACED.match(text) else text.partition(" ")[0]


def is_right_to_left(texts: Iterable[str]) -> bool:
    text = "".join(texts)
    return not text.isascii() and 2 * len(_RIGHT_TO_LEFT.findall(text)) > len(_LETTER.findall(text))


def unwrapped(lines: Iterable[str]) -> str:
    """As one line. A hyphen that only broke a word is dropped; one that belongs to a compound stays."""
    lines = list(lines)
    whole, parts = " ".join(lines).lower(), lines[:1]
    for line in lines[1:]:
        last = parts[-1]
        if is_hyphenated(last):
            start, rest = last.rpartition(" ")[2][:-1].lower(), re.split(r"\W", line, maxsplit=1)[0]
            is_compound = start in _PREFIXES or "-" in start or f"{start}-{rest}" in whole
            if rest in ("and", "or", "und", "oder"):  # as in "pre- and post-war"
                parts.append(" ")
            elif last[-1] == "\u00ad" or (rest[:1].islower() and not is_compound):
                parts[-1] = last[:-1]
        elif not (_IS_UNSPACED.match(last[-1]) or _IS_UNSPACED.match(line)):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)

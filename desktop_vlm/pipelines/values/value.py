"""A value in a text, and what the rest of its page says about how to read it."""

import unicodedata
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import cache
from typing import Literal

Kind = Literal["number", "money", "date", "time", "phone", "code"]
Order = Literal["dmy", "mdy", "ymd"]
Reading = Decimal | date | time | str

_UNACCENTED = {"ł": "l", "ø": "o", "đ": "d", "\u0131": "i"}  # which Unicode does not decompose


@dataclass(frozen=True)
class Value:
    kind: Kind
    text: str
    start: int
    end: int
    readings: tuple[Reading, ...]  # likeliest first. A phone number's is its digits; a code's, its letters too
    currency: str = ""  # as printed

    @property
    def value(self) -> Reading:
        return self.readings[0]


@dataclass(frozen=True)
class Habits:
    """Each is empty where the page does not show it."""

    order: Order | None = None  # of the numbers in a date
    is_order_shown: bool = False  # by a date with one reading, and not just by the country or the language
    likely_order: Order = "dmy"
    decimal_mark: str = ""
    currency: str = ""  # the ISO code of the country's own


def folded(text: str) -> str:
    """In lower case without accents, and just as long, so that spans still hold."""
    return text.lower() if text.isascii() else "".join(map(_folded_character, text))


@cache
def _folded_character(character: str) -> str:
    parts = unicodedata.normalize("NFKD", character.lower())
    if all(map(unicodedata.combining, parts[1:])):
        return _UNACCENTED.get(parts[0], parts[0])
    return character.casefold()[0]

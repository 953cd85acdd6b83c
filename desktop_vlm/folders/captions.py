"""From a model's answer to a caption or keywords."""

import re
import unicodedata
from collections.abc import Iterable

from desktop_vlm.wording import one_line

MAX_KEYWORD_WORDS = 5  # more is a sentence

_LEAD_IN = re.compile(
    r"^\s*(?:[^,\n:]*\b(?:objects|tags|keywords|items|following)\b[^\n:.]*?(?::|\b(?:are|include)\b:?)"
    r"|(?:in (?:this|the) (?:image|picture|photo),? )?(?:there (?:is|are)|(?:we|i) can see)\b"
    r"|(?:this|the) (?:image|picture|photo) (?:shows|contains|features|depicts)\b)",
    re.IGNORECASE,
)
_BREAK = re.compile(r"(?<!\d),|,(?!\d{3})|[;\n，、；。]|(?<=\w{3})\.\s")  # noqa: RUF001
_BULLET = re.compile(r"^\s*(?:[-*•#]+|\d+[.)](?!\d))\s*")
# Small models drift from the list into prose.
_CLAUSE = re.compile(
    r"\b(?:is|are|was|were|has|have|appears?|seems?)\b|^(?:which|that|it|its|they|with|in|on|at|as|to|but|while)\s"
    r"|^\w+ing\s(?:for|to|a|an|the|that|it)\s|^(?:etc|however|additionally|overall|[a-z])$",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"^(?:(?:and|or|specifically|including|such as|possibly|likely)\s+)*(?:(?:a|an|the|some)\s+)?", re.IGNORECASE
)


def keywords(answer: str, is_cut_off: bool = False) -> tuple[str, ...]:
    """The things that a "tags" answer lists, each once. An answer that ran out of tokens loses its unfinished end."""
    parts = _BREAK.split(_LEAD_IN.sub("", answer))
    if is_cut_off and len(parts) > 1:
        parts.pop()
    parts = [re.split(r"\swith an?\s", part)[0] for part in parts]
    things = (thing for part in parts for thing in re.split(r"\sand\s(?=(?:a|an|the|some)\s)", part))
    tidied = (_FILLER.sub("", one_line(_BULLET.sub("", thing)).strip(" .!*`\"'“”[]")) for thing in things)
    return merge_keywords(
        word.lower() if word == word.capitalize() else word
        for word in tidied
        if any(map(str.isalnum, word)) and len(word.split()) <= MAX_KEYWORD_WORDS and not _CLAUSE.search(word)
    )


def split_keywords(text: str) -> tuple[str, ...]:
    """A list that a person typed or that `keywords` made, with no cleaning."""
    return tuple(word for part in re.split(r"(?<!\d),|,(?!\d{3})|\n", text) if (word := part.strip()))


def merge_keywords(*lists: Iterable[str]) -> tuple[str, ...]:
    """In order. Of words that differ only in case or in how accents are encoded, the first stays."""
    merged: dict[str, str] = {}
    for words in lists:
        for word in filter(None, words):
            merged.setdefault(unicodedata.normalize("NFC", word).casefold(), word)
    return tuple(merged.values())


def compose(text: str, trigger: str = "", prefix: str = "", suffix: str = "", tags: bool = False) -> str:
    """In the form `trigger, prefix text suffix`. An empty caption stays empty, so that it is noticed."""
    text, trigger, prefix, suffix = text.strip(), trigger.strip(" ,"), prefix.strip(), suffix.strip()
    if not text:
        return ""
    if tags:
        return ", ".join(merge_keywords(*map(split_keywords, (trigger, prefix, text, suffix))))
    if suffix.startswith((",", ".", ";")):
        text = text.removesuffix(".") + suffix
    elif suffix:
        text = f"{text} {suffix}"
    text = f"{prefix} {text}".lstrip()
    return f"{trigger}, {text}" if trigger and not text.startswith(f"{trigger},") else text

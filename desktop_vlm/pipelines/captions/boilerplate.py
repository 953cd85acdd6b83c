"""Taking "In this image we can see" and the like out of a caption, as it is written."""

import re
from itertools import product
from typing import Literal

# What a phrase gives way to: nothing; "there is" or "there are"; or nothing at the caption's start, and itself later.
Kind = Literal["frame", "seeing", "opening"]


def _phrases(*parts: str) -> list[str]:
    """Each way to take one of the choices, set apart by |, from every part."""
    choices = product(*(part.split("|") for part in parts))
    return [" ".join(filter(None, words)).replace(" ,", ",") + " " for words in choices]


_PICTURE = "image|picture|photo|photograph"
_FRAME = ("in", "this|the", _PICTURE, ",|")
_SEEING = ("we|i|you", "can|can also|also can", "see|observe")
_SHOWS = "shows|depicts|features|displays|captures|presents|portrays|showcases|contains|illustrates"
_IS = _phrases("this|the", _PICTURE, "is")  # boilerplate before a thing, and not before "blurred" or "a bit dark"
_A_THING = re.compile(r"an? (?!(?:bit|little|touch|tad)\b)")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(_IS, "opening"),
    **dict.fromkeys(_phrases("this|the", _PICTURE, _SHOWS), "opening"),
    **dict.fromkeys(_phrases("this is|it is|here is", "a|an|the", _PICTURE, "of|showing"), "opening"),
    **dict.fromkeys(_phrases("this|the", _PICTURE, "is of|consists of"), "opening"),
    **dict.fromkeys(_phrases(*_FRAME, "there", "is|are"), "opening"),
    **dict.fromkeys(_phrases(*_FRAME), "frame"),
    **dict.fromkeys(_phrases(*_SEEING) + _phrases(*_FRAME, *_SEEING) + _phrases("here", ",|", *_SEEING), "seeing"),
    **dict.fromkeys(_phrases(*_FRAME, "we|i", "see"), "seeing"),
}
_STARTS = frozenset(phrase[:length] for phrase in _KINDS for length in range(1, len(phrase)))
_LONGEST = max(map(len, _KINDS))

_WORD_START = re.compile(r"(?<![\w'’-])[A-Za-z]")
_SENTENCE_START = re.compile(r"(?:\A|[.!?:]\s|\n)[\s*#-]*\Z")
_LINKS = (
    "and|or|but|in|on|at|of|to|with|near|beside|behind|under|above|around|from|for|by|over|inside|through|that|which"
    "|who|placed|parked|attached|arranged|kept|covered|filled"
)
_VERBS = "is|are|has|have"
_NOUN_PHRASE_END = re.compile(rf"[,.;:!?\n]| (?:{_LINKS}|(?P<verb>{_VERBS}))(?=\W)")
_LONGEST_NOUN_PHRASE = 60  # characters
# After these the phrase is no mere lead-in: "The image shows how", "all that we can see in it".
_NO_THING = re.compile(rf"(?:{_LINKS}|{_VERBS}|it|him|them|how|what|where|why|whether|if|clearly|here|also)\b", re.I)
_SEVERAL = re.compile(r"(?:a )?(?:few|couple|lot|number)\b|(?:two|three|four|five|six|many|several)\b")
_ONE = re.compile(r"(?:an?|one|another)\b")
_PLURAL = re.compile(r"\b(?:people|men|women|children|\w+[^\Wsui]s)\b(?!['’])")


class BoilerplateFilter:
    """Holds back only what may yet prove to be boilerplate. How the text is cut into pieces makes no difference."""

    def __init__(self) -> None:
        self._shown = self._held = ""
        self._needs_capital = False

    def add(self, piece: str) -> str:
        """What more can be shown."""
        self._held += piece
        return self._release(is_whole=False)

    def finish(self) -> str:
        return self._release(is_whole=True)

    def _release(self, is_whole: bool) -> str:
        before = len(self._shown)
        while self._held and self._step(is_whole):
            pass
        return self._shown[before:]

    def _step(self, is_whole: bool) -> bool:
        """Settles the start of what is held, unless that depends on what is to come."""
        held, context = self._held, self._shown[-1:]
        if _WORD_START.match(context + held[0], len(context)) and not self._is_in_quotation:
            start = held[:_LONGEST].lower()
            if start in _STARTS and not is_whole:
                return False
            if phrase := next((start[:end] for end in range(len(start), 0, -1) if start[:end] in _KINDS), ""):
                rest = held[len(phrase) :]
                if not (is_whole or len(rest) > _LONGEST_NOUN_PHRASE or _NOUN_PHRASE_END.search(rest)):
                    return False
                self._replace(phrase, rest[: _LONGEST_NOUN_PHRASE + 1])
                return True
        self._show(held[0], 1)
        return True

    def _replace(self, phrase: str, rest: str) -> None:
        kind, is_first = _KINDS[phrase], not self._shown
        starts_sentence = bool(_SENTENCE_START.search(self._shown[-12:]))
        end = _NOUN_PHRASE_END.search(rest)
        has_that = rest.startswith("that ") and kind != "frame"
        if kind == "frame":
            is_kept = not (starts_sentence and rest[:1].isalnum()) or bool(re.match(r"(?:of|that|which)\b", rest))
        else:
            is_kept = not rest[:1].isalnum() or (bool(_NO_THING.match(rest)) and not has_that)
            is_kept |= phrase in _IS and not _A_THING.match(rest)
        if is_kept or (kind == "opening" and not is_first and not phrase.startswith("in ")):
            self._show(self._held[0], 1)
            return
        self._held = self._held[len(phrase) + len("that ") * has_that :]
        self._needs_capital |= starts_sentence
        is_clause = has_that or rest.startswith("there ") or bool(end and end["verb"])
        if phrase.startswith("in ") and not starts_sentence and self._shown[-2:-1].isalnum():
            self._show(" ".join(phrase.split()[:3]) + " ", 0)  # "At the bottom in this image we can see"
        if kind == "opening" and not is_first:
            self._show(" ".join(phrase.split()[-2:]) + " ", 0)
        elif kind == "seeing" and not (is_first or is_clause):
            verb = "are" if _is_plural(rest[: end.start() if end else None].lower()) else "is"
            self._show(f"there {verb} " + "also " * ("also" in phrase), 0)

    def _show(self, text: str, taken: int) -> None:
        self._shown += text[0].upper() + text[1:] if self._needs_capital else text
        self._held, self._needs_capital = self._held[taken:], False

    @property
    def _is_in_quotation(self) -> bool:
        line = self._shown[self._shown.rfind("\n") + 1 :]
        return line.count('"') % 2 == 1 or line.count("“") > line.count("”")


def _is_plural(noun_phrase: str) -> bool:
    if _SEVERAL.match(noun_phrase):
        return True
    return not _ONE.match(noun_phrase) and bool(_PLURAL.search(re.split(r"(?<=\w) \w+ing \w", noun_phrase)[0]))

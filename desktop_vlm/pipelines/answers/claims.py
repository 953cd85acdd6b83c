"""The figures, dates, names, codes and quotations in an answer, and where the print has them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal

from desktop_vlm.page import Code, Line
from desktop_vlm.pipelines.answers.sources import Source
from desktop_vlm.pipelines.values import Value, agree, find_values, habits_of

Kind = Literal["figure", "date", "code", "name", "quotation"]

_KINDS: dict[str, Kind] = {"date": "date", "code": "code"}
_ADDRESS = re.compile(r"(?:https?://|www\.)[^\s\"”<>]*[\w/]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_QUOTATION = re.compile(r'(?<=["“])(?=[^\s.,])[^"“”\n]{2,300}?(?=[.,]?["”](?!\w))')
_WORD = re.compile(r"\b[^\W\d_](?:[\w'’&.-]*\w)?")
_BETWEEN_NAMES = re.compile(r"\.? ?[()]? ?(?:(?:&|of|de|van|von) )?")
_TITLE = re.compile(r"(?:\w\.)*\w|Mrs?|Ms|Dr|Prof|St|Co", re.IGNORECASE)  # whose full stop ends no sentence
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n]|\*\*)[\s*#\"“(-]*$")
_LEAST_LIKENESS = 0.8  # of a misspelt name to the printed one
_LEAST_DIGITS, _DIGITS_A_SLIP = 4, 8  # in a figure that is corrected; and for each slip after the first
_LONGEST_SEARCH = 400  # lines that are compared with a name that is not found as it stands


@dataclass(frozen=True)
class Claim:
    kind: Kind
    text: str
    start: int
    value: Value | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Match:
    source: Source
    places: tuple[Line | Code, ...]
    text: str  # as it is printed
    is_exact: bool

    @property
    def confidence(self) -> float:
        """The reader's, of the words that matched."""
        words = (word for place in self.places if isinstance(place, Line) for word in place.words)
        wanted = letters(self.text)
        own = (word.confidence for word in words if (its := letters(word.text)) and (its in wanted or wanted in its))
        return min(own, default=1.0)


def letters(text: str) -> str:
    """Letters and digits alone, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def find_claims(text: str, before: str = "", with_names: bool = True) -> list[Claim]:
    """In order. They never overlap, and a quotation yields to the figures in it. `before` is the answer up to here."""
    claims = [Claim("code", found[0], found.start()) for found in _ADDRESS.finditer(text)]
    figures = (Claim(_KINDS.get(each.kind, "figure"), each.text, each.start, each) for each in find_values(text))
    quotations = (Claim("quotation", found[0], found.start()) for found in _QUOTATION.finditer(text))
    for group in (figures, quotations):
        claims += [new for new in group if all(new.end <= old.start or old.end <= new.start for old in claims)]
    if with_names:
        claims += _names(text, before, claims)
    return sorted(claims, key=lambda claim: claim.start)


def _names(text: str, before: str, taken: Sequence[Claim]) -> list[Claim]:
    """Runs of capitalised words, but for a word that only begins a sentence and a heading such as `Total:`."""
    runs: list[list[re.Match[str]]] = []
    for word in _WORD.finditer(text):
        if word[0][0].isupper() and not any(old.start < word.end() and word.start() < old.end for old in taken):
            last = runs[-1][-1] if runs else None
            gap = text[last.end() : word.start()] if last else ""
            is_joined = (
                last and _BETWEEN_NAMES.fullmatch(gap) and (not gap.startswith(".") or _TITLE.fullmatch(last[0]))
            )
            runs += [[*runs.pop(), word]] if is_joined else [[word]]
    names = []
    for run in runs:
        if _SENTENCE_START.search((before + text[: run[0].start()])[-16:]) and not run[0][0][1:].isupper():
            run = run[1:] if len(run) == 1 or run[0][0] in ("A", "An", "The", "This", "In", "On", "It") else run
        if (
            run
            and len(name := text[run[0].start() : run[-1].end()]) > 2
            and not text.startswith((":", "**"), run[-1].end())
        ):
            names.append(Claim("name", re.sub(r"['’]s$", "", name), run[0].start()))
    return names


class PrintIndex:
    """What some pages hold, to look claims up in."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources

    @cached_property
    def values(self) -> list[tuple[Value, Source, Line | Code]]:
        habits = [habits_of(source.page.text) for source in self.sources]
        return [
            (value, source, place)
            for source, its_habits in zip(self.sources, habits, strict=True)
            for place in list[Line | Code]((*source.page.lines, *source.page.codes))
            for value in find_values(place.text, its_habits)
        ]

    def matches(self, claim: Claim) -> list[Match]:
        """Everywhere that it stands; or else the one thing that it is a slip for, if there is one."""
        if not claim.value:
            return list(self._spelled(claim.text)) or self._misspelled(claim.text)
        same = [
            Match(source, (at,), value.text, True) for value, source, at in self.values if agree(claim.value, value)
        ]
        return same or self._inside(claim.text) or self._slips(claim.value)

    def _inside(self, figure: str) -> list[Match]:
        """As a part of something longer: the year of a date, or a group of a phone number."""
        groups = re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]+", figure)
        pattern = re.compile(r"(?<!\d)(?<!\d[.,])" + r"\W{0,3}".join(map(re.escape, groups)) + r"(?![.,]?\d)", re.I)
        return [
            Match(source, places, figure, True)
            for source, places in self._runs(2)
            if (found := pattern.search(" ".join(place.text for place in places)))
            and (len(places) == 1 or found.start() < len(places[0].text) < found.end())
        ]

    def _slips(self, said: Value) -> list[Match]:
        def spelling(value: Value) -> str:
            return str(value.value) if said.kind == "date" else letters(value.text.replace(value.currency, "", 1))

        if sum(map(str.isdigit, wanted := spelling(said))) < _LEAST_DIGITS:
            return []
        most = 1 if said.kind == "date" else 1 + len(wanted) // _DIGITS_A_SLIP
        near = [
            (distance, value, Match(source, (place,), value.text, False))
            for value, source, place in self.values
            if (value.kind == "date") == (said.kind == "date")
            and (distance := _distance(wanted, spelling(value))) <= most
        ]
        nearest = [each for each in near if each[0] == min(distance for distance, _, _ in near)]
        return [match for _, _, match in nearest] if len({spelling(value) for _, value, _ in nearest}) == 1 else []

    def _spelled(self, text: str) -> Iterator[Match]:
        """From the start of a word. A long one may stop short of its end, or run past it as "Malaysian" does."""
        if not (wanted := letters(text)):
            return
        for source, places in self._runs(2 + len(wanted) // 30):
            words = [letters(word) for place in places for word in re.split(r"[\s:/(,-]+", place.text)]
            first, without_last = len(letters(places[0].text)), sum(len(letters(each.text)) for each in places[:-1])
            whole, start = "".join(words), 0
            for word in words:
                is_there = whole.startswith(wanted, start) and (len(wanted) > 4 or len(word) <= len(wanted))
                is_stem = len(word) > 4 and wanted.startswith(word) and len(wanted) - len(word) < 3
                if (
                    start < first
                    and start + len(wanted) > without_last
                    and (is_there or (is_stem and not without_last))
                ):
                    as_printed = re.search(re.escape(text), places[0].text, re.IGNORECASE)
                    yield Match(source, places, as_printed[0] if as_printed else text, True)
                    break
                start += len(word)

    def _misspelled(self, text: str) -> list[Match]:
        wanted, count = letters(text), len(text.split())
        comparer, best, likeness = SequenceMatcher(None, b=wanted, autojunk=False), [], _LEAST_LIKENESS
        for source, (place,) in list(self._runs(1))[: _LONGEST_SEARCH * (len(wanted) > 4)]:
            words = place.text.split()
            for size in range(max(1, count - 1), count + 2):
                for start in range(len(words) - size + 1):
                    comparer.set_seq1(letters(printed := " ".join(words[start : start + size]).strip(',.:;"“”')))
                    if comparer.real_quick_ratio() > likeness < comparer.quick_ratio() and comparer.ratio() > likeness:
                        best, likeness = [Match(source, (place,), printed, False)], comparer.ratio()
        return best

    def _runs(self, longest: int) -> Iterator[tuple[Source, tuple[Line | Code, ...]]]:
        """Lines, and lines that follow one another."""
        for source in self.sources:
            lines = source.page.lines
            yield from ((source, (code,)) for code in source.page.codes)
            for size in range(1, longest + 1):
                yield from ((source, lines[start : start + size]) for start in range(len(lines) - size + 1))


def _distance(first: str, second: str) -> int:
    """About the edit distance."""
    edits = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    return sum(max(end - start, stop - begin) for tag, start, end, begin, stop in edits if tag != "equal")

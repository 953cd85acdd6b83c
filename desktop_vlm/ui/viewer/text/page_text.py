"""A page's print as one string, with the place on the page of each character. Places are in shares of the page."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import accumulate, chain, pairwise
from typing import Literal

from desktop_vlm.history.conversations import folded
from desktop_vlm.language import tr
from desktop_vlm.page import Corners, Line, Page, Point, Table
from desktop_vlm.wording import one_line

Span = tuple[int, int]  # of characters
Unit = Literal["line", "paragraph"]

# A hyphen inside a word, which may have been broken there; a run of spaces; any other character.
_PIECES = re.compile(r"(?<=[^\W\d])[-\u00ad\u2010]\n?(?=[^\W\d])|(\s+)|(.)")
_ACROSS = 20  # a point in the margin belongs to the line at its height, even if the next line reaches nearer
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")


@dataclass(frozen=True)
class Passage:
    """What is read aloud in one go."""

    span: Span
    spoken: str


def searchable(text: str) -> str:
    """As Find compares it: without case, accents, line breaks or hyphens inside words."""
    return "".join(piece for piece, _ in _pieces(text))


def _pieces(text: str) -> Iterator[tuple[str, Span]]:
    for found in _PIECES.finditer(text):
        yield " " if found[1] else _fold(found[2] or ""), found.span()


@lru_cache(maxsize=4096)
def _fold(character: str) -> str:
    return folded(character).translate(_PLAIN)


class PageText:
    """Print that stands side by side is one line of `text`. Without a `page`, more lines are still to come."""

    def __init__(self, size: tuple[int, int], page: Page | None, lines: Sequence[Line] = ()) -> None:
        self.page, self._size = page, size
        codes = [Line(one_line(code.text), 1, corners=code.corners) for code in page.codes] if page else []
        self.lines = [*page.lines, *codes] if page else [*lines]
        self.tables = [block for block in page.blocks if isinstance(block, Table)] if page else []
        in_tables = {index for table in self.tables for index in table.lines}
        self._continued = {index for row in (page.rows if page else ()) for index in row if index + 1 in row}
        ends = [
            "\n" if index not in self._continued else "\t" if index in in_tables else " "
            for index in range(len(self.lines))
        ]
        self.text = "".join(line.text + end for line, end in zip(self.lines, ends, strict=True))[:-1]
        self._starts = [*accumulate((len(line.text) + 1 for line in self.lines), initial=0)]
        self._boxes = [(line.left, line.top, line.right, line.bottom) for line in self.lines]
        self._shares = cache(partial(_shares_in, self.lines))
        self._matches: tuple[str, list[Span]] = ("", [])

    def prepare(self) -> None:
        """On a worker thread: all that would hold up the window when a full page is first searched or selected."""
        _ = self.searchable, self._sources, [*map(self._shares, range(len(self.lines)))]

    @cached_property
    def searchable(self) -> str:
        return searchable(self.text)

    def matches(self, sought: str) -> list[Span]:
        """`sought` is `searchable` already."""
        if sought != self._matches[0]:
            found = re.finditer(re.escape(sought), self.searchable) if sought else ()
            self._matches = (
                sought,
                [(self._sources[each.start()][0], self._sources[each.end() - 1][1]) for each in found],
            )
        return self._matches[1]

    def outlines(self, span: Span) -> list[Corners]:
        """Around these characters, one for each line that has any."""
        outlines = []
        for index in range(self._line_at(span[0]), self._line_at(span[1]) + 1) if self.lines else ():
            start = self._starts[index]
            if shares := [*chain(*self._shares(index)[max(0, span[0] - start) : span[1] - start])]:
                outlines.append(_part(self.lines[index].corners, min(shares), max(shares)))
        return outlines

    def caret(self, offset: int) -> Corners:
        """An outline of no width."""
        line = self.lines[index := self._line_at(offset)]
        share = _stops(self._shares(index))[offset - self._starts[index]]
        return _part(line.corners, share, share)

    def reaches(self, left: float, top: float, right: float, bottom: float) -> bool:
        """Whether any line lies in this area, even partly."""
        return any(box[0] <= right and left <= box[2] and box[1] <= bottom and top <= box[3] for box in self._boxes)

    def offset_at(self, point: Point) -> int:
        """Of the gap between characters that is nearest."""

        def distance(index: int) -> float:
            corners = self.lines[index].corners
            along, down = _within(corners, point)
            start, end, low = ((x * self._size[0], y * self._size[1]) for x, y in (*corners[:2], corners[3]))
            beside, under = max(0, -along, along - 1), max(0, -down, down - 1)
            return beside * math.dist(start, end) + _ACROSS * under * math.dist(start, low)

        line = self.lines[index := min(range(len(self.lines)), key=distance)]
        along, stops = _within(line.corners, point)[0], _stops(self._shares(index))
        return self._starts[index] + min(range(len(stops)), key=lambda place: abs(stops[place] - along))

    def word_at(self, offset: int) -> Span:
        words = (word.span() for word in re.finditer(r"\S+", self.text))
        return next((span for span in words if span[1] >= offset), (offset, offset))

    def offset_in(self, other: "PageText", offset: int) -> int:
        """The same place in a later reading of the page, whose lines may be split and ordered otherwise."""
        return other.offset_at(_between(*self.caret(offset)[1:3], 0.5))

    def table_at(self, offset: int) -> Table | None:
        return next((table for table in self.tables if self._line_at(offset) in table.lines), None)

    def span_of(self, indexes: Sequence[int]) -> Span:
        return self._starts[min(indexes)], self._starts[max(indexes) + 1] - 1

    def line_around(self, offset: int) -> str:
        return next((each.spoken for each in self.passages("line") if each.span[1] >= offset), "")

    def passages(self, unit: Unit) -> list[Passage]:
        """In reading order. A table goes by rows either way."""
        spoken, blocks = self._spoken_lines(), self.page.blocks if self.page and unit == "paragraph" else ()
        paragraphs = {min(each.lines): each for each in blocks if each.lines and not isinstance(each, Table)}
        passages, index = [], 0
        while index < len(self.lines):
            if paragraph := paragraphs.get(index):
                indexes = [*paragraph.lines]
            else:
                indexes = [index]
                while indexes[-1] in self._continued and (unit == "line" or indexes[-1] + 1 not in paragraphs):
                    indexes.append(indexes[-1] + 1)
            is_as_printed = all(spoken[each] == self.lines[each].text for each in indexes)
            span = self.span_of(indexes)
            if is_as_printed:
                words = paragraph.text if paragraph else self.text[span[0] : span[1]].replace("\t", ", ")
            else:
                words = ", ".join(spoken[each] for each in indexes)
            passages.append(Passage(span, words))
            index = max(indexes) + 1
        return passages

    @cached_property
    def _sources(self) -> list[Span]:
        """For each character of `searchable`, those of `text` that it stands for."""
        return [span for piece, span in _pieces(self.text) for _ in piece]

    def _spoken_lines(self) -> list[str]:
        spoken = [line.text for line in self.lines]
        if page := self.page:
            for box in page.tick_boxes:
                if (index := box.label) is not None:
                    text = spoken[index]
                    spoken[index] = (
                        tr("Ticked: {text}", text=text) if box.is_ticked else tr("Not ticked: {text}", text=text)
                    )
            for index in range(len(page.lines), len(spoken)):
                spoken[index] = tr("A code holds: “{words}”", words=spoken[index])
        return spoken

    def _line_at(self, offset: int) -> int:
        return min(bisect_right(self._starts, offset), len(self.lines)) - 1


def _shares_in(lines: Sequence[Line], index: int) -> list[tuple[float, float]]:
    """How far along its line each character begins and ends. Those of a word are taken to be equally wide."""
    line = lines[index]
    length, tokens = len(line.text), list(re.finditer(r"\S+", line.text))
    if len(tokens) != len(line.words):
        return [(place / length, (place + 1) / length) for place in range(length)]
    shares: list[tuple[float, float]] = []
    for token, word in zip(tokens, line.words, strict=True):
        along = [_within(line.corners, corner)[0] for corner in word.corners]
        is_leftward = any(unicodedata.bidirectional(each) in ("R", "AL") for each in token[0])
        start, end = sorted((min(along), max(along)), reverse=is_leftward)
        shares += [(shares[-1][1] if shares else start, start)] * (token.start() - len(shares))
        shares += pairwise(start + (end - start) * place / len(token[0]) for place in range(len(token[0]) + 1))
    return shares + [(1.0, 1.0)] * (length - len(shares))


def _stops(shares: list[tuple[float, float]]) -> list[float]:
    return [*(start for start, _ in shares), shares[-1][1] if shares else 0.0]


def _within(corners: Corners, point: Point) -> Point:
    """How far along a line, and how far down it, a point lies: from 0 to 1 inside it."""
    (left, top), (right_x, right_y), _, (low_x, low_y) = corners
    along, down, x, y = (right_x - left, right_y - top), (low_x - left, low_y - top), point[0] - left, point[1] - top
    area = along[0] * down[1] - along[1] * down[0]
    return ((x * down[1] - y * down[0]) / area, (y * along[0] - x * along[1]) / area) if area else (0.0, 0.0)


def _between(first: Point, second: Point, share: float) -> Point:
    return first[0] + (second[0] - first[0]) * share, first[1] + (second[1] - first[1]) * share


def _part(corners: Corners, start: float, end: float) -> Corners:
    top, bottom = corners[:2], (corners[3], corners[2])
    return _between(*top, start), _between(*top, end), _between(*bottom, end), _between(*bottom, start)

"""A page as rows of text that still know where each character stands, and a value found in them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import Generic, Literal, TypeVar

from desktop_vlm.language import tr
from desktop_vlm.page import Corners, Page, Point
from desktop_vlm.pipelines.values import Habits, Value, find_values, habits_of
from desktop_vlm.types import Evidence

Sureness = Literal["confirmed", "labelled", "guessed"]  # confirmed by arithmetic
V = TypeVar("V", bound=Decimal | date | str | bool, covariant=True)

LEGIBLE = 0.8  # the reader's confidence in a word's least certain character
LONGEST_LINE = 500  # characters, beyond which a line has no label: it is wider than any page

# What a reader makes of figures: letters for the digits of an amount or a date, and a space beside a decimal mark.
_MISREAD = re.compile(
    r"(?:(?<![^\W_])|(?<=RM))(?=[OoIl.,/-]*\d)"
    r"(?:[\dOoIl]{1,4}([-/.])[\dOoIl]{1,2}\1(?:[\dOoIl]{4}|[\dOoIl]{2})|[\dOoIl]{1,7}[.,][\dOoIl]{2}(?![\dO]))(?![a-z])"
)
_DIGITS = str.maketrans("OoIl", "0011")
_STRAY_SPACE = re.compile(r"(?<![\d.,/-])\d{1,6}(?:\. | [.,])\d\d(?=$| ?[A-Z*]{1,2}$)")


@dataclass(frozen=True)
class Found(Generic[V]):
    text: str  # as printed
    value: V
    page: Page
    lines: tuple[int, ...]  # indexes into the page's lines
    sureness: Sureness
    doubts: tuple[str, ...] = ()  # on whether `text` is the right print
    ambiguity: str = ""  # on whether `value` is what `text` means

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        return evidence_of(self.page, self.lines)


def evidence_of(page: Page, indexes: Iterable[int]) -> tuple[Evidence, ...]:
    lines = [page.lines[index] for index in dict.fromkeys(indexes)]
    return tuple(Evidence(line.text, line.left, line.top, line.right, line.bottom, page=page.page) for line in lines)


@dataclass(frozen=True)
class Cell:
    """A line in its row. Its place is in shares of the upright page."""

    line: int
    text: str
    start: int  # in the row's text
    left: float
    right: float
    middle: float  # from the top, as if the page were level
    height: float

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_figure(self) -> bool:
        """With no more than a currency or a tax code."""
        return bool(re.fullmatch(r"\W*(?:[A-Za-z]{1,3}\W*)?\d[\d\W]*[A-Za-z]{0,3}", self.text))

    @property
    def is_prose(self) -> bool:
        """With more words than a label has."""
        return len(re.findall(r"\b[^\W\d_]+\b", self.text)) > 6

    def overlap(self, other: "Cell") -> float:
        """The share of the narrower one that is in the other's column."""
        shared = min(self.right, other.right) - max(self.left, other.left)
        return shared / max(min(self.right - self.left, other.right - other.left), 1e-6)


@dataclass(frozen=True, eq=False)
class Row:
    """Lines that stand side by side."""

    page: Page
    cells: tuple[Cell, ...]
    habits: Habits

    @classmethod
    def of(cls, page: Page, cells: Sequence[Cell], habits: Habits) -> "Row":
        starts = accumulate((len(cell.text) + 1 for cell in cells), initial=0)
        return cls(page, tuple(replace(cell, start=start) for cell, start in zip(cells, starts, strict=False)), habits)

    @cached_property
    def text(self) -> str:
        return "\t".join(cell.text for cell in self.cells)

    @cached_property
    def values(self) -> list[Value]:
        return find_values(self.text, self.habits)

    def cell_at(self, place: int) -> Cell:
        return next((cell for cell in self.cells if place < cell.end), self.cells[-1])

    def lines_of(self, start: int, end: int) -> tuple[int, ...]:
        return tuple(cell.line for cell in self.cells if cell.start < end and start < cell.end)

    def confidence(self, start: int, end: int) -> float:
        """Of the least certain word that the span touches."""
        least = 1.0
        for cell in self.cells:
            if cell.start < end and start < cell.end:
                line = self.page.lines[cell.line]
                first, last = (len("".join(cell.text[: max(0, at - cell.start)].split())) for at in (start, end))
                place = 0
                for word in line.words or (line,):
                    if place < last and first < place + len(word.text):
                        least = min(least, word.confidence)
                    place += len(word.text)
        return least

    def doubts_on(self, start: int, end: int) -> tuple[str, ...]:
        if self.confidence(start, end) >= LEGIBLE:
            return ()
        return (tr("“{words}” is hard to read.", words=" ".join(self.text[start:end].split())),)


def rows_of(page: Page, habits: Habits | None = None) -> list[Row]:
    habits = habits or habits_of_pages([page])
    corners = [_upright(line.corners, page.rotation) for line in page.lines]
    slopes = sorted((y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1), *_ in corners if x1 - x0 > 0.2) or [0]
    rows = []
    for indexes in page.rows or [(index,) for index in range(len(page.lines))]:
        cells = []
        for index in indexes:
            text = " ".join(page.lines[index].text.split())
            xs, ys = zip(*corners[index], strict=True)
            middle, height = (sum(ys) - slopes[len(slopes) // 2] * sum(xs)) / 4, abs(ys[2] + ys[3] - ys[0] - ys[1]) / 2
            cells.append(
                Cell(index, _mended(text) if page.source == "ocr" else text, 0, min(xs), max(xs), middle, height)
            )
        if cells := [cell for cell in cells if cell.text]:
            rows.append(Row.of(page, cells, habits))
    return rows


def habits_of_pages(pages: Iterable[Page]) -> Habits:
    return habits_of("\n".join(line.text for page in pages for line in page.lines))


def ambiguity_of(value: Value) -> str:
    """A sentence that names both readings, if there are two. Brackets around an amount are taken as a minus."""
    if len(value.readings) < 2 or value.kind == "time" or value.text.endswith(")"):
        return ""
    first, second = map(str, value.readings[:2])
    if value.kind == "date":
        return tr(
            "The date {printed} could be {first} or {second} (year, month, day).",
            printed=value.text,
            first=first,
            second=second,
        )
    return tr("The figure {printed} could be {first} or {second}.", printed=value.text, first=first, second=second)


def figure_of(value: Value) -> str:
    """As printed, but without its currency."""
    before, sign, after = value.text.partition(value.currency or "\0")
    if not sign or (before[-1:].isdigit() and after.isdigit()):  # 12€50
        return value.text
    return before.strip() + (after.removeprefix(".") if sign.isalpha() else after).strip()


def _mended(text: str) -> str:
    text = _MISREAD.sub(lambda found: found[0].translate(_DIGITS), text)
    text = re.sub(r"(?<=\d)([-/ ]?)(0CT|0ct|N0V)(?=[-/ ]?\d)", lambda found: found[0].replace("0", "O"), text)
    text = re.sub(r"(?<![\d.,])(\d{1,3})([.,])(\d{3})\2(?=\d\d(?![.,]?\d))", _with_decimal_mark, text)
    return _STRAY_SPACE.sub(lambda found: found[0].replace(" ", "", 1), text)


def _with_decimal_mark(found: re.Match[str]) -> str:
    """In 1,234,50 the second mark was the other one."""
    return found[0][:-1] + ("." if found[2] == "," else ",")


def _upright(corners: Corners, rotation: int) -> list[Point]:
    points = list(corners)
    for _ in range(rotation // 90):
        points = [(1 - y, x) for x, y in points]
    return points

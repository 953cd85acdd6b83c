"""The print on a page, as values that cross every layer. Places are in shares of the picture as a viewer shows it."""

from dataclasses import dataclass, field
from typing import Literal

Point = tuple[float, float]  # x, y
Corners = tuple[Point, Point, Point, Point]  # clockwise from the print's own top left, however the page is turned


@dataclass(frozen=True)
class Placed:
    """Something on a page, with the upright box around it."""

    corners: Corners = field(kw_only=True)

    @property
    def left(self) -> float:
        return max(0.0, min(x for x, _ in self.corners))

    @property
    def top(self) -> float:
        return max(0.0, min(y for _, y in self.corners))

    @property
    def right(self) -> float:
        return min(1.0, max(x for x, _ in self.corners))

    @property
    def bottom(self) -> float:
        return min(1.0, max(y for _, y in self.corners))


def corners_of(left: float, top: float, right: float, bottom: float) -> Corners:
    return (left, top), (right, top), (right, bottom), (left, bottom)


@dataclass(frozen=True)
class Word(Placed):
    text: str
    confidence: float  # of its least certain character


@dataclass(frozen=True)
class Line(Placed):
    """A run of print on one baseline. A wide gap, as between a table's cells, ends it."""

    text: str
    confidence: float
    words: tuple[Word, ...] = ()  # one for each of `text.split()`


@dataclass(frozen=True)
class Print:
    """What the reader makes of a picture, in no particular order."""

    lines: tuple[Line, ...]
    rotation: int = 0  # 0, 90, 180 or 270: the clockwise turn that makes the page upright
    unread: tuple[Corners, ...] = ()  # lines in a script that is not installed
    pending: tuple[Corners, ...] = ()  # while it is being read: lines that have been found, and not yet read


@dataclass(frozen=True)
class Code(Placed):
    text: str
    format: str  # such as "QR Code" or "EAN-13"


@dataclass(frozen=True)
class TickBox(Placed):
    is_ticked: bool
    label: int | None  # an index into the page's lines


@dataclass(frozen=True)
class Paragraph:
    text: str
    lines: tuple[int, ...]  # indexes into the page's lines
    is_heading: bool = False


@dataclass(frozen=True)
class Table:
    cells: tuple[tuple[str, ...], ...]  # by row; all rows are as long, and an empty cell is ""
    lines: tuple[int, ...]


@dataclass(frozen=True)
class Page:
    image: str
    page: int  # from 1
    text: str
    source: Literal["text-layer", "ocr"]
    rotation: int
    lines: tuple[Line, ...]  # in reading order
    codes: tuple[Code, ...] = ()
    notices: tuple[str, ...] = ()
    blocks: tuple[Paragraph | Table, ...] = ()  # in reading order
    rows: tuple[tuple[int, ...], ...] = ()  # lines that stand side by side, as a label and its value do; top first
    tick_boxes: tuple[TickBox, ...] = ()
    has_unread_script: bool = False

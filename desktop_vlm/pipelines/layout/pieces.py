"""Runs of print in the page's frame, and the rows that they form."""

import re
from bisect import bisect, insort
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from desktop_vlm.page import Corners, Line, Paragraph, Table, Word
from desktop_vlm.pipelines.layout.characters import is_figure, is_marker, width_of
from desktop_vlm.pipelines.layout.frame import Frame, axes_of

_LEADING = 2.8  # letters' widths in the height of a line
_WIDE_GAP = 1.4  # heights between two words, beyond which they are not of one line


class Span(NamedTuple):
    """A word of a piece."""

    text: str
    left: float
    right: float


class Rule(NamedTuple):
    """A drawn line, or the edge of a shaded area: level or upright."""

    at: float
    start: float
    end: float


@dataclass(slots=True, eq=False)
class Piece:
    """A line, a tick box with no label, or a whole block that only needs its place in the order."""

    text: str
    left: float
    right: float
    middle: float
    height: float
    line: Line | None = None
    spans: Sequence[Span] = ()
    mark: str = ""  # of the tick box that it labels
    tick_box: Corners | None = None  # where that is, or it itself, in the picture
    is_askew: bool = False  # it runs across the page's lines, as a stamp in the margin does
    block: "Block | None" = None
    sources: "Sequence[Piece]" = ()  # if it was merged or cut from the page's pieces
    has_gap: bool = False  # a wide one, between those that it was merged from

    @property
    def top(self) -> float:
        return self.middle - self.height / 2

    @property
    def bottom(self) -> float:
        return self.middle + self.height / 2

    @property
    def letter_width(self) -> float:
        if not self.spans:
            return self.right - self.left
        left, right = _extent(self.spans, self.height)
        return (right - left) / (sum(width_of(span.text) + 1 for span in self.spans) - 0.5)

    @property
    def shown(self) -> str:
        return f"{self.mark} {self.text}" if self.mark else self.text


Row = list[Piece]


@dataclass
class Block:
    """A paragraph or a table, before the page's lines are numbered."""

    content: Paragraph | Table
    pieces: list[Piece] = field(default_factory=list)


def margin_share(lines: Sequence[Line], frame: Frame) -> float:
    """How much of a line's box is more than its usual leading. A detector's margins vary; its letters do not."""
    long = [line for line in lines if len(line.text) >= 5]
    if not long:
        return 0
    starts, ends, heights = axes_of(frame.to_page([line.corners for line in long]))
    letters = np.hypot(*(ends - starts).T) / [width_of(line.text) + 1 for line in long]
    return float(np.clip(1 - np.median(_LEADING * letters / heights), 0, 0.35))


def pieces_of(lines: Sequence[Line], frame: Frame, margin: float) -> list[Piece]:
    """One for each line, or more if it has wide gaps."""
    lines = [line for line in lines if line.text.strip()]
    words = [words_of(line) for line in lines]
    starts, ends, heights = axes_of(frame.to_page([line.corners for line in lines]))
    word_starts, word_ends, _ = axes_of(frame.to_page([word.corners for each in words for word in each]))
    edges = iter(np.sort([word_starts[:, 0], word_ends[:, 0]], axis=0).T.tolist())
    pieces = []
    for line, own, (x0, y0), (x1, y1), height in zip(
        lines, words, starts.tolist(), ends.tolist(), (heights * (1 - margin)).tolist(), strict=True
    ):
        spans = [Span(word.text, *next(edges)) for word in own]
        piece = Piece(" ".join(line.text.split()), *_extent(spans, height), (y0 + y1) / 2, height, line, spans)
        piece.is_askew = abs(y1 - y0) > max(0.6 * abs(x1 - x0), 1.5 * height)
        cuts = [place for place, pair in enumerate(pairwise(spans), 1) if gap(*pair) > _WIDE_GAP * height]
        pieces += split(piece, cuts, frame)
    return _parted_at_gutters(pieces, frame)


def _parted_at_gutters(pieces: Sequence[Piece], frame: Frame) -> list[Piece]:
    """The reader may run on across a narrow gutter. That shows as a wider space where the lines near it start."""
    spaces = sorted(space for piece in pieces for space in _spaces(piece))
    usual = min(spaces[len(spaces) // 2], 0.55) if spaces else 0
    wide = {piece: _wide_spaces(piece, usual) for piece in pieces}
    starts = sorted(
        (piece.middle, piece.spans[place].left, piece.spans[place].right)
        for piece in pieces
        for place in (0, *wide[piece])
    )

    def is_in_line(span: Span, piece: Piece) -> bool:
        first, last = (bisect(starts, (piece.middle + reach * piece.height,)) for reach in (-4, 4))
        near = [(left, right) for middle, left, right in starts[first:last] if middle != piece.middle]
        by_end = sum(abs(right - span.right) < 0.3 * piece.height for _, right in near) * is_figure(span.text)
        return max(sum(abs(left - span.left) < 0.3 * piece.height for left, _ in near), by_end) >= 2

    return [
        part
        for piece in pieces
        for part in split(piece, [place for place in wide[piece] if is_in_line(piece.spans[place], piece)], frame)
    ]


def _spaces(piece: Piece) -> list[float]:
    return [gap(*pair) / piece.height for pair in pairwise(piece.spans)]


def _wide_spaces(piece: Piece, usual: float) -> list[int]:
    """Wider than the page's usual space, and than the line's own, which justification stretches."""
    spaces = _spaces(piece)
    own = sorted(spaces)[(len(spaces) - 1) // 2] if len(spaces) > 1 else usual
    least = min(max(1.45 * own, 1.5 * usual, 0.45), 1)
    return [place for place, width in enumerate(spaces, 1) if width > least]


def words_of(line: Line) -> Sequence[Word]:
    """Its words, spread evenly along it if it does not say where they are."""
    if [word.text for word in line.words] == line.text.split():
        return line.words
    count = len(line.text)
    return [
        Word(found[0], line.confidence, corners=part_of(line.corners, found.start() / count, found.end() / count))
        for found in re.finditer(r"\S+", line.text)
    ]


def part_of(corners: Corners, start: float, end: float) -> Corners:
    def between(first: int, last: int, share: float) -> tuple[float, float]:
        (x0, y0), (x1, y1) = corners[first], corners[last]
        return x0 + (x1 - x0) * share, y0 + (y1 - y0) * share

    return between(0, 1, start), between(0, 1, end), between(3, 2, end), between(3, 2, start)


def line_of(words: Sequence[Word], confidence: float) -> Line:
    """Some of a line's words, which may run in either direction along it."""
    (x0, y0), (x1, y1) = words[0].corners[:2]
    along = sorted(words, key=lambda word: word.corners[0][0] * (x1 - x0) + word.corners[0][1] * (y1 - y0))
    corners = (along[0].corners[0], along[-1].corners[1], along[-1].corners[2], along[0].corners[3])
    return Line(" ".join(word.text for word in words), confidence, tuple(words), corners=corners)


def split(piece: Piece, cuts: Sequence[int], frame: Frame) -> list[Piece]:
    """Cut a line before each of these words."""
    if not cuts or not piece.line:
        return [piece]
    words = words_of(piece.line)
    return [
        with_words(piece, words[start:end], piece.spans[start:end], frame)
        for start, end in pairwise([0, *cuts, len(words)])
    ]


def with_words(piece: Piece, words: Sequence[Word], spans: Sequence[Span], frame: Frame) -> Piece:
    """A line of its own, from some of a line's words."""
    assert piece.line
    line = line_of(words, piece.line.confidence)
    middle = float(frame.to_page([line.corners])[0, :, 1].mean())
    left, right = _extent(spans, piece.height)
    return Piece(line.text, left, right, middle, piece.height, line, spans, is_askew=piece.is_askew)


def fragments(piece: Piece, cuts: Sequence[int]) -> list[Piece]:
    """As `split`, for the cells of a table: the page keeps the line whole."""
    if not cuts:
        return [piece]
    parts = []
    for start, end in pairwise([0, *cuts, len(piece.spans)]):
        spans = piece.spans[start:end]
        left, right = _extent(spans, piece.height)
        text, mark = " ".join(span.text for span in spans), "" if start else piece.mark
        parts.append(
            replace(piece, text=text, left=left, right=right, spans=spans, mark=mark, sources=piece.sources or [piece])
        )
    return parts


def _extent(spans: Sequence[Span], height: float) -> tuple[float, float]:
    return min(span.left for span in spans) - 0.1 * height, max(span.right for span in spans) + 0.1 * height


def merged(row: Row) -> Piece:
    if len(row) == 1:
        return row[0]
    longest = max(row, key=lambda piece: piece.right - piece.left)
    words = row[1:] if is_marker(row[0].text) else row
    return replace(
        longest,
        text=" ".join([row[0].text, *(piece.shown for piece in row[1:])]),
        left=row[0].left,
        right=max(piece.right for piece in row),
        mark=row[0].mark,
        sources=[source for piece in row for source in piece.sources or [piece]],
        has_gap=any(gap(*pair) > (0.5 if is_figure(pair[1].text) else 2) * longest.height for pair in pairwise(words)),
    )


def gap(one: Span | Piece, other: Span | Piece) -> float:
    """Negative if one is above the other."""
    return max(one.left, other.left) - min(one.right, other.right)


def usual_height(pieces: Iterable[Piece]) -> float:
    return median([piece.height for piece in pieces if not piece.block] or [1.0])


def middle_of(row: Row) -> float:
    return sum(piece.middle for piece in row) / len(row)


def rows_of(pieces: Iterable[Piece]) -> list[Row]:
    """Pieces that share a baseline: top first, and each row from left to right."""
    ordered = sorted(pieces, key=lambda piece: (piece.top if piece.block else piece.middle, piece.left))
    rows: list[Row] = []
    for place, piece in enumerate(ordered):
        if rows and _belongs(piece, rows[-1], ordered[place + 1 : place + 4]):
            insort(rows[-1], piece, key=lambda each: each.left)
        else:
            rows.append([piece])
    return rows


def _neighbours(piece: Piece, row: Row) -> Row:
    place = bisect(row, piece.left, key=lambda each: each.left)
    return row[max(place - 1, 0) : place + 1]


def _is_under(piece: Piece, other: Piece) -> bool:
    """Boxes of neighbours on a row may overlap a little too."""
    shortest = min(piece.right - piece.left, other.right - other.left)
    return -gap(piece, other) > min(0.6 * shortest, 1.5 * piece.height)


def _belongs(piece: Piece, row: Row, following: Sequence[Piece]) -> bool:
    neighbours = _neighbours(piece, row)
    if piece.block or row[0].block or any(_is_under(piece, other) for other in neighbours):
        return False
    nearest = min(neighbours, key=lambda other: gap(piece, other))
    drop = piece.middle - nearest.middle
    if drop > 0.25 * (piece.height + nearest.height) or drop > 0.8 * min(piece.height, nearest.height):
        return False
    # Between two rows, as on a curled receipt, it goes with the nearer.
    return not any(
        later.middle - piece.middle < drop and _is_under(later, nearest) and not _is_under(later, piece)
        for later in following
    )

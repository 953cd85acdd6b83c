"""Reading order: which stretches of a page stand in columns, to be read one after the other.

A strip of white between two stacks of lines may as well part labels from their values, or a table's columns. So each
such gutter is judged by what stands on its two sides.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from statistics import median

import numpy as np

from desktop_vlm.pipelines.layout import wording
from desktop_vlm.pipelines.layout.paragraphs import PROSE_WIDTH, groups_of, items_of
from desktop_vlm.pipelines.layout.pieces import Piece, Row, merged, rows_of, usual_height

_MOST_BINS = 1500
_MOST_GUTTERS = 500  # that are judged, of the tallest; a map has thousands
_DEEPEST = 24  # columns within columns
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


@dataclass(frozen=True)
class _Stretch:
    """Some rows, and those of their lines that stand next to a gutter."""

    start: int
    end: int
    left: list[Piece]
    right: list[Piece]

    @property
    def has_both(self) -> bool:
        return bool(self.left and self.right)


def flows_of(pieces: Sequence[Piece], depth: int = 0) -> Iterator[list[Row]]:
    """The page in reading order, as runs of rows that are each read from top to bottom."""
    rows, height = rows_of(pieces), usual_height(pieces)
    found: list[tuple[int, int, float]] = []
    is_taken = np.zeros(len(rows), bool)
    for start, end, x in islice(_gutters(rows, height), _MOST_GUTTERS) if len(rows) > 1 and depth < _DEEPEST else ():
        if not is_taken[start:end].all():
            for first, last in _in_columns(rows, start, end, x, height):
                if not is_taken[first:last].any():
                    is_taken[first:last] = True
                    found.append((first, last, x))
    done = 0
    for start, end, x in sorted(found):
        if done < start:
            yield rows[done:start]
        for is_left in (True, False):
            yield from flows_of([p for row in rows[start:end] for p in row if _is_left(p, x) == is_left], depth + 1)
        done = end
    if done < len(rows):
        yield rows[done:]


def _is_left(piece: Piece, x: float) -> bool:
    return piece.left + piece.right < 2 * x


def _gutters(rows: Sequence[Row], height: float) -> Iterator[tuple[int, int, float]]:
    """The first row, the end and the x of each upright strip of white with print on both sides; tallest first."""
    places, lefts, rights = np.array([(place, p.left, p.right) for place, row in enumerate(rows) for p in row]).T
    origin, step = lefts.min(), max(height / 5, (rights.max() - lefts.min()) / _MOST_BINS)
    margin = np.minimum(0.1 * height, (rights - lefts) / 2)
    firsts, ends = (((edges - origin) / step).astype(int) for edges in (lefts + margin, rights - margin + step))
    begun, ended = np.zeros((2, len(rows), ends.max() + 1), np.int16)
    np.add.at(begun, (places.astype(int), firsts), 1)
    np.add.at(ended, (places.astype(int), ends), 1)
    begun, ended = begun.cumsum(axis=1, dtype=np.int16), ended.cumsum(axis=1, dtype=np.int16)
    bins, edges = np.nonzero(np.diff((begun == ended).T, axis=1, prepend=False, append=False))
    bins, starts, stops = bins[::2], edges[::2], edges[1::2]
    on_left, with_left, with_right = (
        np.pad(each.cumsum(axis=0, dtype=np.int32), ((1, 0), (0, 0)))
        for each in (ended, ended > 0, begun < begun[:, -1:])
    )
    counts = [each[stops, bins] - each[starts, bins] for each in (with_left, with_right)]
    chosen = np.flatnonzero((np.minimum(*counts) >= 1) & (np.maximum(*counts) >= 2))
    chosen = chosen[np.lexsort(((starts - stops)[chosen], -np.minimum(*counts)[chosen]))]
    tried: list[list[tuple[int, int]]] = [[] for _ in rows]  # for each row: the end and the bin of its gutters
    for start, end, at in zip(starts[chosen].tolist(), stops[chosen].tolist(), bins[chosen].tolist(), strict=True):
        parted = on_left[end] - on_left[start]
        if not any(end <= stop and parted[other] == parted[at] for stop, other in tried[start]):
            for place in range(start, end):
                tried[place].append((end, at))
            yield start, end, origin + (at + 0.5) * step


def _in_columns(rows: Sequence[Row], start: int, end: int, x: float, height: float) -> Iterator[tuple[int, int]]:
    """The stretches along a gutter whose two sides are read one after the other."""
    parts = _parts(rows, start, end, x, height)
    if len(parts) > 1 and end < len(rows) and not parts[-1].has_both and not rows[end][0].block:
        is_start_of_next = rows[end][0].middle - rows[end - 1][0].middle < 1.4 * height
        parts = parts[: len(parts) - is_start_of_next]
    apart = [
        (part.has_both
        and (_is_address_block(part, height) or _are_paired(part, height)))
        or _is_heading(parts, place, height)
        for place, part in enumerate(parts)
    ]
    for is_apart, group in groupby(zip(apart, parts, strict=True), key=lambda each: each[0]):
        own = [part for _, part in group]
        if is_apart:
            yield from ((part.start, part.end) for part in own if part.has_both and _is_address_block(part, height))
        elif own := _trimmed(own, height):
            left, right = [line for part in own for line in part.left], [line for part in own for line in part.right]
            if _are_columns(whole := _Stretch(own[0].start, own[-1].end, left, right), height):
                yield whole.start, whole.end


def _parts(rows: Sequence[Row], start: int, end: int, x: float, height: float) -> list[_Stretch]:
    """Cut wherever a band of white crosses both sides."""
    left, right = (_beside(rows[start:end], x, is_left, height) for is_left in (True, False))
    middles = ([line.middle for line in side if line] for side in (left, right))
    pitches = sorted(lower - upper for each in middles for upper, lower in pairwise(each)) or [height]
    band = min(max(1.4 * pitches[len(pitches) // 3], 1.3 * height), 3 * height) - height
    cuts, reach = [], -np.inf
    for place, row in enumerate(rows[start:end]):
        if min(piece.top if piece.block else piece.middle - height / 2 for piece in row) - reach > band:
            cuts.append(place)
        reach = max(reach, *(piece.bottom if piece.block else piece.middle + height / 2 for piece in row))
    return [
        _Stretch(start + first, start + last, [*filter(None, left[first:last])], [*filter(None, right[first:last])])
        for first, last in pairwise([*cuts, end - start])
    ]


def _beside(rows: Sequence[Row], x: float, is_left: bool, height: float) -> list[Piece | None]:
    """For each row, what it has in the nearest stack of lines on one side."""
    sides = []
    for row in rows:
        place = bisect(row, 2 * x, key=lambda piece: piece.left + piece.right)
        sides.append(row[max(place - 4, 0) : place] if is_left else row[place : place + 4])

    def span(piece: Piece) -> tuple[float, float]:
        return (x - piece.right, x - piece.left) if is_left else (piece.left - x, piece.right - x)

    spans = sorted(span(piece) for side in sides for piece in side)
    nearest, reach = spans[0] if spans else (0, 0)
    for near, far in spans:
        if near > reach + (1.5 * height if reach - nearest < 1.5 * height else 0):  # a list's bullets are no stack
            break
        reach = max(reach, far)
    return [merged(own) if (own := [p for p in side if span(p)[1] <= reach]) else None for side in sides]


def _trimmed(parts: list[_Stretch], height: float) -> list[_Stretch]:
    """Without the headers, footers and ends of paragraphs that only happen to stay clear of the gutter."""

    def is_aside(part: _Stretch, inner: _Stretch) -> bool:
        lines, others = part.left + part.right, inner.left + inner.right
        space = max(min(p.top for p in a) - max(p.bottom for p in b) for a, b in ((lines, others), (others, lines)))
        return max(len(part.left), len(part.right)) <= 2 and space > 2.2 * height

    parts = [part for part in parts if part.left or part.right]
    while len(parts) > 1 and (
        not parts[0].right or (not parts[0].left and len(parts[0].right) <= 2) or is_aside(parts[0], parts[1])
    ):
        parts = parts[1:]
    both = max((place for place, part in enumerate(parts) if part.has_both), default=None)
    if both is not None and abs(parts[both].left[-1].middle - parts[both].right[-1].middle) < 0.5 * height:
        # Columns that end level have ended, unless prose goes on.
        rest = parts[both + 1 :]
        if not any(part.right or any(len(item) > 1 for item in items_of(part.left)) for part in rest):
            parts = parts[: both + 1]
    while len(parts) > 1:
        last = parts[-1]
        is_stray = not last.right and len(last.left) == 1 and not wording.ends_sentence(last.left[0].text)
        if not (is_stray or is_aside(last, parts[-2])):
            break
        parts = parts[:-1]
    return parts if any(part.has_both for part in parts) else []


def _is_heading(parts: Sequence[_Stretch], place: int, height: float) -> bool:
    """Of the columns that start afresh below it, though too short to cross their gutter."""
    lines = parts[place].left + parts[place].right
    if not 0 < place < len(parts) - 1 or len(lines) != 1 or wording.ends_sentence(lines[0].text):
        return False
    before, after = parts[place - 1], parts[place + 1]
    if not after.has_both or abs(after.left[0].middle - after.right[0].middle) > 0.6 * height:
        return False
    return lines[0].height > 1.3 * height or (before.has_both and min(len(after.left), len(after.right)) >= 2)


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / max(len(flags), 1)


def _offsets(part: _Stretch) -> list[float]:
    """From each line of the side that has fewer to the nearest line across the gutter."""
    few, many = sorted((part.left, part.right), key=len)
    middles = [line.middle for line in many]
    offsets = []
    for line in few:
        place = bisect(middles, line.middle)
        offsets.append(min((line.middle - other for other in middles[max(place - 1, 0) : place + 1]), key=abs))
    return offsets


def _are_paired(part: _Stretch, height: float) -> bool:
    """As labels are with their values, and a table's cells with its figures."""
    if any(line.block for line in part.left + part.right):
        return False
    if _share([abs(offset) < 0.55 * height for offset in _offsets(part)]) < 0.6:
        return False
    for side, other in ((part.left, part.right), (part.right, part.left)):
        if sum(not wording.is_figure(line.text) for line in side) < len(side) - 1 and _is_mid_sentence(
            side, other, height
        ):
            return False  # a table in one column, and prose in the next
    left, right = ([wording.is_label(line.text) for line in side] for side in (part.left, part.right))
    has_labels = _share(left) >= 0.5 and _share(right) < 0.5
    return has_labels or any(
        _share([wording.is_figure(line.text) or not line.line for line in side]) > 0.55
        for side in (part.left, part.right)
    )


def _is_mid_sentence(lines: Sequence[Piece], other: Sequence[Piece], height: float) -> bool:
    """Most of these lines stand across from the later lines of a paragraph."""
    later = [line.middle for item in items_of(other) for line in item[1:] if len(item) > 2]
    return (
        _share(
            [bisect(later, each.middle - 0.7 * height) < bisect(later, each.middle + 0.7 * height) for each in lines]
        )
        > 0.6
        and len(later) < 1.5 * len(lines) + 2
    )


def _is_address(lines: Sequence[Piece]) -> bool:
    if not 2 <= len(lines) <= 9 or any(wording.is_label(line.text) or len(line.text) > 50 for line in lines[1:]):
        return False
    streets, *others = (sum(bool(each.search(line.text)) for line in lines) for each in (_STREET, _POSTCODE, _EMAIL))
    return bool(streets or any(others)) and streets <= 1 + (len(lines) > 3) and max(others) <= 1


def _is_address_block(part: _Stretch, height: float) -> bool:
    """An address on the right alone may be a form's value."""
    if len(part.right) > 2 and all(wording.is_figure(line.text) for line in part.right[1:]):
        return False
    if sum(bool(_AMOUNT.search(line.text)) for line in part.right) > 1:
        return False
    are_headed = wording.is_label(part.left[0].text) and wording.is_label(part.right[0].text)
    is_out_of_step = _share([abs(offset) < 0.25 * height for offset in _offsets(part)]) <= 0.5 and len(part.left) > 1
    return _is_address(part.left) or ((are_headed or is_out_of_step) and _is_address(part.right))


def _are_columns(part: _Stretch, height: float) -> bool:
    sides = (part.left, part.right)
    if any(line.block for line in part.left + part.right):
        return True
    offsets = _offsets(part)
    if len(offsets) < 2 or sum(abs(offset) < 0.9 * height for offset in offsets) < min(
        len(offsets) / 2, 3
    ):  # as in a chat
        return False
    if _are_paired(part, height):
        return False
    groups = [groups_of(side) for side in sides]
    items = [[item for group in each for item in items_of(group)] for each in groups]
    has_sentences = [any(len(item) > 3 or wording.ends_sentence(item[-1].text) for item in each) for each in items]
    wrapped = [
        [line for item in each if has and len(item) > 1 for line in item]
        for each, has in zip(items, has_sentences, strict=True)
    ]
    widths = [max((wording.width_of(line.text) for line in each), default=0) for each in wrapped]
    is_prose = [
        len(each) >= min(len(side) / 2, 4) and width >= PROSE_WIDTH - 6
        for each, side, width in zip(wrapped, sides, widths, strict=True)
    ]
    meetings = _meetings(groups[0], items[1], height) + _meetings(groups[1], items[0], height)
    in_step, out_of_step = meetings.count(True), meetings.count(False)
    if all(is_prose) and min(widths) >= PROSE_WIDTH - 4:
        has_header = all(len(each[0]) == 1 for each in items) and min(map(len, items)) >= 3
        is_brief = min(max(map(len, each)) for each in items) <= 3
        return not (has_header and is_brief and in_step > 3 * out_of_step)
    names = [line.text.casefold() for line in part.left + part.right]
    if len(offsets) >= 4 and all(one <= other and other[:1].isalpha() for one, other in pairwise(names)):  # an index
        return True
    is_list = [_share([wording.is_item(item[0].text) for item in each]) > 0.6 for each in items]
    if is_list[1] and (is_list[0] or (len(part.left) >= 3 and len(groups[0]) <= 2 and len(items[0]) > len(items[1]))):
        return True
    if any(is_prose) or max(map(len, wrapped)) >= 6:
        return out_of_step >= in_step and max(map(len, wrapped)) >= 3
    level = median(offsets)  # a curled page shifts all values alike
    is_adrift = _share([abs(offset - level) < 0.2 * height for offset in offsets]) < 0.5
    has_amounts = _share([wording.is_figure(line.text) for line in part.right]) > 0.4
    return (
        len(offsets) >= 4
        and is_adrift
        and out_of_step >= in_step
        and not has_amounts
        and not _are_centred(items, height)
    )


def _are_centred(items: Sequence[Sequence[Sequence[Piece]]], height: float) -> bool:
    """As a table's cells may be on their row, however many lines each has."""
    few, many = sorted(([(item[0].middle + item[-1].middle) / 2 for item in each] for each in items), key=len)
    return _share([bisect(many, each - 0.2 * height) < bisect(many, each + 0.2 * height) for each in few]) > 0.6


def _meetings(groups: Sequence[Sequence[Piece]], items: Sequence[Sequence[Piece]], height: float) -> list[bool]:
    """For each fresh start on one side that has print across from it, whether that starts afresh too."""
    tops = [item[0].middle - 0.7 * height for item in items]
    meetings = []
    for group in groups[1 + (len(groups[0]) == 1 and len(groups) > 1 and len(groups[1]) > 3) :]:  # not a heading's end
        item = items[max(bisect(tops, group[0].middle) - 1, 0)]
        first, last = group[0].middle - item[0].middle, group[-1].middle - item[-1].middle
        if first > -0.7 * height and group[0].middle < item[-1].middle + 0.7 * height:
            meetings.append(min(abs(first), abs(first + last) / 2) < 0.25 * height)
    return meetings

"""Reading order: which stretches of a page stand in columns, to be read one after the other.

A strip of white between two stacks of lines may as well part labels from their values, or a table's columns. So each
such gutter is judged by what stands on its two sides.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise
from statistics import median

import numpy as np

from desktop_vlm.pipelines.layout import characters
from desktop_vlm.pipelines.layout.gutters import Stretch, find_gutters, stretches_along
from desktop_vlm.pipelines.layout.paragraphs import PROSE_WIDTH, groups_of, items_of
from desktop_vlm.pipelines.layout.pieces import Piece, Row, rows_of, usual_height

_MOST_GUTTERS = 500  # that are judged, of the tallest; a map has thousands
_DEEPEST = 24  # columns within columns


def flows_of(pieces: Sequence[Piece], depth: int = 0) -> Iterator[list[Row]]:
    """The page in reading order, as runs of rows that are each read from top to bottom."""
    rows, height = rows_of(pieces), usual_height(pieces)
    found: list[tuple[int, int, float]] = []
    is_taken = np.zeros(len(rows), bool)
    gutters = find_gutters(rows, height) if len(rows) > 1 and depth < _DEEPEST else ()
    for start, end, x in islice(gutters, _MOST_GUTTERS):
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


def _in_columns(rows: Sequence[Row], start: int, end: int, x: float, height: float) -> Iterator[tuple[int, int]]:
    """The stretches along a gutter whose two sides are read one after the other."""
    parts = stretches_along(rows, start, end, x, height)
    if len(parts) > 1 and end < len(rows) and not parts[-1].has_both and not rows[end][0].block:
        is_start_of_next = rows[end][0].middle - rows[end - 1][0].middle < 1.4 * height
        parts = parts[: len(parts) - is_start_of_next]

    def is_apart(place: int) -> bool:
        part = parts[place]
        if part.has_both:
            return _is_address_block(part, height) or _are_paired(part, height)
        return _is_heading(parts, place, height)

    for are_apart, places in groupby(range(len(parts)), is_apart):
        own = [parts[place] for place in places]
        if not are_apart and (kept := _trimmed(own, height)):
            left = [line for part in kept for line in part.left if not line.block]
            right = [line for part in kept for line in part.right if not line.block]
            if left and right and _are_columns(Stretch(kept[0].start, kept[-1].end, left, right), height):
                yield kept[0].start, kept[-1].end
                continue
        for part in own:
            if part.has_both and (part.has_block or _is_address_block(part, height)):
                yield part.start, part.end


def _trimmed(parts: list[Stretch], height: float) -> list[Stretch]:
    """Without the headers, footers and ends of paragraphs that only happen to stay clear of the gutter."""

    def is_aside(part: Stretch, inner: Stretch) -> bool:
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
        is_stray = not last.right and len(last.left) == 1 and not characters.ends_sentence(last.left[0].text)
        if not (is_stray or is_aside(last, parts[-2])):
            break
        parts = parts[:-1]
    return parts if any(part.has_both for part in parts) else []


def _is_heading(parts: Sequence[Stretch], place: int, height: float) -> bool:
    """Of the columns that start afresh below it, though too short to cross their gutter."""
    lines = parts[place].left + parts[place].right
    if not 0 < place < len(parts) - 1 or len(lines) != 1 or characters.ends_sentence(lines[0].text):
        return False
    before, after = parts[place - 1], parts[place + 1]
    if not after.has_both or abs(after.left[0].middle - after.right[0].middle) > 0.6 * height:
        return False
    return lines[0].height > 1.3 * height or (before.has_both and min(len(after.left), len(after.right)) >= 2)


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / max(len(flags), 1)


def _offsets(part: Stretch) -> list[float]:
    """From each line of the side that has fewer to the nearest line across the gutter."""
    few, many = sorted((part.left, part.right), key=len)
    middles = [line.middle for line in many]
    offsets = []
    for line in few:
        place = bisect(middles, line.middle)
        offsets.append(min((line.middle - other for other in middles[max(place - 1, 0) : place + 1]), key=abs))
    return offsets


def _are_paired(part: Stretch, height: float) -> bool:
    """As labels are with their values, and a table's cells with its figures."""
    if part.has_block or _share([abs(offset) < 0.55 * height for offset in _offsets(part)]) < 0.6:
        return False
    for side, other in ((part.left, part.right), (part.right, part.left)):
        if _share([characters.is_figure(line.text) or not line.line for line in side]) > 0.55:
            return len(side) < 2 or not _is_mid_sentence(side, other, height)  # else a table beside prose
    left, right = (_share([characters.is_label(line.text) for line in side]) for side in (part.left, part.right))
    return left >= 0.5 > right


def _is_mid_sentence(lines: Sequence[Piece], other: Sequence[Piece], height: float) -> bool:
    """Most of these lines stand across from the later lines of a paragraph, and most of those have one."""
    later = [line.middle for item in items_of(other) if len(item) > 2 for line in item[1:]]
    return len(later) < 1.5 * len(lines) + 2 and _share_near([line.middle for line in lines], later, 0.7 * height) > 0.6


def _share_near(places: Sequence[float], others: Sequence[float], reach: float) -> float:
    return _share([bisect(others, place - reach) < bisect(others, place + reach) for place in places])


def _is_address_block(part: Stretch, height: float) -> bool:
    """An address on the right alone may be a form's value."""
    left, right = ([line.text for line in side] for side in (part.left, part.right))
    if (len(right) > 2 and all(map(characters.is_figure, right[1:]))) or sum(map(characters.is_amount, right)) > 1:
        return False
    are_headed = characters.is_label(left[0]) and characters.is_label(right[0])
    is_out_of_step = len(left) > 1 and _share([abs(offset) < 0.25 * height for offset in _offsets(part)]) <= 0.5
    return characters.is_address(left) or ((are_headed or is_out_of_step) and characters.is_address(right))


def _are_columns(part: Stretch, height: float) -> bool:
    offsets = _offsets(part)
    is_in_turns = sum(abs(offset) < 0.9 * height for offset in offsets) < min(len(offsets) / 2, 3)  # as a chat is
    if len(offsets) < 2 or is_in_turns or _are_paired(part, height):
        return False
    sides = left, right = _Side(part.left), _Side(part.right)
    meetings = _meetings(left.groups, right.items, height) + _meetings(right.groups, left.items, height)
    in_step, out_of_step = meetings.count(True), meetings.count(False)
    if all(side.is_prose(PROSE_WIDTH - 4) for side in sides):
        has_header = all(len(side.items[0]) == 1 and len(side.items) >= 3 for side in sides)
        is_brief = any(max(map(len, side.items)) <= 3 for side in sides)
        return not (has_header and is_brief and in_step > 3 * out_of_step)  # which are a table's wrapped cells
    names = [line.text.casefold() for line in part.left + part.right]
    is_index = len(offsets) >= 4 and all(one <= other and other[:1].isalpha() for one, other in pairwise(names))
    is_own_list = len(part.left) >= 3 and len(left.groups) <= 2 and len(left.items) > len(right.items)
    are_sentences = all(_share([item[-1].text.endswith(".") for item in side.items]) > 0.7 for side in sides)
    if (
        is_index
        or (are_sentences and len(offsets) >= 3 and not in_step)
        or (right.is_list and (left.is_list or is_own_list))
    ):
        return True
    most_wrapped = max(len(side.wrapped) for side in sides)
    if most_wrapped >= 6 or any(side.is_prose(PROSE_WIDTH - 6) for side in sides):  # a sidebar
        return out_of_step >= in_step and most_wrapped >= 3
    # Two lists are known only by their own line spacing. A curled page shifts all of a form's values alike.
    level = median(offsets)
    is_adrift = _share([abs(offset - level) < 0.2 * height for offset in offsets]) < 0.5
    few, many = sorted(([(item[0].middle + item[-1].middle) / 2 for item in side.items] for side in sides), key=len)
    are_cells = (
        _share_near(few, many, 0.2 * height) > 0.6 or _share([characters.is_figure(p.text) for p in part.right]) > 0.4
    )
    return len(offsets) >= 4 and is_adrift and out_of_step >= in_step and not are_cells


class _Side:
    """The lines on one side of a gutter, as paragraphs."""

    def __init__(self, lines: Sequence[Piece]) -> None:
        self.groups = groups_of(lines)
        self.items = [item for group in self.groups for item in items_of(group)]
        has_sentences = any(len(item) > 3 or characters.ends_sentence(item[-1].text) for item in self.items)
        self.wrapped = [line for item in self.items if has_sentences and len(item) > 1 for line in item]
        self.is_list = _share([characters.is_item(item[0].text) for item in self.items]) > 0.6

    def is_prose(self, least_width: int) -> bool:
        is_wide = any(characters.width_of(line.text) >= least_width for line in self.wrapped)
        return is_wide and len(self.wrapped) >= min(sum(map(len, self.items)) / 2, 4)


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

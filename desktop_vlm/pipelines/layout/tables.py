"""Tables that are found by how their cells line up, and cells that wrap."""

from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from operator import or_
from statistics import median

from desktop_vlm.page import Paragraph, Table
from desktop_vlm.pipelines.layout import characters
from desktop_vlm.pipelines.layout.pieces import Block, Piece, Row, Rule, fragments, gap, merged, middle_of, usual_height

Cells = list[Piece | None]  # what one row of print has in each column

_MOST_ALONE = 6  # rows of one cell in a run


@dataclass(frozen=True)
class _Column:
    left: float
    right: float
    rows: int  # a bit for each row that has a cell in it


def find_tables(rows: Sequence[Row], rules: Sequence[Rule]) -> Iterator[tuple[int, int, Block]]:
    """Each with its first row and its end. A table grows from its fullest row, up and down, while rows fit it."""
    is_free = [not row[0].block for row in rows]
    is_seed = [len(row) > 1 and not _is_list_item(row) for row in rows]
    for seed in sorted(range(len(rows)), key=lambda place: -len(rows[place])):
        if not (is_free[seed] and is_seed[seed]):
            continue
        height = usual_height(rows[seed])
        columns: list[_Column] = []
        _widen(columns, rows[seed], seed, height)
        fitted = {seed: rows[seed]}
        for step in (-1, 1):
            _grow(rows, is_free, seed, step, columns, fitted, height)
        start, end = min(fitted), max(fitted) + 1
        is_seed[start:end] = [False] * (end - start)
        printed = _in_columns([fitted[place] for place in range(start, end)], height)
        groups = rows_of_cells(printed, [rule.at for rule in rules if _spans(rule, columns)], height)
        while len(groups) > 1 and _filled(groups[0]) < 2:
            start += len(groups.pop(0))
        while len(groups) > 1 and _is_stray(groups, height):
            end -= len(groups.pop())
        if content := _content(cell_texts(groups), end - start):
            is_free[start:end] = [False] * (end - start)
            yield start, end, Block(content, in_cell_order(groups))


def rows_of_cells(printed: Sequence[Cells], rules: Sequence[float], height: float) -> list[list[Cells]]:
    """Rows of print, grouped into the table's rows. `rules` are the heights of the lines that are drawn across it."""
    middles = [middle_of([*filter(None, cells)]) for cells in printed]
    pitches = [lower - upper for upper, lower in pairwise(middles)]
    is_ruled_off = [bisect(rules, upper) < bisect(rules, lower) for upper, lower in pairwise(middles)]
    widths = [
        max((cell.right - cell.left for cell in column if cell), default=0) for column in zip(*printed, strict=True)
    ]
    could_wrap = [_could_wrap(upper, lower, widths) for upper, lower in pairwise(printed)]
    has_rules = sum(is_ruled_off) >= max(3, len(printed) / 4)
    between_rows = [pitch for pitch, could in zip(pitches, could_wrap, strict=True) if not could]
    usual = median(between_rows) if len(between_rows) > 1 else sorted(pitches or [0])[len(pitches) * 3 // 4]
    groups = [[printed[0]]]
    for place, cells in enumerate(printed[1:]):
        pitch, group = pitches[place], groups[-1]
        is_row = place > 0 and all(cells) and not any(cell and characters.starts_small(cell.text) for cell in cells)
        is_tight = pitch < 0.82 * usual and pitch < 1.5 * height and not (is_row and all(printed[place]))
        is_partial = not all(cells) and sum(map(bool, cells)) < max(sum(map(bool, each)) for each in group)
        runs_on = is_partial and pitch < min(1.1 * usual, 1.8 * height) and _runs_on(printed[place], cells)
        is_enclosed = has_rules and middles[place + 1] < rules[-1] and pitch < 1.6 * height
        is_wrapped = is_enclosed or (could_wrap[place] and (is_tight or runs_on))
        if is_ruled_off[place] or not is_wrapped or any(_stacks_figures(each, cells) for each in group):
            groups.append([])
        groups[-1].append(cells)
    return groups


def cell_texts(groups: Sequence[Sequence[Cells]]) -> tuple[tuple[str, ...], ...]:
    return tuple(
        tuple(characters.unwrapped(cell.shown for cell in column if cell) for column in zip(*group, strict=True))
        for group in groups
    )


def in_cell_order(groups: Sequence[Sequence[Cells]]) -> list[Piece]:
    cells = (cell for group in groups for column in zip(*group, strict=True) for cell in column if cell)
    return list(dict.fromkeys(piece for cell in cells for piece in cell.sources or [cell]))


def _content(cells: tuple[tuple[str, ...], ...], printed_rows: int) -> Table | Paragraph | None:
    columns = [column for column in zip(*cells, strict=True) if any(column)]
    cells = tuple(zip(*columns, strict=True))
    if len(cells) == 1:  # a label with a wrapped value
        return Paragraph(" ".join(cells[0]), ()) if printed_rows > 1 else None
    full = sum(sum(map(bool, row)) > 1 for row in cells)
    is_dense = sum(bool(cell) for row in cells for cell in row) >= 0.45 * len(cells) * len(columns)
    is_headed = all(cells[0][1:]) and full >= 3
    return Table(cells, ()) if full >= 2 and (is_dense or is_headed) else None


def _is_list_item(row: Row) -> bool:
    return len(row) == 2 and characters.is_marker(row[0].text) and gap(*row) < 3 * row[1].height and bool(row[0].line)


def _spans(rule: Rule, columns: Sequence[_Column]) -> bool:
    left, right = columns[0].left, columns[-1].right
    return min(rule.end, right) - max(rule.start, left) > 0.8 * (right - left)


def _grow(
    rows: Sequence[Row],
    is_free: Sequence[bool],
    seed: int,
    step: int,
    columns: list[_Column],
    fitted: dict[int, Row],
    height: float,
) -> None:
    place, alone, widest = seed + step, 0, 0.0
    while 0 <= place < len(rows) and is_free[place] and not _is_list_item(rows[place]):
        pitch = abs(middle_of(rows[place]) - middle_of(rows[place - step]))
        if pitch > (max(2.3 * widest, 2.6 * height) if widest else 4 * height) or pitch > 6 * height:
            return
        first, letter = rows[place][0], median(piece.letter_width for piece in rows[seed])
        is_heading = (
            len(rows[place]) == 1
            and first.height > 1.12 * height
            and first.height * first.letter_width > 1.3 * height * letter
        )
        cells = [] if is_heading else _fit(rows[place], columns, height)
        alone = alone + 1 if len(cells) == 1 else 0
        places = [_under(cell, columns, height) for cell in cells]
        if not cells or alone > _MOST_ALONE or (step > 0 and len(fitted) > 2 and places[0].start and not all(places)):
            return  # the last as at an invoice's totals, which have columns of their own
        _widen(columns, cells, place, height)
        fitted[place], widest = cells, max(widest, pitch)
        place += step


def _under(piece: Piece, columns: Sequence[_Column], height: float) -> range:
    margin = min(0.3 * height, (piece.right - piece.left) / 2)
    first = bisect(columns, piece.left + margin, key=lambda column: column.right)
    return range(first, max(first, bisect_left(columns, piece.right - margin, key=lambda column: column.left)))


def _widen(columns: list[_Column], cells: Row, row: int, height: float) -> None:
    for cell in cells:
        under = _under(cell, columns, height)
        joined = [_Column(cell.left, cell.right, 1 << row), *columns[under.start : under.stop]]
        left, right = min(each.left for each in joined), max(each.right for each in joined)
        columns[under.start : under.stop] = [_Column(left, right, reduce(or_, (each.rows for each in joined)))]


def _is_aligned(cell: Piece, column: _Column, height: float) -> bool:
    before, after = cell.left - column.left, cell.right - column.right
    return min(abs(before), abs(after), abs(before + after) / 2) < 0.6 * height


def _fit(row: Row, columns: Sequence[_Column], height: float) -> Row:
    """Its cells, with lines cut where the reader ran two together; or none, if it is not of this table."""
    cells: Row = []
    for piece in row:
        parts, under = _parts(piece, columns, height, is_alone=len(row) == 1), _under(piece, columns, height)
        # A cell may join what only seemed two columns: a heading on the left, and short figures on the right.
        if not parts and (len(row) == 1 or any(columns[at - 1].rows & columns[at].rows for at in under[1:])):
            return []
        cells += parts or [piece]
    places = [_under(cell, columns, height) for cell in cells]
    is_aligned = any(
        under and _is_aligned(cell, columns[under[0]], height) for cell, under in zip(cells, places, strict=True)
    )
    return cells if is_aligned or (all(places) and (len(cells) > 1 or len(columns) > 2)) else []


def _parts(piece: Piece, columns: Sequence[_Column], height: float, is_alone: bool) -> Row:
    cuts = [_cut(piece, columns[at - 1], columns[at], height, is_alone) for at in _under(piece, columns, height)[1:]]
    return fragments(piece, sorted(set(cuts))) if all(cuts) else []


def _cut(piece: Piece, before: _Column, after: _Column, height: float, is_alone: bool) -> int:
    """The word at which a line passes from one column to the next; or 0."""
    gaps = [gap(*pair) for pair in pairwise(piece.spans)]
    best = (0.0, 0)
    for place, (last, first) in enumerate(pairwise(piece.spans), 1):
        if last.right > after.left + 0.3 * height or first.left < before.right - 0.5 * height:
            continue
        others = gaps[: place - 1] + gaps[place:]
        is_wide = gaps[place - 1] > (min(max(1.6 * median(others), 0.55 * height), height) if others else 0.7 * height)
        is_in_line = abs(first.left - after.left) < 0.5 * height or any(
            abs(span.right - after.right) < 0.6 * height and characters.is_figure(span.text)
            for span in piece.spans[place : place + 2]
        )
        if is_wide or (is_in_line and before.rows & after.rows and (not is_alone or characters.is_figure(first.text))):
            best = max(best, (gaps[place - 1] + height * is_in_line, place))
    return best[1]


def _in_columns(rows: Sequence[Row], height: float) -> list[Cells]:
    columns: list[_Column] = []
    numbers, parts = {piece: number for number, row in enumerate(rows) for piece in row}, {}
    for piece in sorted(numbers, key=lambda piece: piece.right - piece.left):
        parts[piece] = _parts(piece, columns, height, is_alone=True) or [piece]  # the first row may hold two in one
        _widen(columns, parts[piece], numbers[piece], height)
    table: list[list[Row]] = [[[] for _ in columns] for _ in rows]
    for cells, row in zip(table, rows, strict=True):
        for piece in (part for whole in row for part in parts[whole]):
            cells[min(_under(piece, columns, height).start, len(columns) - 1)].append(piece)
    # A heading that is set to the left may stand clear of figures that are set to the right.
    for place in reversed(range(1, len(columns))):
        one, other = ([number for number, cells in enumerate(table) if cells[at]] for at in (place - 1, place))
        if len(rows) > 2 and ((one == [0] and 0 not in other) or (other == [0] and 0 not in one and place > 1)):
            for cells in table:
                cells[place - 1] += cells.pop(place)
    return [
        [replace(merged(cell), has_gap=False) if len(cell) > 1 else next(iter(cell), None) for cell in cells]
        for cells in table
    ]


def _stacks_figures(upper: Cells, lower: Cells) -> bool:
    pairs = ((one, other) for one, other in zip(upper, lower, strict=True) if one and other)
    return any(
        other.mark or not other.spans or characters.is_figure(one.text) & characters.is_figure(other.text)
        for one, other in pairs
    )


def _could_wrap(upper: Cells, lower: Cells, widths: Sequence[float]) -> bool:
    """In each column that both have, the lower line's first word would not have fitted above."""
    for one, other, width in zip(upper, lower, widths, strict=True):
        if one and other:
            word = (characters.width_of(characters.first_word(other.text)) + 1) * other.letter_width
            is_closed = one.text[-1].isdigit() or other.text[0].isdigit()  # as a receipt's items and quantities are
            if (
                (is_closed and one.text.isupper())
                or one.right - one.left + word < 0.85 * width
                or characters.is_label(one.text)
                or characters.has_label(one.text)
            ):
                return False
    shared = [other for one, other in zip(upper, lower, strict=True) if one and other]
    is_first_row = len(shared) > 1 and 2 * sum(characters.is_figure(cell.text) for cell in shared) >= len(shared)
    return not is_first_row and not _stacks_figures(upper, lower)


def _runs_on(upper: Cells, lower: Cells) -> bool:
    """A row that lacks its first cell, or goes on in small letters, is the rest of the row above."""
    pairs = [(one, other) for one, other in zip(upper, lower, strict=True) if other]
    if not all(one and not characters.is_figure(one.text) for one, _ in pairs):
        return False
    goes_on = all(characters.starts_small(other.text) or characters.has_no_case(other.text) for _, other in pairs)
    is_phrase = any(one and characters.width_of(one.text) >= 12 for one, _ in pairs)
    return is_phrase and (goes_on or not lower[0])


def _filled(group: Sequence[Cells]) -> int:
    return sum(map(any, zip(*group, strict=True)))


def _is_stray(groups: Sequence[Sequence[Cells]], height: float) -> bool:
    """A lone cell at the table's foot is a note or the next heading, unless it keeps step with the rows."""
    if _filled(groups[-1]) > 1:
        return False
    cell = next(filter(None, groups[-1][0]))
    if (
        len(groups) < 3
        or _filled(groups[-2]) < 2
        or characters.ends_sentence(cell.text)
        or characters.is_label(cell.text)
    ):
        return True
    last, before, earlier = ([*filter(None, group[0])] for group in reversed(groups[-3:]))
    is_in_step = abs(middle_of(last) - 2 * middle_of(before) + middle_of(earlier)) < 0.25 * height
    is_first = cell is groups[-1][0][0]
    return not is_in_step or (is_first and (len(groups[0][0]) < 3 or abs(cell.left - before[0].left) > 0.3 * height))

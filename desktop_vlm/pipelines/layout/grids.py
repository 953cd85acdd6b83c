"""Tables whose cells are ruled."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from desktop_vlm.page import Table
from desktop_vlm.pictures.components import label_pairs
from desktop_vlm.pipelines.layout import characters
from desktop_vlm.pipelines.layout.pieces import Block, Piece, Row, Rule, fragments, merged, rows_of
from desktop_vlm.pipelines.layout.tables import Cells, cell_texts, in_cell_order, rows_of_cells

_TALLEST_CELL = 10  # lines: more make a panel, or a page with a rule between its columns


def take_grids(pieces: Sequence[Piece], level: Sequence[Rule], upright: Sequence[Rule], height: float) -> list[Piece]:
    """The pieces, with one in place of all those of each ruled table."""
    ordered = sorted(pieces, key=lambda piece: piece.middle)
    middles = [piece.middle for piece in ordered]
    taken: set[Piece] = set()
    tables = []
    for across, down in _networks(level, upright, height):
        left, right = min(rule.start for rule in across), max(rule.end for rule in across)
        ends = [min(rule.start for rule in down), max(rule.end for rule in down)]
        ys = _distinct([*(rule.at for rule in across), *ends], height)
        xs = _distinct([left, *(rule.at for rule in down), right], height)
        bands = []
        for top, bottom in pairwise(ys):
            near = ordered[bisect(middles, top) : bisect(middles, bottom)]
            inside = [piece for piece in near if left < (piece.left + piece.right) / 2 < right and piece not in taken]
            margin = 0.3 * (bottom - top)
            crossing = (rule.at for rule in down if rule.start < top + margin and rule.end > bottom - margin)
            walls = {_nearest(xs, at) for at in crossing} - {0, len(xs) - 1}
            bands.append((frozenset(xs[wall] for wall in walls), rows_of(inside)))
        counts = Counter(wall for walls, _ in bands for wall in walls)  # one that is in no other band is noise
        bands = [(frozenset(wall for wall in walls if counts[wall] > 1), rows) for walls, rows in bands]
        for start, end in _regular([walls for walls, _ in bands], [rows for _, rows in bands]):
            if block := _table(bands[start:end], height):
                taken.update(block.pieces)
                top, bottom = ys[start], ys[end]
                tables.append(Piece("", left, right, (top + bottom) / 2, bottom - top, block=block))
    return [piece for piece in pieces if piece not in taken] + tables


def _networks(level: Sequence[Rule], upright: Sequence[Rule], height: float) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """Rules that meet one another; the smallest first, as a table may stand in a frame."""
    if not level or not upright:
        return
    (y, left, right), (x, top, bottom) = np.array(level).T[:, :, None], np.array(upright).T[:, None, :]
    reach = 0.35 * height
    meets = (x > left - reach) & (x < right + reach) & (y > top - reach) & (y < bottom + reach)
    meets &= (meets.sum(axis=0) >= 2) | (bottom - top > 2.5 * height)  # not the stem of a letter that touches a rule
    ones, others = np.nonzero(meets)
    labels = label_pairs(len(level) + len(upright), ones, others + len(level)).tolist()
    networks: dict[int, tuple[list[Rule], list[Rule]]] = {}
    for place, (rule, label) in enumerate(zip([*level, *upright], labels, strict=True)):
        networks.setdefault(label, ([], []))[place >= len(level)].append(rule)
    yield from sorted(filter(all, networks.values()), key=lambda each: max(rule.end - rule.start for rule in each[0]))


def _distinct(places: Sequence[float], height: float) -> list[float]:
    """No cell fits between rules that are closer."""
    clusters: list[list[float]] = []
    for place in sorted(places):
        if not clusters or place - clusters[-1][0] > 0.65 * height:
            clusters.append([])
        clusters[-1].append(place)
    return [sum(cluster) / len(cluster) for cluster in clusters]


def _nearest(places: Sequence[float], at: float) -> int:
    after = min(bisect(places, at), len(places) - 1)
    return after - 1 if after and at - places[after - 1] < places[after] - at else after


def _regular(walls: Sequence[frozenset[float]], rows: Sequence[Sequence[Row]]) -> Iterator[tuple[int, int]]:
    """Runs of bands with the same columns, though some may be merged. A form has several in one frame."""
    start = 0
    while start < len(walls):
        end, known = start + 1, walls[start]
        while end < len(walls) and (walls[end] <= known or known <= walls[end]):
            known, end = known | walls[end], end + 1
        # A title has no walls, but neither has a shaded header.
        kept = [p for p in range(start, end) if rows[p] and (walls[p] or (len(rows[p]) < 3 and len(rows[p][0]) > 1))]
        if known and kept:
            yield kept[0], kept[-1] + 1
        start = end


def _table(bands: Sequence[tuple[frozenset[float], Sequence[Row]]], height: float) -> Block | None:
    walls = sorted(frozenset().union(*(own for own, _ in bands)))
    rows = [row for _, band in bands for row in band]
    if not walls or any(row[0].block for row in rows):
        return None
    crossings = sum(_crosses(piece, own, height) for own, band in bands for row in band for piece in row)
    groups: list[list[Cells]] = []
    for own, band in bands:
        printed = [_cells(row, walls, sorted(own)) for row in band] or [[None] * (len(walls) + 1)]
        figures = [
            sum(bool(c and characters.is_figure(c.text)) for c in column) for column in zip(*printed, strict=True)
        ]
        is_list = len(printed) > 1 and (len(bands) <= 4 or min(map(_count, printed)) > 2) and max(figures) > 1
        is_list = is_list or (len(bands) <= 3 and sum(_count(cells) > 2 for cells in printed) > 2)
        groups += rows_of_cells(printed, (), height) if is_list else [printed]
    cells = cell_texts(groups)
    is_crowded = (
        sum(any(cell and cell.has_gap for cell in cells) for group in groups for cells in group) > len(rows) / 2
    )
    if crossings > len(rows) / 3 or is_crowded or max(map(len, groups)) > _TALLEST_CELL or len(cells) < 2:
        return None
    # A chart's grid lines hold a label here and there.
    is_headed = max(map(_count, cells[:2])) >= max(2, 0.6 * len(walls)) or all(row[0] for row in cells if any(row))
    return Block(Table(cells, ()), in_cell_order(groups)) if is_headed and _count(cells[0]) else None


def _count(cells: Sequence[object]) -> int:
    return sum(map(bool, cells))


def _crosses(piece: Piece, walls: frozenset[float], height: float) -> bool:
    """A word is typed over a rule."""
    return any(span.left + 0.5 * height < wall < span.right - 0.5 * height for wall in walls for span in piece.spans)


def _cells(row: Row, walls: Sequence[float], own: Sequence[float]) -> Cells:
    """`own` are the walls that this row has: a line that spans others stays whole, in its first column."""
    cells: list[Row] = [[] for _ in range(len(walls) + 1)]
    for piece in row:
        rooms = [bisect(own, (span.left + span.right) / 2) for span in piece.spans]
        for part in fragments(piece, [place for place, (a, b) in enumerate(pairwise(rooms), 1) if a != b]):
            centre = (part.left + part.right) / 2
            room = bisect(own, centre)
            is_merged = bool(own) or len(row) == 1
            cells[(bisect(walls, own[room - 1]) if room else 0) if is_merged else bisect(walls, centre)].append(part)
    return [merged(cell) if cell else None for cell in cells]

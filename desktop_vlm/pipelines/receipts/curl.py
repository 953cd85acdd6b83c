"""On curled paper the column of amounts may stand up to a row above or below its labels."""

from bisect import bisect
from collections.abc import Iterator, Sequence

from desktop_vlm.pipelines.found import Cell, Row
from desktop_vlm.pipelines.receipts.entries import KNOWN
from desktop_vlm.pipelines.receipts.sums import Sums
from desktop_vlm.pipelines.receipts.vocabulary import meaning_of

_LEVEL = 0.1  # heights, within which an amount is level with a label
_FURTHEST = 1.5


def other_pairings(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """A page's rows with each last amount beside the next label down, and then the next up, where that differs."""
    amounts = {place: row.cells[-1] for place, row in enumerate(rows) if _is_amount(row.cells[-1])}
    labels = {place: row.cells[: len(row.cells) - (place in amounts)] for place, row in enumerate(rows)}
    for direction in (1, -1):
        levels = sorted((direction * cells[-1].middle, place) for place, cells in labels.items() if cells)
        moved: dict[int, list[Cell]] = {place: [] for place in labels}
        for place, cell in amounts.items():
            own = direction * cell.middle
            level, to = [*levels, (own, place)][bisect(levels, (own - _LEVEL * cell.height, 0))]
            moved[to if level - own < _FURTHEST * cell.height else place].append(cell)
        if any(cell not in moved[place] for place, cell in amounts.items()):
            joined = ([*labels[place], *moved[place]] for place in labels)
            yield [Row.of(rows[0].page, cells, rows[0].habits) for cells in joined if cells]


def strays_in(sums: Sums) -> int:
    """Labels without an amount, and amounts without a label."""
    priced = {entry.place for entry in sums.entries}
    bare = (meaning_of(row.text) for place, row in enumerate(sums.rows) if place not in priced and len(row.cells) == 1)
    labels = sum(each.share >= KNOWN and each.has("total", "sub", "payable", "paid", "card", "change") for each in bare)
    return labels + sum(
        len(entry.row.cells) == 1 and not entry.row.text[: entry.figure.start] for entry in sums.entries
    )


def _is_amount(cell: Cell) -> bool:
    return cell.is_figure and cell.right > 0.5

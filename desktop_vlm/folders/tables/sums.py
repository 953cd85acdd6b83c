"""Which cells of a table of fields need review, and what its money columns add up to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import MAX_PREC, Context, Decimal
from typing import NamedTuple

from desktop_vlm.folders.cells import value_of
from desktop_vlm.folders.request import Question
from desktop_vlm.folders.tables.corrections import currency_beside, currency_named, is_currency, objection
from desktop_vlm.history.job_results import Cell, Row
from desktop_vlm.language import tr

_EXACT = Context(prec=MAX_PREC)


class Amount(NamedTuple):
    value: Decimal
    currency: str  # empty if nothing says


class Checked(NamedTuple):
    """One row."""

    to_review: Mapping[int, str]  # by column, with the objection to what a person typed there, if that is why
    amounts: Mapping[int, Amount]
    is_counted: bool = True  # not if it is waiting to be read, or left out


@dataclass
class Sum:
    by_currency: dict[str, Decimal] = field(default_factory=dict)  # which are never added to each other
    without: int = 0  # rows that have no amount
    doubted: int = 0  # amounts that are in it, and need review

    def __str__(self) -> str:
        parts = [f"{value:,f} {currency}".strip() for currency, value in sorted(self.by_currency.items()) if currency]
        if (unnamed := self.by_currency.get("")) is not None:
            amount = f"{unnamed:,f}"
            parts.append(tr("{amount} with no currency", amount=amount) if parts else amount)
        return "  +  ".join(parts)


def money_columns(questions: Sequence[Question]) -> list[int]:
    return [column for column, each in enumerate(questions) if each.field and each.field.type == "money"]


def check(questions: Sequence[Question], row: Row) -> Checked:
    if row.state == "excluded" or (row.state == "waiting" and not any(row.cells)):
        return Checked({}, {}, is_counted=False)
    cells = {column: cell for column, cell in enumerate(row.cells) if cell}
    currency = next((currency_named(cell.text) for at, cell in cells.items() if is_currency(questions[at])), "")
    to_review = {}
    if row.error and not any(cell.is_edited for cell in cells.values()):
        to_review[next((column for column in range(len(questions)) if column not in cells), 0)] = ""
    for column, cell in cells.items():
        if (why := objection(questions[column], cell, currency)) or cell.is_doubtful or cell.is_cut_off:
            to_review[column] = why
    amounts = {}
    for column in money_columns(questions):
        if column in cells and isinstance(value := value_of(questions[column], cells[column]), Decimal):
            amounts[column] = Amount(value, _currency_of(value, cells[column], currency))
    return Checked(to_review, amounts)


def sum_of(column: int, rows: Iterable[Checked]) -> Sum:
    found = Sum()
    for row in rows:
        if amount := row.amounts.get(column):
            found.by_currency[amount.currency] = _EXACT.add(found.by_currency.get(amount.currency, 0), amount.value)
            found.doubted += column in row.to_review
        else:
            found.without += row.is_counted
    return found


def _currency_of(value: Decimal, cell: Cell, of_row: str) -> str:
    """As typed with it, or else the row's, or else as printed beside it."""
    if found := (cell.is_edited and currency_beside(value, cell.text)) or of_row:
        return found
    printed = (currency_beside(value, each["label"]) for each in cell.details.get("evidence", ()))
    return next(filter(None, printed), "")

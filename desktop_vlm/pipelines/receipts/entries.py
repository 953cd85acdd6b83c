"""A receipt's amounts, each with its label and the part that it plays in the bill."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from typing import Literal

from desktop_vlm.pipelines.found import LONGEST_LINE, Cell, Row
from desktop_vlm.pipelines.receipts.vocabulary import Meaning, meaning_of
from desktop_vlm.pipelines.values import Value
from desktop_vlm.pipelines.values.currencies import WITHOUT_CENTS

Role = Literal[
    "item",
    "subtotal",
    "discount",
    "extra",  # service, shipping, a tip, an earlier balance
    "tax",
    "rounding",
    "step",  # from one sum to the next, under a label that we do not know
    "total",
    "amount",  # labelled as no more than that
    "due",  # the total, or what is left of it after payments
    "paid",
    "change",
    "summary",  # in a table of taxes
    "other",
]

KNOWN = 0.6  # share of a label's letters in known words, below which it is an item's name: "Colgate Total"
_MOST_TAX = Decimal("0.28")  # of a total


@dataclass(frozen=True, eq=False)
class Entry:
    row: Row
    place: int  # of its row
    label: str
    lines: tuple[int, ...]  # of its label and its amounts
    figures: tuple[Value, ...]  # the amounts that follow the label
    has_decimals: bool  # whether it has the decimals that the page's prices have
    role: Role = "item"

    @cached_property
    def meaning(self) -> Meaning:
        return meaning_of(self.label)

    @property
    def amounts(self) -> list[Decimal]:
        return [amount_of(figure) for figure in self.figures]

    @cached_property
    def figure(self) -> Value:
        """A total may stand beside the tax that it includes; otherwise the last column counts."""
        if self.role in ("total", "due"):
            return max(reversed(self.figures), key=lambda figure: abs(amount_of(figure)))
        return self.figures[-1]

    @cached_property
    def amount(self) -> Decimal:
        return amount_of(self.figure)

    @property
    def cell(self) -> Cell:
        return self.row.cell_at(self.figure.start)

    @property
    def confidence(self) -> float:
        return self.row.confidence(self.figure.start, self.figure.end)


def amount_of(figure: Value) -> Decimal:
    assert isinstance(figure.value, Decimal)
    return figure.value


def rates_in(row: Row) -> list[Decimal]:
    return [amount_of(each) for each in row.values if each.kind == "number" and _is_rate(row, each)]


def entries_of(rows: Sequence[Row]) -> list[Entry]:
    places = _decimal_places(rows)
    entries = [entry for place, row in enumerate(rows) for entry in _in_row(row, place, places)]
    priced = {entry.place for entry in entries}
    entries = [_with_label(entry, rows, priced) for entry in entries]
    entries = [replace(entry, role=_role(entry)) for entry in entries]
    entries = list(_with_summaries(entries, rows))
    pages = [list(on_page) for _, on_page in groupby(entries, lambda entry: id(entry.row.page))]
    return [replace(entry, role=_role_among(entry, on_page)) for on_page in pages for entry in on_page]


def _is_rate(row: Row, figure: Value) -> bool:
    return row.text[figure.end : figure.end + 2].lstrip(" ").startswith("%")


def _places(figure: Value) -> int:
    return -int(amount_of(figure).as_tuple().exponent)


def _figures(row: Row) -> list[Value]:
    values = row.values if len(row.text) <= LONGEST_LINE else []
    return [each for each in values if each.kind in ("number", "money") and not _is_rate(row, each)]


def _decimal_places(rows: Sequence[Row]) -> int:
    """How many the page's prices have: two, but none in yen, and three in dinars."""
    last = [figures[-1] for row in rows if (figures := _figures(row)) and len(row.text) - figures[-1].end < 5]
    counts = [sum(_places(figure) == places for figure in last) for places in range(4)]
    if rows and rows[0].habits.currency in WITHOUT_CENTS:
        return 2 if counts[2] > 2 else 0
    return 3 if counts[3] > 2 * counts[2] + 1 else 2 if counts[2] else 0


def _in_row(row: Row, place: int, places: int) -> Iterator[Entry]:
    """A row may hold several labels, each with its amounts."""
    groups: list[tuple[int, list[Value]]] = []
    end = 0
    for figure in _figures(row):
        if not _is_amount(row, figure, places, row.text[end : figure.start]):
            continue
        between = meaning_of(row.text[end : figure.start])
        if not groups or (between.share >= KNOWN and between.tags - {"other", "heading", "count"}):
            groups.append((end, []))
        groups[-1][1].append(figure)
        end = figure.end
    for start, figures in groups:
        start = _label_start(row, start, figures[0].start)
        label = row.text[start : figures[0].start]
        for value in row.values:  # a card's number or a date is no part of a label
            label = label.replace(value.text, " ") if value.kind == "date" or "XXX" in value.text.upper() else label
        has_decimals = bool(figures[-1].currency) or _places(figures[-1]) == places
        yield Entry(row, place, label, row.lines_of(start, figures[-1].end), tuple(figures), has_decimals)


def _is_amount(row: Row, figure: Value, places: int, before: str) -> bool:
    after = row.text[figure.end :]
    if re.match(r" ?(?:kg|g|ml|ltr?|lbs?|oz|mm|cm|gal)\b", after, re.IGNORECASE) or abs(amount_of(figure)) >= 10**11:
        return False
    if figure.currency or (places and _places(figure) == places):
        return True
    if not re.fullmatch(r"[^\w]*[A-Z]{0,3}\W*", after):
        return False
    meaning = meaning_of(before)
    is_labelled = meaning.share >= KNOWN and meaning.has("total", "sub", "payable", "paid", "change")
    if places:  # a till may drop a last zero, or both
        return is_labelled and not meaning.has("count")
    return is_labelled or (before[-1:] == "\t" and len(figure.text) < 12 and not before.rstrip().endswith((":", "#")))


def _label_start(row: Row, start: int, end: int) -> int:
    """Other print may stand to the left of a label, as a count of items or a bank's details do."""
    whole = meaning_of(row.text[start:end])
    places = [cell.start for cell in row.cells] + [each.end for each in _figures(row)]
    for place in sorted((place for place in places if start < place < end), reverse=True):
        meaning = meaning_of(row.text[place:end])
        is_apart = whole.share < KNOWN or whole.has("count")
        is_label = meaning.share > 0.8 and meaning.has("total", "sub", "payable", "tax", "discount", "paid", "extra")
        if is_apart and is_label:
            return place if row.text[place - 1] == "\t" or whole.has("count") else start
    return start


def _with_label(entry: Entry, rows: Sequence[Row], priced: set[int]) -> Entry:
    """An amount with no words before it takes them from a row without amounts just above it, or else just below."""
    meaning = entry.meaning
    if meaning.tags - {"other"} or (re.search(r"[^\W\d_]{3}", entry.label) and meaning.share < 1):
        return entry
    for place in (entry.place - 1, entry.place + 1):
        if place in priced or not 0 <= place < len(rows) or (row := rows[place]).page is not entry.row.page:
            continue
        cell = max(row.cells, key=entry.cell.overlap)
        gap = abs(cell.middle - entry.cell.middle) / max(cell.height, entry.cell.height, 1e-6)
        meaning = meaning_of(cell.text)
        is_heading = meaning_of(row.text).has("heading", "count", "summary") or len(entry.figures) > 1
        if gap < (3 if place < entry.place else 1) and meaning.share >= KNOWN and not is_heading:
            return replace(entry, label=cell.text, lines=(cell.line, *entry.lines))
    return entry


def _role(entry: Entry) -> Role:
    meaning = entry.meaning
    has, is_total = meaning.has, meaning.has("total")
    if meaning.share < KNOWN:
        if has("tax") and rates_in(entry.row) and len(entry.figures) == 1 and meaning.share > 0.25:
            return "tax"
        return "discount" if has("discount") and meaning.share > 0.25 else "item"
    if has("change"):
        return "change"
    if has("previous"):
        return "extra"
    if has("rounded", "rounding") and not has("without"):
        return "total" if has("rounded") and is_total else "rounding"
    if has("sub", "without"):
        return "tax" if has("tax") and len(entry.figures) > 1 and not is_total else "subtotal"
    if has("discount"):
        return ("total" if is_total else "subtotal") if has("with") else "discount"
    if has("count") and not has("amount", "payable"):
        if re.search(r"(?i)items?\W*total", entry.label):
            return "subtotal"
        return "amount" if is_total and entry.has_decimals and re.search(r"\d", entry.label) else "other"
    if has("tax") and not has("with", "included") and not re.search(r"(?i)tax\W*inv", entry.label):
        return "total" if is_total and "+" in entry.label else "tax"
    is_charged = has("card") or (is_total and "charge" in entry.label.lower())
    if has("extra") and not has("with", "payable") and not is_charged:
        return "extra"
    if has("balance", "payable"):
        is_if_late = has("with") and any(each.kind == "date" for each in entry.row.values)  # "due after 2 May"
        return "other" if is_if_late or (has("card", "paid") and not has("payable")) else "due"
    if has("paid", "card"):
        return "paid"
    if is_total or (has("final", "with") and has("amount")):
        return "total"
    return "tax" if has("tax") else "amount" if has("amount", "final") else "item"


def _with_summaries(entries: list[Entry], rows: Sequence[Row]) -> Iterator[Entry]:
    """Rows under the heading of a table of taxes, whose "Total" is not the bill's."""
    priced = {entry.place for entry in entries}
    heading, last, is_paid = -2, -1, False
    for entry in entries:
        for place in range(max(entry.place - 3, last + 1, 0), entry.place):
            meaning = meaning_of(rows[place].text)
            is_table = meaning.has("summary") or (meaning.has("amount", "sub", "total") and len(rows[place].cells) > 1)
            is_of_items = meaning.has("count") or last < 0
            if place not in priced and meaning.has("tax") and is_table and meaning.share >= KNOWN and not is_of_items:
                heading = place
        is_under = heading > last or (heading == last and len(entry.figures) > 1)
        is_its_total = heading == last and entry.meaning.tags <= {"total", "other"} and entry.place - last <= 2
        if is_under or (is_its_total and is_paid):
            heading = entry.place
            is_own = len(entry.figures) == 1 and entry.role in ("tax", "due", "paid", "change")
            entry = entry if is_own else replace(entry, role="summary")
        last, is_paid = entry.place, is_paid or entry.role == "paid"
        yield entry


def _role_among(entry: Entry, entries: list[Entry]) -> Role:
    """Some labels mean one thing or another, by the amounts around them."""
    totals = [abs(each.amount) for each in entries if each.role in ("total", "subtotal", "due") and each is not entry]
    amount, greatest = abs(entry.amount), max(totals, default=Decimal(0))
    if entry.role == "total" and entry.meaning.has("tax") and amount <= _MOST_TAX * greatest:
        is_after = any(each.role in ("total", "due") and each.place < entry.place for each in entries)
        return "tax" if is_after or entry.meaning.has("included") else "total"  # "Total includes 6% GST"
    if entry.role == "tax" and entry.meaning.has("total") and len(entry.figures) == 1:
        prices = [each.amount for each in entries if each.role == "item" and each.place < entry.place]
        return "total" if amount >= (greatest or max(prices, default=0)) > 0 else "tax"
    others = [abs(each.amount) for each in entries if each is not entry]
    if entry.role == "total" and len(entry.figures) == 2 and all(entry.amounts) and sum(entry.amounts) in others:
        return "summary"  # a net amount and its tax
    if entry.role == "rounding" and amount >= 1:
        is_rounded = any(abs(amount - other) < 1 for other in others) or (entry.meaning.has("total") and not totals)
        return "total" if is_rounded and amount > greatest / 2 else "rounding"
    if entry.role == "item" and entry.meaning.has("total") and entry.meaning.share > 0.3:
        above = [each.amount for each in entries if each.place < entry.place]
        return "amount" if amount >= max(above, default=0) else "item"
    if entry.role == "item" and _is_between_sums(entry, entries):
        if entry.meaning.has("tax"):
            return "tax"
        return "discount" if entry.amount < 0 or entry.meaning.has("discount") else "step"
    if entry.role == "due" and entry.meaning.has("balance") and not entry.meaning.has("payable"):
        paid = [abs(each.amount) for each in entries if each.role == "paid" and each.place < entry.place]
        return "change" if paid and sum(paid) - amount in totals else "due"
    return entry.role


def _is_between_sums(entry: Entry, entries: list[Entry]) -> bool:
    steps = [each.place - entry.place for each in entries if each.role in ("subtotal", "total", "due")]
    is_listed = any(each.role == "item" and each.place < entry.place + min(steps, default=0) for each in entries)
    return is_listed and any(-5 < step < 0 for step in steps) and any(0 < step < 5 for step in steps)

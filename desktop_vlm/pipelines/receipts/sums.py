"""A receipt's arithmetic: what its payments, its subtotals and its items each say that the total is."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import combinations, pairwise

from desktop_vlm.pipelines.found import Row
from desktop_vlm.pipelines.receipts.entries import Entry, Role, amount_of, rates_in
from desktop_vlm.pipelines.receipts.vocabulary import meaning_of

CENT = Decimal("0.01")
_COIN = Decimal("0.05")  # to which many countries round a payment in cash
_SIGNS: dict[Role, list[int]] = {"tax": [1], "extra": [1], "discount": [-1], "rounding": [1, -1], "step": [1, -1]}
_MOST_TERMS = 8  # of which every choice is tried
_CLEAR = 0.9  # the reader's confidence in an amount that may be held against a total
_WORD = re.compile(r"[^\W\d_]{4}")
# A row that only tells a price: "2 @ 1.50", "0.4 kg x 2.99/kg", "was 3.00".
_UNIT_PRICE = re.compile(
    r"@|\d ?[x×*] ?\D{0,3}\d|\d ?/ ?[a-z]|\b(?:was|reg|regular|price|each|ea|for)\b", re.IGNORECASE
)


class Sums:
    def __init__(self, entries: Sequence[Entry], rows: Sequence[Row]) -> None:
        self.entries, self.rows = entries, rows
        self._by_roles: dict[tuple[Role, ...], list[Entry]] = {}

    def having(self, *roles: Role) -> list[Entry]:
        if roles not in self._by_roles:
            self._by_roles[roles] = [entry for entry in self.entries if entry.role in roles]
        return self._by_roles[roles]

    @cached_property
    def less_change(self) -> set[Decimal]:
        """What was handed over, less what was given back."""
        paid = [abs(entry.amount) for entry in self.having("paid")]
        changes = {abs(entry.amount) for entry in self.having("change")}
        return {
            whole - change for whole in _choices([each] for each in paid) - {0} for change in changes if change < whole
        }

    @cached_property
    def payments(self) -> set[Decimal]:
        if self.less_change:
            return self.less_change
        return _choices([abs(entry.amount)] for entry in self.having("paid")) - {0}

    @cached_property
    def unlabelled_payments(self) -> set[Decimal]:
        """Three amounts that run like a total, cash and change, since a label may be garbled or misplaced."""
        amounts = [abs(entry.amount) for entry in self.entries if entry.amount and len(entry.figures) == 1]
        first = min((entry.place for entry in self.entries if entry.role != "item"), default=0)
        amounts = amounts[max(0, sum(entry.place < first and len(entry.figures) == 1 for entry in self.entries) - 1) :]
        runs = zip(amounts, amounts[1:], amounts[2:], strict=False)
        return {total for total, cash, change in runs if cash - change == total and cash % 1 == 0}

    def is_paid(self, total: Decimal) -> bool:
        total = abs(total)
        roundings = [abs(entry.amount) for entry in self.having("rounding")]
        return any(abs(paid - total) in (0, *roundings) or is_rounding(total, paid) for paid in self.payments)

    @cached_property
    def adjustments(self) -> set[Decimal]:
        """The sum of every choice among taxes, charges, discounts and rounding, since any may be included already."""
        tabled = sum({min(each.amounts) for each in self.having("summary") if each.figures[1:] and rates_in(each.row)})
        return self.steps(*_SIGNS) | {tabled + each for each in self.steps("discount", "rounding")}

    def steps(self, *roles: Role) -> set[Decimal]:
        terms = {
            (entry.role, entry.label, abs(entry.amount)): [sign * abs(entry.amount) for sign in _SIGNS[entry.role]]
            for entry in self.having(*roles)
            if entry.amount and (entry not in self.items or len(self.items) < 4)
        }
        return _choices(terms.values())

    def leads_to(self, start: Decimal, total: Decimal) -> bool:
        return start != total and bool(start) and (total - start in self.adjustments)

    def is_sum_of_subtotals(self, total: Decimal) -> bool:
        """As where each rate of tax has its own."""
        parts = [
            each.amount for each in self.having("subtotal", "total")[-_MOST_TERMS:] if each.amount not in (0, total)
        ]
        return any(total - one - other in self.adjustments for one, other in combinations(dict.fromkeys(parts), 2))

    @cached_property
    def items(self) -> list[Entry]:
        """The entries ahead of the first sum, but for any that stand in the page's heading."""
        items: list[Entry] = []
        for entry in self.entries:
            if entry.role in ("subtotal", "total", "amount", "due", "paid", "summary", "rounding"):
                if items:
                    break
            elif entry.role == "item" or (items and entry.role == "discount"):
                items.append(entry)
        return items

    @cached_property
    def item_sums(self) -> list[Decimal]:
        """Each way to read the list, the plainest first."""
        sums = []
        for kept in (self.items, [entry for entry in self.items if not self._is_aside(entry)]):
            goods = [entry for entry in kept if entry.role == "item"]
            discounts = sum(abs(entry.amount) for entry in kept if entry.role == "discount")
            for each in (sum(entry.amount for entry in goods), sum(map(_times_quantity, goods))):
                sums += [each - discounts, each] if goods else []
        if len(self.items) > 2 and 2 * self.items[-1].amount == sums[0]:  # a subtotal under a label that we do not know
            sums.append(self.items[-1].amount)
        return [Decimal(each) for each in sums]

    def is_sum_of_items(self, amount: Decimal) -> bool:
        return any(amount - each in self.adjustments for each in self.item_sums)

    def is_with_tax(self, net: Decimal, total: Decimal) -> bool:
        """By a rate that is printed, as it may be without its amount."""
        return any(abs(net * (1 + sign * rate / 100) - total) <= 3 * CENT for rate in self._rates for sign in (1, -1))

    @cached_property
    def _rates(self) -> set[Decimal]:
        return {rate for row in self.rows for rate in rates_in(row) if 0 < rate <= 30}

    def is_in_summary(self, total: Decimal) -> bool:
        """Whether a table of taxes has it as a net amount plus its tax."""
        pairs = [pair for entry in self.having("summary", "tax") for pair in pairwise(entry.amounts)]
        return any(first + second == total and second for first, second in pairs)

    @cached_property
    def are_items_understood(self) -> bool:
        """Whether a sum that differs from them is the receipt's fault, and not ours."""
        goods = [entry for entry in self.items if entry.role == "item"]
        if not goods or any(entry.confidence < _CLEAR or not _multiplies(entry) for entry in self.items):
            return False
        priced = {entry.place for entry in self.entries}
        first, last = goods[0].place, min((place for place in priced if place > self.items[-1].place), default=0)
        bare = [place for place in range(max(first - 1, 0), last) if place not in priced]
        if any(_ends_in_misread(self.rows[place], goods[-1]) for place in bare):
            return False
        rows = [self.rows[place].text for place in bare if place > first]
        has_unpriced = any(_WORD.search(text) and not meaning_of(text).has("count") for text in rows)
        if has_unpriced and any(_WORD.search(entry.label) for entry in goods):  # and not each name on a row of its own
            return False
        return not any(self._is_aside(entry) or entry.cell.overlap(goods[0].cell) < 0.3 for entry in goods)

    def are_steps_understood(self, start: Entry, total: Entry) -> bool:
        """Whether each row from one entry to the total has an amount that was clear, and whose part is known."""
        between = [entry for entry in self.entries if start.place <= entry.place < total.place]
        priced = {entry.place for entry in between}
        bare = (self.rows[place] for place in range(start.place, total.place) if place not in priced)
        if any(meaning_of(row.text).has(*_SIGNS) or _ends_in_misread(row, total) for row in bare):
            return False
        is_known = all(each.role not in ("item", "paid", "change") or each is start for each in between)
        return is_known and all(each.confidence >= _CLEAR and each.has_decimals for each in between)

    def _is_aside(self, entry: Entry) -> bool:
        """It only tells a price, or stands outside the column of amounts."""
        column = self.items[-1].cell
        is_out = entry.cell.right < column.left - 0.05
        return is_out or (len(entry.figures) == 1 and bool(_UNIT_PRICE.search(entry.row.text.rpartition("\t")[2])))


def is_rounding(exact: Decimal, rounded: Decimal) -> bool:
    return 0 < abs(exact - rounded) < _COIN and not rounded % _COIN


def _choices(terms: Iterable[list[Decimal]]) -> set[Decimal]:
    """Every sum of at most one amount from each term."""
    sums = {Decimal(0)}
    for amounts in list(terms)[-_MOST_TERMS:]:
        sums |= {each + amount for each in sums for amount in amounts}
    return sums


def _ends_in_misread(row: Row, neighbour: Entry) -> bool:
    """Whether it has something like an amount in the column of amounts."""
    cell = row.cells[-1]
    is_like = len(cell.text) < 10 and re.fullmatch(r"(?:\S+ ?)?\S*\d\S*(?: \w{1,2})?", cell.text)
    return bool(is_like and cell.overlap(neighbour.cell) > 0.5 and not meaning_of(row.text).has("count"))


def _numbers(entry: Entry) -> list[Decimal]:
    return [amount_of(each) for each in entry.row.values if each.kind in ("number", "money") and each != entry.figure]


def _times_quantity(entry: Entry) -> Decimal:
    """Where a row has a quantity and only the price of one."""
    found = re.search(r"^(\d\d?) ?[x×]?\s|\s[x×] ?(\d\d?)\s|\t(\d\d?) ?[x×]?\s$", entry.label)
    return entry.amount * int(found[found.lastindex or 0]) if found and len(entry.figures) == 1 else entry.amount


def _multiplies(entry: Entry) -> bool:
    """Whether the last of several amounts is a quantity times a price, and so surely the row's sum."""
    numbers = _numbers(entry)
    products = (first * second for first in (Decimal(1), *numbers) for second in numbers)
    return len(entry.figures) == 1 or any(abs(product - entry.amount) <= CENT for product in products)

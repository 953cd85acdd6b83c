"""The tax on a receipt: a line of its own, several that add up, or a column in a table of taxes."""

from decimal import Decimal
from itertools import permutations

from desktop_vlm.language import tr
from desktop_vlm.pipelines.found import Found, figure_of
from desktop_vlm.pipelines.receipts.entries import Entry, amount_of, rates_in
from desktop_vlm.pipelines.receipts.sums import CENT, Sums
from desktop_vlm.pipelines.values import Value

_Part = tuple[Entry, Value]


def find_tax(sums: Sums, total: Decimal | None) -> Found[Decimal] | None:
    lines = [(each, each.figure) for each in sums.having("tax") if len(each.figures) == 1]
    tabled = [(each, figure) for each in sums.entries if (figure := _in_table(each, sums))]
    lines, tabled = (_distinct(parts, total) for parts in (lines, tabled))
    parts = lines if _sum(lines) or not tabled else tabled
    if not parts:
        return None
    tax, page = _sum(parts), parts[0][0].row.page
    nets = [each.amount for each in sums.having("subtotal", "total", "amount")] + sums.item_sums
    others = sums.steps("extra", "discount", "rounding")
    is_added = total is not None and any(total - net - tax in others for net in nets if net != total)
    is_confirmed = bool(tax) and (is_added or _sum(tabled) == tax)
    doubts = [doubt for entry, each in parts if not is_confirmed for doubt in entry.row.doubts_on(each.start, each.end)]
    printed = " + ".join(figure_of(figure) for _, figure in parts)
    if not is_confirmed and _sum(tabled) and _sum(tabled) != tax:
        doubts.append(tr("The tax could be {first} or {second}.", first=printed, second=str(_sum(tabled))))
    indexes = tuple(index for entry, _ in parts if entry.row.page is page for index in entry.lines)
    return Found(printed, tax, page, indexes, "confirmed" if is_confirmed else "labelled", tuple(doubts))


def _sum(parts: list[_Part]) -> Decimal:
    return sum((amount_of(figure) for _, figure in parts), Decimal(0))


def _distinct(parts: list[_Part], total: Decimal | None) -> list[_Part]:
    """Without repeats, or parts whose sum is printed. India's two taxes are equal, and both count."""
    parts = [part for part in parts if not total or abs(amount_of(part[1])) <= abs(total) * Decimal("0.35")]
    parts = [part for part in parts if amount_of(part[1])] or parts[:1]
    kept: list[_Part] = []
    for entry, figure in parts:
        twins = [other for other, its in kept if its.value == figure.value]
        is_pair = [other.place for other in twins] == [entry.place - 1] and not entry.meaning.has("total", "included")
        if not twins or (is_pair and twins[0].label != entry.label and rates_in(twins[0].row) == rates_in(entry.row)):
            kept.append((entry, figure))
    whole = [part for part in kept if len(kept) > 2 and 2 * amount_of(part[1]) == _sum(kept)]
    return (
        whole[:1] or [part for part in kept if part[0].meaning.has("total") and not rates_in(part[0].row)][:1] or kept
    )


def _in_table(entry: Entry, sums: Sums) -> Value | None:
    """The amount in a row of several that is a rate's share of another, or the difference between two others."""
    rates = rates_in(entry.row)
    is_late = entry.role == "item" and entry not in sums.items and bool(rates)
    is_wide_total = entry.role == "total" and len(entry.figures) == 3
    if len(entry.figures) < 2 or not (entry.role in ("summary", "tax") or is_late or is_wide_total):
        return None
    rates = rates or [amount_of(each) for each in entry.row.values if each.kind == "number"]
    for base, tax in permutations(entry.figures[-5:], 2):
        shares = [amount_of(base) * rate / whole for rate in rates if 0 < rate <= 28 for whole in (100, 100 + rate)]
        is_rate = amount_of(tax) in rates and tax is entry.figures[0] and len(entry.figures) > 2
        if not is_rate and amount_of(tax) > 0 and any(abs(share - amount_of(tax)) <= 2 * CENT for share in shares):
            return tax
    for net, tax, gross in permutations(entry.figures[-5:], 3):
        if amount_of(net) + amount_of(tax) == amount_of(gross) and amount_of(tax) < amount_of(net):
            return tax
    least = min(entry.figures, key=amount_of)
    return least if len(entry.figures) == 2 and entry.role in ("summary", "tax") else None

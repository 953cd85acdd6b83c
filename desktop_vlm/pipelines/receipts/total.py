"""Which amount is a receipt's total, and whether the rest of the receipt bears it out."""

from decimal import Decimal
from itertools import product
from typing import NamedTuple

from desktop_vlm.language import tr
from desktop_vlm.pipelines.found import LEGIBLE, Found, Sureness, ambiguity_of, figure_of
from desktop_vlm.pipelines.receipts.entries import Entry, rates_in
from desktop_vlm.pipelines.receipts.sums import Sums, is_rounding

_LABELLED = 3  # the least weight of a label that names the total
_MOST_CANDIDATES = 60


class Total(NamedTuple):
    found: Found[Decimal]
    entry: Entry
    score: float  # of its label, and of the arithmetic that bears it out


def find_total(sums: Sums) -> Total | None:
    by_amount: dict[Decimal, list[Entry]] = {}
    for entry in sorted(sums.entries, key=lambda entry: (-_weight(entry, sums), -entry.place))[:_MOST_CANDIDATES]:
        is_step = entry.role in ("tax", "discount", "extra", "rounding", "step", "change", "other")
        if not is_step or entry.amount in sums.less_change:  # its label may be garbled
            by_amount.setdefault(entry.amount, []).append(entry)
    scores = {entries[0]: _score(entries, sums) for entries in by_amount.values()}
    if not scores:
        return None
    best = max(scores, key=lambda entry: (scores[entry], abs(entry.amount)))
    total, same = best.amount, by_amount[best.amount]
    # The items add up to a subtotal even where the total below it is missing.
    is_sum_of_items = best.role != "subtotal" and _is_sum_of_items(best, sums)
    is_confirmed = _is_paid(same, sums) or _is_reached(total, sums) or is_sum_of_items
    sureness: Sureness = "labelled" if _weight(best, sums) >= _LABELLED else "guessed"
    if sureness == "guessed" and best.role == "item" and not (is_confirmed or sums.having("paid", "tax", "change")):
        return None
    printed = figure_of(best.figure)
    doubts = [
        _disagreement(best, sums, is_confirmed)
        or _misfit_payment(best, sums, is_confirmed)
        or _rivalry(best, scores, sums, _is_paid(same, sums))
    ]
    if sureness == "guessed" and not is_confirmed and not _is_sole_payment(best, sums):
        doubts.append(tr("No line is marked as the total; {total} is the likeliest amount.", total=printed))
    elif not is_confirmed and len(same) == 1:
        doubts += best.row.doubts_on(best.figure.start, best.figure.end)
    if best.role == "paid":  # some tills print a payment as negative
        total, printed = abs(total), printed.strip("-")
    sureness = "confirmed" if is_confirmed and not any(doubts) else sureness
    doubted = tuple(filter(None, doubts))
    found = Found(printed, total, best.row.page, best.lines, sureness, doubted, ambiguity_of(best.figure))
    return Total(found, best, scores[best])


def find_due(sums: Sums, total: Found[Decimal]) -> Found[Decimal]:
    """What is left to pay, which is the total unless the bill says otherwise."""
    entry = next((each for each in reversed(sums.having("due")) if _is_remainder(each, sums)), None)
    if not entry:
        return total
    doubts = entry.row.doubts_on(entry.figure.start, entry.figure.end)
    return Found(figure_of(entry.figure), entry.amount, entry.row.page, entry.lines, "labelled", doubts)


def _weight(entry: Entry, sums: Sums) -> float:
    """How surely its label names the total."""
    meaning = entry.meaning
    if entry.role in ("total", "due"):
        is_suggestion = rates_in(entry.row) and not meaning.has("tax", "with")  # of a tip
        if not entry.amount or is_suggestion or _is_remainder(entry, sums):
            return 0.9 if entry.role == "total" else 0.4
        if not entry.has_decimals:  # it may be a count, or have lost its point
            return 2
        is_final = meaning.has("final", "payable", "rounded", "rounding")
        return 4 + is_final + 0.3 * meaning.has("with") - (len(entry.figures) > 1) - 1.5 * (entry.confidence < LEGIBLE)
    if entry.role == "amount":
        return 3 if len(sums.having("amount")) == 1 and not sums.having("total", "due") else 2
    if entry.role == "paid":
        return 2 if meaning.has("total", "card", "amount") else 0.8
    return 1 if entry.role == "subtotal" else 0


def _is_remainder(entry: Entry, sums: Sums) -> bool:
    if entry.role != "due":
        return False
    totals = {each.amount for each in sums.having("total", "due")[-_MOST_CANDIDATES:]} - {entry.amount}
    return bool(totals) and (not entry.amount or any(total - entry.amount in sums.payments for total in totals))


def _score(same: list[Entry], sums: Sums) -> float:
    """Of the entries that have one amount, the best labelled first."""
    best = same[0]
    total = best.amount
    score = _weight(best, sums) + 0.5 * any(each.role in ("total", "subtotal", "due") for each in same[1:])
    if not total:
        return score
    if _is_paid(same, sums):
        score += (3 if sums.less_change else 2) + 0.5 * (abs(total) in sums.payments)
    elif total in sums.unlabelled_payments:
        score += 2.5
    score += 2 * _is_reached(total, sums) + 1.5 * _is_sum_of_items(best, sums) + sums.is_in_summary(total)
    return score - 6 * _is_superseded(best, sums) + 0.3 * best.place / len(sums.rows)


def _is_paid(same: list[Entry], sums: Sums) -> bool:
    """A payment does not bear itself out."""
    is_itself = all(each.role == "paid" for each in same) and not sums.less_change
    return not is_itself and sums.is_paid(same[0].amount)


def _is_sole_payment(entry: Entry, sums: Sums) -> bool:
    """As on a card's slip, or a receipt for a payment."""
    is_exact = entry.meaning.has("total", "amount", "card") and not sums.having("change")
    return entry.role == "paid" and is_exact and all(abs(each.amount) == abs(entry.amount) for each in sums.entries)


def _is_reached(total: Decimal, sums: Sums) -> bool:
    starts = sums.having("subtotal", "total", "amount")
    return any(sums.leads_to(start.amount, total) for start in starts) or sums.is_sum_of_subtotals(total)


def _is_sum_of_items(entry: Entry, sums: Sums) -> bool:
    return entry not in sums.items and sums.is_sum_of_items(entry.amount)


def _is_superseded(entry: Entry, sums: Sums) -> bool:
    """Whether it is only a step on the way to another total."""
    after_rounding = {each.place + 1 for each in sums.having("rounding") if each.amount}
    bare = [each for each in sums.having("item") if each.place in after_rounding]
    for other in bare + [
        each for each in sums.having("total", "due", "amount")[-_MOST_CANDIDATES:] if _weight(each, sums) > 1
    ]:
        is_rounded = is_rounding(entry.amount, other.amount) and other.place > entry.place
        is_from_other = other.place < entry.place and sums.leads_to(other.amount, entry.amount)
        if is_rounded or (sums.leads_to(entry.amount, other.amount) and not is_from_other):
            return True
    return False


def _disagreement(best: Entry, sums: Sums, is_confirmed: bool) -> str:
    total, printed = best.amount, figure_of(best.figure)
    starts = [each for each in sums.having("subtotal", "total", "amount") if each.place < best.place]
    stages = {total} | {each.amount for each in starts if sums.leads_to(each.amount, total)}
    if (any(map(sums.is_sum_of_items, stages)) and best not in sums.items) or sums.is_sum_of_subtotals(total):
        return ""
    subtotal = next((each for each in reversed(starts) if each.role == "subtotal"), None)
    if subtotal and subtotal.amount not in stages and len(stages) == 1 and not sums.is_with_tax(subtotal.amount, total):
        is_sound = sums.is_sum_of_items(subtotal.amount) or not is_confirmed
        if is_sound and sums.are_steps_understood(subtotal, best):
            return tr(
                "The total {total} does not follow from the subtotal {subtotal}.",
                total=printed,
                subtotal=figure_of(subtotal.figure),
            )
    if sums.are_items_understood and best not in sums.items and (len(sums.items) > 1 or not is_confirmed):
        pairs = list(product(sums.item_sums, stages))
        is_explained = any(is_rounding(each, stage) or sums.is_with_tax(each, stage) for each, stage in pairs)
        is_other = any(sums.is_sum_of_items(each.amount) for each in starts)
        if not is_explained and not is_other and sums.are_steps_understood(sums.items[-1], best):
            return tr(
                "The total {total} does not agree with the items, which add up to {sum}.",
                total=printed,
                sum=str(sums.item_sums[0]),
            )
    return ""


def _misfit_payment(best: Entry, sums: Sums, is_confirmed: bool) -> str:
    """One that is the total plus a tax or a tip shows that the last line was missed, whatever the items say."""
    total, payments = best.amount, sums.having("paid", "change")
    is_by_card = len(payments) == 1 and payments[0].meaning.has("card") and not sums.having("due")
    if not (sums.less_change or is_by_card) or not sums.payments or not all(each.has_decimals for each in payments):
        return ""
    paid = min(sums.payments, key=lambda each: abs(each - total))
    if sums.is_paid(total) or (is_confirmed and not (paid > total and sums.leads_to(total, paid))):
        return ""
    return tr("The total {total} is not what was paid, {paid}.", total=figure_of(best.figure), paid=str(paid))


def _rivalry(best: Entry, scores: dict[Entry, float], sums: Sums, is_paid: bool) -> str:
    """Another amount that is labelled as the total, and that nothing explains."""
    is_labelled = _weight(best, sums) >= _LABELLED
    for other, score in scores.items():
        if other is best or _weight(other, sums) < _LABELLED or _is_superseded(other, sums):
            continue
        if other.row.page is best.row.page:
            is_close = score > scores[best] - (1 if is_paid else 2)
        else:  # it may be another receipt's
            is_close = _weight(other, sums) > _weight(best, sums) - 0.5
        if is_close or not is_labelled:
            return tr(
                "The total could be {first} or {second}.", first=figure_of(best.figure), second=figure_of(other.figure)
            )
    return ""

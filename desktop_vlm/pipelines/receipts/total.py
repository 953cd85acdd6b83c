"""Which amount is a receipt's total, and whether the rest of the receipt bears it out."""

from decimal import Decimal

from desktop_vlm.language import tr
from desktop_vlm.pipelines.found import LEGIBLE, Found, Sureness, ambiguity_of, figure_of
from desktop_vlm.pipelines.receipts.entries import Entry, rates_in
from desktop_vlm.pipelines.receipts.sums import Sums

_LABELLED = 3  # the least weight of a label that names the total
_MOST_CANDIDATES = 60


def find_total(sums: Sums) -> tuple[Entry, Found[Decimal]] | None:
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
    is_confirmed = _is_paid(same, sums) or _is_reached(total, sums) or _is_sum_of_items(best, sums)
    sureness: Sureness = "labelled" if _weight(best, sums) >= _LABELLED else "guessed"
    if sureness == "guessed" and best.role == "item" and not (is_confirmed or sums.having("paid", "tax", "change")):
        return None
    printed = figure_of(best.figure)
    doubts = [_disagreement(best, sums, is_confirmed) or _rivalry(best, scores, sums, _is_paid(same, sums))]
    if sureness == "guessed" and not is_confirmed and not _is_sole_payment(best, sums):
        doubts.append(tr("No line is marked as the total; {total} is the likeliest amount.", total=printed))
    elif not is_confirmed and len(same) == 1:
        doubts += best.row.doubts_on(best.figure.start, best.figure.end)
    if best.role == "paid":  # some tills print a payment as negative
        total, printed = abs(total), printed.strip("-")
    sureness = "confirmed" if is_confirmed and not any(doubts) else sureness
    doubted = tuple(filter(None, doubts))
    return best, Found(printed, total, best.row.page, best.lines, sureness, doubted, ambiguity_of(best.figure))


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
    totals = {each.amount for each in sums.having("total", "due")} - {entry.amount}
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
    for other in sums.entries:
        is_after_rounding = any(each.place == other.place - 1 and each.amount for each in sums.having("rounding"))
        is_bare = other.role == "item" and is_after_rounding
        if (is_bare or _weight(other, sums) >= _LABELLED - 1.5) and other.role != "paid":
            step = abs(other.amount - entry.amount)
            is_rounded = 0 < step < Decimal("0.05") and not other.amount % Decimal("0.05") and other.place > entry.place
            if is_rounded or sums.leads_to(entry.amount, other.amount):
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
        is_near = any(
            abs(each - stage) < Decimal("0.05") and not stage % Decimal("0.05")
            for each in sums.item_sums
            for stage in stages
        )
        is_explained = is_near or any(sums.is_with_tax(each, stage) for each in sums.item_sums for stage in stages)
        is_other = any(sums.is_sum_of_items(each.amount) for each in starts)
        if not is_explained and not is_other and sums.are_steps_understood(sums.items[-1], best):
            return tr(
                "The total {total} does not agree with the items, which add up to {sum}.",
                total=printed,
                sum=str(sums.item_sums[0]),
            )
    if sums.less_change and not is_confirmed and all(each.has_decimals for each in sums.having("paid", "change")):
        paid = min(sums.less_change, key=lambda each: abs(each - total))
        return tr("The total {total} is not the payment less the change, {paid}.", total=printed, paid=str(paid))
    return ""


def _rivalry(best: Entry, scores: dict[Entry, float], sums: Sums, is_paid: bool) -> str:
    """Another amount that is labelled as the total, and that nothing explains."""
    is_labelled = _weight(best, sums) >= _LABELLED
    for other, score in scores.items():
        if other is best or _weight(other, sums) < _LABELLED or _is_superseded(other, sums):
            continue
        is_apart = other.row.page is not best.row.page and score > scores[best] - 2
        if not is_labelled or is_apart or score > scores[best] - (1 if is_paid else 2):
            return tr(
                "The total could be {first} or {second}.", first=figure_of(best.figure), second=figure_of(other.figure)
            )
    return ""

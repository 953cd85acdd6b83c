"""The shop, date, total, tax and currency of a receipt, a bill or an invoice."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from desktop_vlm.page import Page
from desktop_vlm.pipelines.found import Found, Row, habits_of_pages, rows_of
from desktop_vlm.pipelines.receipts.curl import other_pairings, strays_in
from desktop_vlm.pipelines.receipts.entries import Entry, entries_of
from desktop_vlm.pipelines.receipts.issue_date import find_issue_date
from desktop_vlm.pipelines.receipts.questions import Part, receipt_part
from desktop_vlm.pipelines.receipts.shop import find_shop
from desktop_vlm.pipelines.receipts.sums import Sums
from desktop_vlm.pipelines.receipts.tax import find_tax
from desktop_vlm.pipelines.receipts.total import Total, find_due, find_total
from desktop_vlm.pipelines.receipts.vocabulary import meaning_of
from desktop_vlm.pipelines.values import folded
from desktop_vlm.pipelines.values.countries import signs_in
from desktop_vlm.pipelines.values.currencies import code_of

__all__ = ["Part", "Receipt", "is_receipt", "read_receipt", "receipt_part"]

_TITLE = re.compile(
    r"receipt|invoice|\bbill\b|statement|cashier|rechnung|quittung|beleg|kassenbon|factu[ur]|fattura|scontrino|recibo"
    r"|cardholder|(?:customer|merchant) ?copy|faktura|kvitt|paragon|\bresit\b|\bticket\b"
    r"|\bчек\b|領収|請求書|发票|收据|영수증"  # noqa: RUF001
)


@dataclass(frozen=True)
class Receipt:
    shop: Found[str] | None
    date: Found[datetime.date] | None
    total: Found[Decimal] | None
    due: Found[Decimal] | None  # the total, less any payments that the bill takes from it
    tax: Found[Decimal] | None
    currency: Found[str] | None  # its ISO code, or its sign where the page does not say whose dollar or crown it is


def is_receipt(page: Page) -> bool:
    """Or a bill, or an invoice."""
    entries = entries_of(rows := rows_of(page))
    roles = {entry.role for entry in entries} - {"item", "other"}
    has_title = _has_title(page)
    is_money = any(entry.figure.currency or re.search(r"\d[.,]\d\d\b", entry.figure.text) for entry in entries)
    if not is_money:
        return bool(roles & {"total", "due"}) and (has_title or bool(roles & {"paid", "change", "tax"}))
    alone = (meaning_of(row.text) for row in rows if len(row.cells) == 1 and not row.values)  # its amount may be astray
    if roles & {"total", "due"} or any(each.share == 1 and each.has("total", "payable") for each in alone):
        return True
    return len(roles & {"subtotal", "amount", "tax", "paid", "change", "summary"}) + has_title >= 2


def read_receipt(pages: Sequence[Page]) -> Receipt | None:
    """None if no page is one. An invoice starts at its title, which may be some pages ahead of its total."""
    places = [place for place, page in enumerate(pages) if is_receipt(page)]
    if not places:
        return None
    first = next((place for place in range(max(0, places[0] - 4), places[0]) if _has_title(pages[place])), places[0])
    pages = [pages[place] for place in (*range(first, places[0]), *places)]
    habits = habits_of_pages(pages)
    by_page = [rows_of(page, habits) for page in pages]
    rows = [row for on_page in by_page for row in on_page]
    sums, total = _best_pairing(rows[: -len(by_page[-1])], by_page[-1])
    return Receipt(
        find_shop(rows, next((each.place for each in sums.entries if each.cell.end - each.figure.end < 4), len(rows))),
        find_issue_date(rows),
        total.found if total else None,
        find_due(sums, total.found) if total else None,
        find_tax(sums, total.found.value if total else None),
        _find_currency(rows, total.entry if total else None),
    )


def _best_pairing(earlier: list[Row], last: list[Row]) -> tuple[Sums, Total | None]:
    """The last page's rows as they stand, unless its amounts fit their labels much better a row up or down."""
    fits = []
    for rows in [last, *(other_pairings(last) if last[0].page.source == "ocr" else ())]:
        sums = Sums(entries_of(earlier + rows), earlier + rows)
        total = find_total(sums)
        fits.append(((total.score if total else 0) - strays_in(sums) + 1.5 * (rows is last), sums, total))
    return max(fits, key=lambda each: each[0])[1:]


def _has_title(page: Page) -> bool:
    return any(_TITLE.search(folded(line.text)) for line in page.lines if len(line.text) < 50)


def _find_currency(rows: Sequence[Row], total: Entry | None) -> Found[str] | None:
    """The one beside the total, or else the country's own, or the commonest. A code says whose a shared sign is."""
    counts = [(row, signs_in(row.text)) for row in rows]
    signs = sum((count for _, count in counts), Counter[str]())
    if not signs:
        return None
    beside = total and (total.figure.currency or next(iter(signs_in(total.row.text)), ""))
    local = rows[0].habits.currency
    sign = beside or max(signs, key=lambda sign: (code_of(sign, local) == local, signs[sign]))
    row = total.row if total and beside else next(row for row, count in counts if sign in count)
    codes = [code_of(sign, each) for each in (*map(code_of, signs), local)]
    start = row.text.find(sign)
    code = next((code for code in codes if code != sign), sign)
    return Found(sign, code, row.page, row.lines_of(start, start + len(sign)), "labelled")

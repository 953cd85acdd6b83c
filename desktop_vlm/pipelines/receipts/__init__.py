"""The shop, date, total, tax and currency of a receipt, a bill or an invoice."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from desktop_vlm.page import Page
from desktop_vlm.pipelines.found import Found, Row, habits_of_pages, rows_of
from desktop_vlm.pipelines.receipts.entries import Entry, entries_of
from desktop_vlm.pipelines.receipts.issue_date import find_issue_date
from desktop_vlm.pipelines.receipts.questions import Part, receipt_part
from desktop_vlm.pipelines.receipts.shop import find_shop
from desktop_vlm.pipelines.receipts.sums import Sums
from desktop_vlm.pipelines.receipts.tax import find_tax
from desktop_vlm.pipelines.receipts.total import find_due, find_total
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
    entries = entries_of(rows_of(page))
    roles = {entry.role for entry in entries} - {"item", "other"}
    has_title = _has_title(page)
    is_money = any(entry.figure.currency or re.search(r"\d[.,]\d\d\b", entry.figure.text) for entry in entries)
    if not is_money:
        return bool(roles & {"total", "due"}) and (has_title or bool(roles & {"paid", "change", "tax"}))
    if roles & {"total", "due"}:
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
    rows = [row for page in pages for row in rows_of(page, habits)]
    sums = Sums(entries_of(rows), rows)
    entry, total = find_total(sums) or (None, None)
    return Receipt(
        find_shop(rows, next((each.place for each in sums.entries if each.cell.end - each.figure.end < 4), len(rows))),
        find_issue_date(rows),
        total,
        total and find_due(sums, total),
        find_tax(sums, total.value if total else None),
        _find_currency(rows, entry),
    )


def _has_title(page: Page) -> bool:
    return any(_TITLE.search(folded(line.text)) for line in page.lines if len(line.text) < 50)


def _find_currency(rows: Sequence[Row], total: Entry | None) -> Found[str] | None:
    """The one beside the total, or else the commonest. A code anywhere says which country's a shared sign is."""
    counts = [(row, signs_in(row.text)) for row in rows]
    signs = sum((count for _, count in counts), Counter[str]())
    if not signs:
        return None
    beside = total and (total.figure.currency or next(iter(signs_in(total.row.text)), ""))
    sign = beside or signs.most_common(1)[0][0]
    row = total.row if total and beside else next(row for row, count in counts if sign in count)
    codes = [code_of(sign, local) for local in (*map(code_of, signs), row.habits.currency)]
    start = row.text.find(sign)
    code = next((code for code in codes if code != sign), sign)
    return Found(sign, code, row.page, row.lines_of(start, start + len(sign)), "labelled")

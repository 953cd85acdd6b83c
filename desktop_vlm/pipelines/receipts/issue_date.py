"""The day on which a receipt was issued, among its due dates, expiry dates and periods."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

from desktop_vlm.language import tr
from desktop_vlm.pipelines.found import Found, Row, Sureness, ambiguity_of
from desktop_vlm.pipelines.values import Value, folded

# These are sought in a label's folded words, which may have run together.
_DATE = re.compile(
    r"(?<!up)(?<!vali)date|datum|fecha|\bdat[ao]\b|tarikh|tanggal|tarih|paiva|дата|ημερομ|日期|日付|일시|일자"
    r"|^(?:dt|dd|le|tgl|issued(?: on)?)$"
)
_ISSUE = re.compile(
    r"invoice|inv ?d(?:ate|t)|issue|bill(?:ing)? ?date|billed|receipt|statement|tax ?point|transaction|purchase|sale"
    r"|doc ?date|rechnung|beleg|ausstell|factur|emis|fattura|factuur|faktura|wystaw|发票|开票|発行"
)
_LIMIT = (
    r"(?:due|until|before|expires?|(?:\b|pay|return|use)by|\b(?:till|exp|dob|ends?|from|since|bis|zum|au|hasta))"
    r"(?: ?on)?$"
)
_OTHER = re.compile(
    rf"{_LIMIT}|due ?date|\bdue\b|expir|exp ?date|valid(?!at)|good ?thr|return ?date|warrant|birth"
    r"|period|\bnext|previous"
    r"|\blast\b|effective|deadline|payable|reading|fallig|zahlbar|zahlungsziel|gultig|zeitraum|echeance|\blimite\b"
    r"|jusqu|\bavant\b|vencim|caduc|scadenz|\bentro\b|verval|\btermin\b|forfall|\btempo\b|sebelum|luput|期限|有效"
)
_SECONDARY = re.compile(
    r"deliver|ship|check ?(?:in|out)|arriv|reise|depart|entry|service"
    r"|liefer|leistung|livraison|entrega|\bp ?o ?date|lever"
)
_LESSER = re.compile(r"order|print|paid|payment|bestell|commande|pedido")  # than the issue's, if both are there
_RANGE = r"\s*(?:[-–~]|to|bis|au|al|t/m)\s*"
_EARLIEST = 1990


def find_issue_date(rows: Sequence[Row]) -> Found[date] | None:
    scored = [
        (score, place, value, lines)
        for place, row in enumerate(rows)
        for value in (*row.values, *_without_marks(row))
        if value.kind == "date"
        for score, lines in [_score(rows, place, value)]
        if score > -2
    ]
    if not scored:
        return None
    days = [value.value for _, _, value, _ in scored]
    scored = [
        (score + 0.7 * (days.count(value.value) > 1), place, value, lines) for score, place, value, lines in scored
    ]
    score, place, value, lines = max(scored, key=lambda each: each[0])
    row, day = rows[place], value.value
    assert isinstance(day, date)
    doubts = list(row.doubts_on(value.start, value.end)) if days.count(day) == 1 else []
    if rival := next((other for its, _, other, _ in scored if its > score - 1 and day not in other.readings), None):
        doubts.append(tr("The date could be {first} or {second}.", first=value.text, second=rival.text))
    elif score < -0.8:
        doubts.append(tr("{printed} may not be the date of this receipt.", printed=value.text))
    sureness: Sureness = "labelled" if score >= 1.5 else "guessed"
    return Found(value.text, day, row.page, lines, sureness, tuple(doubts), ambiguity_of(value))


def _score(rows: Sequence[Row], place: int, value: Value) -> tuple[float, tuple[int, ...]]:
    """How like the date of issue it is, and the lines of it and its label."""
    row = rows[place]
    before, after = row.text[: value.start], row.text[value.end :]
    label, lines = _label(rows, place, value)
    score = 0.5 - 0.5 * place / len(rows)
    if _OTHER.search(label):
        score -= 5
    elif _SECONDARY.search(label):
        score -= 0.7
    elif _LESSER.search(label):
        score += 0.8
    elif _DATE.search(label):
        score += 4 if _ISSUE.search(label) else 3 if len(label) <= 9 else 2
    elif _ISSUE.search(label):
        score += 2
    elif row.cell_at(value.start).is_prose:
        score -= 1
    dates = [each for each in row.values if each.kind == "date" and each.value != value.value]
    gaps = [row.text[min(each.end, value.end) : max(each.start, value.start)] for each in dates]
    score -= 4 * any(re.fullmatch(_RANGE, gap, re.IGNORECASE) for gap in gaps)
    score += 1.5 * any(each.kind == "time" for each in row.values)
    is_in_code = re.search(r"\w[-/]$|[A-Z]$", before) or re.match(r"[-/]\w(?!\d?:)", after)
    score -= 1.5 * bool(is_in_code and not _DATE.search(label))
    is_likely = any(isinstance(day, date) and _EARLIEST <= day.year <= date.today().year + 1 for day in value.readings)
    if not is_likely:
        score = min(score - 1.5, -1)
    return score - 0.6 * bool(row.doubts_on(value.start, value.end)), lines


def _label(rows: Sequence[Row], place: int, value: Value) -> tuple[str, tuple[int, ...]]:
    """The words before it, or else those above it."""
    row = rows[place]
    cell = row.cell_at(value.start)
    start = max((each.end for each in row.values if each.end <= value.start), default=0)
    for first in sorted(
        {start, *(each.start for each in row.cells if start < each.start <= value.start)}, reverse=True
    ):
        if label := _words(row.text[first : value.start]):
            if first >= cell.start or _is_about_dates(label):
                return label, row.lines_of(first, value.end)
            break
    if place and (above := rows[place - 1]).page is row.page:
        over = max(above.cells, key=cell.overlap)
        label = _words(over.text)
        is_sentence = value.start == 0 and len(row.cells) == len(above.cells) == 1 and len(row.values) == 1
        is_heading = over.overlap(cell) > 0.3 and _DATE.search(label) and not re.search(r"\d", over.text)
        is_led = re.search(_LIMIT, label) and not re.search(r"[\d.]$", over.text)
        if is_heading or (is_led and (is_sentence or over.overlap(cell) > 0.3)):
            return label, (over.line, cell.line)
    return "", (cell.line,)


def _is_about_dates(label: str) -> bool:
    return any(pattern.search(label) for pattern in (_DATE, _OTHER, _SECONDARY, _LESSER))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", folded(text))[-5:])


def _without_marks(row: Row) -> Iterator[Value]:
    """20240304 or 04032024, after a label or before a time."""
    for found in re.finditer(r"(?<![\w-])(\d{8})(?![\w-])(\s\d\d:\d\d)?", row.text):
        if found[2] or re.search(r"(?:date|datum|tarikh)\W*$", folded(row.text[: found.start()])):
            digits, readings = found[1], []
            for year, month, day in ((0, 4, 6), (4, 2, 0), (4, 0, 2)):
                with suppress(ValueError):
                    readings.append(date(int(digits[year:][:4]), int(digits[month:][:2]), int(digits[day:][:2])))
            likely = [day for day in dict.fromkeys(readings) if _EARLIEST <= day.year < 2100]
            likely = likely[::-1] if row.habits.likely_order == "mdy" else likely
            if likely:
                yield Value("date", digits, *found.span(1), tuple(likely[:1] if row.habits.order else likely))

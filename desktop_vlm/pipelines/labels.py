"""The value that stands beside, or under, the printed label that best matches a question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, time
from decimal import Decimal
from typing import Literal

from desktop_vlm.language import tr
from desktop_vlm.page import Page
from desktop_vlm.pipelines.field_specs import FieldType, Typed
from desktop_vlm.pipelines.found import LONGEST_LINE, Cell, Found, Row, ambiguity_of, figure_of, rows_of
from desktop_vlm.pipelines.label_words import Asked, words_of
from desktop_vlm.pipelines.receipts.questions import is_yes_or_no, question_in
from desktop_vlm.pipelines.values import Value, folded, same_value

_Wanted = Literal[FieldType, "identifier", "count", "time", "when"]

SURE = 0.8  # the label has every word that matters in the question, and none that makes it another thing's
RIVALLED = 0.75  # as that, but another label matches as well and has another value

_LABEL_END = re.compile(r"\s*[:：=]|\s(?:is|was|are|will be)\s|\.{3,}|_{2,}|\?")  # noqa: RUF001
_LEADER = re.compile(r"(?:[\s:：=#_?]|\.(?!\d)|[-–](?!\S?\d)|(?:is|was|are|will be)\s)*")  # noqa: RUF001
_OWN_LABEL = re.compile(r"[^\W\d][^:\d]{0,30}:(?!//)")
_IDENTIFIER = re.compile(r"[+(]?[A-Z\d][\w/.()-]*(?: (?:[A-Z]{1,4}\b(?!:)|[(A-Z]*\d[\w/.()-]*))*|\S*\d\S*")
_ANSWERS = {"yes y true ja oui si sim": True, "no n false nein non nee nao": False}


@dataclass(frozen=True)
class Labelled:
    found: Found[Typed]
    label: str
    score: float  # 0 to 1


def look_up(question: str, pages: Sequence[Page], type: FieldType | None = None) -> Labelled | None:
    """With no `type`, the question's words tell it."""
    asked = Asked.of(question)
    wanted = _wanted(question, asked, type)
    matches = [match for page in pages for match in _on_page(page, asked, wanted)]
    best = max(matches, key=lambda match: match.score, default=None)
    if not best:
        return None
    close = [match.found.text for match in matches if match.score > best.score - 0.04]
    if rival := next((text for text in close if not same_value(text, best.found.text)), None):
        doubt = tr(
            "“{label}” stands beside both {first} and {second}.", label=best.label, first=best.found.text, second=rival
        )
        return Labelled(replace(best.found, doubts=(*best.found.doubts, doubt)), best.label, min(best.score, RIVALLED))
    return best


def yes_or_no(text: str) -> bool | None:
    word = re.match(r"\W*([a-z]+)\b", folded(text))
    return next((answer for words, answer in _ANSWERS.items() if word and word[1] in words.split()), None)


def _wanted(question: str, asked: Asked, type: FieldType | None) -> _Wanted:
    if type and type != "text":
        return type
    if asked.is_identifier:
        return "identifier"
    plain = folded(question_in(question))
    signs: tuple[tuple[_Wanted, object], ...] = (
        ("yes-no", is_yes_or_no(plain)),
        ("date", "date" in asked.words),
        ("time", "time" in asked.words),
        ("when", plain.startswith("when")),
        ("count", plain.startswith("how many")),
        ("money", plain.startswith("how much") or asked.words & {"amount", "total", "subtotal", "balanc"}),
    )
    return type or next((wanted for wanted, sign in signs if sign), "text")


def _on_page(page: Page, asked: Asked, wanted: _Wanted) -> Iterator[Labelled]:
    texts = {index: line.text for index, line in enumerate(page.lines) if len(line.text) <= LONGEST_LINE}
    matching = {index for index, text in texts.items() if asked.words_in(text) & asked.keys}
    rows = rows_of(page) if matching else []
    boxes = {box.label: box.is_ticked for box in page.tick_boxes if box.label is not None}
    for place, row in enumerate(rows):
        for cell in (cell for cell in row.cells if cell.line in matching):
            if cell.line in boxes:
                if wanted == "yes-no":
                    own = asked.words_in(cell.text)
                    score = max(asked.score(cell.text), (SURE + 0.01 * len(own)) * (own <= asked.words))
                    yield Labelled(Found(cell.text, boxes[cell.line], page, (cell.line,), "labelled"), cell.text, score)
            elif choices := _choices(rows, place, cell, boxes):
                yield from _ticked(page, cell, [each for each in choices if boxes[each.line]], asked, wanted)
            else:
                for start, end, is_marked in _labels_in(row, cell, asked):
                    yield from _values_of(rows, place, cell, (start, end), asked, wanted, is_marked)


def _choices(rows: Sequence[Row], place: int, cell: Cell, boxes: dict[int, bool]) -> list[Cell]:
    """The tick boxes' labels that follow a heading."""
    choices = [each for each in rows[place].cells if each.start > cell.start and each.line in boxes]
    if choices or cell is not rows[place].cells[-1]:
        return choices
    for row in rows[place + 1 :]:
        if not all(each.line in boxes for each in row.cells):
            break
        choices += row.cells
    return choices


def _ticked(page: Page, heading: Cell, ticked: list[Cell], asked: Asked, wanted: _Wanted) -> Iterator[Labelled]:
    text = ", ".join(each.text for each in ticked)
    value = text if wanted == "text" else yes_or_no(text) if wanted == "yes-no" and len(ticked) == 1 else None
    if ticked and value is not None:
        found = Found(text, value, page, (heading.line, *(each.line for each in ticked)), "labelled")
        yield Labelled(found, heading.text, asked.score(heading.text))


def _labels_in(row: Row, cell: Cell, asked: Asked) -> set[tuple[int, int, bool]]:
    """The span around each word of the question, and whether something marks its end."""
    text = row.text
    values = [each for each in row.values if cell.start <= each.start < cell.end and not _is_in_label(row, each, asked)]
    spans = set()
    for word in re.finditer(r"(?i)(?:[^\W\d_]+[.-]?)+(?: (?:by|before|to|thru|through)\b)?|\d+", cell.text):
        at, after = cell.start + word.start(), cell.start + word.end()
        if any(each.start <= at < each.end for each in values) or not asked.words_in(word[0]) & asked.keys:
            continue
        stops = [stop.end() for stop in re.compile(r"[a-z]{4}[.!] |[,;|·•] ").finditer(text, cell.start, at)]
        start = max([cell.start, *stops, *(each.end for each in values if each.end <= at)])
        start = at if ":" in text[start:at] else start
        mark = _LABEL_END.search(text, after, cell.end)
        end = min([mark.start() if mark else cell.end, *(each.start for each in values if each.start >= after)])
        if len(set(words_of(text[after:end])) - asked.words) <= 3 and not re.search(r"[a-z]{4}[.!] ", text[at:end]):
            spans.add((start, end, True))
        if start == at and end == cell.end:
            named = re.compile(r"\S+\s*").finditer(text, at, end)
            rest = next((each.start() for each in named if not asked.words_in(each[0]) <= asked.words), end)
            spans.add((start, rest, False))
    return spans


def _is_in_label(row: Row, value: Value, asked: Asked) -> bool:
    """As the rate in "VAT 20%: 4.00", or the year that a question names."""
    is_rate = re.match(r" ?%\W*\s\D{0,4}\d", row.text[value.end :])
    return bool(is_rate) or set(words_of(value.text)) <= asked.words


def _values_of(
    rows: Sequence[Row], place: int, cell: Cell, span: tuple[int, int], asked: Asked, wanted: _Wanted, is_marked: bool
) -> Iterator[Labelled]:
    row = rows[place]
    label = row.text[span[0] : span[1]].strip()
    score = asked.score(label) * (1 if is_marked or wanted == "identifier" else 0.7)
    if wanted == "count" and not re.search(r"(?i)s\b|people|children|qty|count|total", label):  # as "Room 12"
        score *= 0.5
    leader = _LEADER.match(row.text, span[1], cell.end)
    is_prose = cell.is_prose and not (leader and ":" in leader[0])
    if is_prose and (wanted in ("text", "yes-no") or not asked.words_in(" ".join(label.split()[-3:])) & asked.words):
        score *= 0.6
    under = _under(rows, place, cell)
    if leader and leader.end() < cell.end:
        if found := _value_at(row, leader.end(), wanted, cell):
            may_run_on = is_prose and cell.text.endswith(found.text) and under and under.text[0].isdigit()
            yield Labelled(found, label, score * (0.6 if may_run_on else 1))
        return
    beside = [each for each in row.cells if each.start > cell.start and re.search(r"[^\W_]", each.text)]
    is_heading = len(row.cells) > 2 and not re.search(r"[\d:]", row.text)
    if beside and not is_heading and not _OWN_LABEL.match(beside[0].text):
        columns = beside if all(each.is_figure for each in beside) and len(beside) > 1 else beside[:1]
        founds = [(each, _value_at(row, each.start, wanted, cell)) for each in columns]
        for each, found in founds:
            named = f"{label} {_heading_of(rows, place, each)}".strip()
            if found:
                yield Labelled(_continued(found, rows, place, each, asked), label, max(score, asked.score(named)))
        if any(found for _, found in founds):
            return
    found = _value_at(rows[place + 1], under.start, wanted, cell) if under else None
    if not under or not found or _OWN_LABEL.match(under.text):
        return
    further = _under(rows, place + 1, under)
    if wanted == "text":
        is_column = is_heading and further and len(rows[place + 2].cells) == len(row.cells)
        is_sure = not is_column and (cell.text.endswith(":") or is_heading or bool(beside))
    else:
        is_sure = not further or not further.is_figure  # or else it heads a column of them
    yield Labelled(_continued(found, rows, place + 1, under, asked), label, score * (0.95 if is_sure else 0.5))


def _heading_of(rows: Sequence[Row], place: int, cell: Cell) -> str:
    """Of the table's column that it is in."""
    heading = ""
    for row in reversed(rows[:place]):
        over = max(row.cells, key=cell.overlap)
        if len(row.cells) < 2:
            break
        heading = over.text if over.overlap(cell) > 0.3 else heading
        if heading and not over.is_figure:
            break
    return heading


def _under(rows: Sequence[Row], place: int, cell: Cell) -> Cell | None:
    if place + 1 == len(rows):
        return None
    under = max(rows[place + 1].cells, key=cell.overlap)
    is_near = under.middle - cell.middle < 3 * max(cell.height, under.height)
    return under if is_near and under.overlap(cell) > 0.3 else None


def _continued(found: Found[Typed], rows: Sequence[Row], place: int, cell: Cell, asked: Asked) -> Found[Typed]:
    """A postal address runs on over the lines below."""
    is_address = isinstance(found.value, str) and "address" in asked.words and "email" not in asked.words
    for step in range(4 * is_address):
        under = _under(rows, place + step, cell)
        if not under or abs(under.left - cell.left) > 0.02 or ":" in under.text:
            break
        if under.middle - cell.middle > 1.9 * cell.height or len(rows[place + step + 1].cells) > len(rows[place].cells):
            break
        text = f"{found.text.rstrip(',')}, {under.text}"
        found, cell = replace(found, text=text, value=text, lines=(*found.lines, under.line)), under
    return found


def _value_at(row: Row, start: int, wanted: _Wanted, label: Cell) -> Found[Typed] | None:
    cell = row.cell_at(start)
    leader = _LEADER.match(row.text, start, cell.end)
    start = leader.end() if leader else start
    rest = row.text[start : cell.end]
    first = next((each for each in row.values if start <= each.start < cell.end), None)
    value: Typed | None
    ambiguity = ""
    if wanted in ("text", "yes-no"):
        text = re.split(r"\s+(?=[A-Z][\w.]*(?: [Nn]o\.?)?:\s)|(?<=[a-z]{4})[.!](?: |$)", rest)[0].strip(" _")
        value = (text or None) if wanted == "text" else yes_or_no(text) if len(text.split()) == 1 else None
    elif wanted == "identifier":
        text = found[0].rstrip(".(") if (found := _IDENTIFIER.match(rest)) else ""
        others = [each.start for each in row.values if each.kind in ("date", "time", "money") and each.start >= start]
        text = text[: min(others, default=len(row.text)) - start].strip()
        is_named = re.search(r"\d", text) or (len(text) > 3 and text.isupper())
        value = text if is_named and not re.fullmatch(r"[\d,]+\.\d\d", text) else None
    else:
        if wanted == "time":
            first = next((each for each in row.values if each.kind == "time" and start <= each.start < cell.end), None)
        elif not first or len(re.findall(r"[^\W\d_]+", row.text[start : first.start])) > (wanted in ("date", "when")):
            return None
        value = typed(first, wanted) if first else None
        if not first or value is None:
            return None
        start, text, ambiguity = first.start, figure_of(first), ambiguity_of(first)
    if value is None:
        return None
    lines = tuple(dict.fromkeys((label.line, cell.line)))
    return Found(text, value, row.page, lines, "labelled", row.doubts_on(start, start + len(text)), ambiguity)


def typed(value: Value, wanted: _Wanted) -> Typed | None:
    """Its likeliest reading, if it is of the type."""
    reading = value.value
    if isinstance(reading, Decimal):
        return reading if wanted in ("number", "count", "money") else None
    if isinstance(reading, date):
        return reading if wanted in ("date", "when") else None
    if isinstance(reading, time):
        return value.text if wanted in ("time", "when") else None
    return Decimal(value.text) if wanted == "number" and value.text.isdecimal() else None

"""Questions that the print answers by itself, without the language model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from desktop_vlm.language import for_later
from desktop_vlm.page import Line, Table, TickBox
from desktop_vlm.pipelines.answers.checking import CLEAR_PRINT, unclear
from desktop_vlm.pipelines.answers.questions import Question, is_among, terms_of
from desktop_vlm.pipelines.answers.sources import Source
from desktop_vlm.pipelines.found import Found
from desktop_vlm.pipelines.labels import SURE, look_up
from desktop_vlm.pipelines.receipts import read_receipt, receipt_part
from desktop_vlm.types import Evidence

NO_TEXT = for_later("There is no text in this picture.")
_NO_CODE = for_later("I could not find a QR code or bar code that can be read.")


@dataclass(frozen=True)
class Printed:
    """An answer in the page's own words."""

    text: str
    evidence: tuple[Evidence, ...] = ()
    doubts: tuple[str, ...] = ()
    confidence: float = 1.0
    spans: tuple[tuple[int, int], ...] = ()  # of what is in doubt
    is_blank: bool = False  # the text only says that there is none


def direct_answer(question: Question, sources: Sequence[Source]) -> Printed | None:
    if question.is_about_print and all(source.appearance == "empty" for source in sources):
        return Printed(NO_TEXT, is_blank=True)
    if not question.is_plain or question.is_worked_out:
        return None
    if question.is_about_code and not question.is_yes_or_no and (answer := _codes(question, sources)):
        return answer
    if question.is_about_ticks and not question.is_yes_or_no and (answer := _ticks(question, sources)):
        return answer
    if len({source.index for source in sources}) != 1:  # which of them is meant is for the model to say
        return None
    if any(source.appearance == "chart" for source in sources):  # a figure there may stand beside another's label
        return None
    if not (question.is_comparison or question.is_yes_or_no) and (answer := _cell(question, sources)):
        return answer
    pages = sorted((source.page for source in sources), key=lambda page: page.page)
    part = receipt_part(question.without_pages)
    if part and (receipt := read_receipt(pages)) and (found := getattr(receipt, part)):
        return _printed(found, sources)
    labelled = None if question.is_comparison else look_up(question.without_pages, [source.page for source in sources])
    return _printed(labelled.found, sources) if labelled and labelled.score >= SURE else None


def _printed(found: Found[Any], sources: Sequence[Source]) -> Printed:
    source = next(source for source in sources if source.page is found.page)
    lines = [source.page.lines[index] for index in found.lines]
    text = ("Yes." if found.value else "No.") if isinstance(found.value, bool) else found.text
    confidence = min((line.confidence for line in lines), default=1.0)
    return Printed(
        text,
        tuple(map(source.evidence, lines)),
        tuple(found.doubts),
        confidence,
        ((0, len(text)),) * bool(found.doubts),
    )


def _cell(question: Question, sources: Sequence[Source]) -> Printed | None:
    """Where the one row and the one column that the question names cross."""

    def named(headings: Iterable[str]) -> list[int]:
        terms = enumerate(map(terms_of, headings))
        return [place for place, own in terms if place and own and all(is_among(each, question.terms) for each in own)]

    found = [
        (source, table, row, column)
        for source in sources
        for table in source.page.blocks
        if isinstance(table, Table) and len(table.cells[0]) > 2
        for row in named(cells[0] for cells in table.cells)
        for column in named(table.cells[0])
    ]
    if len(found) != 1:
        return None
    [(source, table, row, column)] = found
    page, label, heading, text = source.page, table.cells[row][0], table.cells[0][column], table.cells[row][column]
    rows = ([page.lines[index] for index in each if index in table.lines] for each in page.rows)
    beside = next((lines for lines in rows if lines and label.startswith(lines[0].text)), [])
    if not (lines := [line for line in beside if line.text in (label, text)] or beside):
        return None
    empty = for_later("The table has nothing for {row} under {column}.", row=label, column=heading)
    is_clear = (confidence := min(line.confidence for line in lines)) >= CLEAR_PRINT
    return Printed(
        text or empty, tuple(map(source.evidence, lines)), () if is_clear else (unclear(text or label),), confidence
    )


def _codes(question: Question, sources: Sequence[Source]) -> Printed | None:
    if re.match(r"(?i)where\b(?!.*\b(?:lead|go|point|link|take))|how (?:many|big|large)|what colou?r", question.text):
        return None
    if not (codes := [source.evidence(code) for source in sources for code in source.page.codes]):
        return Printed(_NO_CODE) if "qr" in question.terms else None  # a bar code's number may be printed under it
    formats = [code.format for source in sources for code in source.page.codes]
    wanted = [code for code, its in zip(codes, formats, strict=True) if ("QR" in its) == ("qr" in question.terms)]
    return Printed("\n".join(code.label for code in wanted or codes), tuple(wanted or codes))


def _ticks(question: Question, sources: Sequence[Source]) -> Printed | None:
    """Of the group of boxes whose heading fits the question best; or, if none does, of them all."""
    groups = [(source, *group) for source in sources for group in _groups(source)]
    fits = [len(question.terms.intersection(terms_of(heading))) for _, heading, _ in groups]
    if not groups or (not max(fits) and len(groups) > 1 and question.terms - set(terms_of(_TICK_WORDS))):
        return None
    wants_empty = bool(re.search(r"(?i)\bnot\b|n['’]t\b|\bun(?:tick|check|select|mark)", question.text))
    labels = [
        source.evidence(label)
        for (source, _, boxes), fit in zip(groups, fits, strict=True)
        for box, label in boxes
        if fit == max(fits) and box.is_ticked != wants_empty
    ]
    if not labels:
        return Printed(for_later("Every box is ticked.") if wants_empty else for_later("No box is ticked."))
    return Printed(", ".join(label.label for label in labels), tuple(labels))


_TICK_WORDS = (
    "box boxes checkbox option options answer item tick ticked checked selected marked crossed chosen one form"
)


def _groups(source: Source) -> list[tuple[str, list[tuple[TickBox, Line]]]]:
    """Runs of rows that have tick boxes, each with the print that heads it."""
    page = source.page
    boxes = {box.label: box for box in page.tick_boxes if box.label is not None}
    groups: list[tuple[str, list[tuple[TickBox, Line]]]] = []
    above = ""
    for row in page.rows:
        own = " ".join(page.lines[index].text for index in row if index not in boxes)
        if not (labelled := [(boxes[index], page.lines[index]) for index in row if index in boxes]):
            above = own
        elif own or above or not groups:
            groups.append((own or above, labelled))
            above = ""
        else:
            groups[-1][1].extend(labelled)
    return groups

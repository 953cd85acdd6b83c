"""Typed fields: from a document's print, and if need be from the language model, to a value with its evidence."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from desktop_vlm.language import tr
from desktop_vlm.page import Page
from desktop_vlm.pipelines.field_specs import (
    FIELD_TYPES,
    RECEIPT_FIELDS,
    Field,
    FieldType,
    FieldValue,
    Typed,
    check_fields,
)
from desktop_vlm.pipelines.found import Found, Row, ambiguity_of, figure_of, rows_of
from desktop_vlm.pipelines.label_words import GENERIC, Asked, words_of
from desktop_vlm.pipelines.labels import RIVALLED, look_up, typed, yes_or_no
from desktop_vlm.pipelines.receipts import Part, Receipt, read_receipt, receipt_part
from desktop_vlm.pipelines.values import agree, find_values, folded
from desktop_vlm.types import CUT_SHORT, Answer

__all__ = [
    "FIELD_TYPES",
    "RECEIPT_FIELDS",
    "Field",
    "FieldType",
    "FieldValue",
    "check_fields",
    "from_answer",
    "from_print",
    "look_up",
    "read_fields",
]

_PART_TYPES: dict[Part, tuple[FieldType, ...]] = {
    "shop": ("text",),
    "date": ("date", "text"),
    "total": ("money", "number", "text"),
    "due": ("money", "number"),
    "tax": ("money", "number", "text"),
    "currency": ("text",),
}
_IN_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NO_ANSWER = re.compile(
    r"(?:none|nothing|n/a|unknown|unanswerable|no)\W*$|not (?:\w+ )?(?:visible|shown|given|provided|specified|mentioned"
    r"|available|applicable|stated|present)|there (?:is|are) no|(?:i )?(?:can ?not|can't|don't|do not) "
)


def read_fields(fields: Sequence[Field], pages: Sequence[Page], ask: Callable[[str], Answer]) -> dict[str, FieldValue]:
    """`ask` puts a question about these pages to the language model, where the print does not say."""
    settled = from_print(fields, pages)
    return {field.name: settled.get(field.name) or from_answer(field, pages, ask(field.prompt)) for field in fields}


def from_print(fields: Sequence[Field], pages: Sequence[Page]) -> dict[str, FieldValue]:
    """The fields that the print settles, as there or as not there."""
    receipt = read_receipt(pages) if any(map(_part_of, fields)) else None
    values = {field.name: _printed(field, pages, receipt) for field in fields}
    return {name: value for name, value in values.items() if value}


def from_answer(field: Field, pages: Sequence[Page], answer: Answer) -> FieldValue:
    """About a document, an answer counts only where the print has it, and not as the value of something else."""
    text = " ".join(answer.text.split()).removesuffix(".")
    cut_short = (CUT_SHORT[answer.stop],) if answer.stop in CUT_SHORT else ()
    said = FieldValue(_said(field, text), text, answer.evidence, (*answer.doubts, *cut_short))
    if said.value is None or answer.stop == "blank":
        return FieldValue(None)
    if field.type == "yes-no" and _is_document(pages):
        return replace(said, doubts=(*said.doubts, tr("The print does not settle this; it is the model’s answer.")))
    if field.type in ("text", "number", "yes-no") and not _is_document(pages):
        return said
    asked = Asked.of(field.question or field.name)
    places = list(_places_of(field, text, pages))
    for found, _, near in places:
        if asked.words <= GENERIC or asked.words_in(near) & asked.keys:
            return _value_of(field, found)
    is_free = field.type == "text" and not asked.words & (GENERIC - {"name"} | {"reference", "phone", "fax"})
    for found, label, _ in places:
        if is_free and ":" not in label:
            return _value_of(field, found)
        if not 0 < len(words_of(label)) <= 4 or len(label.split()) > 5:
            doubt = tr("The print does not say what {printed} is; the model chose it.", printed=found.text)
            return _value_of(field, replace(found, doubts=(*found.doubts, doubt)))
    if field.question and (places or is_free):
        return FieldValue(
            None, doubts=(tr("The model said “{words}”, which the print does not bear out.", words=text),)
        )
    return FieldValue(None)


def _part_of(field: Field) -> Part | None:
    part = receipt_part(field.question or field.name)
    return part if part and field.type in _PART_TYPES[part] else None


def _printed(field: Field, pages: Sequence[Page], receipt: Receipt | None) -> FieldValue | None:
    part = _part_of(field)
    if part and receipt:
        if found := getattr(receipt, part):
            return _value_of(field, found, is_as_printed=part != "currency")
        missing = {
            "shop": tr("The shop’s name could not be found in the print."),
            "date": tr("The date could not be found in the print."),
            "total": tr("The total could not be found in the print."),
        }
        return FieldValue(None, doubts=(missing[part],) if part in missing else ())
    if field in RECEIPT_FIELDS:
        is_odd = part == "total" and (_is_document(pages) or any(page.has_unread_script for page in pages))
        return FieldValue(None, doubts=(tr("This could not be read as a receipt or a bill."),) if is_odd else ())
    matches = [look_up(words, pages, field.type) for words in (field.question, field.name) if words]
    is_vague = field.question and Asked.of(field.name).words <= GENERIC | {"total"}  # and the question says which
    if match := next((each for each in matches[: 1 if is_vague else 2] if each and each.score >= RIVALLED), None):
        return _value_of(field, match.found)
    if field.type in ("money", "date"):
        values = (value for page in pages for line in page.lines for value in find_values(line.text))
        return None if any(typed(value, field.type) is not None for value in values) else FieldValue(None)
    return None


def _value_of(field: Field, found: Found[Typed], is_as_printed: bool = True) -> FieldValue:
    if field.type == "text":
        return FieldValue(found.text if is_as_printed else found.value, found.text, found.evidence, found.doubts)
    return FieldValue(found.value, found.text, found.evidence, (*found.doubts, *filter(None, [found.ambiguity])))


def _is_document(pages: Sequence[Page]) -> bool:
    """And not a photo, which may have a sign or a label in it."""
    lines = [line for page in pages for line in page.lines]
    words = sum(len(line.text.split()) for line in lines)
    area = sum((line.right - line.left) * (line.bottom - line.top) for line in lines)
    return any(page.source == "text-layer" for page in pages) or words >= 40 or (words >= 10 and area >= 0.04)


def _said(field: Field, text: str) -> Typed | None:
    if field.type == "yes-no":
        return yes_or_no(text)
    plain = folded(text)
    if field.type == "text":
        return None if _NO_ANSWER.match(plain) else text or None
    values = (typed(value, field.type) for value in find_values(text))
    if (value := next((each for each in values if each is not None), None)) is not None or field.type != "number":
        return value
    counts = {word: count for count, word in enumerate(_IN_WORDS.split())} | {"no": 0, "none": 0, "nobody": 0}
    return next((Decimal(counts[word]) for word in re.findall(r"[a-z]+", plain) if word in counts), None)


def _places_of(field: Field, text: str, pages: Sequence[Page]) -> Iterator[tuple[Found[Typed], str, str]]:
    """Where the print has an answer: each with the words just before it, and with all the words around it."""
    said = [value for value in find_values(text) if typed(value, field.type) is not None][:1]
    letters = re.findall(r"[^\W_]", folded(text))
    spelling = re.compile(r"(?<![^\W_])" + r"[\W_]{0,3}".join(letters) + r"(?![^\W_])")
    for page in pages:
        rows = rows_of(page)
        for place, row in enumerate(rows):
            if field.type == "text":
                founds = _spelled(spelling, rows[place : place + 4]) if letters else []
            else:
                founds = [
                    (
                        each.start,
                        replace(_at(row, each.start, each.end, figure_of(each), value), ambiguity=ambiguity_of(each)),
                    )
                    for each in row.values
                    if said and agree(each, said[0]) and (value := typed(each, field.type)) is not None
                ]
            for start, found in founds:
                label = row.text[max((each.end for each in row.values if each.end <= start), default=0) : start]
                above = rows[place - 1].text if place and (len(label.split()) > 5 or not words_of(label)) else ""
                yield found, label, f"{above} {label} {row.text[start : row.cell_at(start).end]}"


def _at(row: Row, start: int, end: int, text: str, value: Typed) -> Found[Typed]:
    return Found(text, value, row.page, row.lines_of(start, end), "guessed", row.doubts_on(start, end))


def _spelled(spelling: re.Pattern[str], rows: Sequence[Row]) -> list[tuple[int, Found[Typed]]]:
    """Where it starts in the first of these rows."""
    text = "\n".join(row.text for row in rows)
    match = spelling.search(folded(text))
    if not match or match.start() >= len(rows[0].text):
        return []
    printed = " ".join(text[match.start() : match.end()].split())
    found = _at(rows[0], *match.span(), printed, printed)
    for count, row in enumerate(rows[1:], 1):
        offset = sum(len(each.text) + 1 for each in rows[:count])
        found = replace(found, lines=found.lines + row.lines_of(0, match.end() - offset))
    return [(match.start(), found)]

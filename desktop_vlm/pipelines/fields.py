"""Typed fields: from a document's print, and if need be from the language model, to a value with its evidence."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal

from desktop_vlm.language import tr
from desktop_vlm.page import Page
from desktop_vlm.pipelines.field_specs import RECEIPT_FIELDS, Field, FieldType, FieldValue, Typed
from desktop_vlm.pipelines.found import Found, rows_of
from desktop_vlm.pipelines.label_words import GENERIC, Asked
from desktop_vlm.pipelines.labels import RIVALLED, look_up, typed, yes_or_no
from desktop_vlm.pipelines.quotes import find_quotes
from desktop_vlm.pipelines.receipts import Part, Receipt, read_receipt, receipt_part
from desktop_vlm.pipelines.receipts.issue_date import find_issue_date
from desktop_vlm.pipelines.values import find_values, folded
from desktop_vlm.types import CUT_SHORT, Answer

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
    r"|available|applicable|stated|present)|there (?:is|are) no|(?:i )?(?:can ?not|can't|don't|do not|see no) "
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
    """About a document, an answer counts only where the print has it. With no `pages`, it is not checked."""
    text = " ".join(answer.text.split()).removesuffix(".")
    cut_short = (CUT_SHORT[answer.stop],) if answer.stop in CUT_SHORT else ()
    said = FieldValue(_said(field, text), text, answer.evidence, (*answer.doubts, *cut_short))
    is_of_photo = field.type not in ("money", "date") and not _is_document(pages)
    if answer.stop == "blank" or (said.value is None and _NO_ANSWER.match(folded(text))):
        return FieldValue(None)
    if said.value is None:
        doubt = tr("The model said “{words}”, which is not of the type {type}.", words=text, type=field.type)
        return FieldValue(None, doubts=(doubt,) if is_of_photo or not pages or field.type == "yes-no" else ())
    if is_of_photo or not pages:
        return said
    if field.type == "yes-no":
        doubt = tr("The print does not settle this; it is the model’s answer.")
        return said if said.evidence or said.doubts else replace(said, doubts=(doubt,))
    return _borne_out(field, text, pages)


def _borne_out(field: Field, text: str, pages: Sequence[Page]) -> FieldValue:
    """Asked for what is not there, the model gives something that is: so what stands around its answer matters."""
    asked = Asked.of(field.question or field.name)
    quotes = list(find_quotes(text, field.type, pages))
    is_words = field.type == "text" and not asked.is_identifier
    for quote in quotes:
        if asked.words <= GENERIC or asked.words_in(quote.context) & asked.keys:
            return _value_of(field, quote.found)
    for quote in quotes:
        if is_words and ":" not in quote.label:
            return _value_of(field, quote.found)
        if quote.is_in_sentence:
            doubt = tr("The print does not say what {printed} is; the model chose it.", printed=quote.found.text)
            return _value_of(field, replace(quote.found, doubts=(*quote.found.doubts, doubt)))
    if field.question and (quotes or is_words):
        doubt = tr("The model said “{words}”, which the print does not bear out.", words=text)
        return FieldValue(None, doubts=(doubt,))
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
        is_odd = part == "total" and any(len(page.lines) > 2 or page.has_unread_script for page in pages)
        return FieldValue(None, doubts=(tr("This could not be read as a receipt or a bill."),) if is_odd else ())
    matches = [look_up(words, pages, field.type) for words in (field.question, field.name) if words]
    is_vague = field.question and Asked.of(field.name).words <= GENERIC | {"total"}  # and the question says which
    if match := next((each for each in matches[: 1 if is_vague else 2] if each and each.score >= RIVALLED), None):
        return _value_of(field, match.found)
    if part == "date" and pages and (found := _heading_date(pages[0])):
        return _value_of(field, found)
    return FieldValue(None) if field.type in ("money", "date") and _is_absent(field, pages) else None


def _heading_date(page: Page) -> Found[date] | None:
    """As a letter has, on a line of its own."""
    found = find_issue_date(rows_of(page))
    is_alone = found and len(found.lines) == 1 and len(page.lines[found.lines[0]].text) < len(found.text) + 16
    return found if found and is_alone and not found.doubts else None


def _is_absent(field: Field, pages: Sequence[Page]) -> bool:
    asked = Asked.of(field.question or field.name)
    lines = (line for page in pages for line in page.lines)
    if asked.is_well_known and not any(asked.words_in(line.text) & asked.keys for line in lines):
        return True
    return all(typed(value, field.type) is None for page in pages for value in find_values(" ".join(page.text.split())))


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

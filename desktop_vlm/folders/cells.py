"""From an answer to what a job stores of it, and back."""

import re
from dataclasses import asdict
from decimal import Decimal
from typing import Any

from desktop_vlm.folders.captions import compose, keywords, merge_keywords, split_keywords
from desktop_vlm.folders.request import YES_NO, JobRequest, Question
from desktop_vlm.history.job_results import Cell
from desktop_vlm.models.catalogue import EMBEDDER
from desktop_vlm.pipelines.keywords.vocabulary import NONE_FITS, vocabulary_of
from desktop_vlm.types import Answer, Box, Evidence

Typed = str | Decimal | bool | None

# An answer's other fields, with their values in one that a person typed.
_DETAILS: dict[str, Any] = {"model": "", "device": "", "tiles": 0, "prompt_tokens": 0, "new_tokens": 0}
_DETAILS |= {"first_token_s": 0.0, "tokens_per_s": 0.0}
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def is_verbatim(request: JobRequest, index: int) -> bool:
    """Whether the model's words are stored as it writes them."""
    question = request.questions[index]
    return not (question.is_tags or question.field or _is_dressed(request, index))


def cell_of(request: JobRequest, index: int, answer: Answer) -> Cell:
    text, is_tags = answer.text, request.questions[index].is_tags
    details = {name: getattr(answer, name) for name in (*_DETAILS, "notices", "doubts")}
    details |= {"boxes": [*map(asdict, answer.boxes)], "evidence": [*map(asdict, answer.evidence)]}
    if answer.stop != "blank":
        if is_tags and (answer.model == EMBEDDER or request.keywords):
            # The language model's words count only where the person's list has them.
            words = split_keywords(text) if answer.model == EMBEDDER else keywords(text, answer.stop != "end")
            found = vocabulary_of(request.keywords).among(words)
            text, details["parents"] = (
                ", ".join(each.name for each in found),
                {each.name: each.parents for each in found},
            )
            if not found:
                return Cell("", answer.confidence, True, details=details | {"doubts": (NONE_FITS,)})
        elif is_tags and not (text := ", ".join(keywords(text, answer.stop != "end"))):
            return Cell(answer.text, answer.confidence, True, answer.stop, details=details | {"prose": True})
        if _is_dressed(request, index):
            text = compose(text, request.trigger, request.prefix, request.suffix, is_tags)
    return Cell(text, answer.confidence, answer.is_doubtful, answer.stop, details=details)


def with_existing(cell: Cell, former: Cell | None) -> Cell:
    """The model's keywords join those that a picture has, as they will in its file."""
    if not (former and (existing := former.existing) and existing.field == "keywords"):
        return cell
    added = () if cell.is_prose or cell.stop == "blank" else split_keywords(cell.text)
    details = {name: value for name, value in cell.details.items() if name != "prose"} | {"existing": existing}
    text = ", ".join(merge_keywords(split_keywords(existing.text), added))
    return cell._replace(text=text, stop=cell.stop if added else "end", details=details)


def answer_of(question: str, cell: Cell) -> Answer:
    details = {} if cell.is_edited else cell.details
    return Answer(
        *(question, cell.text, cell.stop, cell.confidence),
        **{name: details.get(name, default) for name, default in _DETAILS.items()},
        notices=tuple(details.get("notices", ())),
        boxes=tuple(Box(**box) for box in details.get("boxes", ())),
        evidence=tuple(Evidence(**each) for each in details.get("evidence", ())),
        doubts=cell.doubts,
        is_doubtful=cell.is_doubtful,
        _prompt=(),
        _tokens=(),
        _reused=0,
    )


def value_of(question: Question, cell: Cell) -> Typed:
    """What a person typed into a field is taken as its type if it has one reading, and is otherwise left as text."""
    text, kind = cell.text, question.field and question.field.type
    if not kind or not text:
        return None if kind else text
    if kind == "yes-no" and text.lower() in YES_NO:
        return text.lower() == "yes"
    if kind in ("number", "money") and _NUMBER.fullmatch(text):
        return Decimal(text)
    if kind == "text" or not cell.is_edited:
        return text
    from desktop_vlm.pipelines.values import find_values  # slow to import

    found = find_values(text)
    if found and found[0].text == text and len(found[0].readings) == 1:
        if kind == found[0].kind == "date":
            return str(found[0].value)
        if kind in ("number", "money") and isinstance(found[0].value, Decimal):
            return found[0].value
    return text


def as_json(value: Typed | float) -> str | float | bool | None:
    if not isinstance(value, Decimal):
        return value
    return float(value) if "." in f"{value:f}" else int(value)


def _is_dressed(request: JobRequest, index: int) -> bool:
    return not index and not request.questions[0].field and any((request.trigger, request.prefix, request.suffix))

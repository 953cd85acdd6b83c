"""Answers that specialists give, with no language model: a file's text, its fields and its keywords."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from desktop_vlm.api.read import PageReader
from desktop_vlm.api.request import blank_colour_of
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import each_page, page_numbers
from desktop_vlm.folders.cells import answer_of
from desktop_vlm.folders.request import JobRequest, Question, ReaderSettings
from desktop_vlm.history.job_results import Cell
from desktop_vlm.language import for_later, tr
from desktop_vlm.models.catalogue import EMBEDDER, reader_for
from desktop_vlm.page import Page
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.checking import UNREAD_SCRIPT
from desktop_vlm.pipelines.answers.direct import Printed
from desktop_vlm.pipelines.answers.sources import SourceReader
from desktop_vlm.pipelines.answers.transcript import transcribe
from desktop_vlm.pipelines.field_specs import Field, FieldValue
from desktop_vlm.pipelines.fields import from_answer, from_print
from desktop_vlm.pipelines.keywords.tagger import Tagger
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.progress import unreported
from desktop_vlm.types import Answer


@dataclass
class Reading:
    """Of one file."""

    answers: dict[int, Answer] = field(default_factory=dict)  # by question. The others are for the language model
    pages: list[Page] = field(default_factory=list)  # only while a field needs them
    gaps: list[str] = field(default_factory=list)  # sentences on what could not be read

    def typed(self, column: Field, answer: Answer) -> Answer:
        """The language model's answer, as its column is to hold it."""
        return _with_value(answer, from_answer(column, self.pages, answer), self.gaps)


def read_print(
    request: JobRequest, indexes: Sequence[int], picture: Picture, settings: ReaderSettings, cancel: Cancel
) -> Reading:
    if not request.is_checked:
        return Reading()
    questions = {index: request.questions[index] for index in indexes if request.questions[index].is_of_print}
    reading = _read(request, questions, picture, settings, cancel) if questions else Reading()
    for index in (index for index in indexes if request.questions[index].is_tags):
        if tagger := Tagger.installed(*settings, request.keywords):
            reading.answers[index] = _tagged(tagger, picture, cancel)
    return reading


def _tagged(tagger: Tagger, picture: Picture, cancel: Cancel) -> Answer:
    start, notices = time.perf_counter() - picture.read_s, picture.notices
    if not picture.document and (colour := blank_colour_of(picture)):
        why = for_later("This picture is blank: it is plain {colour}, with nothing in it to describe.", colour=colour)
        cell, doubts = Cell(why, stop="blank"), tuple[str, ...]()
    else:
        tags = tagger.tag(picture, cancel)
        cell, doubts = Cell(tags.text, tags.confidence), tags.doubts
    if len(page_numbers(picture)) > 1:
        notices += (tr("The keywords are those of page {number} alone.", number=picture.page),)
    device, seconds = tagger.embedder.specialist.device, time.perf_counter() - start
    answer = replace(answer_of("", cell), model=EMBEDDER, device=device, first_token_s=seconds, notices=notices)
    return _with_doubts(answer, doubts)


def _read(
    request: JobRequest, questions: dict[int, Question], picture: Picture, settings: ReaderSettings, cancel: Cancel
) -> Reading:
    """The text reader is loaded, and downloaded if need be, at the first page that cannot do without it."""
    fields = [question.field for question in questions.values() if question.field]
    start, reading = time.perf_counter() - picture.read_s, Reading()
    reader, texts = PageReader(request.script, *settings), list[Printed]()
    confidences, notices = list[float](), dict[str, None]()
    for drawn in each_page(picture, cancel, lambda _, fault: reading.gaps.append(fault.notice)):
        page = reader.read(drawn, cancel)
        confidences += (line.confidence for line in page.lines)
        notices |= dict.fromkeys(page.notices)
        reading.gaps += [UNREAD_SCRIPT] * page.has_unread_script
        if fields:
            reading.pages.append(page)
        if page.text and len(fields) < len(questions):
            texts.append(_transcript(drawn, request.script, settings, cancel))
    values = from_print(fields, reading.pages)
    details = {
        "model": reader_for(request.script).name,
        "device": settings.device,
        "first_token_s": time.perf_counter() - start,
    }
    whole = replace(
        answer_of("", Cell("\n\n".join(each.text for each in texts), fmean(confidences or [1]), details=details)),
        notices=(*notices, *(gap for gap in reading.gaps if gap != UNREAD_SCRIPT)),
        evidence=tuple(evidence for each in texts for evidence in each.evidence),
    )
    for index, question in questions.items():
        if not question.field:
            reading.answers[index] = _with_doubts(whole, [*reading.gaps, *(d for each in texts for d in each.doubts)])
        elif value := values.get(question.field.name):
            reading.answers[index] = _with_value(whole, value, reading.gaps)
    if len(reading.answers) == len(questions):
        reading.pages.clear()
    return reading


def _transcript(page: Picture, script: str, settings: ReaderSettings, cancel: Cancel) -> Printed:
    """As `ask` gives it, of a page that has just been read."""
    pieces = transcribe([page], SourceReader(lambda: Reader.installed(script, *settings), script, unreported, cancel))
    try:
        while True:
            next(pieces)
    except StopIteration as end:
        printed: Printed = end.value
        return printed


def _with_value(answer: Answer, value: FieldValue, gaps: Sequence[str]) -> Answer:
    """A field that was not found may stand in what could not be read."""
    doubts = [*value.doubts, *(gaps if value.value is None else ())]
    return _with_doubts(replace(answer, text=value.cell, evidence=tuple(value.evidence)), doubts)


def _with_doubts(answer: Answer, doubts: Iterable[str]) -> Answer:
    once = tuple(dict.fromkeys(doubts))
    return replace(answer, doubts=once, is_doubtful=bool(once))

"""A job's unanswered pictures as `generate_many` takes them, each read while the model is busy with the one before."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import TYPE_CHECKING

from desktop_vlm.api.request import Messages, Options
from desktop_vlm.errors import DeviceError
from desktop_vlm.folders import stamps
from desktop_vlm.folders.existing import ExistingReader
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.placeholders import filled
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.history.job_results import Cell, Row, Stamp
from desktop_vlm.pictures.loader import Picture

if TYPE_CHECKING:
    from desktop_vlm.folders.reading import Reading

_AGAIN_TEMPERATURE, _AGAIN_TOP_P = 0.7, 0.9

ReadRow = Callable[[Row], tuple[Stamp, Picture]]  # a file's stamp, and its picture
ReadPrint = Callable[[Sequence[int], Picture], "Reading"]  # for these questions


class Prefetcher:
    def __init__(
        self, job: Job, waiting: Sequence[int], read: ReadRow, read_print: ReadPrint, pool: Executor, is_lone: bool
    ) -> None:
        """A lone picture gains nothing from a batch, and its answer is better seen as it is written."""
        self.job, self._waiting, self._read, self._pool, self._is_lone = job, waiting, read, pool, is_lone
        self._reading: dict[int, Future[tuple[Stamp, Picture]]] = {}  # one at most, by its place among the waiting
        self._begun = 0  # how many of those have been begun
        self.read_print, self.pictures_read, self.existing = read_print, 0, ExistingReader(job)

    def __iter__(self) -> Iterator["OpenQuestions"]:
        return (OpenQuestions(self, place, self._is_lone) for place in range(len(self._waiting)))

    def row(self, place: int) -> Row:
        """Afresh, since a person may have filled some answers in."""
        return self.job.results.rows([self._waiting[place]])[0]

    def picture(self, place: int, row: Row) -> tuple[Stamp, Picture]:
        """As the file now stands. Starts on the next."""
        reading = self._reading.pop(place, None)
        stamp, picture = reading.result() if reading else self._read(row)
        if reading and stamp.status != stamps.status(row.path) and not row.path.is_fifo():  # changed since
            stamp, picture = self._read(row)
        if self._begun <= place + 1:
            self._begun, self.pictures_read = place + 2, self.pictures_read + 1
            if place + 1 < len(self._waiting):
                self._reading = {place + 1: self._pool.submit(self._read, self.row(place + 1))}
        return stamp, picture


class OpenQuestions:
    """Those about one picture. Its attributes are as they were when it was last read."""

    def __init__(self, prefetcher: Prefetcher, place: int, is_lone: bool) -> None:
        self._prefetcher, self._place = prefetcher, place
        self.row = row = prefetcher.row(place)
        self.indexes, self.stamp, self.name = _unanswered(row), Stamp(), row.name
        is_file = row.name != "-" and os.path.isfile(row.path)  # noqa: PTH113  (a pipe cannot be read twice)
        is_batched = is_file and not is_lone and prefetcher.job.request.may_need_model
        self.batch_size = len(self.indexes) * is_batched
        self.reading: Reading | None = None
        self.fault: DeviceError | None = None  # a specialist's

    def read(self) -> list[tuple[Messages, Options]]:
        """Each question that no specialist answers stands alone."""
        request = self._prefetcher.job.request
        if self.fault or (self.reading and not self._for_model and self.is_current()):
            return []
        self.row = self._prefetcher.row(self._place)
        self.indexes, self.reading = _unanswered(self.row), None
        if not self.indexes:
            return []
        self.stamp, picture = self._prefetcher.picture(self._place, self.row)
        self.name = picture.name
        try:
            if needs_specialists(request, self.indexes):
                self.reading = self._prefetcher.read_print(self.indexes, picture)
        except DeviceError as error:  # which would end the batch, and the job with it
            self.fault = error
            return []
        questions = [as_asked(request, self.row, index, self._prefetcher.existing) for index in self._for_model]
        return conversations(request, questions, picture)

    @property
    def _for_model(self) -> list[int]:
        return [index for index in self.indexes if not self.reading or index not in self.reading.answers]

    def is_current(self) -> bool:
        row = self._prefetcher.row(self._place)
        return _unanswered(row) == self.indexes and self.stamp.status == stamps.status(row.path)


def needs_specialists(request: JobRequest, indexes: Iterable[int]) -> bool:
    return any(request.questions[index].is_of_print or request.questions[index].is_tags for index in indexes)


def as_asked(request: JobRequest, row: Row, index: int, existing: ExistingReader) -> Question:
    return _varied(filled(request.questions[index], row, existing), row.cells[index])


def conversations(
    request: JobRequest, questions: Iterable[Question], picture: Picture
) -> list[tuple[Messages, Options]]:
    made: list[tuple[Messages, Options]] = []
    for question in questions:
        options = Options(question.sampling, request.detail, is_checked=request.is_checked, script=request.script)
        made.append(([question.about(picture)], options))
        picture = replace(picture, read_s=0)  # only the first answer waited for it
    return made


def _unanswered(row: Row) -> list[int]:
    return [] if row.state == "excluded" else row.unanswered


def _varied(question: Question, former: Cell | None) -> Question:
    """A caption that is asked for again is sampled, as the likeliest words would be the same words."""
    sampling, is_caption = question.sampling, question.style and not question.is_of_print
    is_models = former and "model" in former.details and not former.is_edited
    if is_caption and is_models and not sampling.temperature and sampling.beams == 1:
        return replace(question, sampling=replace(sampling, temperature=_AGAIN_TEMPERATURE, top_p=_AGAIN_TOP_P))
    return question

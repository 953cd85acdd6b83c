"""Running a job. Each answer is stored as it arrives, so running it again goes on from there."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from desktop_vlm.api.batch import generate_many
from desktop_vlm.api.generation import Generation, Generative
from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import open_document
from desktop_vlm.errors import Cancelled, DeviceError, PasswordNeeded, PictureError, StorageError
from desktop_vlm.folders import cells, stamps
from desktop_vlm.folders.changes import Change, WriteOptions
from desktop_vlm.folders.existing import ExistingReader
from desktop_vlm.folders.jobs import Job
from desktop_vlm.folders.parcels import Parcel, Read, Reply, Send
from desktop_vlm.folders.prefetch import OpenQuestions, Prefetcher, as_asked
from desktop_vlm.folders.request import JobRequest, ReaderSettings
from desktop_vlm.folders.scan import find_pictures
from desktop_vlm.folders.writing import JobWriter
from desktop_vlm.history.job_results import Cell, Row, Stamp, View
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.types import Answer

if TYPE_CHECKING:
    from desktop_vlm.folders.reading import Reading

_FAULTS_IN_A_ROW = 3  # which show that the device is to blame, and not the pictures
_RECENT = 50  # pictures, or batches of them; a laptop slows as it warms, so the start of a long job tells little


@dataclass(frozen=True)
class Pace:
    done: int  # with those that failed or were skipped
    total: int
    per_second: float = 0.0  # 0 until it is known

    @property
    def seconds_left(self) -> float | None:
        return (self.total - self.done) / self.per_second if self.per_second else None

    def __str__(self) -> str:
        count = tr("{done:,} of {total:,}", done=self.done, total=self.total)
        if not self.seconds_left:
            return count
        left = _duration(self.seconds_left)
        if self.per_second >= 1:
            return tr("{done}, {rate:.1f} a second, {time} left", done=count, rate=self.per_second, time=left)
        return tr("{done}, {seconds:.1f} s each, {time} left", done=count, seconds=1 / self.per_second, time=left)


class Stopwatch:
    """The clock starts when the first pictures are done, which leaves out loading the model."""

    def __init__(self) -> None:
        self._laps: deque[tuple[float, int]] = deque(maxlen=_RECENT)  # when, and how many pictures by then

    def lap(self, pictures: int) -> None:
        """Given how many have been read by now, so that a batch is one lap."""
        if pictures > (self._laps[-1][1] if self._laps else 0):
            self._laps.append((time.monotonic(), pictures))

    @property
    def per_second(self) -> float:
        seconds = self._laps[-1][0] - self._laps[0][0] if self._laps else 0
        return (self._laps[-1][1] - self._laps[0][1]) / seconds if seconds else 0.0


def _duration(seconds: float) -> str:
    if seconds < 90:
        return tr("{seconds} s", seconds=max(1, round(seconds)))
    hours, minutes = divmod(round(seconds / 60), 60)
    return (
        tr("{hours} h {minutes} min", hours=hours, minutes=minutes) if hours else tr("{minutes} min", minutes=minutes)
    )


@dataclass(frozen=True)
class Piece:
    """Text as the model writes it. An answer that will be reworded has none."""

    row: Row
    question: int
    text: str


@dataclass(frozen=True)
class Answered:
    row: Row
    question: int
    cell: Cell
    answer: Answer | None  # None if it is from an earlier run


@dataclass(frozen=True)
class Step:
    """A picture is done, or has failed."""

    row: Row
    pace: Pace


@dataclass(frozen=True)
class Begun:
    pace: Pace
    resumed: int  # pictures that an earlier run answered


Event = Begun | Piece | Answered | Step | Change
_Recording = Iterator[Piece | Answered]  # stores one picture's answers, or raises why it has none


def read_row(row: Row, pages: str | None, password: str = "") -> Picture:
    try:
        return open_document(row.path, row.name, pages=pages, password=password)
    except PasswordNeeded as locked:
        why = tr("{name} is locked. Open it by itself, or save a copy that has no password.", name=row.name)
        raise PasswordNeeded(why, locked.is_wrong) from None


def run(
    job: Job,
    model: Callable[[], Generative],
    cancel: Cancel,
    writing: WriteOptions | None = None,
    *,
    read: Read = read_row,
    reader: ReaderSettings = ReaderSettings(),  # noqa: B008  (it is frozen)
    replay: bool = False,
    send: Send | None = None,
) -> Generator[Event, None, None]:
    """Ask what is unanswered, and try again what failed. `replay` gives earlier runs' answers too, in their places.

    A caption that names something which is not there is written again. Only that of one file, named by itself for
    `replay`, is given as it is written, and so keeps its words and gets a doubt.

    `model` is called only for a question that needs it, about a readable picture, so that nothing is loaded in vain.
    With `send`, other processes answer instead, and this one only reads the files, stores and writes.
    """

    def read_print(indexes: Sequence[int], picture: Picture) -> "Reading":
        from desktop_vlm.folders import reading  # with NumPy, which the window starts without

        return reading.read_print(job.request, indexes, picture, reader, cancel)

    with job.held(), ThreadPoolExecutor(1, "read-ahead") as pool, ExitStack() as stack:
        job.set_finished(False)
        results = job.results
        writer = JobWriter(job, writing, cancel, is_unattended=True) if writing else None
        _requeue_unanswered(job, cancel)
        if writer and writing:
            writer.remove_leftovers()
            yield from _skip_unwritable(job, writer, writing)
        with job.database.reading():
            counts, everything, waiting = results.counts(), results.ids(), set(results.ids(View(only="waiting")))
        if job.chosen is not None:
            waiting &= job.chosen
            everything = [id for id in everything if id in waiting]
        pace, watch = Pace(len(everything) - len(waiting), len(everything)), Stopwatch()
        yield Begun(pace, counts["done"])
        in_order, read_file = [id for id in everything if id in waiting], partial(_read_stamped, job.request, read=read)
        prefetcher = Prefetcher(job, in_order, read_file, read_print, pool, is_lone=len(everything) == 1)
        paths = job.request.paths
        may_revise = not replay or len(paths) > 1 or os.path.isdir(paths[0])  # noqa: PTH112  (never raises)
        here = (
            (questions.name, _record(job, questions, generations, may_revise), prefetcher.pictures_read)
            for questions, generations in generate_many(model, prefetcher, cancel)
        )
        turns, faults = stack.enter_context(closing(_elsewhere(job, in_order, send) if send else here)), 0
        for row in results.each(everything):
            cancel.check()
            if replay:
                yield from (
                    Answered(row, index, cell, None)
                    for index, cell in enumerate(row.cells)
                    if cell and not cell.is_pending
                )
            if row.id in waiting:
                name, recording, pictures_read = next(turns)
                try:
                    yield from recording
                except DeviceError as error:
                    if (faults := faults + 1) >= _FAULTS_IN_A_ROW:
                        raise
                    why = tr("{picture} could not be answered. {error}", picture=name, error=error)
                    results.mark([row.id], "failed", why)
                except PictureError as error:
                    results.mark([row.id], "failed", error.notice)
                else:
                    faults = 0
                watch.lap(pictures_read)
                [row] = results.rows([row.id])
                pace = replace(pace, done=pace.done + 1, per_second=watch.per_second)
            if writer and row.state == "done":
                yield from writer.sidecars([row])
            if row.id in waiting:
                yield Step(row, pace)
        if writer:
            yield from writer.tables()
        # A job whose drive was pulled out, or whose files could not be written, is worth going on with.
        is_incomplete = (writer and writer.has_failures) or not all(map(os.path.exists, job.request.paths))
        job.set_finished(not (is_incomplete and any(any(row.cells) for row in results.each())))


def _requeue_unanswered(job: Job, cancel: Cancel) -> None:
    """Whatever is not answered as the file now stands goes back to waiting."""
    if job.results.drop_damaged():
        job.database.warn(tr("Some answers were damaged in the history, and are asked again."))
    for page in job.results.pages():
        changed, waiting, done = [], [], []
        for row in page:
            cancel.check()
            if row.state == "failed" and os.path.isdir(row.path) and not _folder_fault(job.request, row):  # noqa: PTH112
                job.results.remove(row.id)
            elif row.stamp.pages > 1 or not stamps.is_current(job.results, row, is_thorough=True):
                changed.append(row.id)
            elif not row.unanswered and row.state != "done":
                done.append(row.id)
            elif row.unanswered and row.state != "waiting":
                waiting.append(row.id)
        with job.database.writing():
            job.results.ask_again(changed)
            job.results.mark(waiting, "waiting")
            job.results.mark(done, "done")


def _skip_unwritable(job: Job, writer: JobWriter, writing: WriteOptions) -> Iterator[Change]:
    """Set aside the pictures whose answers would have nowhere to go, and tell of faults before any work is done."""
    rows = [row for row in job.results.each() if row.state == "waiting" and os.path.isfile(row.path)]  # noqa: PTH113
    planned = defaultdict(list)
    for change in writer.preview_unanswered(rows):
        if change.is_of_whole_file and change.path == writing.table:
            raise StorageError(change.message)
        planned[change.picture].append(change)
    # Questions that no sidecar holds were asked for the sake of their answers.
    is_wanted = not writing.table and any(not question.style for question in job.request.questions[1:])
    with job.database.writing():
        for id, changes in planned.items():
            if not is_wanted and not any(change.is_write for change in changes):
                fault = next((change.message for change in changes if change.outcome == "failed"), "")
                job.results.mark([id], "failed" if fault else "skipped", fault)
    for changes in planned.values():
        is_asked = is_wanted or any(change.is_write for change in changes)
        yield from (change for change in changes if change.outcome == "failed" or not is_asked)


def _read_stamped(request: JobRequest, row: Row, read: Read) -> tuple[Stamp, Picture]:
    if os.path.isdir(row.path) and (fault := _folder_fault(request, row)):  # noqa: PTH112  (this one never raises)
        raise fault
    status, picture = stamps.status(row.path), read(row, request.pages)
    return Stamp(status, stamps.key_of(picture)), picture


def _folder_fault(request: JobRequest, row: Row) -> PictureError | None:
    return next((fault for path, fault in find_pictures([row.path], request.recursive) if path == row.path), None)


def _record(
    job: Job, questions: OpenQuestions, generations: Sequence[Generation] | PictureError, may_revise: bool
) -> _Recording:
    request, row = job.request, questions.row
    if isinstance(generations, PictureError):
        raise generations
    if questions.fault:
        raise questions.fault
    if not questions.indexes:  # a person has filled them all in
        job.results.mark([row.id], "done")
    asked, reading = iter(generations), questions.reading
    for index in questions.indexes:
        if not (answer := reading.answers.get(index) if reading else None):
            generation, is_shown = next(asked), cells.is_verbatim(request, index)
            if may_revise and generation.may_be_revised:
                answer = generation.revised()
                yield from [Piece(row, index, answer.text)] * (is_shown and answer.stop != "cancelled")
            else:
                yield from (Piece(row, index, text) for text in generation if is_shown)
                answer = generation.answer()
            if answer.stop == "cancelled":
                raise Cancelled
            if reading and (field := request.questions[index].field):
                answer = reading.typed(field, answer)
        yield _stored(job, row, index, answer, questions.stamp)


def _stored(job: Job, row: Row, index: int, answer: Answer, stamp: Stamp) -> Answered:
    cell = cells.with_existing(cells.cell_of(job.request, index, answer), row.cells[index])
    job.results.record(row.id, index, cell, stamp)
    return Answered(row, index, cell, answer)


def _elsewhere(job: Job, ids: Sequence[int], send: Send) -> Generator[tuple[str, _Recording, int], None, None]:
    """For each picture: its name, what records its answers, and how many pictures that makes."""
    request, existing, sent = job.request, ExistingReader(job), deque[tuple[Row, str]]()

    def pack(row: Row) -> Parcel:
        sent.append((row, stamps.status(row.path)))
        questions = {index: request.questions[index] for index in row.unanswered}
        try:
            if os.path.isdir(row.path) and (fault := _folder_fault(request, row)):  # noqa: PTH112  (never raises)
                raise fault
            return Parcel.of_file(row.path, row.name, {i: as_asked(request, row, i, existing) for i in questions})
        except PictureError as error:
            return Parcel(row.name, questions, error)

    def record(row: Row, status: str, reply: Reply) -> _Recording:
        for index, answer in sorted(reply.answers.items()):
            yield _stored(job, row, index, answer, Stamp(status, reply.pixels))
        if reply.fault:
            raise reply.fault
        if not reply.answers:  # a person has filled them all in
            job.results.mark([row.id], "done")

    with closing(send(map(pack, job.results.each(ids)), len(ids))) as replies:
        for count, reply in enumerate(replies, 1):
            row, status = sent.popleft()
            yield row.name, record(row, status, reply), count

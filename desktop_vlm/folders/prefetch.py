"""Work done ahead of a picture's turn: reading it while the model is busy, and answering it along with others."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import PictureError
from desktop_vlm.folders import stamps
from desktop_vlm.folders.asking import Asker
from desktop_vlm.folders.jobs import Job
from desktop_vlm.history.job_results import Row, Stamp
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.types import Answer
from desktop_vlm.worker.batch import Batch

Look = Callable[[Row], tuple[Stamp, Picture]]  # a file's stamp, and its picture

_GATHERING_S = 20.0  # after this a batch takes no more pictures, so that a slow computer still shows progress


def unanswered(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row.cells) if not cell]


class Prefetcher:
    """Nothing here is stored or told: a picture that could not be done ahead is simply done in its turn."""

    def __init__(self, job: Job, waiting: Sequence[int], look: Look, pool: Executor) -> None:
        self._job, self._waiting, self._look, self._pool = job, waiting, look, pool
        self._places = {id: place for place, id in enumerate(waiting)}
        self._reading: dict[int, Future[tuple[Stamp, Picture]]] = {}  # one at most
        self._read = self._tried = 0  # how many of those waiting have been begun, and offered to a batch
        self._ready: dict[int, tuple[Stamp, dict[int, Answer]]] = {}

    def __contains__(self, id: int) -> bool:
        return id in self._places

    def picture(self, row: Row) -> tuple[Stamp, Picture]:
        """As the file now stands. Starts on the next."""
        reading = self._reading.pop(row.id, None)
        stamp, picture = reading.result() if reading else self._look(row)
        if reading and stamp.status != stamps.status(row.path) and not row.path.is_fifo():  # changed since
            stamp, picture = self._look(row)
        if self._read <= (place := self._places[row.id] + 1) < len(self._waiting):
            following, self._read = self._row(place), place + 1
            self._reading = {following.id: self._pool.submit(self._look, following)}
        return stamp, picture

    def answers(self, row: Row) -> tuple[Stamp, list[Answer]] | None:
        """The file's stamp and an answer to each open question, if they are ready and the file has not changed."""
        stamp, answers = self._ready.pop(row.id, (Stamp(), {}))
        if answers.keys() >= set(wanted := unanswered(row)) and stamp.status == stamps.status(row.path):
            return stamp, [answers[index] for index in wanted]
        return None

    def answer_from(self, row: Row, asker: Asker, cancel: Cancel) -> int:
        """Answer a batch that starts with this picture, unless one has had it. Returns how many pictures that did."""
        place = self._places[row.id]
        if place < self._tried or not (batch := asker.batch()):
            return 0
        joined, deadline = {}, time.monotonic() + _GATHERING_S
        for next_row in map(self._row, range(place, len(self._waiting))):
            cancel.check()
            if not batch.has_room(len(unanswered(next_row))):
                break
            self._tried = self._places[next_row.id] + 1
            if seated := self._join(batch, next_row, cancel):
                joined[next_row.id] = seated
            if not joined or time.monotonic() > deadline:
                break
        answers, self._ready = batch.finish(cancel), {}
        for id, (stamp, tickets) in joined.items():
            if all(ticket in answers for ticket in tickets.values()):
                self._ready[id] = stamp, {index: answers[ticket] for index, ticket in tickets.items()}
        return len(self._ready)

    def _join(self, batch: Batch, row: Row, cancel: Cancel) -> tuple[Stamp, dict[int, int]] | None:
        """The file's stamp, and a ticket for each open question."""
        request, wanted = self._job.request, unanswered(row)
        if wanted and row.name != "-" and os.path.isfile(row.path):  # noqa: PTH113  (a pipe cannot be read twice)
            with suppress(PictureError):
                stamp, picture = self.picture(row)
                questions = [(request.questions[index].text, request.questions[index].sampling) for index in wanted]
                if tickets := batch.add(picture, questions, request.detail, cancel):
                    return stamp, dict(zip(wanted, tickets, strict=True))
        return None

    def _row(self, place: int) -> Row:
        return self._job.results.rows([self._waiting[place]])[0]

"""The child process: takes requests from standard input, in their order, until that closes."""

import os
import threading
import traceback
from typing import IO

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.batch import BatchDecoder
from desktop_vlm.engine.device_check import quick_check, run_device_check
from desktop_vlm.engine.engine import Emit, Engine
from desktop_vlm.engine.graphs import known_answer_file
from desktop_vlm.engine.jobs import Job, JobQueue
from desktop_vlm.engine.messages import (
    CheckDevice,
    Decode,
    Flush,
    JoinBatch,
    Load,
    Predict,
    Probe,
    Request,
    Transcribe,
    receive,
)
from desktop_vlm.engine.scheduler import Scheduler
from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import read_picture


class RequestLoop:
    def __init__(self, requests: IO[bytes], events: IO[bytes]) -> None:
        self._requests, self._jobs = requests, JobQueue(events)
        self._engine: Engine | None = None
        self._batch: BatchDecoder | None = None

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        while True:
            self._jobs.wait()
            if self._engine and self._jobs.count_questions():
                Scheduler(self._engine, self._jobs).run()
            else:
                self._work(*self._jobs.take())

    def _listen(self) -> None:
        try:
            while received := receive(self._requests):
                self._jobs.put(*received)
        except Exception:  # a request that cannot be read, after which the parent would wait for ever
            traceback.print_exc()
            os._exit(1)
        os._exit(0)  # the parent has gone, however that happened; nothing here needs a tidy end

    def _work(self, job: Job, request: Request) -> None:
        with job.guarded():
            self._carry_out(request, job.cancel, job.emit)
            job.end()

    def _carry_out(self, request: Request, cancel: Cancel, emit: Emit) -> None:
        cancel.check()
        if isinstance(request, Load):
            engine = Engine(request, cancel, emit)
            if DEVICES[request.device].accelerator:
                quick_check(engine, known_answer_file(request.bundle), cancel)
            self._engine = engine
        elif isinstance(request, Probe):
            emit(DEVICES[request.device].probe())
        elif isinstance(request, Decode):
            emit(read_picture(request.source, request.name, request.is_whole))
        elif isinstance(request, Predict):
            from desktop_vlm.engine import predictors

            predictors.predict(request, cancel, emit)
        elif isinstance(request, Transcribe):
            from desktop_vlm.engine import speech

            speech.transcribe(request, cancel, emit)
        elif self._engine is None:
            raise Error(tr("The model is not loaded."))
        elif isinstance(request, CheckDevice):
            run_device_check(self._engine, request, cancel, emit)
        elif isinstance(request, JoinBatch):
            # It is held only between requests, so that a Stop or a fault gives its memory back.
            batch, self._batch = self._batch, None
            batch = batch if batch and not request.is_first else BatchDecoder(self._engine)
            batch.join(request.tag, request.ask, cancel, emit)
            self._batch = batch
        elif isinstance(request, Flush):
            batch, self._batch = self._batch, None
            if batch:
                batch.flush(cancel, emit)
        else:
            self._engine.answer(request, cancel, emit)


def main() -> None:
    # Take the pipes away from the standard streams: a library that prints would corrupt one, and on Windows a read
    # pending on standard input blocks the loading of DLLs.
    requests, events = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    RequestLoop(requests, events).run()

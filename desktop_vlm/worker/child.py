"""The child process, seen from its parent."""

import collections
import contextlib
import itertools
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import IO, TypeVar

from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.messages import Done, Event, Failed, Heartbeat, Interrupt, Load, Request, receive, send
from desktop_vlm.errors import DeviceError, OutOfMemory
from desktop_vlm.language import joined, tr
from desktop_vlm.progress import Progress, Report
from desktop_vlm.worker import spawn

_POLL_S = 0.05
_SILENCE_S = 120.0  # a working child reports after every tile and token; DESKTOP_VLM_PATIENCE_S overrides this
_LOADING_FACTOR = 5  # a GPU or NPU may compile for minutes without a message

T = TypeVar("T")


class Died(DeviceError):
    """The child process ended by itself."""


class Killed(Died, OutOfMemory):
    """It was ended from outside, which the system does when memory runs out."""


class PendingRequest:
    """A request, and the events that have come back for it."""

    def __init__(self, child: "Child", number: int) -> None:
        self._child, self._number = child, number
        self.inbox: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.outcome: Done | Failed | None = None
        self.is_interrupted = False

    def events(self, cancel: Cancel) -> Iterator[Event]:
        """Yield until the job is done, and raise its error if it failed. A cancel ends the waiting, not the job."""
        received, silence = -1, 0.0
        while True:
            cancel.check()
            outcome = self.outcome  # read first: once it is set, every event is in the inbox
            try:
                yield self.inbox.get(block=outcome is None, timeout=_POLL_S)
            except queue.Empty:
                if isinstance(outcome, Failed):
                    raise outcome.error from None
                if outcome:
                    return
                # Counted in polls, not by the clock, which may run on while a laptop sleeps.
                received, silence = self._child.received, silence + _POLL_S if received == self._child.received else 0
                if silence > self._child.timeout_s:
                    self._child.kill(DeviceError(tr("it stopped responding")))

    def result(self, kind: type[T], cancel: Cancel) -> T:
        return [event for event in self.events(cancel) if isinstance(event, kind)][-1]

    def wait(self, cancel: Cancel) -> None:
        collections.deque(self.events(cancel), maxlen=0)

    def interrupt(self) -> None:
        if self.outcome is None:
            self.is_interrupted = True
            self._child.post(self._number, Interrupt())

    def end(self, outcome: Done | Failed) -> None:
        self.outcome = outcome
        self.inbox.put(outcome)  # wakes whoever waits


class Child:
    """`report` is called on a background thread."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._numbers = itertools.count()
        self._jobs: dict[int, PendingRequest] = {}
        self._lock = threading.Lock()
        self._outbox: queue.SimpleQueue[tuple[int, object] | None] = queue.SimpleQueue()
        self._stderr_tail: collections.deque[str] = collections.deque(maxlen=1)
        self.death: DeviceError | None = None
        self.received = 0  # messages so far
        self._is_working = False  # as opposed to starting or loading
        self._effort = 1.0  # of the work in hand, as a multiple of the usual
        self._kill_reason: DeviceError | None = None
        self._process = process = spawn.take_process()
        self._stderr_reader = threading.Thread(target=self._read_stderr, args=[process.stderr], daemon=True)
        try:
            self._stderr_reader.start()
            threading.Thread(target=self._write, args=[process.stdin], daemon=True).start()
            threading.Thread(target=self._read, args=[process.stdout], daemon=True).start()
        except RuntimeError as error:  # under a limit on memory or threads
            self._outbox.put(None)
            self.kill()
            raise spawn.not_started(error) from error

    @property
    def timeout_s(self) -> float:
        """Seconds of silence after which it counts as hung."""
        try:
            seconds = float(os.environ["DESKTOP_VLM_PATIENCE_S"])
        except (KeyError, ValueError):
            seconds = _SILENCE_S
        return seconds * (self._effort if self._is_working else _LOADING_FACTOR)

    @property
    def is_alive(self) -> bool:
        return self.death is None and self._process.poll() is None

    def submit(self, request: Request) -> PendingRequest:
        number = next(self._numbers)
        job = PendingRequest(self, number)
        self._is_working &= not isinstance(request, Load)
        with self._lock:
            if self.death:
                job.end(Failed(self.death))
            else:
                self._jobs[number] = job
                self.post(number, request)
        return job

    def post(self, number: int, message: object) -> None:
        self._outbox.put((number, message))

    def kill(self, why: DeviceError | None = None) -> None:
        """All that the child writes is safe against a kill, so there is nothing to wait for."""
        self._kill_reason = self._kill_reason or why
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)  # a process that is stuck in a driver may not die
        if why:
            self._end_jobs(why)

    def _write(self, pipe: IO[bytes]) -> None:
        """On a thread, since a picture fills the pipe and the child may be too busy to empty it."""
        with contextlib.suppress(OSError), pipe:
            while item := self._outbox.get():
                send(pipe, *item)

    def _read_stderr(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                if text := line.decode(errors="replace").strip():
                    self._stderr_tail.append(text[:300])

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while received := receive(pipe):
                self._deliver(*received)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)  # for its own exit status rather than that of our kill
        self.kill()
        self._stderr_reader.join(1)
        self._outbox.put(None)
        self._end_jobs(self._kill_reason or self._cause_of_death())

    def _end_jobs(self, death: DeviceError) -> None:
        with self._lock:
            self.death = death
            while self._jobs:
                self._jobs.popitem()[1].end(Failed(death))

    def _deliver(self, number: int, event: Event) -> None:
        self.received += 1
        self._is_working |= isinstance(event, Done)
        self._effort = max(1.0, event.effort) if isinstance(event, Heartbeat) else 1.0
        if isinstance(event, Heartbeat):
            return
        with self._lock:
            job = self._jobs.pop(number, None) if isinstance(event, Done | Failed) else self._jobs.get(number)
        if job is None:
            return  # it was given up for hung
        if isinstance(event, Done | Failed):
            job.end(event)
        elif not isinstance(event, Progress):
            job.inbox.put(event)
        elif not job.is_interrupted:
            try:
                self._report(event)
            except Exception:  # the caller's bug must not stop the reading
                sys.excepthook(*sys.exc_info())

    def _cause_of_death(self) -> Died:
        status = self._process.returncode
        if sys.platform != "win32" and status == -signal.SIGKILL:
            return Killed(tr("its process was killed, perhaps for lack of memory"))
        how = signal.strsignal(-status) if -signal.NSIG < status < 0 else tr("exit status {status}", status=status)
        return Died(tr("it crashed ({cause})", cause=joined("; ", [how or "", *self._stderr_tail])))

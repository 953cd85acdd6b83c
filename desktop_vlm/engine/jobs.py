"""The requests that a child has been sent, from their arrival to their last event."""

import itertools
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from desktop_vlm.backends.faults import as_fault
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.bugs import with_bug
from desktop_vlm.engine.messages import Ask, Done, Event, Failed, Interrupt, Request, send
from desktop_vlm.errors import Error
from desktop_vlm.language import tr


class Job:
    def __init__(self, number: int, emit: Callable[[Event], None]) -> None:
        self.number, self.emit, self.cancel = number, emit, Cancel()
        self.has_ended = False

    def end(self, error: Error | None = None) -> None:
        if not self.has_ended:
            self.emit(Failed(error) if error else Done())
            self.has_ended = True

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A fault in the block ends this job, and goes no further."""
        try:
            yield
        except Error as error:
            self.end(error)
        except Exception as error:
            traceback.print_exc()
            self.end(with_bug(as_fault(tr("it met an unexpected error"), error), error))


class JobQueue:
    """One thread puts, and another takes."""

    def __init__(self, events: IO[bytes]) -> None:
        self._events, self._sending, self._changed = events, threading.Lock(), threading.Condition()
        self._waiting: deque[tuple[Job, Request]] = deque()
        self._cancels: dict[int, Cancel] = {}

    def put(self, number: int, message: Request | Interrupt) -> None:
        if not isinstance(message, Interrupt):
            job = Job(number, partial(self._send, number))
            self._cancels[number] = job.cancel
            with self._changed:
                self._waiting.append((job, message))
                self._changed.notify()
        elif cancel := self._cancels.get(number):
            cancel.set()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)

    def take(self) -> tuple[Job, Request]:
        with self._changed:
            return self._waiting.popleft()

    def count_questions(self) -> int:
        """Those that wait before any other kind of request."""
        with self._changed:
            return sum(1 for _ in itertools.takewhile(_is_question, (request for _, request in self._waiting)))

    def _send(self, number: int, event: Event) -> None:
        with self._sending:  # a specialist's graph may be built on one thread while another reports
            send(self._events, number, event)
        if isinstance(event, Done | Failed):
            del self._cancels[number]


def _is_question(request: Request) -> bool:
    return isinstance(request, Ask) and bool(request.messages[-1].text)

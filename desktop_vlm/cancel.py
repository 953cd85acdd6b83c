"""Stopping work from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from desktop_vlm.errors import Cancelled


class Cancel:
    """A flag that one thread sets and the working thread honours."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._lock = threading.Lock()
        self._interrupts: list[Callable[[], None]] = []

    @property
    def is_set(self) -> bool:
        return self._event.is_set()

    def set(self) -> None:
        with self._lock:
            self._event.set()
            for interrupt in self._interrupts:
                interrupt()

    def check(self) -> None:
        if self.is_set:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()

    @contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Call `interrupt` if the flag is set while the block runs: for native calls, which cannot poll."""
        with self._lock:
            self.check()
            self._interrupts.append(interrupt)
        try:
            yield
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)

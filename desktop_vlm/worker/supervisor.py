"""Keeping a child with the model loaded, whatever happens to it."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Generator, Mapping
from dataclasses import replace

from PIL import Image

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.messages import Ask, Failed, Load, PicturesNeeded, Planned, Token
from desktop_vlm.errors import DeviceError, Error, UsageError
from desktop_vlm.progress import Report
from desktop_vlm.worker.child import Child, Job

_RESTARTS = 2  # for one question


class Supervisor:
    def __init__(self, load: Load, report: Report) -> None:
        self.load = load
        self._report = report
        self._lock = threading.RLock()
        self._running: tuple[Child, Job] | None = None  # and its loading
        self._ahead: list[tuple[object, Job]] = []  # pictures being read ahead of a question, and for whom
        self._closed = False
        self._kill_child: Callable[[], object] = lambda: None

    @property
    def pid(self) -> int | None:
        return self._running[0].pid if self._running else None

    def _ready(self, cancel: Cancel) -> Child:
        child, loading = self._start()
        loading.wait(cancel)
        return child

    def settle(self, cancel: Cancel) -> None:
        """Wait until the model is loaded and no picture is being read ahead."""
        try:
            self._ready(cancel)
        except DeviceError as fault:
            raise self._give_up(fault) from fault
        for _, job in list(self._ahead):
            with contextlib.suppress(Error):
                job.wait(cancel)
        cancel.check()

    def read_ahead(self, owner: object, ask: Ask) -> None:
        """Start on a question's pictures, without waiting. Any fault is met again, and told, when it is asked."""
        with self._lock:
            self._interrupt_ahead(lambda other: other is not owner)
            self._ahead.append((owner, self._start()[0].submit(ask)))

    def stop_reading_ahead(self, owner: object) -> None:
        self._interrupt_ahead(lambda other: other is owner)

    def answer(
        self, owner: object, ask: Ask, images: Mapping[str, Image.Image], cancel: Cancel
    ) -> Generator[Planned | Token, None, None]:
        """If the child dies, a new one goes on from the last token."""
        self._interrupt_ahead(lambda other: other is not owner)
        restarts = 0
        while True:
            job = None
            try:
                job = self._ready(cancel).submit(ask)
                for event in job.events(cancel):
                    if isinstance(event, Planned):
                        ask = replace(ask, forgotten=event.forgotten, images={})
                        yield event
                    elif isinstance(event, Token):
                        ask = replace(ask, begun=[*ask.begun, event.token])
                        yield event
                        if event.stop:
                            return
            except PicturesNeeded as needed:
                ask = replace(ask, images={**ask.images, **{key: images[key] for key in needed.args}})
            except DeviceError as fault:
                restarts += 1
                self._discard_child()
                if restarts > _RESTARTS:
                    raise self._give_up(fault) from fault
            finally:
                if job:
                    job.interrupt()

    def _give_up(self, fault: DeviceError) -> DeviceError:
        label = DEVICES[self.load.device].label
        return DeviceError(
            f"The model cannot run on the {label}: {fault}. Close other programs, or try a smaller model."
        )

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._discard_child()

    def _interrupt_ahead(self, chosen: Callable[[object], bool]) -> None:
        with self._lock:
            for owner, job in self._ahead:
                if chosen(owner):
                    job.interrupt()
            self._ahead = [(owner, job) for owner, job in self._ahead if not (chosen(owner) or job.outcome)]

    def _start(self) -> tuple[Child, Job]:
        with self._lock:
            if self._closed:
                raise UsageError("This model has been closed. Load it again.")
            if not self._running or not self._running[0].is_alive or isinstance(self._running[1].outcome, Failed):
                self._discard_child()
                child = Child(self._report)
                self._running = child, child.submit(self.load)
                self._kill_child = weakref.finalize(self, child.kill)  # for a model that is dropped without closing
            return self._running

    def _discard_child(self) -> None:
        with self._lock:
            self._kill_child()
            self._running = None

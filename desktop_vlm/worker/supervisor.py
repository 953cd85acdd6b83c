"""Keeping a child with the model loaded, on the best device that works, whatever happens to it."""

import contextlib
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace

from desktop_vlm import paths
from desktop_vlm.backends.devices import CPU, DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.bugs import report_fault
from desktop_vlm.engine.messages import Ask, Event, Failed, Load, PicturesNeeded, Planned, Request, Token
from desktop_vlm.errors import DeviceError, Error, UsageError
from desktop_vlm.language import tr
from desktop_vlm.progress import Progress, Report, unreported
from desktop_vlm.worker.child import Child, Died, PendingRequest
from desktop_vlm.worker.device_check_cache import DeviceChoice
from desktop_vlm.worker.device_selection import DeviceSelector, cannot_use

IDLE_S = 30.0


class IdleWork:
    """Calls a method on a thread once nothing has happened for a while, and cancels it when anything does."""

    def __init__(self, method: Callable[[Cancel], None]) -> None:
        self._method = weakref.WeakMethod(method)  # waiting must not keep a dropped model alive
        self._cancel = Cancel()
        self._lock = threading.RLock()  # a dropped stream may be closed by the garbage collector at any point
        self._busy = 0
        self._working: set[Cancel] = set()

    @property
    def is_paused(self) -> bool:
        return self._busy > 0

    @property
    def is_running(self) -> bool:
        """Whether the method is running now, as opposed to waiting for idle time."""
        return bool(self._working)

    def cancel(self) -> None:
        self._cancel.set()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        with self._lock:
            self._busy += 1
            self.cancel()
        try:
            yield
        finally:
            with self._lock:
                self._busy -= 1
                if not self._busy:
                    self._cancel = Cancel()
                    threading.Thread(target=self._wait, args=[self._cancel], daemon=True).start()

    def _wait(self, cancel: Cancel) -> None:
        with contextlib.suppress(Error):  # nobody is waiting to hear, and it is tried again when next idle
            cancel.sleep(IDLE_S)
            if method := self._method():
                self._working.add(cancel)
                try:
                    method(cancel)
                finally:
                    self._working.discard(cancel)


_RESTARTS = 2  # for one question, where another device is not the better answer


@dataclass(frozen=True)
class _Running:
    choice: DeviceChoice
    child: Child
    loading: PendingRequest
    kill: Callable[[], object]


def _leads_to(earlier: Ask, later: Ask) -> bool:
    """Whether `later` needs the work on the pictures of `earlier`."""
    keys = earlier.pictures
    return (earlier.detail, earlier.is_private, keys) == (later.detail, later.is_private, later.pictures[: len(keys)])


class Supervisor:
    def __init__(self, selector: DeviceSelector, cache: bool, report: Report) -> None:
        paths.restrict_personal_files()
        self.selector = selector
        self.choice = selector.best_known()  # the device in use; None until one has passed its check
        self.cache, self.report = cache, report
        self._lock = threading.RLock()
        self._running: _Running | None = None
        self._prefills: list[tuple[Ask, PendingRequest]] = []  # without their pixels
        self._sent: Ask | None = None  # the last that the child was given, whose pictures it therefore holds
        self._notices: list[str] = []
        self._idle = IdleWork(self._switch_to_fastest_device)
        self._closed = Cancel()

    @property
    def current_choice(self) -> DeviceChoice:
        """The device in use, or else the one that will be tried."""
        return self.choice or self.selector.candidates[0]

    @property
    def warning(self) -> str:
        """For every answer of a model that failed its self-test and is used all the same."""
        verdict = self.selector.verdict
        return verdict.sentence if verdict and verdict.fault else ""

    def begin_loading(self) -> None:
        """Without waiting, if the device is known."""
        if self.choice:
            self._start_on(self.choice)

    def wait_until_ready(self, cancel: Cancel) -> None:
        """Wait until the model is loaded and no picture is being read ahead."""
        deaths: Counter[DeviceChoice] = Counter()
        with self._idle.paused():
            while True:
                running = self._start(cancel)
                try:
                    running.loading.wait(cancel)
                    while reading := [job for _, job in self._prefills if not job.outcome]:
                        self._wait_for_reading(reading[0], cancel)
                    return
                except DeviceError as fault:
                    self._recover(running, fault, deaths)

    def prefill(self, ask: Ask) -> None:
        """Start on a conversation, without waiting. Any fault is met again, and reported, when its question comes."""
        with self._idle.paused(), self._lock:
            self._interrupt_prefills(lambda other: not _leads_to(other, ask))
            if self.choice:
                child, sent = self._start_on(self.choice).child, self._sent
                seen = sent.pictures if sent and sent.detail == ask.detail else ()
                held = {key for key in seen if sent and sent.views.get(key) == ask.views.get(key)}
                images = {key: image for key, image in ask.images.items() if key not in held}
                self._sent = replace(ask, images={})
                self._prefills.append((self._sent, child.submit(replace(ask, images=images))))

    def stop_prefill(self, ask: Ask) -> None:
        """Of this conversation, and of no other."""
        self._interrupt_prefills(lambda other: _leads_to(other, ask))

    def answer(self, ask: Ask, cancel: Cancel) -> Generator[Planned | Token, None, None]:
        """Pixels go only to a child that lacks them. If it or its device fails, another goes on from the last token."""
        images, ask = ask.images, replace(ask, images={})
        self._interrupt_prefills(lambda other: not _leads_to(other, ask))
        deaths: Counter[DeviceChoice] = Counter()
        with self._idle.paused():
            while True:
                running, job = self._start(cancel), None
                try:
                    running.loading.wait(cancel)
                    job = running.child.submit(ask)
                    for event in job.events(cancel):
                        if isinstance(event, Planned):
                            ask = self._sent = replace(ask, dropped=event.dropped, images={})
                            yield event
                        elif isinstance(event, Token):
                            ask = replace(ask, begun=[*ask.begun, event.token])
                            yield event
                            if event.stop:
                                return
                except PicturesNeeded as needed:
                    needed.__traceback__ = None  # which makes a cycle of this frame, with its pixels, and the job
                    ask = replace(ask, images={**ask.images, **{key: images[key] for key in needed.args}})
                except DeviceError as fault:
                    self._recover(running, fault, deaths)
                finally:
                    if job:
                        job.interrupt()

    def attempt(self, request: Request, cancel: Cancel) -> Generator[Event, None, None]:
        """Once, on the device in use. A fault is raised and no more: the next question meets it, and deals with it."""
        with self._idle.paused():
            running = self._start(cancel)
            running.loading.wait(cancel)
            job, self._sent = running.child.submit(request), None
            try:
                yield from job.events(cancel)
            finally:
                job.interrupt()

    def busy(self) -> contextlib.AbstractContextManager[None]:
        """For work on an answer that is done elsewhere, so that it is not taken for idle time."""
        return self._idle.paused()

    def take_notices(self) -> list[str]:
        """What has happened to devices since the last call, a line each."""
        with self._lock:
            notices, self._notices = self._notices, []
        return notices

    def use_device(self, device: str, precision: str | None = None) -> None:
        """Choose afresh. Conversations go on, on whichever device that gives."""
        with self._lock:
            self.selector = self.selector.for_device(device, precision)
            self.choice = self.selector.best_known()

    def check_devices(self, cancel: Cancel, again: bool = False) -> None:
        """Check now rather than when next idle. The model is unloaded meanwhile, to leave the checks its memory."""
        with self._idle.paused():
            self._stop_child()
            self.selector.for_device("auto").check_all(cancel, self.report, again)
            self.use_device(self.selector.device)

    def release_memory(self) -> bool:
        """Give back the model's memory, unless it is at work. The next picture or question loads it again."""
        with self._lock:
            if self._idle.is_paused or self._idle.is_running or any(not job.outcome for _, job in self._prefills):
                return False
            self._idle.cancel()
            self._stop_child()
            return True

    def close(self) -> None:
        self._closed.set()
        self._idle.cancel()
        self._stop_child()

    def _start(self, cancel: Cancel) -> _Running:
        self.require_open()
        if not (choice := self.choice):
            try:
                with self._closed.interrupting(cancel.set):
                    choice = self.choice = self.selector.choose(cancel, self.report)
            except DeviceError:
                self.take_notices()  # the error tells all that they do, and by the next answer they would be untrue
                raise
        return self._start_on(choice)

    def _start_on(self, choice: DeviceChoice) -> _Running:
        with self._lock:
            self.require_open()
            old = self._running
            if old and old.choice == choice and old.child.is_alive and not isinstance(old.loading.outcome, Failed):
                return old
            self._stop_child()
            fit = self.selector.fit(choice)
            fit.require_possible()
            if not fit.is_easy:
                self.report(Progress("fit", note=str(fit)))
            child = Child(self.report)
            loading = child.submit(Load(self.selector.bundle, choice.device, choice.precision, self.cache))
            # A finalizer, for a model that is dropped without being closed.
            self._running = _Running(choice, child, loading, weakref.finalize(self, child.kill))
            return self._running

    def _recover(self, running: _Running, fault: DeviceError, deaths: Counter[DeviceChoice]) -> None:
        """Arrange for the next try, or raise."""
        choice, is_named = running.choice, self.selector.device != "auto"
        with self._lock:
            self.require_open()
            if running is not self._running:
                return  # we ended that child ourselves, or another thread has dealt with this
            report_fault(fault)
            self._stop_child()
            deaths[choice] += 1
            if isinstance(fault, Died) and (is_named or choice.device == CPU.name) and deaths[choice] <= _RESTARTS:
                return
            if is_named:
                raise cannot_use(choice.device, fault) from fault
            self.selector.set_aside(choice, fault)
            self.choice = self.selector.best_known()
            self._notices.append(
                tr("The {device} was set aside because {fault}.", device=DEVICES[choice.device].label, fault=fault)
            )

    def _switch_to_fastest_device(self, cancel: Cancel) -> None:
        selector = self.selector
        if selector.device != "auto" or self._closed.is_set:
            return
        if any(not job.outcome for _, job in self._prefills):  # it would spoil the timings
            self.wait_until_ready(Cancel())
            return
        selector.check_all(cancel, unreported)
        with self._lock:
            cancel.check()
            if (best := selector.best_known()) and best != self.choice:
                self.choice = best
                self._start_on(best)

    @staticmethod
    def _wait_for_reading(job: PendingRequest, cancel: Cancel) -> None:
        try:
            job.wait(cancel)
        except Error as error:
            cancel.check()
            if isinstance(error, DeviceError):
                raise

    def _interrupt_prefills(self, chosen: Callable[[Ask], bool]) -> None:
        with self._lock:
            for ask, job in self._prefills:
                if chosen(ask) and not job.outcome:
                    job.interrupt()
                    self._sent = None  # perhaps before the child took its pictures
            self._prefills = [(ask, job) for ask, job in self._prefills if not (chosen(ask) or job.outcome)]

    def _stop_child(self) -> None:
        with self._lock:
            if self._running:
                self._running.kill()
            self._running, self._prefills, self._sent = None, [], None

    def require_open(self) -> None:
        if self._closed.is_set:
            raise UsageError(tr("This model has been closed. Load it again."))

"""Background tasks: the one way off the UI thread, and the one way back."""

import queue
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Error
from desktop_vlm.language import tr

T = TypeVar("T")

_LONGEST_HOLD_S = 2  # a window that opens minimised is never painted
_BEAT_MS, _LATE_S, _YIELD_S = 10, 0.02, 0.005
_may_begin = threading.Event()
_may_begin.set()


class FirstPaintGate(QObject):
    """Holds new task queues until a window is on the screen. Their imports would delay its first paint."""

    def __init__(self) -> None:
        super().__init__()
        _may_begin.clear()

    def wait_for(self, window: QObject) -> None:
        self.setParent(window)
        window.installEventFilter(self)
        QTimer.singleShot(1000 * _LONGEST_HOLD_S, self, self._end)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            QTimer.singleShot(0, self, self._end)
        return False

    def _end(self) -> None:
        _may_begin.set()
        self.deleteLater()


class TaskQueue(QObject):
    """A worker thread that does its tasks in order."""

    busy = Signal(bool)  # when `is_busy` changes
    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._closed = False
        self._unfinished = 0
        self._lock = threading.Lock()
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def is_busy(self) -> bool:
        """From a `run` until the last `done` or `failed` has returned without starting another task."""
        return self._unfinished > 0

    def run(self, work: Callable[[], T], done: Callable[[T], None], failed: Callable[[Error], None]) -> None:
        """`done` or `failed` is then called on the UI thread."""

        def task() -> None:
            try:
                self.post(partial(done, work()))
            except Error as error:
                self.post(partial(failed, error))
            except Exception:
                sys.excepthook(*sys.exc_info())
                self.post(partial(failed, Error(tr("Something unexpected went wrong. Please report it."))))
            self.post(partial(self._count, -1))

        self._count(1)
        self._tasks.put(task)

    def post(self, call: Callable[[], None]) -> None:
        """From any thread: have the UI thread make this call."""
        with self._lock:
            if not self._closed:
                self._posted.emit(call)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._tasks.put(None)

    def _count(self, change: int) -> None:
        was_busy = self.is_busy
        with self._lock:
            self._unfinished += change
        if self.is_busy != was_busy:
            self.busy.emit(self.is_busy)

    def _call(self, call: Callable[[], None]) -> None:
        if not self._closed:
            call()

    def _work(self) -> None:
        _may_begin.wait()
        while (task := self._tasks.get()) and not self._closed:
            task()
            del task  # or its pictures would be kept until the next one


class Heartbeat(QTimer):
    """Tells a queue's worker whether the UI thread is keeping up. It runs only while there are tasks."""

    def __init__(self, task_queue: TaskQueue) -> None:
        super().__init__(task_queue, interval=_BEAT_MS)
        self.last = 0.0
        self.timeout.connect(self._beat)
        task_queue.busy.connect(self._follow)

    def _beat(self) -> None:
        self.last = time.monotonic()

    def _follow(self, is_busy: bool) -> None:
        self.start() if is_busy else self.stop()


class YieldingCancel(Cancel):
    """Its worker pauses at each check while the UI thread is behind.

    A loop of small NumPy or file calls drops and retakes the GIL so often that a waiting thread seldom gets it.
    """

    def __init__(self, heartbeat: Heartbeat) -> None:
        super().__init__()
        self._heartbeat = heartbeat

    def check(self) -> None:
        if time.monotonic() - self._heartbeat.last > _LATE_S:
            time.sleep(_YIELD_S)
        super().check()

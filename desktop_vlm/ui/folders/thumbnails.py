"""Thumbnails, read only when they are on screen, off the UI thread, and kept within a fixed amount of memory."""

import math
from collections import OrderedDict
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from desktop_vlm.documents.loader import thumbnail
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import to_qt

MOST_BYTES = 48 << 20  # several screens, even at 4K
_LEAST_BYTES = 16 << 10  # what a tiny or unreadable picture counts for, so that their number is bounded too
_READERS = 2
_STEP, _LARGEST = 64, 2048  # px. Resizing the window a little reads nothing again


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.bytes = 0
        self._side = 256  # px
        self._cache: OrderedDict[Path, QImage] = OrderedDict()  # the least recently shown first
        self._small: set[Path] = set()  # read for a smaller side, and shown only until they have been read again
        self._on_screen: set[Path] = set()  # never dropped, or a very large screen would have them read without end
        self._wanted: dict[Path, None] = {}
        self._reading: set[Path] = set()
        self._task_queues = [TaskQueue(self) for _ in range(_READERS)]
        self._free = [*self._task_queues]

    def set_side(self, side: int) -> None:
        """The longer one, in the screen's own pixels."""
        side = min(_LARGEST, math.ceil(side / _STEP) * _STEP)
        if side > self._side:
            self._small = {*self._cache, *self._reading}
        elif side < self._side / 2:  # they would be drawn jagged, and crowd out others
            self.clear()
        self._side = side

    def get(self, path: Path) -> QImage | None:
        """None until it has `arrived`. That of an unreadable file is null."""
        self._on_screen.add(path)
        if path not in self._reading and (path not in self._cache or path in self._small):
            self._wanted[path] = None
            self._read_next()
        if path in self._cache:
            self._cache.move_to_end(path)
        return self._cache.get(path)

    def drop_requests(self) -> None:
        """After scrolling. What is still on screen is asked for again as it is painted."""
        self._wanted.clear()
        self._on_screen.clear()

    def clear(self) -> None:
        self.drop_requests()
        self._cache.clear()
        self.bytes = 0

    def close(self) -> None:
        for task_queue in self._task_queues:
            task_queue.close()

    def _read_next(self) -> None:
        if self._free and self._wanted:
            task_queue, path, side = self._free.pop(), next(iter(self._wanted)), self._side
            self._small.discard(path)
            del self._wanted[path]
            self._reading.add(path)
            keep = partial(self._keep, task_queue, path)
            task_queue.run(lambda: to_qt(thumbnail(path, side)), keep, lambda _: keep(QImage()))

    def _keep(self, task_queue: TaskQueue, path: Path, image: QImage) -> None:
        self._reading.discard(path)
        self.bytes += _cost(image) - (_cost(self._cache.pop(path)) if path in self._cache else 0)
        self._cache[path] = image
        while self.bytes > MOST_BYTES and next(iter(self._cache)) not in self._on_screen:
            self.bytes -= _cost(self._cache.popitem(last=False)[1])
        self._free.append(task_queue)
        self._read_next()
        self.arrived.emit()


def _cost(image: QImage) -> int:
    return max(image.sizeInBytes(), _LEAST_BYTES)

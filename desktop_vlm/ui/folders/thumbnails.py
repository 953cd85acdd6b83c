"""Thumbnails, read only when they are on screen, off the UI thread, and kept within a fixed amount of memory."""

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


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.side = 256  # px
        self.bytes = 0
        self._cache: OrderedDict[Path, QImage] = OrderedDict()  # the least recently shown first
        self._wanted: dict[Path, None] = {}
        self._reading: set[Path] = set()
        self._task_queues = [TaskQueue(self) for _ in range(_READERS)]
        self._free = [*self._task_queues]

    def get(self, path: Path) -> QImage | None:
        """None until it has `arrived`. That of an unreadable file is null."""
        if path in self._cache:
            self._cache.move_to_end(path)
            return self._cache[path]
        if path not in self._reading:
            self._wanted[path] = None
            self._read_next()
        return None

    def drop_requests(self) -> None:
        """After scrolling. What is still on screen is asked for again as it is painted."""
        self._wanted.clear()

    def clear(self) -> None:
        self._wanted.clear()
        self._cache.clear()
        self.bytes = 0

    def close(self) -> None:
        for task_queue in self._task_queues:
            task_queue.close()

    def _read_next(self) -> None:
        if self._free and self._wanted:
            task_queue, path, side = self._free.pop(), next(iter(self._wanted)), self.side
            del self._wanted[path]
            self._reading.add(path)
            keep = partial(self._keep, task_queue, path)
            task_queue.run(lambda: to_qt(thumbnail(path, side)), keep, lambda _: keep(QImage()))

    def _keep(self, task_queue: TaskQueue, path: Path, image: QImage) -> None:
        self._reading.discard(path)
        self._cache[path] = image
        self.bytes += _cost(image)
        while self.bytes > MOST_BYTES:
            self.bytes -= _cost(self._cache.popitem(last=False)[1])
        self._free.append(task_queue)
        self._read_next()
        self.arrived.emit()


def _cost(image: QImage) -> int:
    return max(image.sizeInBytes(), _LEAST_BYTES)

"""Collecting garbage on the UI thread alone.

Python collects on whichever thread happens to allocate. A QObject that dies on a worker thread holds one of Qt's shared
connection locks while PySide waits for the GIL. If the UI thread is then making a widget, it holds the GIL and waits
for that lock, and the window hangs for good.
"""

import gc

from PySide6.QtCore import QAbstractEventDispatcher, QObject, Slot

_NEW_OBJECTS = 2000  # between collections
_EVERY_OLDER, _EVERY_FULL = 10, 200  # collections between those of the older generations, which take longer


class GarbageCollector(QObject):
    """Made on the UI thread, before any other runs. It works when the event loop wakes, so it never wakes that."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._collections = 0
        gc.disable()
        QAbstractEventDispatcher.instance().awake.connect(self._collect)

    @Slot()
    def _collect(self) -> None:
        if gc.get_count()[0] > _NEW_OBJECTS:
            self._collections += 1
            gc.collect((self._collections % _EVERY_OLDER == 0) + (self._collections % _EVERY_FULL == 0))

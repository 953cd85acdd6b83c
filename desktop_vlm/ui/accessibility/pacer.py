"""Progress, thinned out until it is worth listening to."""

from collections.abc import Callable, Hashable

from PySide6.QtCore import QObject, QTimer

from desktop_vlm.progress import Progress

FIRST_MS = 1200  # work that is over sooner is never mentioned
GAP_MS = 10_000
_STEPS = 10


class Pacer(QObject):
    """Says the newest news of one piece of work, if a stage or a tenth has passed, and never twice within the gap."""

    def __init__(self, parent: QObject, say: Callable[[str], object]) -> None:
        super().__init__(parent)
        self._say = say
        self._text = ""
        self._reached: Hashable = None
        self._said: Hashable = None
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._speak)

    def follow(self, progress: Progress) -> None:
        self.note(str(progress), progress.stage, progress.done, progress.total)

    def note(self, text: str, stage: str, done: int = 0, total: int = 0) -> None:
        self._text, self._reached = text, (stage, _STEPS * done // total if total else 0)
        if not self._timer.isActive() and self._reached != self._said:
            self._timer.start(FIRST_MS)

    def end(self) -> bool:
        """Whether anything was said of it."""
        said, self._reached, self._said = self._said, None, None
        self._timer.stop()
        return said is not None

    def _speak(self) -> None:
        if self._reached != self._said:
            self._said = self._reached
            self._timer.start(GAP_MS)
            self._say(self._text)

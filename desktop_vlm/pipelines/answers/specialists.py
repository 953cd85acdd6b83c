"""The installed specialists, as one answer uses them. One that is missing or fails is a notice, and never a fault."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, Error
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr, translated
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER, find_entry
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.memory import Memory
from desktop_vlm.pipelines.answers.offers import offer
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.progress import Report
from desktop_vlm.types import Finding
from desktop_vlm.worker.specialists import Detector, Specialist

T = TypeVar("T")


class Specialists:
    """Never downloads."""

    def __init__(self, device: str, cache: bool, report: Report, cancel: Cancel, memory: Memory) -> None:
        self.settings, self.cancel, self.memory = (device, cache, report), cancel, memory
        self._faults: dict[str, str] = {}  # by the model's name
        self._wanted: dict[str, None] = {}
        self._offers: list[str] = []

    @property
    def detector(self) -> Detector | None:
        return None if DETECTOR in self._faults else self._detector

    @property
    def embedder(self) -> Embedder | None:
        return None if EMBEDDER in self._faults else self._embedder

    def attempt(self, name: str, call: Callable[[], T]) -> T | None:
        """After a fault, the specialist of that catalogue name counts as missing."""
        try:
            return call()
        except Cancelled:
            raise
        except Error as error:
            entry = find_entry(name)
            self._faults[name] = tr(
                "{model} could not be used for this answer. {cause}",
                model=entry.title if entry else name,
                cause=error.notice,
            )
            return None

    def objects(self, picture: Picture) -> tuple[Finding, ...] | None:
        if not (detector := self.detector):
            return None

        def recall() -> tuple[Finding, ...]:
            return self.memory.recall((picture.key, detector.key), lambda: detector.predict(picture, self.cancel))

        return self.attempt(DETECTOR, recall)

    def vector(self, picture: Picture) -> Floats | None:
        embedder = self.embedder
        return self.attempt(EMBEDDER, lambda: embedder.picture(picture, self.cancel)) if embedder else None

    def offer(self, name: str) -> None:
        """It would have helped. Nothing comes of this if it is installed."""
        if name not in self._faults and not (self._detector if name == DETECTOR else self._embedder):
            self._wanted[name] = None

    def notices(self) -> Iterator[str]:
        """An offer is used up only here, since a folder job starts some answers that it never shows."""
        self._offers += (name for name in self._wanted if name not in self.memory.offered)
        self.memory.offered.update(self._wanted)
        yield from self._faults.values()
        yield from (translated(offer(name)) for name in self._offers)

    @cached_property
    def _detector(self) -> Detector | None:
        return self.attempt(DETECTOR, lambda: Specialist.installed(DETECTOR, *self.settings))

    @cached_property
    def _embedder(self) -> Embedder | None:
        return self.attempt(EMBEDDER, lambda: Embedder.installed(*self.settings))

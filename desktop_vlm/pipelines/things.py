"""Whether a thing is in a picture, and how many, by the detector and the embedder: whichever of them are there."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from desktop_vlm.cancel import Cancel
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.boxes import ScoredBox, overlap
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.pipelines.thing_words import Named, named
from desktop_vlm.types import Finding

_SURE = 0.85


@dataclass(frozen=True)
class Sighting:
    verdict: Literal["present", "absent", "unsure"]
    chance: float  # that it is there
    boxes: tuple[ScoredBox, ...] = ()  # best first; none unless the detector saw it


@dataclass(frozen=True)
class Count:
    boxes: tuple[ScoredBox, ...]
    is_sure: bool


class Things:
    def __init__(
        self, picture: Picture, findings: Iterable[Finding] | None, embedder: Embedder | None, cancel: Cancel
    ) -> None:
        self._picture, self._embedder, self._cancel = picture, embedder, cancel
        self._has_detector = findings is not None
        boxes = (
            ScoredBox(**asdict(each.box), confidence=each.confidence, page=picture.page) for each in findings or ()
        )
        self._boxes = sorted(boxes, key=lambda box: -box.confidence)

    def look(self, phrase: str) -> Sighting:
        return self.look_all([phrase])[0]

    def look_all(self, phrases: Sequence[str]) -> list[Sighting]:
        return [self._look(named(phrase)) for phrase in phrases]

    def count(self, phrase: str) -> Count | None:
        if not (self._has_detector and (thing := named(phrase)).is_exact):
            return None
        boxes = self._distinct(thing.labels, _SURE)
        return Count(boxes, len(self._distinct(thing.labels, 0.6)) == len(self._distinct(thing.labels, 0.93)))

    def objects(self) -> tuple[ScoredBox, ...]:
        return self._distinct({box.label for box in self._boxes}, 0.9)

    def _look(self, thing: Named) -> Sighting:
        if self._has_detector and thing.labels:
            boxes = self._distinct(thing.labels, 0)
            chance = boxes[0].confidence if boxes else 0.01
            if chance >= _SURE:
                return Sighting("present", chance, self._distinct(thing.labels, _SURE))
            return Sighting("absent" if chance < 0.3 and thing.scope != "wider" else "unsure", chance / 2)
        if not self._embedder:
            return Sighting("unsure", 0.5)
        text = self._embedder.texts([f"a photo of a {thing.noun}."], self._cancel, may_cut=True)
        logit = self._embedder.logits(self._embedder.picture(self._picture, self._cancel), text)[0]
        chance = float(1 / (1 + np.exp(-(logit + 9) / 1.5)))
        return Sighting("present" if chance > 0.8 else "absent" if chance < 0.1 else "unsure", chance)

    def _distinct(self, labels: Collection[str], least: float) -> tuple[ScoredBox, ...]:
        kept: list[ScoredBox] = []
        for box in self._boxes:
            if box.label in labels and box.confidence >= least and not any(_repeats(box, each) for each in kept):
                kept.append(box)
        return tuple(kept)


def _repeats(box: ScoredBox, better: ScoredBox) -> bool:
    return box.label == better.label and (overlap(box, better) > 0.6)

"""Whether a thing is in a picture, and how many, by the detector and the embedder: whichever of them are there.

The weights here are logistic regressions on COCO's labels, rounded. benchmarks/locating.py measures them.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Floats
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.boxes import ScoredBox, area, overlap, share_inside
from desktop_vlm.pipelines.embedder import Embedder, sigmoid
from desktop_vlm.pipelines.thing_words import Named, named
from desktop_vlm.types import Finding

# Of the detector's confidence in a box.
_CERTAIN = 0.99  # needs no second opinion
_COUNTED = 0.8
_BORDERLINE = (0.65, 0.92)  # a count is sure if it is the same throughout

# Of the chance that a thing is there.
_PRESENT, _ABSENT = 0.6, 0.2
_UNSEEN = 0.02  # of a thing that the detector knows and has no box for
_AGAINST_UNSEEN = 4.5  # log-odds that the embedder must make up for such a thing

_TYPICAL_FIT = -12.0  # the embedder's logit for a whole picture and a thing that the detector is unsure of in it
_TELLING_FIT = -8.0  # which 1 in 100 absent things reach
_BEST_PATCHES = 3
_MOST_COUNTED_SURELY, _LEAST_AREA = 5, 0.002


@dataclass(frozen=True)
class Sighting:
    verdict: Literal["present", "absent", "unsure"]
    chance: float  # that it is there
    boxes: tuple[ScoredBox, ...] = ()  # best first; the detector's, unless the thing is absent


@dataclass(frozen=True)
class Count:
    boxes: tuple[ScoredBox, ...]
    is_sure: bool


class Things:
    """Those of one picture. `findings` are the detector's, and None without it."""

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
        """For its noun: "the red car" is looked for as a car."""
        return self.look_all([phrase])[0]

    def look_all(self, phrases: Sequence[str]) -> list[Sighting]:
        things = [named(phrase) for phrase in phrases]
        if self._embedder:  # in one batch; it remembers them
            if any(not self._is_known(thing) for thing in things):
                self._embedder.dense(self._picture, self._cancel)  # first, as it gives the whole picture's vector too
            nouns = [thing.noun for thing in things if self._confidence(thing) < _CERTAIN]
            self._embedder.texts(nouns, self._cancel, may_cut=True)
        return [self._look(thing) for thing in things]

    def count(self, phrase: str) -> Count | None:
        """None unless the phrase means just what the detector has a label for."""
        if not (self._has_detector and (thing := named(phrase)).is_exact):
            return None
        sighting = self._look(thing)
        most, fewest = (len(self._distinct(thing.labels, least)) for least in _BORDERLINE)
        is_clear = most == fewest == len(sighting.boxes) <= _MOST_COUNTED_SURELY and sighting.verdict != "unsure"
        return Count(sighting.boxes, is_clear and all(area(box) >= _LEAST_AREA for box in sighting.boxes))

    def objects(self) -> tuple[ScoredBox, ...]:
        """All that the detector alone is sure of."""
        labels = dict.fromkeys(box.label for box in self._boxes)
        boxes = (box for label in labels for box in self._distinct([label], _BORDERLINE[1]))
        return tuple(sorted(boxes, key=lambda box: -box.confidence))

    def _look(self, thing: Named) -> Sighting:
        if not self._is_known(thing):
            return _sighting(sigmoid(self._odds_by_patches(thing.noun)) if self._embedder else 0.5)
        confidence = self._confidence(thing)
        chance = self._chance_by_box(thing.noun, confidence)
        boxes = self._distinct(thing.labels, min(confidence, _COUNTED)) if chance >= _ABSENT else ()
        if chance >= _PRESENT:
            return _sighting(chance, boxes)
        if not self._embedder:
            return _sighting(0.5 if thing.scope == "wider" else chance, boxes)
        if thing.scope == "wider":  # a coffee table is no dining table
            chance = max(chance, sigmoid(self._odds_by_patches(thing.noun)))
        elif self._fit(thing.noun) >= _TELLING_FIT:  # the detector misses drawings and close-ups
            chance = max(chance, sigmoid(self._odds_by_patches(thing.noun) - _AGAINST_UNSEEN))
        return _sighting(chance, boxes)

    def _is_known(self, thing: Named) -> bool:
        return self._has_detector and bool(thing.labels)

    def _confidence(self, thing: Named) -> float:
        return next((box.confidence for box in self._boxes if box.label in thing.labels), 0)

    def _chance_by_box(self, noun: str, confidence: float) -> float:
        if confidence >= _CERTAIN or not confidence:
            return confidence or _UNSEEN
        odds = 0.8 * math.log(confidence / (1 - confidence)) - 1
        return sigmoid(odds + 0.25 * (self._fit(noun) - _TYPICAL_FIT) if self._embedder else odds)

    def _odds_by_patches(self, noun: str) -> float:
        """A small thing hardly shows in the whole picture's vector, but it fills a few patches."""
        assert self._embedder
        patches = self._embedder.dense(self._picture, self._cancel).patches
        assert patches is not None
        best = float(np.sort(self._logits(patches, noun), axis=None)[-_BEST_PATCHES:].mean())
        return 0.35 * self._fit(noun) + 0.55 * best + 7.6

    def _fit(self, noun: str) -> float:
        assert self._embedder
        return float(self._logits(self._embedder.picture(self._picture, self._cancel), noun)[0])

    def _logits(self, vectors: Floats, noun: str) -> Floats:
        assert self._embedder
        return self._embedder.logits(vectors, self._embedder.texts([noun], self._cancel, may_cut=True))

    def _distinct(self, labels: Collection[str], least: float) -> tuple[ScoredBox, ...]:
        kept: list[ScoredBox] = []
        for box in self._boxes:
            if box.label in labels and box.confidence >= least and not any(_repeats(box, each) for each in kept):
                kept.append(box)
        return tuple(kept)


def _repeats(box: ScoredBox, better: ScoredBox) -> bool:
    """Whether it is the same thing again, a part of it, or a group. A child before a parent is seen with certainty."""
    is_nested = max(share_inside(box, better), share_inside(better, box)) > 0.85
    return overlap(box, better) > 0.7 or (box.confidence < 0.97 and (is_nested or overlap(box, better) > 0.5))


def _sighting(chance: float, boxes: tuple[ScoredBox, ...] = ()) -> Sighting:
    return Sighting("present" if chance >= _PRESENT else "absent" if chance < _ABSENT else "unsure", chance, boxes)

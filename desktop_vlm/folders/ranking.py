"""Ranking picture files, by the shipped scorer or by someone's own, and learning a person's taste."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

import msgspec
import numpy as np

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents.loader import open_document
from desktop_vlm.errors import PictureError, UsageError
from desktop_vlm.folders.index.picture_index import Measure, OnFault, OnProgress, PictureIndex
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr
from desktop_vlm.pipelines.embedder import Embedder, sigmoid
from desktop_vlm.pipelines.ranking.advice import Advice, advice_from
from desktop_vlm.pipelines.ranking.exported import ExportedScorer
from desktop_vlm.pipelines.ranking.masks import Side
from desktop_vlm.pipelines.ranking.measurements import EDITION, Measurements, measure
from desktop_vlm.pipelines.ranking.pixels import SIDE, measure_pixels
from desktop_vlm.pipelines.ranking.prompts import Prompts
from desktop_vlm.pipelines.ranking.scorer import Verdict, stars_of
from desktop_vlm.pipelines.ranking.taste import Taste, as_logits, minded, star_scale
from desktop_vlm.pipelines.ranking.weights import PRINTED, SHIPPED
from desktop_vlm.progress import Report
from desktop_vlm.types import Box

_DIGITS = 6


@dataclass(frozen=True)
class Ranked:
    image: Path
    score: float  # from 0 to 1
    stars: int
    heads: dict[str, float | str]
    subject: Box | None = None  # roughly; its label is the category
    cut_off: tuple[Side, ...] = ()  # where the subject leaves the picture
    advice: tuple[Advice, ...] = ()


@dataclass(frozen=True)
class _Scored:
    """Before any taste."""

    ranked: Ranked
    features: Floats
    appeal: float  # a logit
    faults: float = 0


class _Scorer(Protocol):
    def score(
        self, paths: Sequence[Path], cancel: Cancel, on_fault: OnFault | None, on_progress: OnProgress | None
    ) -> list[_Scored]: ...


@dataclass(frozen=True)
class _Shipped:
    index: PictureIndex

    def score(
        self, paths: Sequence[Path], cancel: Cancel, on_fault: OnFault | None, on_progress: OnProgress | None
    ) -> list[_Scored]:
        prompts = Prompts.embed(self.index.embedder, cancel)
        measuring = Measure(
            f"ranking {EDITION}",
            SIDE,
            lambda image, _: measure_pixels(image),
            lambda pixels, embedding: msgspec.json.encode(measure(pixels, (embedding, prompts))),
        )
        self.index.grow(paths, cancel, on_fault, on_progress, measuring)
        scored = []
        for path, stored in zip(paths, self.index.measured(paths, measuring), strict=True):
            cancel.check()
            if stored:
                measured, (vector,) = msgspec.json.decode(stored, type=Measurements), self.index.vectors([path])
                inputs = measured.inputs | prompts.read(vector)
                verdict = Verdict(SHIPPED(inputs))
                score, heads = sigmoid(verdict.appeal - verdict.faults), verdict.values()
                has_subject = inputs["paper"] or heads["category"] not in PRINTED
                bounds = measured.box if has_subject else None
                box = bounds and Box(str(heads["category"]), *(round(edge, 4) for edge in bounds))
                ranked = Ranked(path, score, stars_of(score), heads, box, verdict.cut_off, advice_from(verdict, inputs))
                scored.append(_Scored(ranked, vector, verdict.appeal, verdict.faults))
        return scored


@dataclass(frozen=True)
class _Exported:
    scorer: ExportedScorer

    def score(
        self, paths: Sequence[Path], cancel: Cancel, on_fault: OnFault | None, on_progress: OnProgress | None
    ) -> list[_Scored]:
        scored = []
        for done, path in enumerate(paths, 1):
            cancel.check()
            try:
                heads = self.scorer.score(open_document(path).image, cancel)
            except PictureError as fault:
                if on_fault:
                    on_fault(path, fault)
            else:
                ranked = Ranked(path, heads.score, stars_of(heads.score), heads.values)
                scored.append(_Scored(ranked, heads.features, 4 * heads.score - 2))
            if on_progress:
                on_progress(done, len(paths))
        return scored


@dataclass(frozen=True)
class Ranker:
    """A picture's score and stars do not depend on the others that are ranked with it."""

    _scorer: _Scorer
    _taste: Taste | None = None
    _scale: tuple[float, float] = (1, 0)  # from logits to those of the person's own stars

    @classmethod
    def get(
        cls,
        device: str,
        cache: bool,
        report: Report,
        cancel: Cancel,
        model: Path | None = None,
        anno: Sequence[float] | None = None,
    ) -> Self:
        """With the scorer in the folder `model`; or with the shipped one, whose embedder is downloaded if need be."""
        if model is not None:
            return cls(_Exported(ExportedScorer.open(model, anno, device, cache, report, cancel)))
        return cls.of(PictureIndex(Embedder.get(device, cache, report, cancel)))

    @classmethod
    def installed(cls, device: str, cache: bool, report: Report) -> Self | None:
        """Never downloads."""
        return cls.of(PictureIndex(embedder)) if (embedder := Embedder.installed(device, cache, report)) else None

    @classmethod
    def of(cls, index: PictureIndex) -> Self:
        return cls(_Shipped(index))

    def learn(
        self,
        ratings: Mapping[Path, float],
        cancel: Cancel,
        is_stars: bool = True,
        on_fault: OnFault | None = None,
        on_progress: OnProgress | None = None,
    ) -> Self:
        """Higher ratings are better, and on any scale. If they are stars, a rejected picture's may be -1."""
        require_ratings(ratings)
        scored = self._scorer.score(list(ratings), cancel, on_fault, on_progress)
        require_ratings(read := {each.ranked.image: ratings[each.ranked.image] for each in scored})
        given = np.array(list(read.values()), float).clip(0 if is_stars else -np.inf)
        features, appeals = (
            np.array([each.features for each in scored], float),
            np.array([each.appeal for each in scored]),
        )
        spread = np.sqrt(2 * features.var(axis=0).sum()) if isinstance(self._scorer, _Exported) else 1
        taste = Taste.fit(features, spread or 1, appeals, as_logits(given, appeals))
        logits = np.array(
            [each.appeal + taste.shift(each.features, each.appeal) - minded(each.faults) for each in scored]
        )
        return replace(self, _taste=taste, _scale=star_scale(given, logits) if is_stars else (1, 0))

    def rank(
        self,
        paths: Sequence[Path],
        cancel: Cancel,
        on_fault: OnFault | None = None,
        on_progress: OnProgress | None = None,
    ) -> list[Ranked]:
        """Best first. A file that cannot be read goes to `on_fault`, and is left out."""
        scored = self._scorer.score(list(dict.fromkeys(paths)), cancel, on_fault, on_progress)
        ranked = sorted(map(self._to_taste, scored), key=lambda each: -each.score)
        return [replace(each, score=round(each.score, _DIGITS)) for each in ranked]

    def _to_taste(self, scored: _Scored) -> Ranked:
        if not self._taste:
            return scored.ranked
        appeal, (factor, offset) = scored.appeal + self._taste.shift(scored.features, scored.appeal), self._scale
        score, heads = sigmoid(factor * (appeal - minded(scored.faults)) + offset), scored.ranked.heads
        if isinstance(self._scorer, _Shipped):
            heads = heads | {"appeal": round(sigmoid(factor * appeal + offset), 4)}
        return replace(scored.ranked, score=score, stars=stars_of(score), heads=heads)


def are_stars(ratings: Mapping[Path, float]) -> bool:
    return set(ratings.values()) <= {-1, 1, 2, 3, 4, 5} and max(ratings.values()) > 1


def require_ratings(ratings: Mapping[Path, float]) -> None:
    if len(set(ratings.values())) < 2:
        raise UsageError(
            tr("Learning needs at least two pictures with different ratings. Rate some good ones and some poor ones.")
        )

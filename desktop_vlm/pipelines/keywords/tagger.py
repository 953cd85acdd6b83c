"""A picture's keywords: one pass of the embedder, joined with what the detector finds if that is installed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DETECTOR
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.boxes import area
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.pipelines.keywords.choosing import Scores
from desktop_vlm.pipelines.keywords.scoring import Scorer
from desktop_vlm.pipelines.keywords.vocabulary import NONE_FITS, Keyword, Vocabulary, built_in, parse, vocabulary_of
from desktop_vlm.progress import Report
from desktop_vlm.types import Finding
from desktop_vlm.version import VERSION
from desktop_vlm.worker.specialists import Detector, Specialist

MOST_KEYWORDS = 20

_SURE_STRENGTH, _GUESS_STRENGTH = 2.0, 0.5  # of a picture's best keyword
_SMALL_BOX, _LARGE_BOX = 0.01, 0.1  # shares of the picture
_MONOCHROME = "black and white"
_GREY = 6  # the most by which a pixel's channels differ, of 255


@dataclass(frozen=True)
class Tags:
    keywords: tuple[Keyword, ...]  # best first, each followed by those that it implies
    confidence: float
    doubts: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return ", ".join(each.name for each in self.keywords)


@dataclass(frozen=True)
class Tagger:
    embedder: Embedder
    detector: Detector | None = None
    own_list: str = ""  # as `read_list` gives it

    @classmethod
    def installed(cls, device: str, cache: bool, report: Report, own_list: str = "") -> "Tagger | None":
        """Never downloads."""
        embedder = Embedder.installed(device, cache, report)
        return cls(embedder, Specialist.installed(DETECTOR, device, cache, report), own_list) if embedder else None

    def tag(self, picture: Picture, cancel: Cancel) -> Tags:
        """Our vocabulary always gives a keyword. A person's list may have none that fits."""
        variant = f"keywords {VERSION} {self.detector and self.detector.key} {self.own_list}"
        strengths = self.embedder.specialist.kept(
            picture, dict[str, float], lambda: self._choose(picture, cancel), variant
        )
        return _tags(vocabulary_of(self.own_list), strengths)

    def _choose(self, picture: Picture, cancel: Cancel) -> dict[str, float]:
        embedding = self.embedder.dense(picture, cancel)
        scores = Scorer.of(built_in(), self.embedder, cancel).scores(self.embedder, embedding)
        strengths = scores.chosen() or {scores.best(): _GUESS_STRENGTH}
        if _is_record(max(strengths, key=strengths.__getitem__)):
            strengths = {name: value for name, value in strengths.items() if _is_record(name)}  # the model reads print
        else:
            for name, strength in _detected(self.detector.predict(picture, cancel) if self.detector else (), scores):
                strengths[name] = max(strength, strengths.get(name, 0))
            if _is_monochrome(picture.image):
                strengths.setdefault(_MONOCHROME, 1.0)
            elif len(strengths) > 1:  # the pixels know better than the model
                strengths.pop(_MONOCHROME, None)
        if not self.own_list:
            return strengths
        scorer = Scorer.of(parse(self.own_list), self.embedder, cancel)
        return scorer.chosen_beside(scorer.scores(self.embedder, embedding), scores, strengths)


def _tags(vocabulary: Vocabulary, strengths: dict[str, float]) -> Tags:
    if not strengths:
        return Tags((), 0, (NONE_FITS,))
    best, kept = max(strengths.values()), list[str]()
    for name in sorted(strengths, key=lambda name: -strengths[name]):
        if len(vocabulary.among([*kept, name])) <= MOST_KEYWORDS or not kept:
            kept.append(name)
    implied = {name for each in vocabulary.among(kept) for name in each.implied}
    kept = [name for name in kept if name not in implied]  # "dog, animal" reads better than "animal, dog"
    doubts = (
        () if best >= _SURE_STRENGTH or vocabulary is not built_in() else (tr("No keyword fits this picture well."),)
    )
    return Tags(vocabulary.among(kept)[:MOST_KEYWORDS], best / (1 + best), doubts)


def _detected(findings: Iterable[Finding], scores: Scores) -> Iterator[tuple[str, float]]:
    """The detector names whatever it sees by the nearest of its 80 labels, so the patches must not gainsay it."""
    for finding in findings:
        keyword, size = built_in().find(finding.box.label), area(finding.box)
        if not keyword or size < _SMALL_BOX:
            continue
        if "animal" in keyword.implied:  # it is as sure of a species that it does not know
            least_confidence, most_behind = 0.9, 2.5
        elif size < _LARGE_BOX:
            least_confidence, most_behind = 0.9, float(np.interp(finding.confidence, (0.9, 0.99), (3.0, 5.0)))
        elif "table" in keyword.implied:  # its patches show what lies on it
            least_confidence, most_behind = 0.6, 10.0
        else:  # the surer the detector, the more the patches may prefer another word
            least_confidence, most_behind = 0.5, float(np.interp(finding.confidence, (0.5, 0.85), (2.5, 6.5)))
        if finding.confidence >= least_confidence and scores.behind_in(finding.box, keyword.name) <= most_behind:
            yield keyword.name, 1 + size / _LARGE_BOX


def _is_record(name: str) -> bool:
    """A chart, a receipt, a screenshot or the like, which shows none of the things that it names."""
    return bool((keyword := built_in().find(name)) and "records" in keyword.parents)


def _is_monochrome(image: Image.Image) -> bool:
    return bool(np.ptp(np.asarray(image.resize((64, 64), Image.Resampling.BOX)), axis=-1).max() <= _GREY)

"""Looking for each thing that a caption names: by the embedder, and by slower models only for what that leaves open."""

from collections.abc import Container, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.checking import first_doubts
from desktop_vlm.pipelines.answers.languages import is_english
from desktop_vlm.pipelines.answers.sightings import Photo
from desktop_vlm.pipelines.answers.specialists import Specialists
from desktop_vlm.pipelines.captions.mentions import Mention, find_mentions, sentences
from desktop_vlm.pipelines.captions.nouns import Thing, nouns, thing_of
from desktop_vlm.pipelines.embedder import Embedding
from desktop_vlm.pipelines.keywords.vectors import keyword_vectors
from desktop_vlm.pipelines.keywords.vocabulary import Keyword
from desktop_vlm.types import Answer, Evidence

# A fit is the embedder's logit for the whole picture. 1 in 1,000 absent things reach the first, and 1 in 100 the third.
_CERTAIN_FIT, _GOOD_FIT, _FAIR_FIT, _WEAK_FIT = -6.0, -7.0, -8.0, -9.0
_BRIEF_CREDIT = 2.0  # to the fits of a lone sentence: a model invents more the longer it goes on
# The detector's confidence. The worse a thing fits, the surer its box must be.
_WEAK_BOX, _SURE_BOX = 0.5, 0.85
_SHOWN_BOX = 0.75  # as evidence
_CERTAIN_BOX = 0.99  # under which the language model may still deny a thing whose fit is weak

# A thing that the detector cannot look for is missing only if the whole picture, its best patches and the language
# model's own yes or no are all against it. The embedder alone overlooks much that is small or in the background.
_POOR_FIT, _POOR_PATCHES, _BEST_PATCHES = -11.0, -8.0, 3
_DENIED, _UNLIKELY, _AFFIRMED = 0.05, 0.2, 0.9  # the language model's chance


class Scene(Protocol):
    """What a caption is about."""

    specialists: Specialists

    @property
    def photos(self) -> Sequence[tuple[int, Picture]]: ...

    def chance_of(self, thing: str) -> float | None: ...


@dataclass(frozen=True)
class Verdict:
    missing: tuple[Mention, ...]
    doubts: tuple[str, ...]
    evidence: tuple[Evidence, ...]

    def added_to(self, answer: Answer) -> Answer:
        spans = {*answer.doubtful_spans, *((each.start, each.end) for each in self.missing)}
        return replace(
            answer,
            evidence=tuple(dict.fromkeys((*answer.evidence, *self.evidence))),
            doubts=(*answer.doubts, *self.doubts),
            doubtful_spans=tuple(sorted(spans)),
        )


@dataclass(frozen=True)
class _Claim:
    noun: str
    thing: Thing
    is_subject: bool
    is_brief: bool
    fit: float | None  # None without the embedder
    patches: float | None

    @property
    def credited_fit(self) -> float:
        if self.fit is None:
            return _GOOD_FIT if self.is_subject else _POOR_FIT
        return self.fit + _BRIEF_CREDIT * self.is_brief

    @property
    def least_box(self) -> float:
        """The detector seldom takes anything else for a person, but is less sure of one in close-up."""
        is_likely = self.is_brief or self.credited_fit >= _GOOD_FIT or self.thing.labels == ("person",)
        return _WEAK_BOX if is_likely else _SURE_BOX

    @property
    def fits_poorly(self) -> bool:
        if self.fit is None or self.patches is None:
            return False
        return self.fit < _POOR_FIT and self.patches < _POOR_PATCHES


class Verifier:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._specialists = scene, scene.specialists
        self._embeddings: Future[list[Embedding]] | None = None

    def look_ahead(self) -> None:
        """Start to embed the photos, after which most captions can be checked without their pixels.

        One photo takes one core, so this goes on beside the language model rather than leave the others idle.
        """
        if not self._embeddings and (embedder := self._specialists.embedder):
            photos = [replace(picture, image=embedder.resized(picture.image)) for _, picture in self._scene.photos]
            pool, cancel = ThreadPoolExecutor(1), self._specialists.cancel
            self._embeddings = pool.submit(lambda: [embedder.dense(picture, cancel) for picture in photos])
            pool.shutdown(wait=False)

    def take_over(self, other: "Verifier") -> None:
        """From one for the same photos."""
        self._embeddings = other._embeddings

    def needs_pixels(self, text: str) -> bool:
        return bool(self._left_open(self._claims(text)))

    def verdict(self, text: str) -> Verdict:
        claims = self._claims(text)
        for claim in claims:
            self._specialists.offer(DETECTOR if claim.thing.is_labelled else EMBEDDER)
        open_claims = self._left_open(claims)
        absent = {claim.noun for claim in open_claims if self._is_missing(claim)}
        missing = tuple(each for each in _mentions(text, absent) if each.noun in absent) if absent else ()
        has_detected = any(map(self._is_for_detector, open_claims))
        boxes = (self._best_box(claim.thing) for claim in claims if has_detected and claim.noun not in absent)
        evidence = dict.fromkeys(box for confidence, box in boxes if box and confidence >= _SHOWN_BOX)
        return Verdict(missing, _doubts(text, missing), tuple(evidence))

    def _claims(self, text: str) -> list[_Claim]:
        """One for each noun."""
        mentions, spans = _mentions(text), sentences(text)
        subjects = {each.noun for each in mentions if each.start < spans[0][1]}
        things = {each.noun: thing_of(each.noun) for each in mentions}
        # Any street fits "pedestrians", and any court "player". So beyond the subject, the label is what has to fit.
        texts = [
            (thing_of(thing.labels[0]) if thing.is_labelled and noun not in subjects else thing).keyword
            for noun, thing in things.items()
        ]
        fits = self._specialists.attempt(EMBEDDER, lambda: self._fits(texts)) if things else None
        return [
            _Claim(noun, thing, noun in subjects, len(spans) == 1, *(fits[place] if fits else (None, None)))
            for place, (noun, thing) in enumerate(things.items())
        ]

    def _fits(self, keywords: Sequence[Keyword]) -> list[tuple[float, float]]:
        """Of each, the logit for the whole picture and for its best patches, in the photo that fits best."""
        self.look_ahead()
        if not (self._embeddings and (embedder := self._specialists.embedder)):
            return []
        if not (embeddings := self._embeddings.result()):
            return []
        texts = keyword_vectors(keywords, embedder, self._specialists.cancel)
        whole = embedder.logits(np.stack([each.vector for each in embeddings]), texts).max(0)
        patches = np.concatenate([each.patches for each in embeddings if each.patches is not None])
        best = np.sort(embedder.logits(patches, texts).reshape(-1, len(texts)), 0)[-_BEST_PATCHES:].mean(0)
        return list(zip(whole.tolist(), best.tolist(), strict=True))

    def _is_for_detector(self, claim: _Claim) -> bool:
        return claim.thing.is_labelled and bool(self._specialists.detector)

    def _left_open(self, claims: Sequence[_Claim]) -> list[_Claim]:
        """Those for a slower model. To the detector a chef, a man and a woman are the same, so one vouches for all."""
        seen = (each for each in claims if self._specialists.detector and each.fit is not None)
        vouched = {each.thing.labels for each in seen if each.thing.is_findable and not self._is_open(each)}
        return [each for each in claims if self._is_open(each) and each.thing.labels not in vouched]

    def _is_open(self, claim: _Claim) -> bool:
        if self._is_for_detector(claim):
            return claim.credited_fit < _CERTAIN_FIT
        return claim.fits_poorly or self._is_half_known(claim)

    def _is_half_known(self, claim: _Claim) -> bool:
        """It fits none too well, and the detector knows some kinds of it, as of tables and bags."""
        fits_badly = claim.fit is not None and claim.credited_fit < _FAIR_FIT
        return fits_badly and bool(claim.thing.labels and self._specialists.detector)

    def _is_missing(self, claim: _Claim) -> bool:
        if self._is_for_detector(claim):
            confidence = self._best_box(claim.thing)[0]
            if self._specialists.detector:  # which may have failed just now
                if confidence >= claim.least_box:
                    if confidence >= _CERTAIN_BOX or claim.credited_fit >= _WEAK_FIT:
                        return False
                    chance = self._scene.chance_of(claim.thing.labels[0])  # so that all its names fare alike
                    return claim.fits_poorly if chance is None else chance < _UNLIKELY
                # The detector misses drawings and close-ups, which the embedder would have vouched for.
                is_alone = claim.fit is None and claim.is_subject
                return not (is_alone and (self._scene.chance_of(claim.noun) or 0) >= _AFFIRMED)
            if not self._is_open(claim):
                return False
        if self._is_half_known(claim):  # the detector's silence counts too, so a plain no will do
            if self._best_box(claim.thing)[0] >= _WEAK_BOX:
                return False
            if claim.thing.is_findable and self._specialists.detector:
                return True
            return (chance := self._scene.chance_of(claim.noun)) is not None and chance < 0.5
        chance = self._scene.chance_of(claim.noun)
        return chance is not None and chance < _DENIED and self._best_box(claim.thing)[0] < _SURE_BOX

    def _best_box(self, thing: Thing) -> tuple[float, Evidence | None]:
        found = [
            (each.confidence, Photo(picture, index, True).evidence([each.box])[0])
            for index, picture in (self._scene.photos if thing.labels else ())
            for each in self._specialists.objects(picture) or ()
            if each.box.label in thing.labels
        ]
        return max(found, key=lambda each: each[0]) if found else (0, None)


def _mentions(text: str, absent: Container[str] = ()) -> list[Mention]:
    """A guess or a remark suggests a thing without quite claiming it, so only the detector counts against one."""
    found = (each for each in (find_mentions(text, nouns(), absent) if is_english(text) else ()) if nouns()[each.noun])
    return [each for each in found if not each.is_remark or thing_of(each.noun).is_findable]


def _doubts(text: str, missing: Sequence[Mention]) -> tuple[str, ...]:
    first = {each.noun: text[each.start : each.end] for each in reversed(missing)}
    doubts = [
        tr("I could not find the {thing} that this names.", thing=words if words.isupper() else words.lower())
        for words in (first[noun] for noun in dict.fromkeys(each.noun for each in missing))
    ]
    return tuple(first_doubts(doubts, tr("There is more in it that I could not find.")))

"""Finding what words name: by the detector if it knows the thing, else by CLIPSeg, else roughly by the embedder."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, get_args

import numpy as np
from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError, UsageError
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import joined, tr
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER, SEGMENTER, find_entry
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.boxes import ScoredBox
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.pipelines.locate import rough
from desktop_vlm.pipelines.locate.choosing import by_landmark, by_looks, by_position
from desktop_vlm.pipelines.locate.masks import Mask, MaskSource, paint_boxes, paint_outlines
from desktop_vlm.pipelines.locate.regions import regions_of
from desktop_vlm.pipelines.thing_words import LABELS, Named, named, phrases_of
from desktop_vlm.pipelines.things import Sighting, Things
from desktop_vlm.progress import Report
from desktop_vlm.types import Box, Finding
from desktop_vlm.wording import either, size
from desktop_vlm.worker.specialists import Detector, Specialist

if TYPE_CHECKING:
    from desktop_vlm.families.clipseg import Maps, MaskQuery

_EDGE, _LEAST_PEAK = 0.3, 0.5  # of a region, in CLIPSeg's probabilities


@dataclass(frozen=True)
class Located:
    image: str
    boxes: tuple[ScoredBox, ...]  # best first; none if the thing is not there
    notices: tuple[str, ...] = ()
    is_rough: bool = False  # a box, or the lack of one, is only an estimate
    general_notices: tuple[str, ...] = field(default=(), repr=False, kw_only=True)  # those that any picture might get
    mask_source: MaskSource | None = None  # if a mask was saved


@dataclass(frozen=True)
class _Found:
    """For one of the things that were named."""

    thing: Named
    source: MaskSource
    boxes: Sequence[ScoredBox] = ()
    fit: Floats | None = None  # the map that the boxes were drawn on
    caveats: tuple[str, ...] = ()  # on what of the words could not be looked for
    notices: tuple[str, ...] = ()  # on this picture


@dataclass
class Locator:
    detector: Detector | None
    segmenter: "Specialist[MaskQuery, Maps] | None"
    embedder: Embedder | None
    set_aside: str = ""  # why CLIPSeg, though installed, is not used
    makes_offers: bool = True  # whether notices say how to get CLIPSeg

    @classmethod
    def installed(cls, device: str, cache: bool, report: Report) -> "Locator":
        """Never downloads."""
        settings = device, cache, report
        return cls(
            Specialist.installed(DETECTOR, *settings),
            Specialist.installed(SEGMENTER, *settings),
            Embedder.installed(*settings),
        )

    def missing(self, words: str) -> str | None:
        """The catalogue name of the model to get, if none that is installed can look for all of these."""
        thing = self._unserved(words)
        return None if thing is None else DETECTOR if thing.labels else SEGMENTER

    def require(self, words: str) -> None:
        if thing := self._unserved(words):
            raise UsageError(joined(" ", [self.set_aside, _what_to_get(thing, bool(self.set_aside))]))

    def locate(self, picture: Picture, words: str, cancel: Cancel) -> Located:
        return self.search(picture, words, cancel).located

    def mask(self, picture: Picture, words: str, cancel: Cancel) -> Mask:
        return self.search(picture, words, cancel).mask()

    def search(self, picture: Picture, words: str, cancel: Cancel) -> "Search":
        """For both the boxes and the mask."""
        self.require(words)
        return Search(self, picture, [named(phrase) for phrase in phrases_of(words)], cancel)

    def outline(self, picture: Picture, words: str, cancel: Cancel) -> Floats | None:
        """CLIPSeg's map, if that is installed and sound."""
        if not (segmenter := self.segmenter):
            return None
        try:
            png = segmenter.kept(picture, bytes, lambda: segmenter.ask((picture.image, [words]), cancel)[0], words)
        except ModelError as fault:
            self.segmenter, self.set_aside = None, fault.notice
            return None
        return np.asarray(Image.open(io.BytesIO(png)), np.float32) / np.float32(255)

    def _unserved(self, words: str) -> Named | None:
        things = [named(phrase) for phrase in phrases_of(words)]
        if self.segmenter or self.embedder:
            return None
        unserved = (thing for thing in things if not (thing.labels and self.detector))
        return min(unserved, key=lambda thing: bool(thing.labels), default=None)


class Search:
    """For some things in one picture."""

    def __init__(self, locator: Locator, picture: Picture, things: Sequence[Named], cancel: Cancel) -> None:
        self._locator, self._picture, self._cancel = locator, picture, cancel
        findings = self._findings if any(thing.labels for thing in things) else None
        self._things = Things(picture, findings, locator.embedder, cancel)
        self._found = [self._find(thing) for thing in things]

    @property
    def located(self) -> Located:
        boxes = [box for found in self._found for box in found.boxes]
        boxes = sorted(dict.fromkeys(boxes), key=lambda box: -box.confidence)
        is_rough = any(found.source == "rough" for found in self._found)
        general = [self._locator.set_aside, *(caveat for found in self._found for caveat in found.caveats)]
        if is_rough:
            general.append(joined(" ", [tr("This is a rough estimate."), self._offer()]))
        own = [notice for found in self._found for notice in found.notices]
        if boxes:  # or the lack of any says it
            absent = (found.thing for found in self._found if not (found.boxes or found.notices))
            own += (tr("“{thing}” was not found.", thing=thing.phrase) for thing in absent)
        notices = tuple(dict.fromkeys(filter(None, (*general, *own, *self._picture.notices))))
        return Located(self._picture.name, tuple(boxes), notices, is_rough, general_notices=tuple(general))

    def mask(self) -> Mask:
        image = Image.new("L", self._picture.full_size)
        sources = [self._paint(image, found) for found in self._found if found.boxes]
        source = max(sources or [found.source for found in self._found], key=get_args(MaskSource).index)
        notice = ""
        if not sources:
            notice = tr("Nothing was found, so the mask is all black.")
        elif source == "boxes" and self._locator.segmenter:
            notice = tr("Where CLIPSeg found no outline, the mask has the whole box.")
        elif source == "boxes":
            notice = joined(" ", [tr("The mask is made of boxes, not outlines."), self._offer()])
        elif source == "rough":
            notice = tr("The mask's outlines are rough.")
        return Mask(image, source, tuple(filter(None, (self._locator.set_aside, notice))))

    def _paint(self, image: Image.Image, found: _Found) -> MaskSource:
        if found.fit is not None:
            paint_outlines(image, found.boxes, found.fit, rough.EDGE if found.source == "rough" else _EDGE)
            return found.source
        fit = self._locator.outline(self._picture, found.thing.noun, self._cancel)
        left = found.boxes if fit is None else paint_outlines(image, found.boxes, fit, _EDGE)
        paint_boxes(image, left)
        return "boxes" if left else "clipseg"

    def _find(self, thing: Named) -> _Found:
        locator = self._locator
        if thing.labels and locator.detector:
            sighting = self._things.look(thing.noun)
            if sighting.boxes:
                return self._choose(thing, sighting)
            if sighting.verdict != "present" and not (thing.scope == "wider" and locator.segmenter):
                return _Found(thing, "boxes", caveats=() if locator.embedder else _caveats(thing))
        is_english = thing.description.isascii()  # CLIPSeg knows no other language
        fit = (
            locator.outline(self._picture, thing.description, self._cancel)
            if is_english or not locator.embedder
            else None
        )
        if fit is not None:
            regions = regions_of(fit, thing.description, _EDGE, _LEAST_PEAK)
            boxes = [ScoredBox(**asdict(each.box), confidence=each.peak, page=self._picture.page) for each in regions]
            return _Found(thing, "clipseg", by_position(boxes, thing), fit)
        locator.require(thing.phrase)  # CLIPSeg may just have been set aside
        return self._estimate(thing) if locator.embedder else _Found(thing, "boxes", caveats=_caveats(thing))

    def _choose(self, thing: Named, sighting: Sighting) -> _Found:
        chosen, embedder, notices = list(sighting.boxes), self._locator.embedder, []
        if sighting.verdict != "present":
            notices.append(tr("The detector is unsure that this is “{thing}”.", thing=thing.noun))
        landmarks = [box for label in thing.landmark for box in self._things.look(label).boxes]
        if landmarks:
            chosen = by_landmark(chosen, landmarks, thing.side)
        if thing.is_qualified and embedder and chosen:
            chosen = by_looks(chosen, thing, self._picture.image, embedder, self._cancel)
        is_unchecked = thing.is_qualified and not embedder and not landmarks
        caveats = (_only_labels(thing),) if is_unchecked else _caveats(thing)
        if not chosen:
            notices.append(
                tr(
                    "Nothing seems to fit “{thing}”, though there is this: {label}.",
                    thing=thing.phrase,
                    label=sighting.boxes[0].label,
                )
            )
        return _Found(thing, "boxes", by_position(chosen, thing), None, caveats, tuple(notices))

    def _estimate(self, thing: Named) -> _Found:
        sighting = self._things.look(thing.noun)
        if sighting.verdict != "present":
            return _Found(thing, "rough")
        maps, page = self._rough_maps, self._picture.page
        fit, boxes = maps.of(thing.description), dict[Box, ScoredBox]()
        detected = [each.box for each in self._findings or () if each.confidence > 0.5]
        for region in regions_of(fit, thing.description, rough.EDGE, rough.LEAST_PEAK):
            box, confidence = maps.tightened(region.box, detected), sighting.chance * region.peak
            boxes.setdefault(box, ScoredBox(**asdict(box), confidence=confidence, page=page, is_rough=True))
        return _Found(thing, "rough", by_position([*boxes.values()], thing), fit)

    @cached_property
    def _findings(self) -> tuple[Finding, ...] | None:
        detector = self._locator.detector
        return detector.predict(self._picture, self._cancel) if detector else None

    @cached_property
    def _rough_maps(self) -> rough.RoughMaps:
        assert self._locator.embedder
        return rough.RoughMaps(self._picture, self._locator.embedder, self._cancel)

    def _offer(self) -> str:
        locator = self._locator
        return _how_to_get(SEGMENTER) if locator.makes_offers and not (locator.segmenter or locator.set_aside) else ""


def _caveats(thing: Named) -> tuple[str, ...]:
    return (_only_labels(thing),) if thing.scope == "wider" else ()


def _only_labels(thing: Named) -> str:
    return tr(
        "The detector cannot tell “{thing}” as such, and looked for any {labels}.",
        thing=thing.description,
        labels=either(thing.labels),
    )


def _what_to_get(thing: Named, is_set_aside: bool) -> str:
    if thing.labels:
        return joined(
            " ", [tr("No installed model can look for “{thing}”.", thing=thing.phrase), _how_to_get(DETECTOR)]
        )
    return tr(
        "The detector does not know “{thing}”, so it cannot say whether that is there. {cure} The detector can find: "
        "{labels}.",
        thing=thing.phrase,
        cure=_how_to_get(EMBEDDER if is_set_aside else SEGMENTER),
        labels=", ".join(sorted(LABELS)),
    )


def _how_to_get(name: str) -> str:
    entry = find_entry(name)
    assert entry
    return tr(
        "{title} would help, a download of {size}: get it on the Models page, or with `desktop-vlm models get {name}`.",
        title=entry.title,
        size=size(entry.size),
        name=entry.name,
    )

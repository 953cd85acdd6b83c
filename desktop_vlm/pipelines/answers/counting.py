"""Counts by the detector. The language model leans to "two", whatever there is."""

import re
from dataclasses import dataclass

from desktop_vlm.language import for_later, joined, tr, trn
from desktop_vlm.pipelines.answers.direct import Printed
from desktop_vlm.pipelines.answers.sightings import Sightings
from desktop_vlm.pipelines.answers.thing_questions import ThingQuestion
from desktop_vlm.pipelines.answers.word_lists import NUMBERS
from desktop_vlm.pipelines.thing_words import named
from desktop_vlm.types import Evidence


@dataclass(frozen=True)
class Tally:
    """All that has one label, in the newest photos."""

    label: str
    is_what_was_asked: bool  # and not "people", for "people wearing hats" or "men"
    by_picture: dict[int, int]
    evidence: tuple[Evidence, ...]
    is_sure: bool
    confidence: float

    def answer(self) -> Printed:
        total = len(self.evidence)
        text = str(total)
        if len(self.by_picture) > 1:
            each = (
                for_later("{count} in picture {number}", count=count, number=index + 1)
                for index, count in self.by_picture.items()
            )
            text = for_later("{count} in all: {text}.", count=total, text=joined(", ", each))
        if self.is_sure:
            return Printed(text, self.evidence, confidence=self.confidence)
        doubt = tr("Some may be small, hidden or unclear, so the count may be off.")
        return Printed(text, self.evidence, (doubt,), self.confidence, ((0, len(str(total))),))

    def doubt(self, said: str) -> str:
        """About the language model's own count, or nothing."""
        total = len(self.evidence)
        if not total:
            return "" if _number_in(said) == 0 else tr("The detector finds no “{thing}”.", thing=self.label)
        if self.is_what_was_asked:
            differs = tr("The detector's count of “{thing}” is {count}.", thing=self.label, count=total)
            return "" if _number_in(said) == total else differs
        return trn(
            "The detector finds {count} “{thing}”, but cannot tell whether it fits the question.",
            "The detector's count of “{thing}” is {count} in all, but it cannot tell how many fit the question.",
            total,
            thing=self.label,
        )


def tally(asked: ThingQuestion, sightings: Sightings) -> Tally | None:
    """None if the detector cannot count that kind of thing."""
    thing = named(asked.thing)
    if not (thing.is_exact or (len(thing.labels) == 1 and thing.scope != "wider")):
        return None
    noun, counts = thing.noun if thing.is_exact else thing.labels[0], []
    for photo in sightings.photos:
        if photo.is_new:
            if not (count := sightings.count(noun, photo)):
                return None
            counts.append((photo, count))
    if not counts:
        return None
    return Tally(
        thing.labels[0] if len(thing.labels) == 1 else noun,
        thing.is_exact and not asked.condition,
        {photo.index: len(count.boxes) for photo, count in counts},
        tuple(each for photo, count in counts for each in photo.evidence(count.boxes)),
        all(count.is_sure for _, count in counts),
        min((box.confidence for _, count in counts for box in count.boxes), default=0.0),
    )


def _number_in(text: str) -> int | None:
    words = re.findall(r"[0-9]{1,9}|[a-z]+", text.lower())
    return next(
        (NUMBERS[word] if word in NUMBERS else int(word) for word in words if word in NUMBERS or word.isdigit()), None
    )

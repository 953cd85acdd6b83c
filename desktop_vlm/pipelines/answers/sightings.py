"""Looking for a thing in a conversation's photos, by the language model's own yes or no and by the specialists."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.pipelines.answers.specialists import Specialists
from desktop_vlm.pipelines.thing_words import named
from desktop_vlm.pipelines.things import Count, Things
from desktop_vlm.types import Box, Evidence

MOST_PHOTOS = 6  # that are checked for things. Each is looked at by itself, so more would be too long a wait.
# Of the language model's chance that a thing is there.
SEEN = 0.85  # no specialist is asked, so most questions wait for none
_LIKELY = 0.5  # only the detector can overrule it
_UNDECIDED = 0.35  # too near a toss-up to doubt by, unless a specialist misses the thing too
_UNSEEN = 0.2  # its word is enough, unless a specialist finds the thing
_RULED_OUT = 0.05  # only the detector can put the doubt to rest

T = TypeVar("T")


@dataclass(frozen=True)
class Photo:
    picture: Picture
    index: int  # among the conversation's pictures
    is_new: bool  # it came with the latest question that had any
    text: str = ""  # its print, if that has been read

    def evidence(self, boxes: Iterable[Box]) -> tuple[Evidence, ...]:
        place = (self.picture.page, self.index)
        return tuple(Evidence(box.label, box.left, box.top, box.right, box.bottom, "object", *place) for box in boxes)


@dataclass(frozen=True)
class Seen:
    """What the specialists make of a thing. It may be neither present nor absent."""

    is_present: bool = False
    is_absent: bool = False
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True)
class Missing:
    thing: str
    is_sure: bool
    confidence: float


class Sightings:
    """`chance_of` asks the language model whether a thing is in any of the photos."""

    def __init__(
        self, photos: Sequence[Photo], specialists: Specialists, chance_of: Callable[[str], float | None]
    ) -> None:
        self.photos, self._specialists, self._chance_of = photos, specialists, chance_of

    def missing(self, thing: str, is_main: bool = True) -> Missing | None:
        """None if it seems to be there. What is only a question's setting takes more to be missed."""
        chance = self._chance_of(thing)
        if chance is None or chance >= (SEEN if is_main else _LIKELY):
            return None
        if chance >= _LIKELY:
            is_ruled_out = self.can_detect(thing) and self.seen(thing).is_absent
            return Missing(thing, True, _LIKELY) if is_ruled_out else None
        seen, meaning = self.seen(thing), named(thing)
        is_ruled_out = seen.is_absent and self.can_detect(thing)
        # To the detector a woman is a person, and so is a man.
        if seen.is_present and not (meaning.labels and meaning.is_qualified):
            return Missing(thing, False, _LIKELY) if chance < _RULED_OUT and not seen.evidence else None
        if chance >= _UNDECIDED and not seen.is_absent:
            return None
        is_sure = is_ruled_out or (chance < _UNSEEN and (is_main or seen.is_absent))
        if not (is_sure or meaning.labels):
            self._specialists.offer(EMBEDDER)
        return Missing(thing, is_sure, 1 - chance)

    def can_detect(self, thing: str) -> bool:
        """Offers the detector if it would know the thing."""
        if has_label := bool(named(thing).labels):
            self._specialists.offer(DETECTOR)
        return has_label and bool(self._specialists.detector)

    def seen(self, thing: str, newest: bool = False) -> Seen:
        photos = [photo for photo in self.photos if photo.is_new or not newest]
        found = [(photo, self._ask(photo, thing, lambda things: things.look(thing))) for photo in photos]
        return Seen(
            any(each.verdict == "present" for _, each in found),
            bool(found) and all(each.verdict == "absent" for _, each in found),
            tuple(box for photo, each in found if each.verdict == "present" for box in photo.evidence(each.boxes)),
        )

    def count(self, thing: str, photo: Photo) -> Count | None:
        return self._ask(photo, thing, lambda things: things.count(thing))

    def _ask(self, photo: Photo, thing: str, ask: Callable[[Things], T]) -> T:
        """If the embedder fails, by the detector alone."""
        specialists = self._specialists
        findings = specialists.objects(photo.picture) if self.can_detect(thing) else None
        both = Things(photo.picture, findings, specialists.embedder, specialists.cancel)
        found = specialists.attempt(EMBEDDER, lambda: [ask(both)])
        return found[0] if found else ask(Things(photo.picture, findings, None, specialists.cancel))

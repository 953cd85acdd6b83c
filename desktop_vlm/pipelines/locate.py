"""Finding things in a picture by the words that people use for them."""

import re
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import UsageError
from desktop_vlm.language import tr
from desktop_vlm.pictures.loader import Picture
from desktop_vlm.types import Box, Finding
from desktop_vlm.wording import either, whole_characters
from desktop_vlm.worker.specialists import Specialist

THRESHOLD = 0.85  # chosen by benchmarks/locating.py

_BETWEEN_THINGS = re.compile(r"[,;&/+]|\b(?:and|or)\b")
_LEADING = re.compile(r"(?:(?:find|locate|show|me|where|s|is|are|there|all|any|some|every|each|of|the|an?|my|our) )*")
_AFTER_NOUN = re.compile(r" (?:in|on|at|by|with|without|near|next|under|behind|beside|above|below|that|who|which) .*")
_PLURALS = (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ves", "fe"))  # endings, and those of the singular

# Other words for a label, and irregular plurals.
_SYNONYMS = {
    "person": "people, human, someone, somebody, anyone, anybody, everyone, everybody",
    "bicycle": "bike, cycle",
    "motorcycle": "bike, motorbike, motor bike",
    "car": "automobile",
    "truck": "lorry",
    "airplane": "plane, aeroplane, aircraft",
    "traffic light": "traffic signal, stoplight",
    "fire hydrant": "hydrant",
    "cow": "cattle",
    "backpack": "rucksack",
    "handbag": "purse",
    "tie": "necktie",
    "skis": "ski",
    "sports ball": "ball",
    "tennis racket": "racket, racquet, tennis racquet",
    "wine glass": "wineglass",
    "hot dog": "hotdog",
    "donut": "doughnut",
    "couch": "sofa, settee",
    "potted plant": "houseplant, house plant, pot plant",
    "tv": "television, telly",
    "mouse": "mice, computer mouse, computer mice",
    "remote": "remote control",
    "cell phone": "cellphone, smartphone, mobile, mobile phone",
    "microwave": "microwave oven",
    "refrigerator": "fridge",
    "teddy bear": "teddy",
    "hair drier": "hair dryer, hairdryer",
}
# Words that mean more or less than a label. What was looked for in their place is reported.
_NEAR_WORDS = {
    "person": "man, men, woman, women, child, children, kid, boy, girl, baby, lady, guy, adult, pedestrian, player",
    "car": "taxi",
    "boat": "ship, sailboat, yacht",
    "bird": "duck, goose, geese, pigeon, seagull, parrot",
    "cat": "kitten",
    "dog": "puppy",
    "horse": "pony",
    "sheep": "lamb",
    "backpack": "bag",
    "handbag": "bag",
    "suitcase": "bag, luggage",
    "sports ball": "football, basketball, baseball",
    "cup": "mug",
    "chair": "armchair",
    "potted plant": "plant",
    "dining table": "table",
    "tv": "monitor",
    "cell phone": "phone",
    "oven": "stove",
}


@dataclass(frozen=True)
class ScoredBox(Box):
    confidence: float  # 0 to 1
    page: int = 1


@dataclass(frozen=True)
class Located:
    image: str
    boxes: tuple[ScoredBox, ...]  # best first; none if the thing is not there
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class ObjectQuery:
    labels: frozenset[str]
    notices: tuple[str, ...]  # on words that were not taken exactly


def phrases_of(words: str) -> list[str]:
    """One for each thing that is named, in lower case, without articles or punctuation."""
    parts = (" ".join(re.findall(r"\w+", part)) for part in _BETWEEN_THINGS.split(whole_characters(words).lower()))
    phrases = [phrase for part in parts if (phrase := _LEADING.sub("", f"{part} ", count=1).strip())]
    if not phrases:
        raise UsageError(tr("Name the thing to find, such as “the dog” or “cars and bikes”."))
    return phrases


def parse_query(phrases: Iterable[str], labels: Collection[str]) -> ObjectQuery:
    """A thing that the model has no label for is refused, since finding none would wrongly say that it is absent."""
    wanted: set[str] = set()
    notices = []
    for phrase in phrases:
        words = _AFTER_NOUN.sub("", phrase).split()
        # The noun comes last. The longest ending is tried first, so that a hot dog is no dog.
        for noun in (" ".join(words[start:]) for start in range(max(0, len(words) - 3), len(words))):
            forms = {noun.removesuffix(plural) + singular for plural, singular in _PLURALS if noun.endswith(plural)}
            exact = [label for label in labels if label in forms or _is_listed(forms, _SYNONYMS.get(label))]
            if found := exact or [label for label in labels if _is_listed(forms, _NEAR_WORDS.get(label))]:
                break
        else:
            raise UsageError(
                tr(
                    "The detector does not know “{thing}”, so it cannot say whether that is there. It can find: "
                    "{labels}.",
                    thing=phrase,
                    labels=", ".join(sorted(labels)),
                )
            )
        wanted.update(found)
        if not exact or noun != phrase:
            notices.append(
                tr(
                    "The detector cannot tell “{thing}” as such, and looked for any {labels}.",
                    thing=phrase,
                    labels=either(found),
                )
            )
    return ObjectQuery(frozenset(wanted), tuple(notices))


def _is_listed(forms: set[str], words: str | None) -> bool:
    return words is not None and not forms.isdisjoint(words.split(", "))


def select_boxes(findings: Iterable[Finding], labels: Collection[str], threshold: float) -> tuple[ScoredBox, ...]:
    boxes = (ScoredBox(**asdict(each.box), confidence=each.confidence) for each in findings)
    chosen = (box for box in boxes if box.label in labels and box.confidence >= threshold)
    return tuple(sorted(chosen, key=lambda box: -box.confidence))


def locate_objects(detector: Specialist, picture: Picture, query: ObjectQuery, cancel: Cancel) -> Located:
    boxes = select_boxes(detector.predict(picture, cancel), query.labels, THRESHOLD)
    return Located(
        picture.name, tuple(replace(box, page=picture.page) for box in boxes), (*query.notices, *picture.notices)
    )

"""From the English words for a thing to the detector's labels, and to what else they say of it."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from desktop_vlm.errors import UsageError
from desktop_vlm.language import tr
from desktop_vlm.wording import whole_characters

# What a noun means, beside its labels: "sofa" the same as couch, "puppy" less than dog, "table" more than dining table.
Scope = Literal["same", "narrower", "wider"]
Position = Literal["left", "right", "top", "bottom", "middle", "largest", "smallest", "front", "back"]


def _listed(words: str) -> tuple[str, ...]:
    return tuple(words.split(", "))


# COCO's, which are known here so that words can be understood before the detector is downloaded.
LABELS = _listed(
    "person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, stop sign, "
    "parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, backpack, umbrella, "
    "handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, "
    "surfboard, tennis racket, bottle, wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, "
    "broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, toilet, tv, laptop, "
    "mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, scissors, "
    "teddy bear, hair drier, toothbrush"
)
# Other words for a label, and irregular plurals.
_SYNONYMS = {
    "person": "people, human, human being, someone, somebody, anyone, anybody, everyone, everybody",
    "bicycle": "bike, cycle",
    "motorcycle": "bike, motorbike, motor bike",
    "car": "automobile",
    "bus": "busses",
    "truck": "lorry",
    "airplane": "plane, aeroplane, aircraft",
    "traffic light": "traffic signal, stoplight, stop light",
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
    "dining table": "dinner table",
    "tv": "television, telly, tv set, television set",
    "laptop": "laptop computer",
    "mouse": "mice, computer mouse, computer mice",
    "remote": "remote control",
    "keyboard": "computer keyboard",
    "cell phone": "cellphone, smartphone, mobile, mobile phone",
    "microwave": "microwave oven",
    "refrigerator": "fridge",
    "teddy bear": "teddy, stuffed bear",
    "hair drier": "hair dryer, hairdryer",
}
_NARROWER = {
    "person": "man, men, woman, women, child, children, kid, boy, girl, baby, toddler, teenager, lady, guy, gentleman, "
    "adult, pedestrian, player, chef, cook, rider, cyclist, skier, surfer, skateboarder, snowboarder, worker, "
    "passenger, driver, soldier, policeman, officer, customer, bride, groom",
    "car": "taxi, suv, jeep, sedan, minivan",
    "motorcycle": "moped",
    "airplane": "jet, airliner",
    "train": "tram, locomotive",
    "truck": "pickup, fire engine",
    "boat": "ship, sailboat, yacht, canoe, kayak, ferry",
    "bird": "duck, goose, geese, pigeon, seagull, gull, parrot, swan, owl, eagle, crow, sparrow",
    "cat": "kitten, kitty",
    "dog": "puppy",
    "horse": "pony, foal",
    "sheep": "lamb",
    "cow": "bull, calf, calves",
    "umbrella": "parasol",
    "sports ball": "football, basketball, baseball",
    "cup": "mug, teacup",
    "sandwich": "burger, hamburger",
    "cake": "cupcake",
    "chair": "armchair",
    "couch": "loveseat",
    "tv": "monitor",
    "oven": "stove, stovetop, cooker",
    "sink": "washbasin",
}
_WIDER = {
    "animal": "bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe",
    "pet": "cat, dog",
    "vehicle": "bicycle, car, motorcycle, airplane, bus, train, truck, boat",
    "fruit": "banana, apple, orange",
    "bag": "backpack, handbag, suitcase",
    "luggage": "suitcase",
    "plant": "potted plant",
    "table": "dining table",
    "computer": "laptop",
    "phone": "cell phone",
    "stuffed animal": "teddy bear",
}
_POSITIONS: dict[Position, str] = {
    "left": "left, leftmost",
    "right": "right, rightmost",
    "top": "top, upper, topmost, uppermost, highest",
    "bottom": "bottom, lower, lowest",
    "middle": "middle, centre, center, central",
    "largest": "largest, biggest, larger, bigger",
    "smallest": "smallest, smaller",
    "front": "front, foreground, nearest, closest",
    "back": "back, background, farthest, furthest",
}
_POSITION_OF = {word: position for position, words in _POSITIONS.items() for word in _listed(words)}
_SIDES: dict[str, Position] = {"left": "left", "right": "right", "above": "top", "under": "bottom", "below": "bottom"}

_COLOURS = "black|white|grey|gray|brown|red|yellow|green|blue|purple|pink|silver|gold"
# Words that rule one another out.
_RIVALS = (
    "black, white, grey, brown, red, orange, yellow, green, blue, purple, pink",
    "man, woman, child",
    "men, women, children",
    "boy, girl, man, woman",
    "boys, girls, men, women",
)
_TWO_COLOURS = re.compile(rf"\b({_COLOURS})(?:,| and| &) (?=(?:{_COLOURS}|orange)\b)")
_BETWEEN_THINGS = re.compile(r"[,;&/+]|\b(?:and|or)\b")
_ARTICLES = frozenset(_listed("the, a, an, my, our, his, her, their, its, some, any"))
_LEADING = _ARTICLES | set(_listed("please, find, locate, show, me, where, s, is, are, there, all, every, each, of"))
_AMOUNTS = frozenset(_listed("group, herd, flock, pair, couple, bunch, crowd, row, pile, stack, slice, piece, lot"))
_LINKS = frozenset(
    _listed(
        "in, on, at, by, to, of, for, from, with, without, near, next, under, over, behind, beside, between, above, "
        "below, inside, that, who, which"
    )
)
_PLACE_WORDS = _ARTICLES | set(_listed("in, on, at, to, of, far, hand, side, corner, this, picture, image, photo"))
PLURALS = (  # endings, and those of the singular
    *(("", ""), ("s", ""), ("ies", "y"), ("ves", "fe"), ("ves", "f")),
    *((f"{end}es", end) for end in ("s", "x", "z", "sh", "ch", "o")),  # "skies" are no skis
)


@dataclass(frozen=True)
class Named:
    phrase: str  # "red car on the left"
    description: str  # without the position: "red car"
    noun: str  # "car"; of a thing without a label, all that comes before a preposition
    labels: tuple[str, ...] = ()
    scope: Scope = "same"
    positions: tuple[Position, ...] = ()
    landmark: tuple[str, ...] = ()  # the labels of what it is said to be by: "car to the left of the bus"
    side: Position | None = None  # of the landmark

    @property
    def is_qualified(self) -> bool:
        """Whether its looks would have to be told from those of others with its label."""
        return self.scope == "narrower" or self.description != self.noun

    @property
    def is_plural(self) -> bool:
        last = self.noun.rpartition(" ")[2]
        return last in _listed("people, men, women, children") or (
            last.endswith("s") and not last.endswith(("ss", "us"))
        )

    @property
    def is_exact(self) -> bool:
        """Whether it means all that has its labels, and nothing else."""
        is_plain = self.description == self.noun and self.phrase.startswith(self.noun) and not self.positions
        return is_plain and bool(self.labels) and self.scope == "same"


def phrases_of(words: str) -> list[str]:
    """One for each thing that is named, in lower case, without leading articles or punctuation."""
    parts = _BETWEEN_THINGS.split(_TWO_COLOURS.sub(r"\1 ", whole_characters(words).lower()))
    if not (phrases := [" ".join(found) for part in parts if (found := _words(part))]):
        raise UsageError(tr("Name the thing to find, such as “the dog” or “cars and bikes”."))
    return list(dict.fromkeys(phrases))


def named(phrase: str) -> Named:
    whole = _words(phrase)
    words, positions = _without_position(whole)
    if len(words) > 2 and words[1] == "of" and words[0].removesuffix("s") in _AMOUNTS:
        words = _words(" ".join(words[2:]))
    head = words[: next((at for at in range(1, len(words)) if _ends_head(words, at)), None)]
    noun, labels, scope = _meaning(head) or (" ".join(head), (), "same")
    rest = words[len(head) :]
    beside = None if {"without", "not", "no"} & set(rest) else _meaning(rest)
    side = next((_SIDES[word] for word in rest if word in _SIDES), None)
    return Named(" ".join(whole), " ".join(words), noun, labels, scope, positions, beside[1] if beside else (), side)


def rivals_of(description: str) -> list[str]:
    """The same with another colour, or else another kind of person: "blue car" for "red car"."""
    words = description.replace("gray", "grey").split()
    for group in map(_listed, _RIVALS):
        if len(places := [at for at, word in enumerate(words) if word in group]) == 1:
            before, own, after = words[: places[0]], words[places[0]], words[places[0] + 1 :]
            if own != "orange" or after:  # not the fruit
                return [" ".join([*before, other, *after]) for other in group if other != own]
    return []


def words_for(label: str) -> tuple[str, ...]:
    """The label, its synonyms, and the words for kinds of it."""
    return (label, *(word for table in (_SYNONYMS, _NARROWER) if label in table for word in _listed(table[label])))


def _words(phrase: str) -> list[str]:
    phrase = re.sub(r"['\u2019]s\b", "", phrase.lower())
    # Not \w+, which would part the vowel signs of Hindi or Thai from their letters.
    words = re.sub(r"[\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3003]", " ", phrase).split()
    return words[next((at for at, word in enumerate(words) if word not in _LEADING), len(words)) :]


def _without_position(words: list[str]) -> tuple[list[str], tuple[Position, ...]]:
    """As in "the leftmost car" and "the car at the top left", but not "the car to the left of the bus"."""
    end = len(words)
    while end > 1 and (words[end - 1] in _PLACE_WORDS or words[end - 1] in _POSITION_OF):
        end -= 1
    if end == len(words) or words[end] not in _LINKS:  # a "tank top" or a "street corner"
        end = len(words)
    start = next((at for at, word in enumerate(words[: end - 1]) if word not in _POSITION_OF), max(end - 1, 0))
    if not _meaning(words[start:end]):  # a "top hat" or a "front door"
        start = 0
    positions = (_POSITION_OF[word] for word in (*words[:start], *words[end:]) if word in _POSITION_OF)
    return words[start:end], tuple(dict.fromkeys(positions))


def _ends_head(words: list[str], at: int) -> bool:
    """Whether what follows only says more of the thing: "on the bed", "riding a horse", "wearing glasses"."""
    if words[at] in _LINKS or words[at] in _ARTICLES:
        return True
    following = words[at + 1 : at + 2]
    if following and following[0] in _ARTICLES:
        return True
    is_verb = len(words[at]) > 5 and words[at].endswith(("ing", "ed"))
    if not is_verb or " ".join(words[at : at + 2]) in _meanings() or not (before := _meaning(words[:at])):
        return False
    # At the end it may well be a noun, as in "apple pudding" or "bus parking". After a creature, it seldom is.
    return bool(following) or before[1][0] in ("person", *_listed(_WIDER["animal"]))


def _meaning(words: list[str]) -> tuple[str, tuple[str, ...], Scope] | None:
    """The noun comes last. The longest ending is tried first, so that a hot dog is no dog."""
    for noun in (" ".join(words[start:]) for start in range(max(0, len(words) - 2), len(words))):
        for plural, singular in PLURALS:
            if noun.endswith(plural) and (found := _meanings().get(noun.removesuffix(plural) + singular)):
                return noun, *found
    return None


@cache
def _meanings() -> dict[str, tuple[tuple[str, ...], Scope]]:
    meanings: dict[str, tuple[tuple[str, ...], Scope]] = {label: ((label,), "same") for label in LABELS}
    tables: dict[Scope, dict[str, str]] = {"same": _SYNONYMS, "narrower": _NARROWER}
    for scope, table in tables.items():
        for label, words in table.items():
            for word in _listed(words):
                meanings[word] = ((*meanings.get(word, ((), scope))[0], label), scope)
    return meanings | {word: (_listed(labels), "wider") for word, labels in _WIDER.items()}

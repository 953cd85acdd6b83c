"""Which of COCO's things a caption names, and whether they are there, after CHAIR (Rohrbach and others, 2018).

The word list is model-written, and shares nothing with the app's: a word that the app misses counts against it.
things_present.json is model-labelled, from the photos alone and before any caption of them was read. It lists a
category wherever one of the words here is true of something in sight, so a desk is a dining table.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_OTHER_WORDS = {
    "person": "people man men woman women boy girl child children kid baby toddler lady guy adult teenager pedestrian"
    " player student chef worker rider cyclist skier surfer skateboarder passenger driver customer tourist officer",
    "bicycle": "bike",
    "car": "automobile van minivan sedan suv taxi jeep",
    "motorcycle": "motorbike motor_bike dirt_bike scooter moped",
    "airplane": "plane aeroplane aircraft jet airliner",
    "train": "locomotive tram",
    "truck": "lorry pickup",
    "boat": "ship sailboat canoe kayak yacht ferry",
    "traffic light": "traffic_signal stoplight stop_light",
    "fire hydrant": "hydrant",
    "bird": "duck goose geese pigeon seagull parrot owl swan turkey",
    "cat": "kitten kitty",
    "dog": "puppy",
    "horse": "pony foal",
    "sheep": "lamb goat",
    "cow": "cattle bull calf ox",
    "backpack": "rucksack",
    "handbag": "purse",
    "tie": "necktie",
    "suitcase": "luggage",
    "skis": "ski",
    "sports ball": "ball",
    "baseball bat": "bat",
    "tennis racket": "racket racquet",
    "cup": "mug",
    "knife": "knives",
    "sandwich": "burger hamburger",
    "donut": "doughnut",
    "cake": "cupcake",
    "chair": "armchair stool",
    "couch": "sofa loveseat",
    "potted plant": "houseplant",
    "dining table": "table desk",
    "tv": "television monitor",
    "laptop": "computer laptop_computer",
    "remote": "remote_control",
    "cell phone": "phone cellphone smartphone mobile_phone",
    "microwave": "microwave_oven",
    "oven": "stove stovetop",
    "refrigerator": "fridge freezer",
    "teddy bear": "teddy",
    "hair drier": "hair_dryer",
}
# Pairs in which a listed word names no such thing.
_NO_THINGS = (
    "train_station train_track bus_stop bus_station bike_lane bike_rack toilet_paper toilet_brush toilet_bowl tv_show"
    " tv_stand mouse_pad baby_animal passenger_train dvd_player ski_slope computer_lab bowl_shape"
)
_COLOUR = re.compile(r"orange(?! *[,.]| (?:is|on|in)\b)|orange(?=, \w+(?:,| and))")
_NEGATED = re.compile(r"\b(?:no|not|without|nor|absence of|lack of)\b[^.;:\n]*\Z", re.IGNORECASE)
# A guess, or a remark on what such things are for.
_UNCLAIMED = re.compile(
    r"\b(?:(?:possibly|perhaps|likely|might be|could be|appears to be)\b[^,.;:\n]*"
    r"|(?:used|designed|intended) (?:to|for|in)\b[^.;:\n]*)\Z",
    re.IGNORECASE,
)
_HOLDER = re.compile(r"(?:'s)? (?:holder|rack|stand|case|shop|store|seat|use)s?\b", re.IGNORECASE)  # is claimed instead
_OTHER_SENSES = {  # by what comes before
    "orange": re.compile(r"\b(?:is|are|deep|bright|light|dark|vibrant|and|to|of|\w+,) \Z"),
    **dict.fromkeys(["car", "cars"], re.compile(r"\b(?:train|passenger|freight|coaster) \Z")),
}
_QUOTATION = re.compile(r'"[^"\n]*"')


@dataclass(frozen=True)
class Named:
    category: str
    start: int
    end: int


class Judge:
    def __init__(self, data: Path) -> None:
        self._groups = {row["category"]: row["supercategory"] for row in _rows(data / "objects" / "categories.jsonl")}
        self._categories = dict.fromkeys(_words(_NO_THINGS), "")
        for category in self._groups:
            self._categories |= dict.fromkeys([category, *_words(_OTHER_WORDS.get(category, ""))], category)
        words = "|".join(sorted(self._categories, key=len, reverse=True))
        self._pattern = re.compile(rf"\b({words})(?:s|(?<=[sxzho])es)?\b(?!-)", re.IGNORECASE)
        self.present = {  # by the picture's file name: what is labelled, or what a person's caption names
            Path(row["image"]).name: {each["category"] for each in row["objects"]}
            for row in _rows(data / "objects" / "objects.jsonl")
        }
        for row in _rows(data / "captions" / "captions.jsonl"):
            self.present[Path(row["image"]).name] |= {each.category for each in self.named(". ".join(row["captions"]))}
        things = json.loads(Path(__file__).with_name("things_present.json").read_bytes())
        self.model_labelled = [(data / name).resolve() for name in things]
        self.present |= {Path(name).name: set(categories) for name, categories in things.items()}

    def named(self, text: str) -> list[Named]:
        """But for what is negated or quoted, and for orange as a colour."""
        text = _QUOTATION.sub(lambda quoted: " " * len(quoted[0]), text)
        return [
            Named(category, *found.span())
            for found in self._pattern.finditer(text)
            if (category := self._categories[found[1].lower()])
            and not _NEGATED.search(text[: found.start()])
            and not (found[0].lower() == "orange" and _COLOUR.match(text.lower(), found.start()))
        ]

    def absent_words(self, picture: Path, text: str) -> list[Named]:
        """CHAIR's own measure, which takes a guess for a claim and a missing label for a missing thing."""
        return [each for each in self.named(text) if each.category not in self.present[picture.name]]

    def absent(self, picture: Path, text: str) -> list[Named]:
        return [each for each in self.absent_words(picture, text) if _is_claim(each, text)]

    def surely_absent(self, picture: Path, text: str) -> list[Named]:
        """COCO misses some things, and takes a mug for a bowl. So nothing of the supercategory may be there either."""
        groups = {self._groups[category] for category in self.present[picture.name]}
        return [each for each in self.absent(picture, text) if self._groups[each.category] not in groups]

    def present_claims(self, picture: Path, text: str) -> list[Named]:
        return [each for each in self.named(text) if each.category in self.present[picture.name]]


def _is_claim(named: Named, text: str) -> bool:
    """After "a teddy bear", "the bear" is that one; and after "a dirt bike", "the bike"."""
    before, word = text[: named.start].lower(), text[named.start : named.end].lower()
    is_short = before.endswith("the ") and any(f"{kind} {word}" in before for kind in ("teddy", "dirt"))
    has_other_sense = word in _OTHER_SENSES and _OTHER_SENSES[word].search(before)
    return not (is_short or has_other_sense or _UNCLAIMED.search(before) or _HOLDER.match(text, named.end))


def _words(listed: str) -> list[str]:
    return [word.replace("_", " ") for word in listed.split()]


def _rows(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]

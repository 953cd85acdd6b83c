"""English questions that a detector can speak to: how many of a thing there are, and whether and where there is one."""

import re
from dataclasses import dataclass
from typing import Literal

from desktop_vlm.families.intents import things_to_find
from desktop_vlm.pipelines.answers.word_lists import FUNCTION_WORDS, PREDICATES

Kind = Literal["count", "presence", "place"]

_POLITE = re.compile(r"^(?:(?:and|so|please|(?:can|could|would) you|tell me|do you know) )*| please$")
_PICTURE = r"(?:it|here|(?:this|the|that|these|my) (?:picture|image|photo|photograph|pic|scene|shot|frame|room)s?)"
_OPENINGS: dict[Kind, re.Pattern[str]] = {
    "count": re.compile(
        r"(?:(?:count )?how many|(?:(?:what is|what s|count|give me|give) )?(?:the )?(?:total )?number of|count) "
        r"(?:all )?(?:the )?"
    ),
    "presence": re.compile(
        rf"(?:(?:is|are) there|(?:if|whether) there (?:is|are)|(?:do you |can you )?(?:see|spot)"
        rf"|does {_PICTURE} (?:contain|show|have|include)|(?:is|are)(?= an? | any )|(?=any )) ?(?:(?:an?|any|some) )?"
    ),
}
# What may follow the thing without narrowing it.
_FILLER = re.compile(
    rf"\b(?:(?:in|on) (?:{_PICTURE}|this|total|all)|does {_PICTURE} (?:contain|show|have|include)|altogether|exactly"
    r"|anywhere|there|here|are|is|do|can|could|you|i|we|be|see|seen|count|spot|find|visible|shown|pictured|depicted"
    r"|present|appears?|total)\b"
)
_FORM = re.compile(  # of the answer
    r"[?.,\n]\s*(?:please )?(?:answer|reply|respond|give|use|say)\b[^?.\n]*"
    r"\b(?:number|digits?|numerals?|integer|yes or no)\W*$"
)
_LONGEST = 200  # characters


@dataclass(frozen=True)
class ThingQuestion:
    kind: Kind
    thing: str  # with its adjectives
    condition: str = ""  # what follows it and narrows it, such as "wearing hats"


def thing_question(question: str) -> ThingQuestion | None:
    if len(question) > _LONGEST:
        return None
    if things := things_to_find(question):
        return ThingQuestion("place", things[0])
    text = _POLITE.sub("", " ".join(re.findall(r"[\w-]+", _FORM.sub("", question.lower()))))
    text = re.sub(rf"^in {_PICTURE} ", "", text)
    for kind, opening in _OPENINGS.items():
        if found := opening.match(text):
            words = text[found.end() :].split()
            end = next((place for place in range(len(words)) if _ends_thing(words, place)), len(words))
            condition = " ".join(_FILLER.sub(" ", " ".join(words[end:])).split())
            return ThingQuestion(kind, " ".join(words[:end]), condition) if end else None
    return None


def _ends_thing(words: list[str], place: int) -> bool:
    word = words[place]
    if word in FUNCTION_WORDS:
        return True
    return bool(place) and (word in PREDICATES or bool(_FILLER.fullmatch(word) or re.search(r"\w{3}ing$", word)))

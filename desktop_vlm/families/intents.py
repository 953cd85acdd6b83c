"""What a request in plain English is after, for models that know a few fixed tasks and no conversation."""

import re
from typing import Literal

from desktop_vlm.wording import one_line

Intent = Literal["caption", "description", "text", "objects", "question"]

_PLEASE = r"(?:(?:please|can you|could you|would you) )*"
_PICTURE = r"(?:it|this|(?:this|the|that|my|the provided) (?:image|picture|photo|photograph|screenshot|scene))"
_IN_PICTURE = rf"(?: (?:in|on|from|of|for) {_PICTURE})?"
_WRITE = r"(?:write|provide|give(?: me)?)"
_DESCRIBE = rf"(?:describe|caption)(?: {_PICTURE}| what you see)?(?: for me)?"
# Whole requests only: "Describe the man's hat" is a question.
_PATTERNS: dict[Intent, str] = {
    "description": rf"{_DESCRIBE} (?:in (?:full |great |more )?detail|fully)"
    rf"|{_WRITE} an? (?:detailed|long|full) (?:caption|description){_IN_PICTURE}",
    "caption": rf"{_DESCRIBE}(?: briefly| in (?:one|a|a single) (?:short )?sentence)?"
    rf"|{_WRITE} (?:an? )?(?:short |brief |one-sentence )?(?:caption|description|alt text){_IN_PICTURE}"
    rf"|what(?: is|'s|’s) (?:this|(?:in|on) {_PICTURE})|what do you see{_IN_PICTURE}",
    "text": rf"(?:read|transcribe|extract)(?: (?:all )?(?:the )?text)?(?: {_PICTURE})?{_IN_PICTURE}"
    rf"|what does (?:{_PICTURE}|the text) say",
    "objects": rf"list (?:the |all |all the )?(?:main )?(?:objects|things){_IN_PICTURE}(?:,? separated by commas)?",
}
_FIND = rf"(?:find|locate|point (?:to|at|out)|where (?:is|are)|where['’]s) (?P<things>.+?){_IN_PICTURE}"
# "Where is this?" and "Where is the man going?" ask for a place in the world, not in the picture.
_NOT_A_THING = re.compile(r"\b(?:it|this|that|these|those|he|she|they|out|from|taken|made|located)\b|\w \w+ing$")
_ARTICLE = re.compile(r"^(?:(?:all|the|a|an|any|every|each|my) )+")
_LONGEST = 200  # characters; nothing longer is one of these


def intent(request: str) -> Intent:
    return next((name for name, pattern in _PATTERNS.items() if _match(pattern, request)), "question")


def things_to_find(request: str) -> list[str]:
    """The names in "Where are the cat and the dog?", or none if it is another kind of request."""
    if not (match := _match(_FIND, request)):
        return []
    things = [_ARTICLE.sub("", thing) for thing in re.split(r" ?[,;] ?(?:and )?| and ", match["things"]) if thing]
    return [] if any(_NOT_A_THING.search(thing) or thing.count(" ") > 2 for thing in things) else things


def _match(pattern: str, request: str) -> re.Match[str] | None:
    plain = one_line(request).lower().rstrip(".?! ")
    return re.fullmatch(f"{_PLEASE}(?:{pattern})(?:,? please)?", plain) if len(plain) <= _LONGEST else None

"""What a request that a person typed is after, for models that know a few fixed tasks and no conversation."""

import re

from desktop_vlm.wording import one_line

_PLEASE = r"(?:(?:please|can you|could you|would you) )*"
_PICTURE = r"(?:it|this|(?:this|the|that|my) (?:image|picture|photo|photograph|screenshot|scene))"
_IN_PICTURE = rf"(?: (?:in|on|from|of|for) {_PICTURE})?"
_WRITE = r"(?:write|provide|give(?: me)?)"
_DESCRIBE = rf"(?:describe|caption)(?: {_PICTURE}| what you see)?(?: for me)?"
# Whole requests only: "Describe the man's hat" is a question.
_PATTERNS = {  # by the style that is asked for
    "detailed": rf"{_DESCRIBE} (?:in (?:full |great |more )?detail|fully)"
    rf"|{_WRITE} an? (?:detailed|long|full) (?:caption|description){_IN_PICTURE}",
    "short": rf"{_DESCRIBE}(?: briefly| in (?:one|a|a single) (?:short )?sentence)?"
    rf"|{_WRITE} (?:an? )?(?:short |brief )?(?:caption|description|alt text){_IN_PICTURE}"
    rf"|what(?: is|'s|’s) (?:this|(?:in|on) {_PICTURE})|what do you see{_IN_PICTURE}",
    "text": rf"(?:read|transcribe|extract)(?: (?:all )?(?:the )?text)?(?: {_PICTURE})?{_IN_PICTURE}"
    rf"|what does (?:{_PICTURE}|the text) say",
    "tags": rf"list (?:the |all |all the )?(?:main )?(?:objects|things){_IN_PICTURE}",
}
_FIND = rf"(?:find|locate|point (?:to|at|out)|where (?:is|are)|where['’]s) (?P<things>.+?){_IN_PICTURE}"
# "Where is this?" and "Where is the man going?" ask for a place in the world, not in the picture.
_NOT_A_THING = re.compile(r"\b(?:it|this|that|these|those|he|she|they|out|from|taken|made|located)\b|\w \w+ing$")
_ARTICLE = re.compile(r"^(?:(?:all|the|a|an|any|every|each|my) )+")
_LONGEST = 200  # characters; nothing longer is one of these


def style_of(request: str) -> str:
    """The caption style that it amounts to, or nothing if it is a question."""
    return next((name for name, pattern in _PATTERNS.items() if _match(pattern, request)), "")


def things_to_find(request: str) -> list[str]:
    """The names in "Where are the cat and the dog?", or none if it is another kind of request."""
    if not (match := _match(_FIND, request)):
        return []
    things = [_ARTICLE.sub("", thing) for thing in re.split(r" ?[,;] ?(?:and )?| and ", match["things"]) if thing]
    return [] if any(_NOT_A_THING.search(thing) or thing.count(" ") > 2 for thing in things) else things


def _match(pattern: str, request: str) -> re.Match[str] | None:
    plain = one_line(request).lower().rstrip(".?! ")
    return re.fullmatch(f"{_PLEASE}(?:{pattern})(?:,? please)?", plain) if len(plain) <= _LONGEST else None

"""The things that an English question takes to be in the picture: "What colour is the man's hat?" has two.

To deny a true premise is worse than to miss a false one. So a noun counts only if it is known to name a visible thing,
or if the question treats it as one.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from desktop_vlm.pipelines.answers.word_lists import (
    ABSTRACT,
    ADJECTIVES,
    AUXILIARIES,
    FUNCTION_WORDS,
    PREDICATES,
    word_set,
)

IsKnown = Callable[[str], bool]  # whether a noun, or a compound, is known to name a visible thing

_MOST, _LONGEST_QUESTION, _LONGEST_PHRASE = 3, 300, 5  # premises, characters and words
_DEFINITE = word_set("the this that these those my our his her their 's")
_OF_PLACE = word_set("on under underneath beneath behind beside near inside above below atop around")
_BEFORE_BARE_NOUN = re.compile(r"(?:^|\W )(?:which|what|whose)$|\bof(?: an?)?$|^(?:where|what colou?r) (?:is|are)$")
_BEFORE_A_THING = re.compile(
    r"\b(?:where|colou?rs?|shape|material|breed|how (?:big|large|small|tall|old)) (?:is|are|of)$"
    r"|\b(?:next to|close to|(?:front|top|left|right) of|describe|locate|point to|look at)$|^wh(?:at|o) is in$"
)
_AFTER_A_THING = re.compile(
    r"(?:doing|wearing|holding|eating|drinking|carrying|sitting|standing|lying|laying|sleeping|looking|riding|playing"
    r"|walking|flying|facing|parked|made|look like|have|wear|hold|eat|asleep|awake)\b"
)
_OF_HIM_OR_HER = re.compile(r"(?:(?:what|where|why|how) )?(?:is|does) s?he (?!made|parked|have|facing)")
_BEFORE_ANOTHER_THING = re.compile(r"\b(?:for|to|like|than|as|including|is (?:this|that|it))$")
_IS_SHOWN = re.compile(r"(?:is|are|was|were|has|in|on|do you see|can you see)\b(?!.* (?:from|for|of) \?$)|\W*$")
_OPENINGS = AUXILIARIES | word_set("what which who whose where when why how")
_POINTING = re.compile(
    r"(?:please )?(?:describe|tell me|look at|find|locate|show me|point|identify|name|count|give (?:me )?the"
    r"|(?:(?:i|let me)\b[^,]{0,24} )?(?:say|explain|state|guess|check|know|wonder(?:ing)?|curious)"
    r"(?: to me)? (?:wh(?:at|ich|o|ere|y|ether)|how))\b"
)
_SENTENCE = re.compile(r"[^.?!\n]+[.?!]?")
_SUPPOSED = re.compile(
    r"\b(?:if|imagine|suppose|pretend|should|would(?! you)|could(?! you)|story|poem|missing|without|in the world"
    r"|in general|usually|typically|will|(?:do|can|shall) (?:i|we))\b"
)
_IDEA = re.compile(r"\w{3}(?:tion|sion|ment|ness|ity|ism|ance|ence|ship|hood|ology|est)s?$")
_QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”")
_TOKEN = re.compile(r"'s\b|[^\W_]+(?:-[^\W_]+)?|[^\w\s]")


@dataclass(frozen=True)
class Premise:
    thing: str  # without its adjectives
    part: str = ""  # a known noun in it: "car" in "police car". If that is there, the whole is not denied
    is_main: bool = True  # what the question is about, and not only where that is
    may_be_denied: bool = True
    others: tuple[str, ...] = ()  # which the question may mean instead


_HE_OR_SHE = Premise("person", others=("animal", "toy", "statue", "cartoon character"))


def premises_of(question: str, is_known: IsKnown) -> list[Premise]:
    """In the order of the question."""
    if len(question) > _LONGEST_QUESTION or _SUPPOSED.search(question.lower()):
        return []
    sentences = _SENTENCE.findall(_QUOTED.sub("”", question))
    is_single = sum(map(_wants_answer, sentences)) < 2  # a denial would leave the others unanswered
    found: dict[str, Premise] = {}
    for premise in (premise for sentence in sentences for premise in _premises_in(sentence, is_known)):
        if not (premise.others and found):  # in "Where is the dog? What is he doing?", he is the dog
            found.setdefault(premise.thing, replace(premise, may_be_denied=is_single))
    return list(found.values())[:_MOST]


def _wants_answer(sentence: str) -> bool:
    request = _POINTING.match(sentence.strip().lower())
    return "?" in sentence or bool(request and not request[0].endswith("look at"))


def _premises_in(sentence: str, is_known: IsKnown) -> Iterator[Premise]:
    """Of a request, only what its verb points at; and of a statement, nothing."""
    typed = _tokens_of(sentence)
    words = [word.lower() for word in typed]
    phrases = list(_phrases(words, is_known))
    if not (words and ("?" in words or words[0] in _OPENINGS)):
        phrases = _first_with_owner(phrases, words) if _POINTING.match(" ".join(words)) else []
    has_names, is_main, is_first = not (sentence.isupper() or sentence.istitle()), True, True
    if _asks_about_him_or_her(words):
        is_main = is_first = False
        yield _HE_OR_SHE
    for start, end in phrases:
        if has_names and any(word.istitle() and not is_known(word.lower()) for word in typed[start:end]):
            continue  # "Where is the Eiffel Tower?" asks about the world
        if _may_be_elsewhere(words, start, end):
            continue
        noun = _without_adjectives(words[start:end], is_known)
        if premise := _premise(noun, _is_treated_as_thing(words, start, end), is_known):
            is_main, is_first = is_first or (is_main and words[start - 1] == "'s"), False
            yield Premise(*premise, is_main)


def _asks_about_him_or_her(words: Sequence[str]) -> bool:
    """As in "What is she wearing?". Of a ship or a letter's writer, other things are asked."""
    found = _OF_HIM_OR_HER.match(sentence := " ".join(words))
    return bool(found and _AFTER_A_THING.match(sentence, found.end()))


def _first_with_owner(phrases: list[tuple[int, int]], words: Sequence[str]) -> list[tuple[int, int]]:
    """Both of "the colour of the car"."""
    has_owner = len(phrases) > 1 and words[phrases[0][1] : phrases[1][0] - 1] == ["of"]
    return phrases[: 1 + has_owner]


def _may_be_elsewhere(words: Sequence[str], start: int, end: int) -> bool:
    """As in "Can my dog eat this?", "Is this safe for the baby?", "Which bird made this nest?" and the like."""
    article, before, after = words[start - 1], " ".join(words[: start - 1]), " ".join(words[end:])
    if article in ("my", "our"):
        return not (_BEFORE_A_THING.search(before) or re.match(r"\w+ing\b", after))
    if article in _DEFINITE:
        return bool(_BEFORE_ANOTHER_THING.search(before)) and not _BEFORE_A_THING.search(before)
    is_asked_for = bool({"what", "which"}.intersection(words[max(0, start - 3) : start])) and article not in AUXILIARIES
    return is_asked_for and article not in ("a", "an") and not _IS_SHOWN.match(after)


def _tokens_of(sentence: str) -> list[str]:
    """Words, marks and possessive endings."""
    text = re.sub(r"(?i)\b(what|where|who|how|that|there|it|he|she)'?s\b", r"\1 is", sentence.replace("’", "'"))
    return _TOKEN.findall(re.sub(r"(?<=s)'(?=\s)", "'s", text))


def is_abstract(noun: str) -> bool:
    return not ABSTRACT.isdisjoint((noun, noun.removesuffix("s"), noun.removesuffix("es"), re.sub("ies$", "y", noun)))


def _without_adjectives(phrase: Sequence[str], is_known: IsKnown) -> list[str]:
    """Those of a compound stay, as in "hot dog" and "dining table"."""
    head = next((start for start in range(len(phrase)) if is_known(" ".join(phrase[start:]))), len(phrase) - 1)
    kept = (
        word for word in phrase[:head] if not (word in ADJECTIVES or word.isdigit() or _is_participle(word, is_known))
    )
    return [*kept, *phrase[head:]]


def _premise(noun: Sequence[str], is_treated_as_thing: bool, is_known: IsKnown) -> tuple[str, str] | None:
    whole, last = " ".join(noun), noun[-1]
    starts = (" ".join(noun[:length]) for length in range(len(noun) - 1, 0, -1))
    part = next((each for each in starts if is_known(each) and not is_abstract(each)), "")
    if len(noun) > 1 and is_known(whole):
        return whole, ""
    if is_abstract(last):
        return (part, "") if part and last in ("breed", "colour", "color", "name") else None
    if is_known(last):
        return whole, last if len(noun) > 1 else ""
    if last in ADJECTIVES or _IDEA.search(last) or not last.replace("-", "").isalpha() or len(last) < 3:
        return (part, "") if part else None
    return (whole, part) if is_treated_as_thing or part else None


def _phrases(words: Sequence[str], is_known: IsKnown) -> Iterator[tuple[int, int]]:
    """Where the noun phrases lie, without their articles."""
    for start in range(1, len(words)):
        is_definite = words[start - 1] in _DEFINITE
        is_doing = words[start - 1] in ("a", "an") and "doing" in words[start : start + 3]
        if not (is_definite or is_doing or _BEFORE_BARE_NOUN.search(" ".join(words[:start]))):
            continue
        end = start
        while end < min(len(words), start + _LONGEST_PHRASE) and _goes_on(words[start:end], words[end:], is_known):
            end += 1
        is_last = not (words[end:] and words[end][-1].isalpha())
        is_past_noun = _ends_known(words[start : end - 1], is_known) and not _ends_known(words[start:end], is_known)
        if _needs_predicate(words, start) and (is_last or is_past_noun):
            end -= 1  # "Is the dog hungry?", and "Is this food?", which takes nothing for granted
        while end - start > 1 and words[end - 1] in ADJECTIVES and is_known(words[end - 2]):
            end -= 1
        is_asked_after = words[start - 1] in ("this", "that", "these", "those") and _needs_predicate(words, start)
        if end <= start or (is_asked_after and (not is_known(words[start]) or is_known("".join(words[end : end + 1])))):
            continue  # "Is this tomato soup?"
        if is_definite or is_doing or _ends_known(words[start:end], is_known) or words[start - 1] in ("is", "are"):
            yield start, end


def _ends_known(phrase: Sequence[str], is_known: IsKnown) -> bool:
    return bool(phrase) and (is_known(phrase[-1]) or is_known(" ".join(phrase[-2:])))


def _goes_on(phrase: Sequence[str], rest: Sequence[str], is_known: IsKnown) -> bool:
    word = rest[0]
    if word in FUNCTION_WORDS or not word[0].isalnum():
        return word == "can" and bool(phrase) and is_known(f"{phrase[-1]} can")
    if all(each in ADJECTIVES for each in phrase):  # the noun is still to come
        is_last = not rest[1:] or rest[1] in FUNCTION_WORDS or not rest[1][0].isalnum()
        return not (is_last and (word in PREDICATES or _is_participle(word, is_known)) and not is_known(word))
    if is_known(f"{phrase[-1]} {word}"):
        return True
    return not (word in PREDICATES or word in ADJECTIVES or re.search(r"\w\w(?:ing|[^e]ed|ly)$", word))


def _is_participle(word: str, is_known: IsKnown) -> bool:
    return bool(re.search(r"\w\w(?:ing|[^e]ed)$", word)) and not is_known(word)


def _needs_predicate(words: Sequence[str], start: int) -> bool:
    """Whether the phrase is a subject after which a verb or an adjective must come."""
    while start > 2 and words[start - 1] == "'s":
        start = next((place + 1 for place in range(start - 2, -1, -1) if words[place] in _DEFINITE), 0)
    verb = words[start - 2] if start > 1 else ""
    is_opening = start == 2 or (start > 2 and (words[start - 3] == "why" or not words[start - 3].isalpha()))
    return verb in AUXILIARIES and (is_opening or verb not in ("is", "are", "was", "were", "has", "have"))


def _is_treated_as_thing(words: Sequence[str], start: int, end: int) -> bool:
    before = words[: start - (words[start - 1] in _DEFINITE or words[start - 1] in ("a", "an"))]
    if before[-1:] and words[start - 1] == "'s":
        return bool(_BEFORE_A_THING.search(" ".join(before[:-2])))
    is_placed = bool(before) and before[-1] in _OF_PLACE
    return bool(is_placed or _BEFORE_A_THING.search(" ".join(before)) or _AFTER_A_THING.match(" ".join(words[end:])))

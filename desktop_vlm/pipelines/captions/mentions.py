"""The things that an English caption says are in the picture. In doubt, a word is taken to claim nothing."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from desktop_vlm.pipelines.answers.word_lists import word_set
from desktop_vlm.pipelines.thing_words import PLURALS

_TOKEN = re.compile(r"[^\W\d_][\w'’-]*|\S")
_QUOTATION = re.compile(r'"[^"\n]*"|“[^”\n]*”')
# Not after an initial, a title or a list's number.
_SENTENCE_END = re.compile(
    r"""(?:(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt))(?<!\bMrs)(?<!^\d)(?<!^\d\d)\.|[!?])["”)*]*\s+|\n\s*""", re.MULTILINE
)
_DEFINITE = re.compile(r"\b[Tt]he \Z")
_IRREGULAR_PLURALS = word_set("people men women children mice geese cattle sheep")
_LONGEST_NOUN = 3  # words

_ARTICLES = word_set("a an the")
_DETERMINERS = _ARTICLES | word_set("one another this that each his her its their my some any")
_PREPOSITIONS = word_set(
    "in on at by to from with near next beside behind under underneath beneath below above over across along alongside"
    " against around between among inside outside into onto through toward towards atop past within beyond off up down"
)
_CLAUSE_STARTS = word_set("but while where which who whose although though however whereas because ; : ( )")
_AUXILIARIES = word_set("is are was were has have had can could may might will would does do")
# What may follow a whole noun. Any other word may be the real noun, as in "train station".
_AFTER_NOUNS = (
    _PREPOSITIONS
    | _CLAUSE_STARTS
    | _AUXILIARIES
    | word_set(
        "and or of for as that without also itself himself herself too just still there here sat stood lay held hung"
        " made worn seen shown lit left drawn built stuck visible present nearby close full asleep open ready together"
        " sits stands lies rests walks rides holds looks wears flies drives runs plays appears seems features shows"
        " indicates suggests implies adds provides creates gives"
    )
)
_BEFORE_VERBS = word_set("to can could may might will would should not they we you i who")  # as in "to train"
_BEFORE_VERBS_IN_S = word_set("he she it who which")  # as in "it sinks"
_NOUNS_IN_ING = word_set(
    "parking racing riding seating dining crossing landing building setting bedding frosting topping"
)

# These take the next noun phrase, or list of them, out of what is claimed: it is denied, likened or depicted.
_WITHHOLDING = word_set(
    "no not never without nor neither absence lack lacks lacking devoid free empty instead rather cannot"
    " like resembling resembles resemble reminiscent similar shape shaped size waiting waits looking searching"
    " toy miniature statue statues sculpture figurine silhouette shadow logo icon symbol"
)
_GUESSING = word_set(
    "possibly perhaps maybe probably likely presumably might may could either whether appears appear seems seem"
)
_UNNAMED = word_set("what something object objects item items")  # if one "looks like" a thing, that is a guess
_ONLY_BEFORE = {  # these words
    **dict.fromkeys(["free", "empty", "shape", "size", "statue", "statues", "sculpture", "figurine"], ("of",)),
    **dict.fromkeys(["silhouette", "shadow", "logo", "icon", "symbol"], ("of",)),
    **dict.fromkeys(["shaped"], ("like", "as")),
    **dict.fromkeys(["waiting", "waits", "looking", "searching"], ("for",)),
    **dict.fromkeys(["rather"], ("than",)),
}
_OF_ONE_NOUN = word_set("toy miniature")
# After these, a sentence tells what is usual or might be, and no longer what is seen.
_GENERAL = word_set(
    "typically usually often commonly generally used designed intended meant suitable ideal for if would should"
    " suggests suggest suggesting implies implying allowing allows ensuring ensures ensure helps"
)
_HEADING = re.compile(r"#+ .*|(?:[-*•] |\d+[.)] )?\*\*[^*\n]+\*\*")  # in Markdown, where a capital makes no name
_DENIED_AFTER = re.compile(r"(?:is|are) (?:absent|missing|(?:not|nowhere) (?:visible|present|seen|shown|in|to be))\b")


@dataclass(frozen=True)
class Mention:
    noun: str  # as the list of nouns has it
    start: int
    end: int
    is_remark: bool  # a guess, a heading, or on what is usual or follows, as in "signs are used to guide drivers"


def sentences(text: str) -> list[tuple[int, int]]:
    """Where each starts and ends, with the space after it. A list's item or a heading counts as one."""
    quoted = [each.span() for each in _QUOTATION.finditer(text)]
    ends = [
        end.end() for end in _SENTENCE_END.finditer(text) if not any(start < end.end() < stop for start, stop in quoted)
    ]
    return [(start, end) for start, end in zip([0, *ends], [*ends, len(text)], strict=True) if start < end]


def find_mentions(text: str, nouns: Container[str], in_any_use: Container[str] = ()) -> list[Mention]:
    """`nouns` are in lower case, and singular unless they have no such form.

    Those `in_any_use` count even where they seem to be part of something else, as in "a cat drawing". Not if
    that is how they are first used: a train station stays one, though the train that is named later is not there.
    """
    whole = _find(text, nouns, ())
    if not in_any_use:
        return whole
    every = _find(text, nouns, in_any_use)
    first = {each.noun: each for each in reversed(every)}
    return [each for each in every if each in whole or first[each.noun] in whole]


def _find(text: str, nouns: Container[str], in_any_use: Container[str]) -> list[Mention]:
    unquoted = _QUOTATION.sub(lambda quoted: '"' * len(quoted[0]), text)
    mentions: list[Mention] = []
    for start, end in sentences(text):
        for mention in _in_sentence(list(_TOKEN.finditer(unquoted, start, end)), nouns, in_any_use):
            mentions.append(_in_full(mention, mentions, text))
    return mentions


def _in_full(mention: Mention, earlier: Sequence[Mention], text: str) -> Mention:
    """After "a teddy bear", "the bear" is that one."""
    latest = next((each.noun for each in reversed(earlier) if f" {each.noun}".endswith(f" {mention.noun}")), None)
    return replace(mention, noun=latest) if latest and _DEFINITE.search(text, 0, mention.start) else mention


def _in_sentence(
    tokens: Sequence[re.Match[str]], nouns: Container[str], in_any_use: Container[str]
) -> Iterator[Mention]:
    words = [re.sub(r"['’]s?\Z", "", token[0].lower()) for token in tokens]
    withheld, guessed, at = _governed(words, _WITHHOLDING), _governed(words, _GUESSING), 0
    headed = _heading_length(tokens)
    if {"no", "not", "none"}.intersection(words[headed:]):  # "**People**: there are none"
        withheld.update(range(headed))
    first = next((place for place, word in enumerate(words) if word.isalpha()), 0)
    while at < len(words):
        noun, end = _noun_at(words, at, nouns)
        if noun and at not in withheld:
            written = tokens[end - 1][0]
            is_owner = len(written) > len(words[end - 1])
            is_name = written[0].isupper() and written.rstrip("s") != "TV" and end - 1 != first and at >= headed
            is_plural = not noun.endswith(words[end - 1]) or words[end - 1] in _IRREGULAR_PLURALS
            # "A dog's bowl" has a dog, but "children's toys" have no children.
            is_whole = not is_plural if is_owner else _is_whole_noun(words, at, end, is_plural, nouns)
            if not is_name and (is_whole or noun in in_any_use):
                stop = tokens[end - 1].start() + len(words[end - 1])
                is_guess = at in guessed or _is_alternative(words, at, end)
                is_remark = is_guess or at < headed or not _GENERAL.isdisjoint(words[:at])
                yield Mention(noun, tokens[at].start(), stop, is_remark)
        at = end


def _heading_length(tokens: Sequence[re.Match[str]]) -> int:
    heading = _HEADING.match(tokens[0].string, tokens[0].start()) if tokens else None
    return sum(token.end() <= heading.end() for token in tokens) if heading else 0


def _is_alternative(words: Sequence[str], at: int, end: int) -> bool:
    after, later = (*words[end : end + 2], "", "")[:2]
    return (after == "or" and later != "other") or "or" in words[max(0, at - 2) : at]


def _noun_at(words: Sequence[str], at: int, nouns: Container[str]) -> tuple[str, int]:
    """The longest, so that a hot dog is no dog; and the place after it."""
    for end in range(min(len(words), at + _LONGEST_NOUN), at, -1):
        phrase = " ".join(words[at:end])
        for plural, singular in PLURALS:
            if phrase.endswith(plural) and (noun := phrase.removesuffix(plural) + singular) in nouns:
                return noun, end
    return "", at + 1


def _is_whole_noun(words: Sequence[str], at: int, end: int, is_plural: bool, nouns: Container[str]) -> bool:
    """And not a verb, a colour, or the first part of a compound."""
    before, (after, later, last) = words[at - 1] if at else "", (*words[end : end + 3], "", "", "")[:3]
    if before in (_BEFORE_VERBS_IN_S if is_plural else _BEFORE_VERBS) or after in _ARTICLES:
        return False
    if _DENIED_AFTER.match(" ".join(words[end : end + 4])):
        return False
    if words[at] in ("sign", "signs") and after == "of" and later not in _DETERMINERS:  # "signs of wear"
        return False
    if is_plural:
        return True
    if words[at] == "orange" and before not in _DETERMINERS:
        return False
    if words[end - 1] in ("orange", "remote") and after in ("and", "or", ",") and later not in _DETERMINERS:
        return False  # "a remote, rural area"
    if before in _AUXILIARIES:  # "the place is remote"
        return False
    if after == "and" and before not in _DETERMINERS and later in nouns and not _ends_noun(last, "", False, nouns):
        return False  # "bus and train stations"
    return _ends_noun(after, later, not {"a", "an", "one"}.isdisjoint(words[max(0, at - 3) : at]), nouns)


def _ends_noun(after: str, later: str, is_single: bool, nouns: Container[str]) -> bool:
    if not after[:1].isalpha() or after in _AFTER_NOUNS or after.endswith("ly") or later in _ARTICLES:
        return True
    if after.endswith("ing"):
        return after not in _NOUNS_IN_ING or later in _PREPOSITIONS
    is_noun = bool(_noun_at([after], 0, nouns)[0])
    if after.endswith("ed"):
        return not is_noun
    return after.endswith("s") and not after.endswith("ss") and is_single  # "a dog sleeps", but "the train tracks"


def _governed(words: Sequence[str], cues: Container[str]) -> set[int]:
    """The places of the words that any of these cues speaks of."""
    places: set[int] = set()
    for at in range(len(words)):
        following = words[at + 1] if at + 1 < len(words) else ""
        cue = _cue_at(words, at)
        if cue in cues and following in _ONLY_BEFORE.get(cue, [following]):
            places.update(range(at + 1, at + 2 if cue in _OF_ONE_NOUN else _end_of_scope(words, at + 1)))
    return places


def _cue_at(words: Sequence[str], at: int) -> str:
    if words[at] == "like" and at and words[at - 1] in ("looks", "look"):
        return "like" if _UNNAMED.isdisjoint(words[max(0, at - 3) : at]) else "perhaps"
    return "not" if words[at].endswith(("n't", "n’t")) else words[at]


def _end_of_scope(words: Sequence[str], start: int) -> int:
    """In "with no shirt riding a horse" and "no cars, and a dog", the horse and the dog are claimed."""
    has_begun = False  # its noun phrase, after "to be" or "wearing"
    for at in range(start, len(words)):
        word, following = words[at], words[at + 1] if at + 1 < len(words) else ""
        is_verb = word.endswith("ing") and (following in _DETERMINERS or following in _PREPOSITIONS)
        is_new = word in ("and", ",") and (following in _ARTICLES or following in ("there", "it"))
        if word in _CLAUSE_STARTS or (has_begun and (word in _PREPOSITIONS or is_verb or is_new)):
            return at
        has_begun |= word not in ("to", "be", "been", "have", "for") and not is_verb
    return len(words)

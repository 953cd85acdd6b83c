"""What an edit across many pictures does to each text. Tags are parted by commas, and known whatever their case."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from desktop_vlm.folders.captions import merge_keywords, split_keywords
from desktop_vlm.folders.stamps import fold

Rewording = Callable[[str], str]
MAX_TAG_WORDS = 6  # more is part of a sentence
_SENTENCE_END = tuple(".!?…。")


def replacing(old: str, new: str, match_case: bool = False, whole_words: bool = False) -> Rewording:
    """Both are plain text. An end of `old` that is a space or a mark needs no boundary, as it is one."""
    start, end = (whole_words and bool(re.fullmatch(r"\w", each)) for each in (old[:1], old[-1:]))
    literal = r"(?<!\w)" * start + re.escape(old) + r"(?!\w)" * end
    pattern = re.compile(literal, re.NOFLAG if match_case else re.IGNORECASE)
    return lambda text: pattern.sub(lambda _: new, text) if old else text


def tags_in(text: str) -> tuple[str, ...]:
    """Each once, and without the sentences that a caption may have among them."""
    return merge_keywords(filter(_is_tag, split_keywords(text)))


def has_tag(text: str, tag: str) -> bool:
    return _key(tag) in map(_key, split_keywords(text))


def adding(typed: str, at_start: bool = False) -> Rewording:
    """Tags that a text has already stay where they are."""
    wanted = merge_keywords(split_keywords(typed))

    def add(parts: list[str]) -> list[str]:
        known = {_key(part) for part in parts}
        new = [tag for tag in wanted if _key(tag) not in known]
        return [*new, *parts] if at_start else [*parts, *new]

    return _of_parts(add)


def removing(tag: str) -> Rewording:
    return renaming(tag, "")


def renaming(tag: str, typed: str) -> Rewording:
    """To a tag that the text has already, the two become one."""
    old, new = _key(tag), split_keywords(typed)

    def rename(parts: list[str]) -> list[str]:
        if old not in (keys := [*map(_key, parts)]):
            return parts
        others = set(keys) - {old}
        place, rest = keys.index(old), [part for part, key in zip(parts, keys, strict=True) if key != old]
        return [*rest[:place], *(each for each in merge_keywords(new) if _key(each) not in others), *rest[place:]]

    return _of_parts(rename)


def moving(tag: str, is_later: bool, past: str | None = None) -> Rewording:
    """To just beyond another tag, in texts that have both, or else to the very start or end."""
    moved, other = _key(tag), past and _key(past)

    def move(parts: list[str]) -> list[str]:
        own, rest = [part for part in parts if _key(part) == moved], [part for part in parts if _key(part) != moved]
        keys = [*map(_key, rest)]
        if not own or (other and other not in keys):
            return parts
        place = keys.index(other) + is_later if other else len(rest) * is_later
        return [*rest[:place], *own, *rest[place:]]

    return _of_parts(move)


def sorting(counts: Mapping[str, int] | None = None, keep_first: str = "") -> Rewording:
    """The commonest first, by the `counts` of folded tags, and then from A to Z. Sentences keep their places.

    `keep_first` is a trigger word, which trainers expect at the start.
    """
    first = {_key(tag): place for place, tag in enumerate(split_keywords(keep_first))}

    def rank(tag: str) -> tuple[int, int, str]:
        return first.get(key := _key(tag), len(first)), -(counts or {}).get(key, 0), key

    def sort(parts: list[str]) -> list[str]:
        tags = iter(sorted(filter(_is_tag, parts), key=rank))
        return [next(tags) if _is_tag(part) else part for part in parts]

    return _of_parts(sort)


@dataclass(frozen=True)
class TagCounts:
    """How many texts have each tag."""

    keys: list[str] = field(default_factory=list)  # folded, the commonest first
    counts: Mapping[str, int] = field(default_factory=dict)
    spellings: Mapping[str, str] = field(default_factory=dict)  # as it was first seen, and in that order

    @classmethod
    def of(cls, texts: Iterable[str]) -> "TagCounts":
        counts, spellings = Counter[str](), dict[str, str]()
        for text in texts:
            tags = {_key(tag): tag for tag in split_keywords(text) if _is_tag(tag)}
            counts.update(tags.keys())
            for key, tag in tags.items():
                spellings.setdefault(key, tag)
        keys = sorted(counts)
        keys.sort(key=counts.__getitem__, reverse=True)
        return cls(keys, counts, spellings)

    def containing(self, typed: str) -> list[str]:
        part = _key(typed.strip())
        return [key for key in self.keys if part in key] if part else self.keys

    def completing(self, typed: str, most: int) -> list[str]:
        """Those that begin so go first."""
        part, found = _key(typed), self.containing(typed)
        return [*dict.fromkeys([*islice((key for key in found if key.startswith(part)), most), *found[:most]])][:most]


def _key(tag: str) -> str:
    return tag.lower() if tag.isascii() else fold(tag).replace("\xa0", " ")


def _is_tag(part: str) -> bool:
    spaces = part.count(" ")
    return spaces < MAX_TAG_WORDS and not (spaces and part.endswith(_SENTENCE_END))


def _of_parts(change: Callable[[list[str]], list[str]]) -> Rewording:
    """Each line is changed by itself, as trainers take it for another caption. One that is not keeps its spacing."""

    def of_line(line: str) -> str:
        parts = [*split_keywords(line)]
        return line if (changed := change(parts)) == parts else ", ".join(changed)

    return lambda text: "\n".join(of_line(line) if line or not text else line for line in text.split("\n"))

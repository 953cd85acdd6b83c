"""The description, IPTC's alt text and the keywords of an XMP packet. All else in it is kept."""

from dataclasses import dataclass, replace
from functools import partial

from lxml.etree import _Element as Element

from desktop_vlm.folders import xmp_properties as properties
from desktop_vlm.folders.captions import merge_keywords, split_keywords
from desktop_vlm.folders.edits import Edit, Existing, SidecarError, combine, kept, nothing, plain
from desktop_vlm.folders.xmp_packet import is_blank, parse
from desktop_vlm.folders.xmp_properties import DC, Property
from desktop_vlm.language import tr
from desktop_vlm.pipelines.keywords.vocabulary import folded

DESCRIPTION = Property("dc", DC, "description", "Alt")
ALT = Property("Iptc4xmpCore", "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/", "AltTextAccessibility", "Alt")
KEYWORDS = Property("dc", DC, "subject", "Bag")
_NAMES = {DESCRIPTION: "description", ALT: "alt"}
_LIGHTROOM = Property("lr", "http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject", "Bag")  # which all read
# Keyword trees, which photo managers read in preference to dc:subject, and what separates their levels.
TREES = {
    _LIGHTROOM: "|",
    Property("digiKam", "http://www.digikam.org/ns/1.0/", "TagsList", "Seq"): "/",
    Property("MicrosoftPhoto", "http://ns.microsoft.com/photo/1.0/", "LastKeywordXMP", "Bag"): "/",
    Property("MicrosoftPhoto", "http://ns.microsoft.com/photo/1.0", "LastKeywordXMP", "Bag"): "/",
    Property("mediapro", "http://ns.iview-multimedia.com/mediapro/1.0/", "CatalogSets", "Bag"): "|",
}
# No tree has an escape for its separator, and programs turn one tree's into another's.
_LOOK_ALIKES = str.maketrans({"|": "\N{BROKEN BAR}", "/": "\N{DIVISION SLASH}"})


@dataclass(frozen=True)
class Fields:
    """When writing, an empty field is left as it is."""

    description: str = ""
    alt: str = ""
    keywords: tuple[str, ...] = ()
    paths: tuple[tuple[str, ...], ...] = ()  # when writing: from the root to each keyword that has parents
    revised: frozenset[str] = frozenset()  # when writing: fields that a person edited, which are to say just this

    def __str__(self) -> str:
        labels = (tr("Description"), tr("Alt text"), tr("Keywords"))
        texts = (self.description, self.alt, ", ".join(self.keywords))
        return "\n".join(f"{label}: {text}" for label, text in zip(labels, texts, strict=True) if text)


def read(data: bytes | None) -> Fields:
    """Raises SidecarError."""
    return fields_of(parse(data).rdf)


def fields_of(rdf: Element) -> Fields:
    """Without a default language, readers show the first, so that counts as the text. Raises SidecarError."""
    description, alt = (next(iter(properties.values(rdf, prop)), "") for prop in (DESCRIPTION, ALT))
    return Fields(description, alt, merge_keywords(properties.values(rdf, KEYWORDS)))


def over(own: Fields, hidden: Fields) -> Fields:
    """What a sidecar and its picture say together."""
    return Fields(own.description or hidden.description, own.alt or hidden.alt, own.keywords or hidden.keywords)


def could_hide(old: bytes | None, new: Fields) -> bool:
    """Whether `edit` has a use for `inside`: a sidecar that has these fields already hides the picture's own."""
    try:
        has = read(old)
    except SidecarError:
        return False
    pairs = (new.description, has.description), (new.alt, has.alt), (new.keywords, has.keywords)
    return any(ours and not theirs for ours, theirs in pairs)


def edit(
    old: bytes | None, new: Fields, existing: Existing = "skip", inside: bytes | None = None, trigger: str = ""
) -> Edit:
    """`existing` governs the two texts, each on its own. Keywords are only ever added, unless they are revised.

    `inside` is the picture's own packet, which a sidecar hides. A new sidecar starts from it, and in an old one it
    stands in for the fields that are missing.
    """
    paths = {folded(plain(path[-1])): tuple(map(plain, path[:-1])) for path in new.paths}
    new = Fields(plain(new.description), plain(new.alt), merge_keywords(map(plain, new.keywords)), (), new.revised)
    try:
        packet = parse(inside if is_blank(old) else old)
        rdf, theirs = packet.rdf, parse(inside).rdf
        own, hidden = fields_of(rdf), fields_of(theirs)
        before = over(own, hidden)
        if "keywords" in new.revised:
            new = replace(new, keywords=_rejoined(new.keywords, before.keywords))
        after = Fields(
            combine(before.description, new.description, existing, trigger=trigger),
            combine(before.alt, new.alt, existing, trigger=trigger),
            merge_keywords(before.keywords, new.keywords),
        )
        after = replace(after, **{name: getattr(new, name) for name in new.revised})
        for prop, was, text in (DESCRIPTION, before.description, after.description), (ALT, before.alt, after.alt):
            if text != was:
                _carry_over(theirs, rdf, prop)
                _write_text(rdf, prop, text, "replace" if _NAMES[prop] in new.revised else existing)
        if after.keywords != before.keywords:
            _carry_over_keywords(theirs, rdf)
            known = set(before.keywords)
            for word in (word for word in after.keywords if word not in known):
                properties.add_item(rdf, KEYWORDS, word)
            if "keywords" in new.revised:
                _keep_only(rdf, after.keywords, before.keywords)
        # In the owner's spelling, where they have the keyword already.
        ours = [(*paths.get(folded(word), ()), word) for word in after.keywords if _is_among(word, new.keywords)]
        # A person's list holds the keywords that the file had, whose place in a tree, or absence, is the owner's.
        had = set(before.keywords) if "keywords" in new.revised else ()
        has_grown = _add_to_trees(rdf, [path for path in ours if path[-1] not in had])
        if paths and after.keywords != before.keywords and not properties.values(rdf, _LIGHTROOM):
            _begin_tree(rdf, [*ours, *((word,) for word in after.keywords if not _is_among(word, new.keywords))])
        if has_grown or after != before:
            return Edit(packet.serialise(), None, str(before), str(after))
    except SidecarError as error:
        return Edit.fault(error.reason)
    differs = new.description not in ("", before.description) or new.alt not in ("", before.alt)
    reason = nothing if new == Fields() else kept if differs and existing == "skip" else None
    return Edit(None, reason, str(before), str(before))


def _write_text(rdf: Element, prop: Property, text: str, existing: Existing) -> None:
    if existing == "append" and (old := properties.raw_values(rdf, prop)):
        text = text.replace(plain(old[0]), old[0].strip(" \t\r\n"), 1)  # to the letter, not as tidied for a preview
    properties.set_text(rdf, prop, text)


def _rejoined(words: tuple[str, ...], old: tuple[str, ...]) -> tuple[str, ...]:
    """A keyword with a comma, such as a name, is edited as two. It is one again if both are still there."""
    for whole in old:
        if len(parts := split_keywords(whole)) > 1 and set(parts) <= set(words):
            others = {word for word in parts if word not in old}
            spelled = ((word,) * (word not in others) + (whole,) * (word == parts[0]) for word in words)
            words = tuple(word for each in spelled for word in each)
    return words


def _keep_only(rdf: Element, keywords: tuple[str, ...], former: tuple[str, ...]) -> None:
    """In this order. One that has gone leaves the trees too, where it ends a path, or programs would bring it back."""
    properties.arrange(rdf, KEYWORDS, {word: place for place, word in enumerate(keywords)}.get)
    gone = set(map(_key, former)) - set(map(_key, keywords))

    def place_in(tree: Property, entry: str) -> int | None:
        return None if {_key(entry), _key(entry.rpartition(TREES[tree])[2].strip())} & gone else 0

    for tree in TREES if gone else ():
        properties.arrange(rdf, tree, partial(place_in, tree))


def _carry_over(source: Element, target: Element, prop: Property) -> None:
    if not properties.values(target, prop) and properties.values(source, prop):
        properties.copy(source, target, prop)


def _carry_over_keywords(source: Element, target: Element) -> None:
    """The picture's trees would hide any keywords that the sidecar has."""
    has_own = any(properties.values(target, prop) for prop in (KEYWORDS, *TREES))
    for prop in [KEYWORDS] if has_own else [KEYWORDS, *TREES]:
        _carry_over(source, target, prop)


def _add_to_trees(rdf: Element, paths: list[tuple[str, ...]]) -> bool:
    """Whether any tree changed. An empty one stays so, as our keywords alone in it would hide the flat ones."""
    return any([_add_to_tree(rdf, tree, paths) for tree in TREES if paths and properties.values(rdf, tree)])  # noqa: C419


def _begin_tree(rdf: Element, paths: list[tuple[str, ...]]) -> None:
    """With all that the file's other trees hold, which it would hide."""
    others = (path for tree in TREES for path in _paths(rdf, tree))
    for entry in merge_keywords("|".join(node.translate(_LOOK_ALIKES) for node in path) for path in others):
        properties.add_item(rdf, _LIGHTROOM, entry)
    _add_to_tree(rdf, _LIGHTROOM, paths)


def _add_to_tree(rdf: Element, tree: Property, paths: list[tuple[str, ...]]) -> bool:
    """A keyword that the owner has, wherever that is, stays there alone. Their branches keep their spelling."""
    old = _paths(rdf, tree)
    nodes = {_key(node) for path in old for node in (TREES[tree].join(path), *path)}
    branches = {tuple(map(_key, path[:end])): path[:end] for path in old for end in range(1, len(path) + 1)}
    new = [path for path in paths if _key(path[-1]) not in nodes]
    for path in new:
        starts = (branches.get(tuple(map(_key, path[:end]))) for end in range(len(path), 0, -1))
        start = next(filter(None, starts), ())
        rest = (node.translate(_LOOK_ALIKES) for node in path[len(start) :])
        properties.add_item(rdf, tree, TREES[tree].join([*start, *rest]))
    return bool(new)


def _paths(rdf: Element, tree: Property) -> list[tuple[str, ...]]:
    return [tuple(map(str.strip, entry.split(TREES[tree]))) for entry in properties.values(rdf, tree)]


def _key(node: str) -> str:
    return folded(node.translate(_LOOK_ALIKES))


def _is_among(word: str, keywords: tuple[str, ...]) -> bool:
    return len(merge_keywords(keywords, [word])) == len(keywords)

"""The description, IPTC's alt text and the keywords of an XMP packet. All else in it is kept."""

from dataclasses import dataclass

from lxml.etree import _Element as Element

from desktop_vlm.folders import xmp_properties as properties
from desktop_vlm.folders.captions import merge_keywords
from desktop_vlm.folders.edits import Edit, Existing, SidecarError, combine, kept, nothing, plain
from desktop_vlm.folders.xmp_packet import is_blank, parse
from desktop_vlm.folders.xmp_properties import DC, Property
from desktop_vlm.language import tr

DESCRIPTION = Property("dc", DC, "description", "Alt")
ALT = Property("Iptc4xmpCore", "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/", "AltTextAccessibility", "Alt")
KEYWORDS = Property("dc", DC, "subject", "Bag")
# Keyword trees, which photo managers read in preference to dc:subject, and what separates their levels.
TREES = {
    Property("lr", "http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject", "Bag"): "|",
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
    """`existing` governs the two texts, each on its own. Keywords are only ever added.

    `inside` is the picture's own packet, which a sidecar hides. A new sidecar starts from it, and in an old one it
    stands in for the fields that are missing.
    """
    new = Fields(plain(new.description), plain(new.alt), merge_keywords(map(plain, new.keywords)))
    try:
        packet = parse(inside if is_blank(old) else old)
        rdf, theirs = packet.rdf, parse(inside).rdf
        own, hidden = fields_of(rdf), fields_of(theirs)
        before = Fields(own.description or hidden.description, own.alt or hidden.alt, own.keywords or hidden.keywords)
        after = Fields(
            combine(before.description, new.description, existing, trigger=trigger),
            combine(before.alt, new.alt, existing, trigger=trigger),
            merge_keywords(before.keywords, new.keywords),
        )
        for prop, was, text in (DESCRIPTION, before.description, after.description), (ALT, before.alt, after.alt):
            if text != was:
                _carry_over(theirs, rdf, prop)
                _write_text(rdf, prop, text, existing)
        if after.keywords != before.keywords:
            _carry_over_keywords(theirs, rdf)
            for word in after.keywords[len(before.keywords) :]:
                properties.add_item(rdf, KEYWORDS, word)
        # In the owner's spelling, where they have the keyword already.
        has_grown = _add_to_trees(rdf, [word for word in after.keywords if _is_among(word, new.keywords)])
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


def _carry_over(source: Element, target: Element, prop: Property) -> None:
    if not properties.values(target, prop) and properties.values(source, prop):
        properties.copy(source, target, prop)


def _carry_over_keywords(source: Element, target: Element) -> None:
    """The picture's trees would hide any keywords that the sidecar has."""
    has_own = any(properties.values(target, prop) for prop in (KEYWORDS, *TREES))
    for prop in [KEYWORDS] if has_own else [KEYWORDS, *TREES]:
        _carry_over(source, target, prop)


def _add_to_trees(rdf: Element, keywords: list[str]) -> bool:
    """Whether any tree changed. An empty one stays so, as our keywords alone in it would hide the flat ones."""
    has_grown = False
    for tree, separator in TREES.items() if keywords else ():
        paths = properties.values(rdf, tree)
        nodes = merge_keywords(
            node.strip().translate(_LOOK_ALIKES) for path in paths for node in (path, *path.split(separator))
        )
        added = merge_keywords(nodes, (word.translate(_LOOK_ALIKES) for word in keywords))[len(nodes) :]
        for word in added if paths else ():
            properties.add_item(rdf, tree, word)
            has_grown = True
    return has_grown


def _is_among(word: str, keywords: tuple[str, ...]) -> bool:
    return len(merge_keywords(keywords, [word])) == len(keywords)

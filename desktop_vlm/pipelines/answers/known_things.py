"""Which English nouns name a thing that can be seen."""

import re
from functools import cache

from desktop_vlm.pipelines.keywords.vocabulary import built_in
from desktop_vlm.pipelines.thing_words import named

_BRANCHES = ("person", "animal", "nature", "plants", "food", "drink", "vehicle", "objects", "clothing", "structures")


def is_known(noun: str) -> bool:
    """Singular or plural; a compound counts only as a whole."""
    forms = {
        noun,
        noun.removesuffix("s"),
        noun.removesuffix("es"),
        re.sub("ies$", "y", noun),
        re.sub("ves$", "f", noun),
    }
    return not forms.isdisjoint(_nouns()) or (bool((thing := named(noun)).labels) and thing.noun == noun)


@cache
def _nouns() -> frozenset[str]:
    things = (keyword for keyword in built_in().keywords if keyword.path[0] in _BRANCHES)
    return frozenset(word.lower() for each in things for word in (each.name, *each.synonyms))

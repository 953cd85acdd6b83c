"""The nouns that are checked: the detector's things by any of their names, and the keywords that can be seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from desktop_vlm.pipelines.keywords.vocabulary import Keyword, built_in
from desktop_vlm.pipelines.thing_words import LABELS, named, words_for

_BRANCHES = ("person", "animal", "plants", "food", "drink", "vehicle", "objects", "clothing", "structures")
# Compounds that are not what their last word is; words that a caption mostly uses for something else, as "coat" for
# fur; and what is in most pictures, though no model remarks on it.
_NO_THINGS = (
    "toilet bowl, sink bowl, flower bed, garden bed, river bed, truck bed, sea bed, train car, railway car, "
    "freight car, passenger car, cable tie, railroad tie, zip tie, hair tie, paper plane, focal plane, picture plane, "
    "heat sink, first person, third person, dvd player, cd player, music player, media player, video player, "
    "driver seat, driver side, anyone, anybody, everyone, everybody, human, mobile, cycle, cook, jet, football, "
    "baseball, basketball, pickup, camera, photographer, artist, audience, couple, family, team, runner, coat, "
    "chain, fabric, paper, ring, bark, pitcher, school, arch, columns, rose, lavender, lilac, fuchsia, salmon, "
    "olive, peach, cream, chocolate, key, wall, floor, ceiling, roof, stage, shirt, t-shirt, pants, trousers, "
    "bathing suit, tea bag"
)
_ALSO_FOUND_AS = {"chicken": ("bird",), "van": ("car", "truck"), "desk": ("dining table",)}


@dataclass(frozen=True)
class Thing:
    labels: tuple[str, ...]  # the detector's, if finding any of them finds the thing
    is_labelled: bool  # whether the detector knows every kind of it. It knows dining tables, but not all tables.
    keyword: Keyword  # for its text vector

    @property
    def is_findable(self) -> bool:
        """Whether the detector finds most kinds of it, as of tables, and not of plants."""
        return self.is_labelled or self.labels in (("dining table",), ("suitcase",))


@cache
def nouns() -> Mapping[str, bool]:
    """In lower case, with whether each is checked. The others are here so that no part of one is taken for a noun."""
    words = {*_keywords(), "phone", "computer", "plant", *(word for label in LABELS for word in words_for(label))}
    return dict.fromkeys(words, True) | dict.fromkeys(_NO_THINGS.split(", "), False)


@cache
def thing_of(noun: str) -> Thing:
    meaning, keywords = named(noun), _keywords()
    own = keywords.get(noun)
    if own and own.path[0] == "person":
        return Thing(("person",), True, own)
    if noun == "phone":  # in a caption it is seldom another kind
        return thing_of("cell phone")
    # A school bus stands under "bus" among the keywords. A cable car does not stand under "car".
    is_kind = meaning.noun == noun or bool(own and {*meaning.labels} & {*own.parents})
    others = (keywords[word] for label in meaning.labels for word in words_for(label) if word in keywords)
    return Thing(
        (*meaning.labels, *_ALSO_FOUND_AS.get(noun, ())),
        bool(meaning.labels) and is_kind and meaning.scope != "wider",
        own or next(others, Keyword(noun)),
    )


def words_like(noun: str) -> list[str]:
    """It and its other names, singular and plural, which a model would use in its place."""
    thing = thing_of(noun)
    words = [noun, *(word for label in named(noun).labels if thing.is_labelled for word in words_for(label))]
    words += [word.lower() for word in (thing.keyword.name, *thing.keyword.synonyms)]
    return list(dict.fromkeys(form for word in words for form in (word, _plural(word))))


@cache
def _keywords() -> Mapping[str, Keyword]:
    visible = [each for each in built_in().keywords if each.path[0] in _BRANCHES]
    return {word.lower(): each for each in visible for word in (*each.synonyms, each.name)}


def _plural(word: str) -> str:
    if word.endswith(("s", "sh", "ch", "x")):
        return f"{word}es"
    return f"{word[:-1]}ies" if word.endswith("y") and word[-2] not in "aeiou" else f"{word}s"

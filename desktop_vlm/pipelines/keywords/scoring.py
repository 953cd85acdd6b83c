"""A vocabulary made ready to score pictures, and how a person's list leans on ours."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from desktop_vlm.cancel import Cancel
from desktop_vlm.families.siglip2_types import unit
from desktop_vlm.graph.weights import Floats
from desktop_vlm.pipelines.embedder import Embedder, Embedding
from desktop_vlm.pipelines.keywords.choosing import Scores, Tree
from desktop_vlm.pipelines.keywords.common import COMMON, UNLIKELY
from desktop_vlm.pipelines.keywords.vectors import NEUTRAL, keyword_vectors
from desktop_vlm.pipelines.keywords.vocabulary import Vocabulary, built_in

# Some words fit every picture well. They are those that lie near a text which says nothing, so that is their baseline.
_BASELINE = 0.17
_SAME_MEANING = 0.5  # the cosine of two words, about the vocabulary's mean: "Hund" and "dog" have 0.75
_AS_NEAR = 0.04  # "animals" is about as near to "wildlife" as to "animal"
# In logits. The model knows other languages less well than English.
_HEAD_START = 0.7  # of a person's word against ours
_TRANSLATION, _NARROWER = 4.0, 1.0  # how far behind its equivalent a person's word may be: "Kuh", and "Holstein cow"

_latest: dict[bool, "Scorer"] = {}  # ours, and the last of a person's


@dataclass(frozen=True)
class Scorer:
    tree: Tree
    space: str  # the embedder's
    vectors: Floats  # [keywords, width]
    baselines: Floats  # [keywords]
    # For a keyword of ours, the places of those in a person's list that may mean the same.
    equivalents: Mapping[str, list[int]] = field(default_factory=dict)

    @classmethod
    def of(cls, vocabulary: Vocabulary, embedder: Embedder, cancel: Cancel) -> "Scorer":
        """Slow only for words that are new to this computer."""
        scorer = _latest.get(is_ours := vocabulary is built_in())
        if scorer and scorer.tree.vocabulary is vocabulary and scorer.space == embedder.space:
            return scorer
        vectors = keyword_vectors(vocabulary.keywords, embedder, cancel)
        baselines = _BASELINE * embedder.logits(keyword_vectors([NEUTRAL], embedder, cancel)[0], vectors)
        if is_ours:
            scorer = cls(Tree(vocabulary, COMMON, UNLIKELY), embedder.space, vectors, baselines)
        else:
            equivalents = _equivalents(vocabulary, vectors, cls.of(built_in(), embedder, cancel).vectors)
            scorer = cls(Tree(vocabulary), embedder.space, vectors, baselines, equivalents)
        _latest[is_ours] = scorer
        return scorer

    def scores(self, embedder: Embedder, embedding: Embedding) -> Scores:
        assert embedding.patches is not None
        rows, columns, width = embedding.patches.shape
        logits = embedder.logits(np.vstack([embedding.vector, embedding.patches.reshape(-1, width)]), self.vectors)
        logits -= self.baselines
        return Scores(self.tree, logits[0], logits[1:].reshape(rows, columns, -1))

    def chosen_beside(self, own: Scores, ours: Scores, strengths: Mapping[str, float]) -> dict[str, float]:
        """A person's word is chosen if it holds its own against ours, or means the same as one of ours that was.

        Alone, a short list would give every picture its least bad word.
        """
        best_whole, best_patches = float(ours.whole.max()), ours.in_context.max(-1)
        chosen = replace(own, best_whole=best_whole - _HEAD_START, best_patches=best_patches - _HEAD_START).chosen()
        found = built_in().among(strengths)
        broad = COMMON.union(*(each.implied for each in found))
        for each in found:
            if places := self.equivalents.get(each.name):
                place = max(places, key=lambda place: own.whole[place])
                name = self.tree.vocabulary.keywords[place].name
                is_translation = each.name in broad and len(name.split()) <= len(each.name.split())
                behind = ours.whole[ours.tree.places[each.name]] - own.whole[place]
                if behind <= (_TRANSLATION if is_translation else _NARROWER) or _same(name) == each.name:
                    chosen[name] = max(chosen.get(name, 0), strengths.get(each.name, 1))
        return chosen


def _same(word: str) -> str | None:
    """Our keyword that is spelled so, or whose plural is."""
    found = map(built_in().find, (word, word.removesuffix("s"), word.removesuffix("es")))
    return next((each.name for each in found if each), None)


def _equivalents(vocabulary: Vocabulary, vectors: Floats, ours: Floats) -> dict[str, list[int]]:
    mean, found = ours.mean(0), dict[str, list[int]]()
    centred = unit(ours - mean).T
    for start in range(0, len(vectors), 1024):  # all pairs at once could take 500 MB
        for place, cosines in enumerate(unit(vectors[start : start + 1024] - mean) @ centred, start):
            nearest = np.flatnonzero(cosines >= max(_SAME_MEANING, cosines.max() - _AS_NEAR))
            same = _same(vocabulary.keywords[place].name)
            for name in [same] if same else (built_in().keywords[index].name for index in nearest):
                found.setdefault(name, []).append(place)
    return found

"""A vocabulary made ready to score pictures, and how a person's list leans on ours."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Floats
from desktop_vlm.pipelines.embedder import Embedder, Embedding
from desktop_vlm.pipelines.keywords.choosing import Scores, Tree
from desktop_vlm.pipelines.keywords.common import COMMON, UNLIKELY
from desktop_vlm.pipelines.keywords.vectors import NEUTRAL, keyword_vectors, unit
from desktop_vlm.pipelines.keywords.vocabulary import Vocabulary, built_in

# Some words fit every picture well. They are those that lie near a text which says nothing, so that is their baseline.
_BASELINE = 0.17
_SAME_MEANING = 0.5  # the cosine of two words, about the vocabulary's mean: "Hund" and "dog" have 0.75
_AS_NEAR = 0.04  # "animals" is about as near to "wildlife" as to "animal"
_HEAD_START = 1.0  # logits, for a person's word against ours: the model knows other languages less well
_MOST_BEHIND_OURS = 2.5  # beyond which a person's word is narrower than ours, and not what is there

_ready: WeakKeyDictionary[Vocabulary, dict[str, "_Matrices"]] = WeakKeyDictionary()  # and by the embedder's space


@dataclass(frozen=True)
class _Matrices:
    vectors: Floats  # [keywords, width]
    baselines: Floats  # [keywords]
    equivalents: Mapping[str, list[int]]  # for one of our keywords, the places of a person's that may mean the same


@dataclass(frozen=True)
class Scorer:
    tree: Tree
    embedder: Embedder
    matrices: _Matrices

    @classmethod
    def of(cls, vocabulary: Vocabulary, embedder: Embedder, cancel: Cancel) -> "Scorer":
        """Slow only for words that are new to this computer."""
        ready = _ready.setdefault(vocabulary, {})
        if embedder.space not in ready:
            vectors = keyword_vectors(vocabulary.keywords, embedder, cancel)
            baselines = _BASELINE * embedder.logits(keyword_vectors([NEUTRAL], embedder, cancel)[0], vectors)
            ours = None if vocabulary is built_in() else cls.of(built_in(), embedder, cancel).matrices.vectors
            equivalents = {} if ours is None else _equivalents(vocabulary, vectors, ours)
            ready[embedder.space] = _Matrices(vectors, baselines, equivalents)
        tree = Tree(vocabulary, COMMON, UNLIKELY) if vocabulary is built_in() else Tree(vocabulary)
        return cls(tree, embedder, ready[embedder.space])

    def scores(self, embedding: Embedding) -> Scores:
        assert embedding.patches is not None
        patches = embedding.patches.reshape(-1, embedding.patches.shape[-1])
        logits = self.embedder.logits(np.vstack([embedding.vector, patches]), self.matrices.vectors)
        logits -= self.matrices.baselines
        return Scores(self.tree, logits[0], logits[1:].reshape(*embedding.patches.shape[:2], -1))

    def chosen_beside(self, embedding: Embedding, ours: Scores, strengths: Mapping[str, float]) -> dict[str, float]:
        """A person's word is chosen if it holds its own against ours, or means the same as one of ours that was.

        Alone, a short list would give every picture its least bad word.
        """
        best_whole, best_patches = float(ours.whole.max()), ours.in_context.max(-1)
        scores = replace(
            self.scores(embedding), best_whole=best_whole - _HEAD_START, best_patches=best_patches - _HEAD_START
        )
        chosen = scores.chosen()
        for each in built_in().among(strengths):
            if places := self.matrices.equivalents.get(each.name):
                place = max(places, key=lambda place: scores.whole[place])
                if ours.whole[ours.tree.places[each.name]] - scores.whole[place] <= _MOST_BEHIND_OURS:
                    name = self.tree.vocabulary.keywords[place].name
                    chosen[name] = max(chosen.get(name, 0), strengths.get(each.name, 1))
        return chosen


def _equivalents(vocabulary: Vocabulary, vectors: Floats, ours: Floats) -> dict[str, list[int]]:
    mean, found = ours.mean(0), dict[str, list[int]]()
    centred = unit(ours - mean).T
    for start in range(0, len(vectors), 1024):  # all pairs at once could take 500 MB
        for place, cosines in enumerate(unit(vectors[start : start + 1024] - mean) @ centred, start):
            nearest = np.flatnonzero(cosines >= max(_SAME_MEANING, cosines.max() - _AS_NEAR))
            same = built_in().find(vocabulary.keywords[place].name)
            for each in [same] if same else (built_in().keywords[index] for index in nearest):
                found.setdefault(each.name, []).append(place)
    return found

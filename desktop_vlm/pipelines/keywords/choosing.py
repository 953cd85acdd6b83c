"""Which keywords a picture gets, from how well each fits the whole of it and each of its patches.

The whole picture's vector tells its subject, but fits the subject's associations nearly as well: a chef's, "waiter".
So the words compete for each patch too, and a keyword must win a share of the picture. The further it falls behind
the best word for the whole, the larger that share must be. Scores are in the model's logits, less each word's
baseline. benchmarks/keywords.py measures the result.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.graph.weights import Floats
from desktop_vlm.pipelines.keywords.vocabulary import Vocabulary
from desktop_vlm.types import Box

_CONTEXT = 0.4  # the weight of the whole picture's score in each patch's
_SHARPNESS = 2.0  # of the softmax over a patch's scores
_COMMON_BONUSES = (0.7, 1.8)  # when rare words are judged, and when common ones are: a meadow is grass as well
_LEAST_SHARE, _LEAST_UNLIKELY_SHARE = 0.033, 0.1
_STRAY_SHARE = 0.008  # hundreds of such would add up to a parent
_GROWTH, _COMMON_GROWTH = 0.37, 0.04  # of the logarithm of the share that is needed, for each logit behind
_RIVAL = 0.5  # of the best sibling's share, below which a rare word is taken for a second guess at the same thing


@dataclass(frozen=True, eq=False)
class Tree:
    """A vocabulary, by the places of its keywords."""

    vocabulary: Vocabulary
    common: Collection[str] = ()
    unlikely: frozenset[str] = frozenset()  # branches

    @cached_property
    def places(self) -> dict[str, int]:
        return {each.name: place for place, each in enumerate(self.vocabulary.keywords)}

    @cached_property
    def is_common(self) -> NDArray[np.bool_]:
        return np.array([name in self.common for name in self.places])

    @cached_property
    def least_shares(self) -> Floats:
        is_likely = [self.unlikely.isdisjoint(each.parents) for each in self.vocabulary.keywords]
        return np.where(is_likely, _LEAST_SHARE, _LEAST_UNLIKELY_SHARE).astype(np.float32)

    @cached_property
    def links(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each keyword that another implies, and that other."""
        pairs = [
            (self.places[name], self.places[each.name]) for each in self.vocabulary.keywords for name in each.implied
        ]
        parents, children = np.array(pairs, np.intp).reshape(-1, 2).T
        return parents, children

    def gathered(self, values: Floats, how: np.ufunc) -> Floats:
        """Each keyword's value, joined with those of all that imply it."""
        (parents, children), result = self.links, values.copy()
        how.at(result, parents, values[children])
        return result


@dataclass(frozen=True, eq=False)
class Scores:
    tree: Tree
    whole: Floats  # [keywords]
    patches: Floats  # [rows, columns, keywords]
    # What a word of a person's list has to beat, since the list need have no word for what is there.
    best_whole: float = -np.inf
    best_patches: Floats | None = None  # [rows, columns]

    @cached_property
    def in_context(self) -> Floats:
        return self.patches + np.float32(_CONTEXT) * self.whole

    @cached_property
    def behind(self) -> Floats:
        """[keywords]: how far each falls behind the best word for the whole picture."""
        return max(self.whole.max(), np.float32(self.best_whole)) - self.whole

    def shares(self, bonus: float) -> Floats:
        """[keywords]: how much of the picture each wins, when common words have this bonus."""
        scores = self.in_context + np.float32(bonus) * self.tree.is_common
        best = scores.max(-1)
        other = np.full_like(best, -np.inf) if self.best_patches is None else self.best_patches
        top = np.maximum(best, other)
        odds = np.exp(_SHARPNESS * (scores - top[..., None]))
        total = odds.sum(-1) + np.exp(_SHARPNESS * (other - top))
        shares: Floats = (odds / total[..., None]).mean((0, 1))
        return shares

    def chosen(self) -> dict[str, float]:
        """With their strengths, from 1 up. Breeds that split a dog between them still make it a dog."""
        tree, keywords = self.tree, self.tree.vocabulary.keywords
        for_rare, for_common = (
            tree.gathered(each * (each > _STRAY_SHARE), np.add) for each in map(self.shares, _COMMON_BONUSES)
        )
        shares, behind = np.where(tree.is_common, for_common, for_rare), tree.gathered(self.behind, np.minimum)
        strengths = shares / tree.least_shares * np.exp(-np.where(tree.is_common, _COMMON_GROWTH, _GROWTH) * behind)
        passed = np.flatnonzero(strengths >= 1).tolist()

        def rivals(place: int) -> Iterator[float]:
            parents = keywords[place].parents
            return (for_rare[other] for other in passed if parents and keywords[other].parents == parents)

        return {
            keywords[place].name: float(strengths[place])
            for place in passed
            if tree.is_common[place] or shares[place] >= _RIVAL * max(rivals(place), default=0)
        }

    def best(self) -> str:
        merits = self.shares(_COMMON_BONUSES[1]) * np.exp(-_GROWTH * self.behind)
        return self.tree.vocabulary.keywords[int(merits.argmax())].name

    def behind_in(self, box: Box, name: str) -> float:
        """How far a keyword, or a kind of it, falls behind the best word in the quarter of a box that fits it best."""
        rows, columns, _ = self.patches.shape
        top, left = min(int(box.top * rows), rows - 1), min(int(box.left * columns), columns - 1)
        bottom, right = max(round(box.bottom * rows), top + 1), max(round(box.right * columns), left + 1)
        inside, (parents, children) = self.patches[top:bottom, left:right], self.tree.links
        kinds = [place := self.tree.places[name], *children[parents == place]]
        return float(np.quantile(inside.max(-1) - inside[..., kinds].max(-1), 0.25))

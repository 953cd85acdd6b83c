"""Learning a person's taste from their ratings: a ridge regression of how they depart from a scorer's own opinion."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.graph.weights import Floats

Numbers = NDArray[np.float64]

_SPREAD = 1.0  # of the logits that ratings become, whatever their scale
_NOISE = 0.35  # of a rating, in those logits
_DOUBT = 0.6  # how far a person is expected to depart from the scorer for reasons that the features show
_SLOPE_DOUBT = 0.5  # and in how much they share its opinion at all
_STAR = 0.9  # logits from one star to the next
_SLIGHT, _SLIGHT_SHARE = 1.5, 0.3  # the faults that nearly all sound photos stay under, and how much those count
_FEW = 4  # ratings, which weigh as much as the scorer's own scale


@dataclass(frozen=True)
class Taste:
    weights: Numbers  # of the features, and then of the scorer's opinion
    bias: float

    @classmethod
    def fit(cls, features: Numbers, apart: float, opinions: Numbers, targets: Numbers) -> Self:
        """`opinions` and `targets` are logits. The features of two unlike pictures are about `apart` apart."""
        inputs = np.column_stack([features, opinions])
        scales = np.append(np.full(features.shape[1], _DOUBT * 2**0.5 / apart), _SLOPE_DOUBT)
        centre, errors = inputs.mean(axis=0), targets - opinions
        scaled = (inputs - centre) * scales
        left, sizes, right = np.linalg.svd(scaled, full_matrices=False)
        weights = scales * (right.T @ (sizes / (sizes**2 + _NOISE**2) * (left.T @ (errors - errors.mean()))))
        return cls(weights, float(errors.mean() - centre @ weights))

    def shift(self, features: Floats, opinion: float) -> float:
        """To add to the scorer's logit."""
        return float(np.append(features, opinion) @ self.weights + self.bias)


def minded(faults: float) -> float:
    """Beside a person's taste, slight faults count for little. A spoilt frame's still count in full."""
    return faults - (1 - _SLIGHT_SHARE) * min(faults, _SLIGHT)


def star_scale(stars: Numbers, logits: Numbers) -> tuple[float, float]:
    """The factor and the offset that take pictures with these `logits` to the stars that the person gave them."""
    theirs, trust = (stars - 3) * _STAR, len(stars) / (len(stars) + _FEW)
    factor = float(np.clip(theirs.std() / (logits.std() + 1e-6), 1 / 3, 3) ** trust)
    return factor, float(trust * theirs.mean() + (1 - trust - factor) * logits.mean())


def as_logits(ratings: Numbers, opinions: Numbers) -> Numbers:
    """Ratings on any scale, with a tail that one slip of the hand cannot stretch far, put on the scorer's."""
    ratings = ratings / np.abs(ratings).max()
    low, high = np.percentile(ratings, [10, 90])
    if high > low:
        ratings = ratings.clip(2 * low - high, 2 * high - low)
    spread = (len(ratings) * _SPREAD + _FEW * min(opinions.std(), _SPREAD)) / (len(ratings) + _FEW)
    return np.asarray(opinions.mean() + (ratings - ratings.mean()) / ratings.std() * spread)

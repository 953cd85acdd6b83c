"""How sure a score is, and how well confidence tells right from wrong."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 10_000


def interval(pictures: Sequence[Sequence[float]]) -> tuple[float, float]:
    """The 95% bootstrap interval of the mean. A picture's questions fail together, so they are drawn together."""
    sums, counts = np.array([sum(values) for values in pictures]), np.array([len(values) for values in pictures])
    drawn = np.random.default_rng(0).integers(len(pictures), size=(_RESAMPLES, len(pictures)))
    low, high = np.quantile(sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)


def auroc(right: Sequence[float], wrong: Sequence[float]) -> float:
    """The chance that a right answer is more confident than a wrong one, a tie counting half."""
    return float(np.sign(np.subtract.outer(right, wrong)).mean() + 1) / 2


def threshold(right: Sequence[float], wrong: Sequence[float]) -> float:
    """Flagging confidences below this makes the fewest mistakes, of either kind."""
    levels = sorted({*right, *wrong})
    return max(levels, key=lambda level: len(wrong) * flagged(wrong, level) - len(right) * flagged(right, level))


def flagged(confidences: Sequence[float], level: float) -> float:
    return sum(confidence < level for confidence in confidences) / len(confidences)

"""Choosing the next token."""

import math
import secrets
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from desktop_vlm.errors import UsageError
from desktop_vlm.graph.weights import Floats


@dataclass(frozen=True)
class Sampling:
    max_tokens: int = 512
    temperature: float = 0.0  # 0 is greedy
    top_p: float = 1.0
    top_k: int = 0  # 0 is no limit
    seed: int | None = None

    def __post_init__(self) -> None:
        for name, kind, low, high, wanted in (
            ("max_tokens", Integral, 1, math.inf, "a whole number of 1 or more"),
            ("temperature", Real, 0, 100, "a number from 0 (greedy) to 100"),
            ("top_p", Real, math.ulp(0), 1, "above 0 and at most 1"),
            ("top_k", Integral, 0, math.inf, "a whole number of 0 (no limit) or more"),
            ("seed", Integral, 0, math.inf, "a whole number of 0 or more"),
        ):
            value = getattr(self, name)
            is_number: bool = isinstance(value, kind)
            if (name, value) != ("seed", None) and not (is_number and low <= value <= high):
                raise UsageError(f"{name} must be {wanted}, not {value!r}.")

    def seeded(self) -> "Sampling":
        return self if self.seed is not None else replace(self, seed=secrets.randbits(63))

    def choose(self, logits: Floats, step: int) -> int:
        if self.temperature == 0:
            return int(logits.argmax())
        order = np.argsort(-logits)[: self.top_k or None]
        shifted = (logits[order] - logits[order[0]]).astype(np.float64)
        mass = np.exp(shifted / max(self.temperature, 1e-30)).cumsum()
        mass = mass[: np.searchsorted(mass, self.top_p * mass[-1]) + 1]
        # The draw depends on the seed and step alone, so an answer resumed in a new process goes on as it would have.
        draw = np.random.default_rng(None if self.seed is None else [self.seed, step]).random()
        return int(order[np.searchsorted(mass, draw * mass[-1])])


def log_probability(logits: Floats, token: int) -> float:
    shifted = logits - logits.max()
    return float(shifted[token] - np.log(np.exp(shifted).sum()))

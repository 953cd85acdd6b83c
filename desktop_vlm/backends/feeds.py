"""The inputs that tell a decoder's graph where it is; graph/caches/ has their other end."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from desktop_vlm.graph.weights import Arrays


@dataclass(frozen=True)
class CachePosition:
    """What a position may attend to."""

    context: int
    prefix: bool

    @classmethod
    def of(cls, facts: Mapping[str, str]) -> "CachePosition":
        return cls(int(facts["context"]), facts["prefix"] == "1")

    def inputs(self, start: int, new: int, keys: int, padding: int = 0) -> Arrays:
        """For `new` positions from `start` on, and the padding after them, in a cache with room for `keys`."""
        positions = np.arange(start, start + new + padding, dtype=np.int64)
        distances = (positions[:, None] + 1 - np.arange(keys)).clip(0, self.context).astype(np.int32)
        if self.prefix and start == 0:
            distances[:new, :new] = 1
        return {"positions": positions.clip(max=self.context - 1), "distances": distances}

"""Sharing a job's last pictures among workers of any speeds, so that they finish together."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple


class Load(NamedTuple):
    pictures: int  # that a worker has in hand
    seconds: float  # since it began on them
    rate: float  # pictures a second in its last batch; 0 before that, when it counts as the usual


def share(unsent: int, own: Load, loads: Sequence[Load]) -> int:
    """How many of the unsent pictures a worker should get. `loads` are every worker's, its own too."""
    usual = statistics.fmean([each.rate for each in loads if each.rate] or [0])

    def left(load: Load) -> float:
        return max(0, load.pictures - load.seconds * (load.rate or usual))

    part = (own.rate or usual) / (usual * len(loads)) if usual else 1 / len(loads)
    return max(0, min(unsent, math.ceil((unsent + sum(map(left, loads))) * part - left(own))))

"""How far a job has come, and how long the rest will take."""

import time
from collections import deque
from dataclasses import dataclass

_RECENT = 200  # pictures; a laptop slows as it warms, so the start of a long job tells little


@dataclass(frozen=True)
class Pace:
    done: int  # with those that failed or were skipped
    total: int
    per_second: float = 0.0  # 0 until it is known

    @property
    def seconds_left(self) -> float | None:
        return (self.total - self.done) / self.per_second if self.per_second else None

    def __str__(self) -> str:
        count = f"{self.done:,} of {self.total:,}"
        if not self.seconds_left:
            return count
        rate = f"{self.per_second:.1f} a second" if self.per_second >= 1 else f"{1 / self.per_second:.1f} s each"
        return f"{count}, {rate}, {_duration(self.seconds_left)} left"


class Stopwatch:
    """The clock starts when the first picture is done, which leaves out loading the model."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_RECENT)

    def lap(self) -> None:
        self._times.append(time.monotonic())

    @property
    def per_second(self) -> float:
        seconds = self._times[-1] - self._times[0] if self._times else 0
        return (len(self._times) - 1) / seconds if seconds else 0.0


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"

"""A question's sound, which is held only in memory, and when its speaker has finished."""

import math
from array import array
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from desktop_vlm.graph.weights import Floats

PAUSE_S = 1.3  # after speech, which ends a question
PATIENCE_S = 7  # for speech to begin
_FRAME_S = 0.05
_LEAST_SPEECH_S = 0.25  # a click or our own tone is shorter
_OVER_NOISE, _UNDER_PEAK, _FAINTEST = (
    3,
    0.05,
    0.001,
)  # speech's level: times the room's, times its own loudest, at least
_FULL_SCALE = 32768
_METER_DB = 60


class Recording:
    """Of 16-bit samples."""

    def __init__(self, rate: int, channels: int) -> None:
        self._rate, self._channels = rate, channels
        self._frame = 2 * channels * round(rate * _FRAME_S)  # bytes
        self._data = bytearray()
        self._levels: list[float] = []  # of each frame

    @property
    def seconds(self) -> float:
        return len(self._data) / (2 * self._channels * self._rate)

    @property
    def loudness(self) -> float:
        """Just now, from 0 to 1, for a meter."""
        level = max(self._levels[-2:], default=0)
        return max(0, 1 + 20 * math.log10(level) / _METER_DB) if level else 0

    @property
    def is_muted(self) -> bool:
        """A working microphone hisses. One that is muted or barred gives zeros, or nothing."""
        return not any(self._levels)

    @property
    def speech_ends_at(self) -> float:
        """So far, in seconds; 0 if there has been none."""
        if not (ordered := sorted(self._levels)):
            return 0
        least = max(_OVER_NOISE * ordered[len(ordered) // 10], _UNDER_PEAK * ordered[-1], _FAINTEST)
        loud = [place for place, level in enumerate(self._levels) if level > least]
        return (loud[-1] + 1) * _FRAME_S if len(loud) * _FRAME_S >= _LEAST_SPEECH_S else 0

    @property
    def has_ended(self) -> bool:
        """Whether speech has been followed by a pause, or has not come."""
        return self.seconds >= (end + PAUSE_S if (end := self.speech_ends_at) else PATIENCE_S)

    def add(self, data: bytes) -> None:
        self._data += data
        while (end := (len(self._levels) + 1) * self._frame) <= len(self._data):
            frame = array("h", self._data[end - self._frame : end])
            mean = sum(frame) / len(frame)  # cheap microphones have an offset
            self._levels.append(math.sqrt(max(0, math.hypot(*frame) ** 2 / len(frame) - mean**2)) / _FULL_SCALE)

    def samples(self) -> "Floats":
        """For a worker thread. One channel, at the speech model's rate."""
        import numpy as np  # here, as the window starts without it

        from desktop_vlm.sound.resampling import resampled

        count = len(self._data) // (2 * self._channels)
        mono = np.frombuffer(self._data, np.int16, count * self._channels).reshape(count, self._channels).mean(axis=1)
        return resampled((mono / _FULL_SCALE).astype(np.float32), self._rate)

"""Voice activity: whether a recording may hold speech, and where a long one can be split."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from desktop_vlm.sound.speech import SAMPLE_RATE

Samples = NDArray[np.float32]

_WINDOW, _HOP = 512, 160  # 32 ms, every 10 ms
_BANDS = (4, 16, 28, 44, 68, 104)  # their edges in bins, from 125 Hz to 3,250 Hz
_SYLLABLE = 9  # frames. A click is over sooner.
_RISE = 3.0  # in power, over a band's background
_SILENCE = 1e-9  # a power below that of the last bit of 16
_PAUSE = 30  # frames


def has_activity(samples: Samples) -> bool:
    """Whether some band of the voice stays above its own background for a syllable. The level does not matter.

    Steady noise and hum never do, however loud, and nor do clicks. Other sounds are left for the model to judge.
    """
    if len(samples) < _WINDOW + 2 * _SYLLABLE * _HOP:
        return False
    power = _band_power(samples)
    background = np.quantile(power, 0.2, axis=0).clip(min=_SILENCE)
    is_raised = (power > _RISE * background).T
    return bool(sliding_window_view(is_raised, _SYLLABLE, axis=1).all(axis=2).any())


def pieces(samples: Samples, longest_s: float) -> Iterator[Samples]:
    """All of the recording, split at the quietest moment in the second half of each stretch that is too long."""
    longest = int(longest_s * SAMPLE_RATE)
    while len(samples) > longest:
        loudness = sliding_window_view(_band_power(samples[longest // 2 : longest]).sum(axis=1), _PAUSE).sum(axis=1)
        cut = longest // 2 + (int(loudness.argmin()) + _PAUSE // 2) * _HOP + _WINDOW // 2
        yield samples[:cut]
        samples = samples[cut:]
    yield samples


def _band_power(samples: Samples) -> Samples:
    """[frames, bands]."""
    windows = sliding_window_view(samples, _WINDOW)[::_HOP] * np.hanning(_WINDOW).astype(np.float32)
    power = np.abs(np.fft.rfft(windows)[:, : _BANDS[-1]]) ** 2
    return (np.add.reduceat(power, _BANDS[:-1], axis=1) / _WINDOW).astype(np.float32)

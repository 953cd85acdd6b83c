"""Changing the rate of a recording."""

import numpy as np

from desktop_vlm.sound.activity import Samples
from desktop_vlm.sound.speech import SAMPLE_RATE


def resampled(samples: Samples, rate: int) -> Samples:
    """One channel, to `SAMPLE_RATE`. Through its spectrum, so that nothing too high for that rate folds into it."""
    if rate == SAMPLE_RATE:
        return samples
    seconds = len(samples) // rate + 2  # with silence, or the end would ring into the start
    spectrum = np.fft.rfft(samples, seconds * rate, norm="forward")
    changed = np.fft.irfft(spectrum, seconds * SAMPLE_RATE, norm="forward")
    return changed[: len(samples) * SAMPLE_RATE // rate].astype(np.float32)

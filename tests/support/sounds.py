"""Recordings of a synthetic voice, and noises. Neither needs our own loader."""

import io
import wave
from pathlib import Path

import numpy as np

SAMPLES = Path(__file__).parents[1] / "sound" / "samples"
RATE = 16_000
SPOKEN = ("question", "german")
EVERY_FRAME, EVERY_LOGIT = 7, 23  # of those that the reference keeps


def spoken(name="question"):
    """`question` is "What colour is the circle?"."""
    with wave.open(str(SAMPLES / f"{name}.wav")) as file:
        return (np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768).astype(np.float32)


def wav(samples, rate=RATE, width=2, channels=1):
    """The bytes of a file with the same sound in each channel."""
    codes = np.round(np.repeat(samples, channels).astype(float) * (2 ** (8 * width - 1) - 1)) + 128 * (width == 1)
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((channels, width, rate, 0, "NONE", ""))
        file.writeframes(codes.astype("<i4").view("u1").reshape(-1, 4)[:, :width].tobytes())
    return content.getvalue()


def noise(kind, seconds=4.0, seed=0):
    """With a peak of 1."""
    random, times = np.random.default_rng(seed), np.arange(int(seconds * RATE)) / RATE
    white = random.normal(size=len(times))
    if kind == "white":
        sound = white
    elif kind == "pink":
        spectrum = np.fft.rfft(white)
        sound = np.fft.irfft(spectrum / np.arange(len(spectrum)).clip(min=20) ** 0.5, len(times))
    elif kind == "hum":
        mains = random.choice([50, 60])
        sound = sum(np.sin(2 * np.pi * mains * overtone * times) / overtone for overtone in range(1, 20)) + white / 300
    else:
        assert kind == "clicks"
        sound = white * (np.exp(-(times % 0.4) / 0.002) + 1 / 300)
    return (sound / np.abs(sound).max()).astype(np.float32)

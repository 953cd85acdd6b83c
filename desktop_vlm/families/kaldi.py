"""Kaldi's speech features and files: log mel filter banks, their normalisation (CMVN), and tables of symbols."""

import codecs
import struct
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from desktop_vlm.errors import ModelError
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr

BINS = 80
_RATE, _FRAME, _HOP, _TRANSFORM = 16000, 400, 160, 512  # samples
_LOWEST_HZ, _PREEMPHASIS = 20, 0.97
_FULL_SCALE = 32768  # Kaldi takes 16-bit samples as they are
_LEAST_VARIANCE = 1e-20
_MATRIX_HEADER = struct.Struct("<2s3sxixi")  # the mark of binary data, the type, rows and columns
_MATRIX_TYPES = {b"FM ": "<f4", b"DM ": "<f8"}


def frame_count(samples: int) -> int:
    return max(0, 1 + (samples - _FRAME) // _HOP)


def filter_banks(samples: Floats) -> Floats:
    """[frames, BINS] of 16 kHz samples from -1 to 1. Kaldi's defaults, without dither: whole frames only."""
    if not frame_count(len(samples)):
        return np.empty((0, BINS), np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(np.float64) * _FULL_SCALE, _FRAME)[::_HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= _PREEMPHASIS * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME) ** 0.85, _TRANSFORM)) ** 2  # Povey's window
    banks: Floats = np.log((power @ _triangles()).clip(min=np.finfo(np.float32).eps)).astype(np.float32)
    return banks


@cache
def _triangles() -> NDArray[np.float64]:
    """[frequencies, BINS]. Their sides are straight on the mel scale, not in hertz."""
    mels = np.log1p(np.fft.rfftfreq(_TRANSFORM, 1 / _RATE) / 700)
    edges, step = np.linspace(np.log1p(_LOWEST_HZ / 700), mels[-1], BINS + 2, retstep=True)
    triangles: NDArray[np.float64] = (1 - np.abs(mels[:, None] - edges[1:-1]) / step).clip(min=0)
    return triangles


@dataclass(frozen=True)
class Cmvn:
    """Gives each bin the mean 0 and the variance 1 over the model's training data."""

    means: Floats
    inverse_deviations: Floats

    @classmethod
    def of(cls, means: ArrayLike, inverse_deviations: ArrayLike) -> "Cmvn":
        """Raises ValueError unless each is a number for every bin."""
        both = np.array([means, inverse_deviations], np.float32)
        if both.shape != (2, BINS) or not np.isfinite(both).all():
            raise ValueError(tr("it does not hold the statistics of {count} filter banks", count=BINS))
        return cls(*both)

    @classmethod
    def read(cls, file: Path) -> "Cmvn":
        """From a Kaldi matrix, binary or text: a row of sums that ends with their count, and one of squares."""
        try:
            with np.errstate(all="ignore"):  # `of` refuses what is not finite
                sums, squares = _matrix(file.read_bytes())
                means = sums[:-1] / sums[-1]
                return cls.of(means, (squares[:-1] / sums[-1] - means**2).clip(min=_LEAST_VARIANCE) ** -0.5)
        except (OSError, ValueError, LookupError, struct.error) as error:
            raise unreadable(file, error) from error

    def __call__(self, banks: Floats) -> Floats:
        return (banks - self.means) * self.inverse_deviations


def read_symbols(file: Path) -> list[str]:
    """From lines of a symbol and its number, counting from 0."""
    try:
        rows = [
            line.rstrip(" \t\r").rpartition(" ") for line in _text(file.read_bytes()).replace("\t", " ").split("\n")
        ]
        symbols = {int(number): symbol.strip(" ") or " " for symbol, _, number in rows if number}
        return [symbols[index] for index in range(len(symbols))]
    except OSError as error:
        raise unreadable(file, error) from error
    except (ValueError, KeyError) as error:
        raise unreadable(file, tr("each line must hold a token and its number, counting from 0")) from error


def unreadable(file: Path, cause: object) -> ModelError:
    if not file.exists():
        return ModelError(tr("{file} is missing. Copy it from the model that this one was made from.", file=file))
    return ModelError(tr("{file} cannot be read ({error}). Get the model again.", file=file, error=cause))


def _matrix(content: bytes) -> NDArray[np.float64]:
    if content.startswith(b"\0B"):
        _, kind, rows, columns = _MATRIX_HEADER.unpack_from(content)
        values = np.frombuffer(content, _MATRIX_TYPES[kind], offset=_MATRIX_HEADER.size)
        return values.astype(np.float64).reshape(rows, columns)
    return np.array(_text(content).strip().strip("[]").split(), np.float64).reshape(2, -1)


def _text(content: bytes) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig").replace("\r", "\n")

"""Colour spaces that a file states by ITU-T H.273's codes (CICP), HDR among them, and their conversion to sRGB."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Samples = NDArray[np.uint8 | np.uint16 | np.float16 | np.float32]  # by row, column and channel
Chromaticities = tuple[float, ...]  # x and y of red, green, blue and white

LINEAR, SRGB, PQ, HLG = 8, 13, 16, 18  # transfer functions
_GAMMAS = {4: 2.2, 5: 2.8, LINEAR: 1.0, 17: 2.6}  # video's own curves are shown as sRGB's, as browsers do
D65 = (0.3127, 0.3290)
PRIMARIES: dict[int, Chromaticities] = {
    1: (0.640, 0.330, 0.300, 0.600, 0.150, 0.060, *D65),  # sRGB and BT.709
    4: (0.670, 0.330, 0.210, 0.710, 0.140, 0.080, 0.310, 0.316),  # NTSC of 1953
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *D65),  # BT.2020
    11: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, 0.314, 0.351),  # DCI-P3
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, *D65),  # Display P3
}  # BT.601's lie close to sRGB's, and are taken for them
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])

_WHITE_NITS = 203  # of paper in an HDR picture, by ITU-R BT.2408
_HLG_PEAK_NITS, _HLG_GAMMA = 1000, 1.2  # BT.2100's reference display
_KNEE = 0.5  # of white's light. Tone mapping leaves all that is darker as it is
_SAMPLED_SIDE = 512


@dataclass(frozen=True)
class ColourSpace:
    primaries: Chromaticities = PRIMARIES[1]
    transfer: int = SRGB
    gamma: float | None = None  # in place of `transfer`
    is_full_range: bool = True

    @staticmethod
    def from_codes(primaries: int, transfer: int, is_full_range: bool = True) -> "ColourSpace":
        known = transfer if transfer in (PQ, HLG, *_GAMMAS) else SRGB
        return ColourSpace(PRIMARIES.get(primaries, PRIMARIES[1]), known, None, is_full_range)

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)


def to_convert_from(stated: ColourSpace | None, profile: bytes | None) -> ColourSpace | None:
    """None where the ICC profile will do, or the pixels are sRGB. A profile's curves cannot hold HDR."""
    for space in (stated, _in_profile(profile) if profile else None):
        if space and space.is_hdr:
            return space
    return None if profile or stated == ColourSpace() else stated


def converter(samples: Samples, white: float, space: ColourSpace) -> Callable[[Samples], NDArray[np.uint8]]:
    """A function from any rows of these samples, grey or RGB, to sRGB. `white` is the greatest code."""
    matrix = _to_srgb_matrix(space.primaries)
    codes = np.arange(np.iinfo(samples.dtype.name).max + 1, dtype=np.float32) if samples.dtype.kind == "u" else None
    table = None if codes is None else _linear(codes / white, space)

    def light(rows: Samples) -> Floats:
        linear = (
            _linear(np.nan_to_num(rows.astype(np.float32)), space) if table is None else table.take(rows.astype(int))
        )
        linear = linear.repeat(3, axis=2) if linear.shape[2] == 1 else linear
        if space.transfer == HLG:  # its signal is the scene's light, which a display shows with more contrast
            luminance = linear @ _to_xyz(space.primaries)[1].astype(np.float32)
            linear *= (luminance ** (_HLG_GAMMA - 1) * (_HLG_PEAK_NITS / _WHITE_NITS))[..., None]
        result: Floats = (linear @ matrix.T).clip(0)
        return result

    exposure = peak = 1.0
    if space.is_hdr or table is None:  # floats, too, can be brighter than white
        down, across = (max(1, side // _SAMPLED_SIDE) for side in samples.shape[:2])
        middle, top = np.percentile(_brightest(light(samples[::down, ::across])), (50, 99.9))
        exposure = 1 / max(1.0, float(middle))
        peak = float(top) * exposure

    def convert(rows: Samples) -> NDArray[np.uint8]:
        linear = light(rows) * exposure
        if peak > 1:
            _compress_highlights(linear, peak)
        return np.asarray(_srgb_levels().take((linear.clip(0, 1) * 65535).astype(np.uint16)))

    return convert


def _in_profile(profile: bytes) -> ColourSpace | None:
    """From the `cicp` tag of ICC 4.4."""
    for entry in range(132, min(132 + 12 * int.from_bytes(profile[128:132]), len(profile) - 11), 12):
        name, start, _ = struct.unpack_from(">4sII", profile, entry)
        if name == b"cicp" and start + 12 <= len(profile):
            return ColourSpace.from_codes(profile[start + 8], profile[start + 9])
    return None


def _linear(signal: Floats, space: ColourSpace) -> Floats:
    """Light, where white is 1; but for HLG, the scene's light from 0 to 1."""
    if not space.is_full_range:
        signal = ((signal * 255 - 16) / 219).astype(np.float32)
    signal = signal.clip(0, 1 if space.is_hdr else 1000)
    if gamma := space.gamma or _GAMMAS.get(space.transfer):
        light = signal**gamma
    elif space.transfer == PQ:
        root = signal ** (32 / 2523)
        light = ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305) * (
            10_000 / _WHITE_NITS
        )
    elif space.transfer == HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return light.astype(np.float32)


def _compress_highlights(linear: Floats, peak: float) -> None:
    """Reinhard's curve from the knee up, bringing `peak` to white. All channels are scaled alike, so hues stay."""
    brightest = _brightest(linear).clip(_KNEE)
    excess, most = (brightest - _KNEE) / (1 - _KNEE), (peak - _KNEE) / (1 - _KNEE)
    mapped = _KNEE + (1 - _KNEE) * (excess * (1 + excess / most**2) / (1 + excess)).clip(0, 1)
    linear *= (mapped / brightest)[..., None]


def _brightest(linear: Floats) -> Floats:
    brightest: Floats = np.maximum(np.maximum(linear[..., 0], linear[..., 1]), linear[..., 2])
    return brightest


def _to_xyz(primaries: Chromaticities) -> NDArray[np.float64]:
    x, y = np.reshape(primaries, (4, 2)).T
    columns = np.array([x, y, 1 - x - y])
    matrix: NDArray[np.float64] = columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3] / y[3])
    return matrix


def _to_srgb_matrix(primaries: Chromaticities) -> Floats:
    """White stays white, by Bradford's adaptation."""
    source, target = (_BRADFORD @ _to_xyz(each) for each in (primaries, PRIMARIES[1]))
    return np.linalg.solve(target, source * (target.sum(1) / source.sum(1))[:, None]).astype(np.float32)


@cache
def _srgb_levels() -> NDArray[np.uint8]:
    light = np.linspace(0, 1, 65536)
    levels = 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(levels), np.uint8)

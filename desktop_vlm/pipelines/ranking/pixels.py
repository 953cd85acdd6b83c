"""What can be measured in a picture without a model."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from desktop_vlm.pipelines.ranking.focus import Edges, find_edges
from desktop_vlm.pipelines.ranking.paper import Paper, find_paper

SIDE = 1024  # a picture is judged as a screen shows it: blur that vanishes at this size is not seen

_CLIPPED = 250  # levels, with room for a JPEG's ripple
_SAMPLES = 256  # along each side, for the tones
_LEAST_CONTRAST = 0.25
_CRISP = 40  # levels from one pixel to the next


@dataclass(frozen=True)
class Tones:
    """Levels and shares, all from 0 to 1."""

    mean: float
    highlights: float  # the level of the lightest hundredth, in the lightest channel
    clipped: float  # the share that is at its limit in some channel
    white: float  # the share that is at its limit in all
    is_on_white: bool  # white all round something that is not pale, as in a catalogue


@dataclass(frozen=True)
class Pixels:
    side: int  # the longer one, as measured
    edges: Edges
    tones: Tones
    paper: Paper | None
    is_graphic: bool  # a screenshot, a scan or a drawing, whose white or black is meant


def measure_pixels(image: Image.Image, side: int = SIDE) -> Pixels:
    whole = image = image.convert("RGB") if image.mode != "RGB" else image
    if (scale := side / max(image.size)) < 1:
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        image = image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    grey = np.asarray(image.convert("L"))
    edges, tones, paper = find_edges(grey), _tones(image), find_paper(image)
    is_graphic = edges.contrast >= _LEAST_CONTRAST and _is_graphic(grey, tones)
    if tones.mean < 0.25 and (contrast := _light_print(whole)):
        is_graphic, tones = True, replace(tones, highlights=max(tones.highlights, contrast))
    if is_graphic and paper and not paper.is_alone:  # a pane of a window
        paper = None
    return Pixels(max(image.size), edges, tones, paper, is_graphic)


def _is_graphic(grey: NDArray[np.uint8], tones: Tones) -> bool:
    """Flat areas and crisp marks, with little of the shading and noise that a camera leaves."""
    padded = np.pad(grey, ((0, 1), (0, 1)), mode="edge").astype(np.int16)
    here = padded[:-1:2, :-1]
    steps = np.maximum(np.abs(padded[1::2, :-1] - here), np.abs(padded[:-1:2, 1:] - here))
    is_flat, is_crisp, is_toned = steps == 0, steps >= _CRISP, (here < _CLIPPED) & (here > 255 - _CLIPPED)
    is_drawn = ((is_flat | is_crisp) & is_toned).sum() >= 0.6 * is_toned.sum()
    fringe = tones.clipped - tones.white  # a burnt photo has flat areas too, but around them only some channels clip
    is_sparse = is_flat.mean() >= 0.7 and fringe < 0.03
    is_printed = is_crisp.sum() >= 0.25 * (steps > 2).sum() and (
        (tones.white >= 0.3 and fringe < 0.04) or (tones.white >= 0.6 and fringe < 0.15)
    )
    return bool(is_flat.mean() >= 0.3 and (is_drawn or is_sparse or is_printed))


def _light_print(image: Image.Image) -> float:
    """Its contrast, or 0 if there is none. Small print on a dark screen fades when reduced, so whole rows are read."""
    rows = image.resize((image.width, min(image.height, _SAMPLES // 2)), Image.Resampling.NEAREST)
    steps = np.abs(np.diff(_planes(rows).max(axis=0).astype(np.int16), axis=1))
    return float(steps.max()) / 255 if (steps >= 2 * _CRISP).sum() >= 20 and (steps == 0).mean() >= 0.7 else 0


def _planes(image: Image.Image) -> np.ndarray:
    return np.stack([np.asarray(band) for band in image.split()])


def _tones(image: Image.Image) -> Tones:
    samples = image.resize((_SAMPLES, _SAMPLES), Image.Resampling.NEAREST)
    channels, grey = _planes(samples), np.asarray(samples.convert("L"))
    lightest, is_white = channels.max(axis=0), channels.min(axis=0) >= _CLIPPED
    rim = np.concatenate([is_white[0], is_white[-1], is_white[:, 0], is_white[:, -1]])
    return Tones(
        mean=float(grey.mean()) / 255,
        highlights=float(np.percentile(lightest, 99)) / 255,
        clipped=float((lightest >= _CLIPPED).mean()),
        white=float(is_white.mean()),
        is_on_white=bool(rim.mean() > 0.9 and not is_white.all() and grey[~is_white].mean() < 180),
    )

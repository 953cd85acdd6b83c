"""The scorer's inputs that come of a picture's pixels and patches. They are small enough to keep for each picture."""

from dataclasses import dataclass
from math import log2

import numpy as np

from desktop_vlm.pipelines.embedder import Embedding
from desktop_vlm.pipelines.ranking.masks import SIDES, Bounds
from desktop_vlm.pipelines.ranking.pixels import Pixels
from desktop_vlm.pipelines.ranking.prompts import Prompts
from desktop_vlm.pipelines.ranking.subject import find_subject

EDITION = 3  # of what is stored; raise it with any change to how it is measured

INPUTS = (
    "blur",  # doublings of the width of the sharpest edges, beyond a sharp picture's
    "subject blur",
    "core blur",
    "highlights",  # these three are in halvings from the full range
    "mean",
    "contrast",
    "clipped",  # the square root of the share, as the first lost highlights matter most
    "graphic",  # these three are 0 or 1
    "on white",
    "paper",
    "alone",  # see `Subject`
    "stands out",
    *(f"paper {side}" for side in SIDES),
    *(f"subject {side}" for side in SIDES),
)

_SHARP = 1.4  # pixels across an edge, in a picture of up to `_SMALL` of them. Few lenses keep that up in a larger one.
_SMALL = 640
_ELSEWHERE = 0.02  # the weight of edges outside the subject, so that one without any is not called blurred


@dataclass(frozen=True)
class Measurements:
    inputs: dict[str, float]
    box: Bounds | None  # of the subject


def measure(pixels: Pixels, seen: tuple[Embedding, Prompts] | None = None) -> Measurements:
    """Without what the embedder has `seen`, the only subject that can be found is a page."""
    edges, tones, paper = pixels.edges, pixels.tones, pixels.paper
    sharp = _SHARP * max(1, pixels.side / _SMALL) ** 0.5
    blur = log2(edges.width() / sharp)
    inputs = {
        "blur": blur,
        "subject blur": blur,
        "highlights": _halvings(max(tones.highlights, edges.contrast * pixels.is_graphic)),
        "mean": _halvings(tones.mean),
        "contrast": _halvings(edges.contrast),
        "clipped": tones.clipped**0.5,
        "graphic": float(pixels.is_graphic),
        "on white": float(tones.is_on_white),
        "paper": float(bool(paper)),
        **{f"paper {side}": 1.0 for side in (paper.cut if paper else ())},
    }
    box = None
    if subject := seen and find_subject(seen[0], edges.is_plain, seen[1]):
        inputs["subject blur"] = log2(edges.width(subject.cells + np.float32(_ELSEWHERE)) / sharp)
        inputs["core blur"] = log2(edges.width(subject.core + np.float32(_ELSEWHERE / 10)) / sharp)
        inputs |= {"alone": subject.alone, "stands out": subject.contrast}
        inputs |= {f"subject {side}": share for side, share in subject.contact().items()}
        box = subject.box
    return Measurements({name: round(value, 4) for name, value in inputs.items()}, paper.box if paper else box)


def _halvings(level: float) -> float:
    return -log2(max(level, 1 / 255))

"""Whether two pictures are one, by their pixels. A model cannot tell: it finds all receipts much alike."""

import numpy as np
from PIL import Image

from desktop_vlm.folders.index.alignment import Placement, Pyramid, Size, refine, view
from desktop_vlm.folders.index.vectors import Floats

SIDE = 1280  # or up to twice that, so that the print of a screenshot is seen whole

# Differences are in levels of 255, after a blur of a pixel. Compression spreads them thinly over all edges, and
# different content leaves a peak: one figure changed in a screenshot gives a peak of 20 to 130.
_MOST_PEAK = 60
_MOST_PEAK_TO_USUAL, _ROUNDING = 3.6, 3
_MOST_GAIN = 1.1
_MOST_COLOUR, _COLOUR_SIDE = 16, 16
_LEAST_CORRELATION, _DETAIL_SIDE = 0.8, 192
_LEAST_SIDE = 16


def as_copy(first: Image.Image, second: Image.Image, rough: Placement) -> Placement | None:
    """Where the second lies in the first, if all that both show is the same but for its size and its compression."""
    pyramids = Pyramid(first), Pyramid(second)
    if not (placement := refine(*pyramids, rough, _shared_size(first, second, rough))):
        return None
    size, parts = _shared_size(first, second, placement), (placement.shared, placement.inverse.shared)
    if min(size) < _LEAST_SIDE:
        return None

    def greys(size: Size) -> list[Floats]:
        return [np.asarray(each.view(part, size), np.float32) for each, part in zip(pyramids, parts, strict=True)]

    if not _share_detail(*greys((min(size[0], _DETAIL_SIDE), min(size[1], _DETAIL_SIDE)))):
        return None
    if not _differ_evenly(*greys(size)):
        return None
    one, other = (
        np.asarray(view(image, part, (_COLOUR_SIDE, _COLOUR_SIDE)).convert("YCbCr"), np.int16)[..., 1:]
        for image, part in zip((first, second), parts, strict=True)
    )
    return placement if np.abs(one - other).max() <= _MOST_COLOUR else None


def _shared_size(first: Image.Image, second: Image.Image, placement: Placement) -> Size:
    """In the pixels of whichever has fewer there."""
    sizes = [
        (image.width * (right - left), image.height * (bottom - top))
        for image, (left, top, right, bottom) in ((first, placement.shared), (second, placement.inverse.shared))
    ]
    width, height = (max(1, round(min(sides))) for sides in zip(*sizes, strict=True))
    return width, height


def _share_detail(one: Floats, other: Floats) -> bool:
    """Two blank pages differ little, but have nothing in common either."""
    one, other = _detail(_blurred(one)), _detail(_blurred(other))
    noise = 0.01 * one.size  # of rounding, in which two even gradients would agree
    return bool(
        (one * other).sum() > _LEAST_CORRELATION * np.sqrt(((one**2).sum() + noise) * ((other**2).sum() + noise))
    )


def _differ_evenly(one: Floats, other: Floats) -> bool:
    one, other = _blurred(one - one.mean()), _blurred(other - other.mean())
    other *= np.clip(one.std() / other.std(), 1 / _MOST_GAIN, _MOST_GAIN)
    difference, detail = (one - other)[2:-2, 2:-2], _detail((one + other) / 2)
    sharper = np.clip((difference * detail).sum() / ((detail**2).sum() + 1), -1, 1)  # as filters for resizing differ
    difference = np.abs(difference - sharper * detail)
    at_edges = difference[np.abs(detail) > 2]
    usual = np.percentile(at_edges, 90) if len(at_edges) > 50 else 0
    return bool(difference.max() <= min(_MOST_PEAK, _MOST_PEAK_TO_USUAL * (usual + _ROUNDING)))


def _detail(levels: Floats) -> Floats:
    return levels[2:-2, 2:-2] - _blurred(levels)


def _blurred(levels: Floats) -> Floats:
    """By a Gaussian of one pixel. It loses two at each edge."""
    for _ in range(4):
        levels = levels[1:] + levels[:-1]
        levels = levels[:, 1:] + levels[:, :-1]
    return levels / np.float32(256)

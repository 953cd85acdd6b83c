"""Which of several boxes is meant by "the red car", "the man on the left" or "the cat on the bed"."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate

from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.pipelines.boxes import ScoredBox, area, centre, share_inside
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.pipelines.thing_words import Named, Position, rivals_of
from desktop_vlm.types import Box

# Of the embedder's logits.
_MARGIN = 2.0  # within which two fits count as alike
_WORST_LEAD = -3.5  # over a rival. A white thing in warm light fits brown better by 2

_NEARLY = 0.03  # of the picture's side
_CONTEXT = 0.1  # of a box's size, that is cropped with it on each side

# The least is the most so.
_RANKS: dict[Position, Callable[[Box], float]] = {
    "left": lambda box: centre(box)[0],
    "right": lambda box: -centre(box)[0],
    "top": lambda box: centre(box)[1],
    "bottom": lambda box: -centre(box)[1],
    "middle": lambda box: math.dist(centre(box), (0.5, 0.5)),
    "largest": lambda box: -area(box),
    "smallest": area,
    "front": lambda box: -box.bottom - area(box),
    "back": lambda box: box.bottom + area(box),
}


def by_position(boxes: Sequence[ScoredBox], thing: Named) -> list[ScoredBox]:
    """Of several, "the car on the left" is the leftmost, and "the cars on the left" those in the left half."""
    if not (thing.positions and boxes):
        return list(boxes)
    ranks = [sum(_RANKS[position](box) for position in thing.positions) for box in boxes]
    limit = (min(ranks) + max(ranks)) / 2 if thing.is_plural else min(ranks)
    return [box for box, rank in zip(boxes, ranks, strict=True) if rank <= limit]


def by_landmark(boxes: Sequence[ScoredBox], landmarks: Sequence[Box], side: Position | None) -> list[ScoredBox]:
    """Those that are nearest to a landmark, and on that side of it."""
    gaps = {}
    for box in boxes:
        fitting = [each for each in landmarks if each != box and (not side or _RANKS[side](box) < _RANKS[side](each))]
        if fitting:
            gaps[box] = min(_gap(box, each) for each in fitting)
    return [box for box, gap in gaps.items() if gap <= min(gaps.values()) + _NEARLY]


def by_looks(
    boxes: Sequence[ScoredBox], thing: Named, image: Image.Image, embedder: Embedder, cancel: Cancel
) -> list[ScoredBox]:
    """Best first. There may be none if the description has rivals, as a colour does; otherwise one always fits best."""
    rivals = rivals_of(thing.description)
    if len(boxes) < 2 and not rivals:
        return list(boxes)
    texts = embedder.texts([thing.description, *(rivals or thing.labels)], cancel, may_cut=True)
    logits = embedder.logits(embedder.images([crop(image, box, _CONTEXT) for box in boxes], cancel), texts)
    leads = (logits[:, 0] - logits[:, 1:].max(axis=1)).tolist()
    least = max(min(max(leads), _MARGIN) - _MARGIN, _WORST_LEAD) if rivals else max(leads) - _MARGIN
    best = [box for lead, box in sorted(zip(leads, boxes, strict=True), key=lambda each: -each[0]) if lead >= least]
    # None is surer than one that fits better.
    return list(accumulate(best, lambda last, box: replace(box, confidence=min(box.confidence, last.confidence))))


def widened(box: Box, share: float) -> Box:
    across, down = share * (box.right - box.left), share * (box.bottom - box.top)
    edges = (box.left - across, box.top - down, box.right + across, box.bottom + down)
    return Box(box.label, *(min(max(edge, 0), 1) for edge in edges))


def pixels_of(box: Box, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """At least one."""
    width, height = size
    left, top = min(round(box.left * width), width - 1), min(round(box.top * height), height - 1)
    return left, top, max(round(box.right * width), left + 1), max(round(box.bottom * height), top + 1)


def crop(image: Image.Image, box: Box, context: float = 0) -> Image.Image:
    return image.crop(pixels_of(widened(box, context), image.size))


def _gap(one: Box, other: Box) -> float:
    """Below 0 for boxes that overlap, so that a rider is nearer to a horse than someone who stands by it."""
    across = max(one.left - other.right, other.left - one.right, 0)
    down = max(one.top - other.bottom, other.top - one.bottom, 0)
    return math.hypot(across, down) - 4 * _NEARLY * max(share_inside(one, other), share_inside(other, one))

"""Boxes around things: their geometry, and their places in words."""

from dataclasses import dataclass

from desktop_vlm.language import for_later, tr, translated
from desktop_vlm.types import Box

# By row, then by column.
_PLACES = (
    (for_later("at the top left"), for_later("at the top"), for_later("at the top right")),
    (for_later("on the left"), for_later("in the middle"), for_later("on the right")),
    (for_later("at the bottom left"), for_later("at the bottom"), for_later("at the bottom right")),
)
_ACROSS = (for_later("across the top"), for_later("across the middle"), for_later("across the bottom"))
_SPANNING = 0.8  # of the picture's width or height
_OFF_CENTRE = 0.125  # less than a third's 0.167, since a large thing's centre cannot lie far out


@dataclass(frozen=True)
class ScoredBox(Box):
    confidence: float  # 0 to 1
    page: int = 1
    is_rough: bool = False  # estimated by a model that was not made to find things

    @property
    def place(self) -> str:
        return place_of(self)


def place_of(box: Box) -> str:
    """Such as "at the top left", as whoever looks at the picture has it."""
    column, row = ((at > 0.5 + _OFF_CENTRE) + (at >= 0.5 - _OFF_CENTRE) for at in centre(box))
    if box.right - box.left < _SPANNING:
        return translated(_PLACES[row][column])
    return tr("over most of the picture") if box.bottom - box.top >= _SPANNING else translated(_ACROSS[row])


def centre(box: Box) -> tuple[float, float]:
    return (box.left + box.right) / 2, (box.top + box.bottom) / 2


def area(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)


def shared_area(one: Box, other: Box) -> float:
    width = min(one.right, other.right) - max(one.left, other.left)
    height = min(one.bottom, other.bottom) - max(one.top, other.top)
    return max(width, 0) * max(height, 0)


def overlap(one: Box, other: Box) -> float:
    """Intersection over union."""
    shared = shared_area(one, other)
    return shared and shared / (area(one) + area(other) - shared)


def share_inside(inner: Box, outer: Box) -> float:
    shared = shared_area(inner, outer)
    return shared and shared / area(inner)

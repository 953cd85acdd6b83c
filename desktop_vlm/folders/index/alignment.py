"""Where one picture lies in another that may have been cropped, shifted or resized."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from desktop_vlm.folders.index.files import LAYOUT_SIDE
from desktop_vlm.folders.index.vectors import Floats

Edges = tuple[float, float, float, float]  # left, top, right and bottom, as shares of a picture
Size = tuple[int, int]

_MARGIN = 0.125  # of the second layout at each edge, which is not looked for: the first may lack it
_STEP, _MOST_STEPS = _MARGIN / 3, 9  # from an edge of the first
_SAMPLES = 12
_SIDES = (32, 32, 32, 64, 64, 128, 128, 256, 512, 512)  # of each round of refining
_LEAST_OVERLAP = 0.4
_LEAST_CORRELATION = 0.8  # once the first rounds are done


@dataclass(frozen=True)
class Placement:
    """The second picture's edges, as shares of the first. They may lie outside it."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    @property
    def inverse(self) -> "Placement":
        width, height = self.right - self.left, self.bottom - self.top
        return Placement(-self.left / width, -self.top / height, (1 - self.left) / width, (1 - self.top) / height)

    @property
    def shared(self) -> Edges:
        """The part of the first that both show."""
        return max(0, self.left), max(0, self.top), min(1, self.right), min(1, self.bottom)

    @property
    def share(self) -> float:
        """The area of that part."""
        left, top, right, bottom = self.shared
        return max(0, right - left) * max(0, bottom - top)


def search(first: bytes, second: bytes) -> tuple[float, Placement]:
    """Of two layouts: the best correlation of the second's middle with any window of the first, and where that puts it.

    A window is one resampling of rows and one of columns, so three products of matrices try every pair of them.
    """
    spans, windows, grams, middle = _windows()
    whole, part = (
        np.frombuffer(each, np.uint8).reshape(LAYOUT_SIDE, -1).astype(np.float32) for each in (first, second)
    )
    whole, part = whole - whole.mean(), middle @ part @ middle.T
    part -= part.mean()
    rows, count = windows @ whole, len(spans)
    products = (part.T @ rows).reshape(count, -1) @ windows.reshape(count, -1).T
    sums = rows.sum(axis=1) @ windows.sum(axis=1).T
    squares = (rows.transpose(0, 2, 1) @ rows).reshape(count, -1) @ grams.T
    noise = _SAMPLES**2 * 0.1  # of rounding, which must not pass for a likeness between blank pictures
    fits = products / np.sqrt((np.maximum(squares - sums**2 / _SAMPLES**2, 0) + noise) * ((part**2).sum() + noise))
    down, across = divmod(int(fits.argmax()), count)
    (top, bottom), (left, right) = (
        (start - (margin := (end - start) * _MARGIN / (1 - 2 * _MARGIN)), end + margin)
        for start, end in (spans[down], spans[across])
    )
    return float(fits[down, across]), Placement(left, top, right, bottom)


class Pyramid:
    """A grey picture, and smaller copies from which small views of it are quick to make."""

    def __init__(self, image: Image.Image) -> None:
        self._levels = [image.convert("L")]
        while min(size := self._levels[-1].size) >= 128:
            self._levels.append(self._levels[-1].resize((size[0] // 2, size[1] // 2), Image.Resampling.BOX))

    def view(self, edges: Edges, size: Size) -> Image.Image:
        across, down = 2 * size[0] / (edges[2] - edges[0]), 2 * size[1] / (edges[3] - edges[1])
        enough = [level for level in self._levels if level.width >= across and level.height >= down]
        return view((enough or self._levels[:1])[-1], edges, size)


def view(image: Image.Image, edges: Edges, size: Size) -> Image.Image:
    left, top, right, bottom = edges
    box = left * image.width, top * image.height, right * image.width, bottom * image.height
    return image.resize(size, Image.Resampling.BICUBIC, box)


def refine(first: Pyramid, second: Pyramid, placement: Placement, most: Size) -> Placement | None:
    """To a fraction of a pixel of a view of size `most`, by Lucas and Kanade's method. None if they come apart."""
    for side in _SIDES:
        size = max(4, min(side, most[0])), max(4, min(side, most[1]))
        left, top, right, bottom = placement.shared
        one = np.asarray(first.view(placement.shared, size), np.float32)
        other = np.asarray(second.view(placement.inverse.shared, size), np.float32)
        one, other = one - one.mean(), other - other.mean()
        other *= (one.std() + 1e-3) / (other.std() + 1e-3)
        if side > 64 and (one * other).mean() < _LEAST_CORRELATION * one.var():
            return None
        down, across = np.gradient((one + other) / 2)
        x, y = (np.arange(count, dtype=np.float32) / count + 0.5 / count for count in size)
        # How the view would change if each edge of the shared part moved by that part's whole width or height.
        across, down = across * size[0], down * size[1]
        changes = np.stack([across * (1 - x), down * (1 - y[:, None]), across * x, down * y[:, None]]).reshape(4, -1)
        normal = (changes @ changes.T).astype(np.float64)
        moves = np.linalg.solve(normal + np.eye(4) * (1e-4 * normal.trace() + 1), changes @ (other - one).ravel())
        new_left, new_right = _moved((placement.left, placement.right), left, right, moves[::2])
        new_top, new_bottom = _moved((placement.top, placement.bottom), top, bottom, moves[1::2])
        placement = Placement(new_left, new_top, new_right, new_bottom)
        if placement.share < _LEAST_OVERLAP or placement.inverse.share < _LEAST_OVERLAP:
            return None
    return placement


def _moved(places: tuple[float, float], start: float, end: float, moves: NDArray[np.float64]) -> list[float]:
    return [float(place + (end - place) * moves[0] + (place - start) * moves[1]) for place in places]


@cache
def _windows() -> tuple[list[tuple[float, float]], Floats, Floats, Floats]:
    """Each span of a side, the matrix that resamples it, and that times itself; and the matrix for the middle."""

    def resampling(start: float, end: float) -> Floats:
        step = (end - start) * LAYOUT_SIDE / _SAMPLES
        centres = start * LAYOUT_SIDE + (np.arange(_SAMPLES) + 0.5) * step
        weights = np.maximum(0, 1 - np.abs(np.arange(LAYOUT_SIDE) + 0.5 - centres[:, None]) / step)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)

    steps = range(_MOST_STEPS + 1)
    spans = [(near * _STEP, 1 - far * _STEP) for near in steps for far in steps if (near + far) * _STEP < 0.51]
    windows = np.stack([resampling(*span) for span in spans])
    grams = (windows.transpose(0, 2, 1) @ windows).reshape(len(spans), -1)
    return spans, windows, grams, resampling(_MARGIN, 1 - _MARGIN)

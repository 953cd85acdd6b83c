"""An encoder of pictures of any shape, on a unit that needs static shapes."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from desktop_vlm.backends.faults import loading
from desktop_vlm.backends.protocols import Encoder
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.padding import padding_inputs
from desktop_vlm.graph.weights import Arrays, Floats

PATCH_COUNTS = (1024, 3072)  # the most at low and at automatic detail. Each is compiled, and stored, on its own


class PaddedEncoder:
    """Patches are padded to the next count that has been compiled. A picture with more goes to `open_other`'s encoder.

    `axes` says for each input which of its axes counts patches.
    """

    def __init__(
        self, axes: Mapping[str, int], by_count: Mapping[int, Encoder], open_other: Callable[[], Encoder]
    ) -> None:
        self._axes, self._by_count, self._other = axes, by_count, cache(loading()(open_other))

    def encode(self, inputs: Arrays, cancel: Cancel) -> Floats:
        patches = inputs["pixel_values"].shape[self._axes["pixel_values"]]
        count = min((each for each in self._by_count if each >= patches), default=patches)
        padded = dict(padding_inputs(patches, count))
        for name, array in inputs.items():
            widths = [(0, (count - patches) * (axis == self._axes.get(name))) for axis in range(array.ndim)]
            padded[name] = np.pad(array, widths)
        features = (self._by_count.get(count) or self._other()).encode(padded, cancel)
        return features[: len(features) * patches // count]

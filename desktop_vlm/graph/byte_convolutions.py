"""Convolutions in bytes, written as pairs of quantise and dequantise, which both runtimes fuse.

Activations need fixed ranges. These are calibrated as the graph is built, by taking a drawn picture through the same
layers in NumPy, so that any weights can be quantised and no photographs have to be shipped.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from desktop_vlm.graph import quantise
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.weights import Floats

_LARGEST_BIAS = 2**30  # steps; it is added in 32 bits


@dataclass(frozen=True)
class FeatureMap:
    """[1, channels, height, width] in a graph. Here a value's `width` is its channels."""

    value: Value
    sample: Floats | None = None  # [height, width, channels], for the calibration picture. Without it, all is in f32
    headroom: float = 1  # the range that it is given, over that of its sample
    step: float = 0  # between its 256 levels, once it has been quantised

    def convolved(self, kernel: Floats, bias: Floats, stride: int = 1) -> "FeatureMap":
        """kernel: [outputs, inputs, side, side]. In bytes if this map is."""
        outputs, _, side, _ = kernel.shape
        rows = kernel.transpose(0, 2, 3, 1).reshape(outputs, -1)  # in the order that the runtimes multiply in
        weights = self._in_bytes(rows, bias, side) if self.step else (kernel, bias)
        value = self.value.op("Conv", *weights, strides=[stride] * 2, pads=[side // 2] * 4, width=outputs)
        if self.sample is None:
            return FeatureMap(value)
        windows = _windows(self.sample, side, stride)
        sample = windows.reshape(-1, rows.shape[1]) @ rows.T + bias
        return FeatureMap(value, sample.reshape(*windows.shape[:2], outputs), self.headroom)

    def max_pooled(self, side: int, stride: int) -> "FeatureMap":
        value = self.value.op("MaxPool", kernel_shape=[side] * 2, strides=[stride] * 2, pads=[side // 2] * 4)
        sample = None if self.sample is None else _windows(self.sample, side, stride).max(axis=(2, 3))
        return FeatureMap(value, sample, self.headroom)

    def relu(self) -> "FeatureMap":
        sample = None if self.sample is None else self.sample.clip(0)
        return FeatureMap(self.value.op("Relu"), sample, self.headroom)._quantised()

    def __add__(self, other: "FeatureMap") -> "FeatureMap":
        sample = None if self.sample is None or other.sample is None else self.sample + other.sample
        return FeatureMap(self._quantised().value + other._quantised().value, sample, self.headroom)

    def _quantised(self) -> "FeatureMap":
        if self.sample is None or self.step:
            return self
        low, high = min(float(self.sample.min()), 0), max(float(self.sample.max()), 1e-6)
        step = np.array(self.headroom * (high - low) / 255, np.float32)
        zero = np.array(round(255 * low / (low - high)), np.uint8)
        value = self.value.op("QuantizeLinear", step, zero).op("DequantizeLinear", step, zero)
        return replace(self, value=value, step=float(step))

    def _in_bytes(self, rows: Floats, bias: Floats, side: int) -> tuple[Value, ...]:
        codes, scales = quantise.by_row(rows)
        scales = np.maximum(scales, np.abs(bias) / np.float32(self.step * _LARGEST_BIAS))  # of a dead channel
        steps = scales * np.float32(self.step)
        kernel = codes.reshape(len(rows), side, side, -1).transpose(0, 3, 1, 2)
        return tuple(
            self.value.graph.constant(whole).op("DequantizeLinear", scale, np.zeros(len(rows), whole.dtype), axis=0)
            for whole, scale in ((kernel, scales), (np.rint(bias / steps).astype(np.int32), steps))
        )


def calibration_picture(side: int = 256) -> NDArray[np.uint8]:
    """[side, side, 3]. Discs of all sizes over one another ("dead leaves") have a photo's statistics."""
    random = np.random.RandomState(0)  # the legacy generator, whose stream is the same in every NumPy
    picture, (rows, columns) = np.zeros((side, side, 3), np.uint8), np.ogrid[:side, :side]
    for radius in side / 3 / np.sqrt(np.arange(1, 1000)):
        row, column = random.uniform(0, side, 2)
        colour = random.uniform(0, 0.6) + random.uniform(0, 0.4, 3)
        picture[(rows - row) ** 2 + (columns - column) ** 2 < radius**2] = 255 * colour
    return picture


def _windows(sample: Floats, side: int, stride: int) -> Floats:
    """[height, width, side, side, channels]."""
    padded = np.pad(sample, [(side // 2, side // 2)] * 2 + [(0, 0)])
    windows: Floats = sliding_window_view(padded, (side, side), axis=(0, 1))
    return windows[::stride, ::stride].transpose(0, 1, 3, 4, 2)

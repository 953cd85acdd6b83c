"""Running compiled OpenVINO models."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.backends.faults import running
from desktop_vlm.backends.feeds import CachePosition
from desktop_vlm.backends.ov.runtime import ov
from desktop_vlm.backends.protocols import NOTHING, ExtraInputs, Port
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Arrays, Floats

# An input or output also answers to the names of whatever was fused into it. These are the ones that are meant.
_MEANT = ("logits", "present.", "image_features", "past_key_values.", "input", "pixel_", "attention_mask", "position")


class OvProgram:
    def __init__(self, compiled: Any, name: str) -> None:
        self._request = compiled.create_infer_request()
        self.name = name
        self.inputs = {_name(port): _port(port) for port in self._request.model_inputs}
        self.outputs = [_name(port) for port in self._request.model_outputs]

    def run(self, feeds: Arrays, cancel: Cancel) -> dict[str, NDArray[Any]]:
        run(self._request, dict(feeds), cancel)
        return {name: self._request.get_output_tensor(index).data.copy() for index, name in enumerate(self.outputs)}

    def cut_state(self, length: int) -> None:
        cut_state(self._request, length)


def _name(port: Any) -> str:
    own = port.node.friendly_name
    return str(min(port.names, key=lambda name: (not name.startswith(_MEANT), name != own, name), default=own))


def _port(port: Any) -> Port:
    shape = tuple(size.get_length() if size.is_static else 0 for size in port.partial_shape)
    return Port(shape, port.element_type.to_dtype())


def run(request: Any, inputs: Mapping[str, object], cancel: Cancel) -> None:
    cancel.check()
    request.start_async(inputs)
    try:
        with cancel.interrupting(request.cancel):
            request.wait()
    except Exception:
        request.cancel()
        with contextlib.suppress(Exception):
            request.wait()  # a request that is still running cannot be used again
        cancel.check()
        raise


def cut_state(request: Any, length: int) -> None:
    """Keep the first `length` positions of each layer's cache."""
    if length == 0:
        request.reset_state()
        return
    for state in request.query_state():
        whole = state.state
        end = [*whole.shape]
        end[2] = length
        kept = ov.Tensor(whole.element_type, end)
        ov.Tensor(whole, [0] * 4, end).copy_to(kept)
        state.state = kept


class StatefulDecoder:
    """The cache is the request's state. Rewinds and reorders are put off until the next `extend`."""

    def __init__(self, compiled: Any, position: CachePosition) -> None:
        self._request, self._position = compiled.create_infer_request(), position
        self._inputs = {name for port in self._request.model_inputs for name in port.names}
        self._rows = np.arange(0, dtype=np.int32)  # for each sequence, its row in the state
        self._stored: int | None = 0  # positions in the state; None after a run that did not end
        self.length = 0

    @running()
    def extend(self, embeddings: Floats, cancel: Cancel, extra_inputs: ExtraInputs = NOTHING) -> Floats:
        cancel.check()
        batch, new, _ = embeddings.shape
        start, unmoved = self.length, np.arange(batch, dtype=np.int32)
        if not start or start != self._stored:
            cut_state(self._request, start)
        offered = {"embeddings": embeddings, "beam_idx": self._rows if start else unmoved, **extra_inputs.inputs}
        offered |= self._position.inputs(start, new, start + new)
        inputs = {name: array for name, array in offered.items() if name in self._inputs}
        # A run that is cut short leaves the layers' states at odds, and all is lost. One step is worth waiting for.
        self.length, self._stored = 0, None
        run(self._request, inputs, cancel if new > 1 else Cancel())
        logits: Floats = self._request.get_output_tensor(0).data.copy()
        self.length = self._stored = start + new
        self._rows = unmoved
        return logits[:, 0]

    def rewind(self, length: int) -> None:
        self.length = min(self.length, length)

    def reorder(self, rows: Sequence[int]) -> None:
        if self.length:
            self._rows = self._rows[list(rows)]

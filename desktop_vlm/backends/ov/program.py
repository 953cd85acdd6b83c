"""An exported graph, ONNX or OpenVINO's own, on OpenVINO."""

from typing import Any

from numpy.typing import NDArray

from desktop_vlm.backends.ov.requests import cut_state, run
from desktop_vlm.backends.protocols import Port
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Arrays

# An input or output also answers to the names of whatever was fused into it. These are the ones that are meant.
_MEANT = ("logits", "present.", "image_features", "past_key_values.", "input", "pixel_", "attention_mask", "position")


class OvProgram:
    def __init__(self, compiled: Any, name: str) -> None:
        self._request = compiled.create_infer_request()
        self.name = name
        self.inputs = {_name(port): _port(port) for port in compiled.inputs}
        self.outputs = [_name(port) for port in compiled.outputs]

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

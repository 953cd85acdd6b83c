"""The devices by name, and the graphs that each wants. Importing this loads no runtime."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import cast

from desktop_vlm.backends.protocols import Backend
from desktop_vlm.graph.target import Target


@dataclass(frozen=True)
class Device:
    name: str
    label: str
    module: str  # its `Backend`
    precisions: Mapping[str, tuple[Target, Target]]  # encoder and decoder; the first is the default

    def backend(self) -> Backend:
        return cast(Backend, import_module(f"desktop_vlm.backends.{self.module}"))


_F32 = Target("cpu-f32", "float", "float")
_INT8 = Target("cpu-int8", "dynamic8", "dynamic8")
_INT8_ENCODER = Target("cpu-int8", "dynamic8", "blocks8")

CPU = Device(
    "cpu",
    "CPU",
    "ort.backend",
    {
        "int8": (_INT8_ENCODER, _INT8),
        "f32": (_F32, _F32),
        # A 4-bit encoder is both slower and worse than an 8-bit one.
        "int4": (_INT8_ENCODER, Target("cpu-int4", "blocks4", "dynamic8")),
    },
)

DEVICES = {device.name: device for device in (CPU,)}

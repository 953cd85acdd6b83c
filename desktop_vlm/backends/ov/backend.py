"""The `Backend` for OpenVINO. Its units are CPU, GPU and NPU."""

import contextlib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.backends import padded, system
from desktop_vlm.backends.exported import ExportedEncoder
from desktop_vlm.backends.faults import loading, running
from desktop_vlm.backends.ov.runtime import ov, passes
from desktop_vlm.backends.protocols import (
    NOTHING,
    CachePosition,
    Decoder,
    Encoder,
    ExtraInputs,
    Hardware,
    Port,
    Program,
)
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import DeviceError
from desktop_vlm.graph.builder import GRAPH_FILE, NEEDS_F32
from desktop_vlm.graph.target import Target
from desktop_vlm.graph.weights import Arrays, Floats
from desktop_vlm.language import tr

# An input or output also answers to the names of whatever was fused into it. These are the ones that are meant.
_MEANT = ("logits", "present.", "image_features", "past_key_values.", "input", "pixel_", "attention_mask", "position")


class OvProgram:
    def __init__(self, compiled: Any, name: str) -> None:
        self._request = compiled.create_infer_request()
        self.name = name
        self.inputs = {_name(port): _port(port) for port in self._request.model_inputs}
        self.outputs = [_name(port) for port in self._request.model_outputs]

    def run(self, feeds: Arrays, cancel: Cancel) -> dict[str, NDArray[Any]]:
        return self._run_on(self._request, feeds, cancel)

    def _run_on(self, request: Any, feeds: Arrays, cancel: Cancel) -> dict[str, NDArray[Any]]:
        _run(request, dict(feeds), cancel)
        return {name: request.get_output_tensor(index).data.copy() for index, name in enumerate(self.outputs)}

    def cut_state(self, length: int) -> None:
        _cut_state(self._request, length)


class ParallelProgram(OvProgram):
    """A request runs one input at a time, so each run takes an idle one, or makes another."""

    def __init__(self, compiled: Any, name: str) -> None:
        super().__init__(compiled, name)
        self._compiled, self._idle = compiled, [self._request]

    def run(self, feeds: Arrays, cancel: Cancel) -> dict[str, NDArray[Any]]:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self._compiled.create_infer_request()
        try:
            return self._run_on(request, feeds, cancel)
        finally:
            self._idle.append(request)


def _name(port: Any) -> str:
    own = port.node.friendly_name
    return str(min(port.names, key=lambda name: (not name.startswith(_MEANT), name != own, name), default=own))


def _port(port: Any) -> Port:
    shape = tuple(size.get_length() if size.is_static else 0 for size in port.partial_shape)
    return Port(shape, port.element_type.to_dtype())


def _run(request: Any, inputs: Mapping[str, object], cancel: Cancel) -> None:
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


def _cut_state(request: Any, length: int) -> None:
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
            _cut_state(self._request, start)
        offered = {"embeddings": embeddings, "beam_idx": self._rows if start else unmoved, **extra_inputs.inputs}
        offered |= self._position.inputs(start, new, start + new)
        inputs = {name: array for name, array in offered.items() if name in self._inputs}
        # A run that is cut short leaves the layers' states at odds, and all is lost. One step is worth waiting for.
        self.length, self._stored = 0, None
        _run(self._request, inputs, cancel if new > 1 else Cancel())
        logits: Floats = self._request.get_tensor("logits").data.copy()
        for name in extra_inputs.carried.keys() - self._inputs:
            extra_inputs.carried[name][...] = self._request.get_tensor(name).data
        self.length = self._stored = start + new
        self._rows = unmoved
        return logits[:, 0]

    def rewind(self, length: int) -> None:
        self.length = min(self.length, length)

    def reorder(self, rows: Sequence[int]) -> None:
        if self.length:
            self._rows = self._rows[list(rows)]


def probe(unit: str) -> Hardware:
    name = str(_core().get_property(_device(unit), "FULL_DEVICE_NAME")).strip()
    return Hardware(name, unit != "CPU" and system.is_software_renderer(name))


@loading()
def open_encoder(unit: str, folder: Path, target: Target, compiled: Path | None) -> Encoder:
    def opened(model: Any, unit: str, compiled: Path | None) -> Encoder:
        return ExportedEncoder(OvProgram(_compile(model, unit, target.linear == "float", compiled), folder.name))

    model = _core().read_model(folder / GRAPH_FILE)
    if not (target.padded and model.is_dynamic()):
        return opened(model, unit, compiled)
    shapes = {_name(port): _port(port).shape for port in model.inputs}
    by_count = {}
    for count in padded.PATCH_COUNTS:  # all now, since only what is compiled while opening is kept
        static = model.clone()
        static.reshape({name: [size or count for size in shape] for name, shape in shapes.items()})
        by_count[count] = opened(static, unit, compiled)
    axes = {name: shape.index(0) for name, shape in shapes.items() if 0 in shape}
    return padded.PaddedEncoder(axes, by_count, lambda: opened(model, "CPU", None))


@loading()
def open_decoder(unit: str, folder: Path, target: Target, compiled: Path | None) -> Decoder:
    model = _core().read_model(folder / GRAPH_FILE)
    pasts = [name for port in model.inputs for name in port.names if name.startswith("past.")]
    _make_stateful(model, pasts)
    facts = {name: fact.astype(str) for name, fact in model.get_rt_info(["framework"]).astype(dict).items()}
    return StatefulDecoder(_compile(model, unit, target.linear == "float", compiled), CachePosition.of(facts))


@loading()
def open_program(unit: str, file: Path, exact: bool, compiled: Path | None) -> Program:
    model = _core().read_model(file)
    # Compiling for the CPU is quick, and keeping the result would store the weights twice.
    return OvProgram(_compile(model, unit, exact, None if unit == "CPU" else compiled), file.name)


@loading()
def open_specialist(unit: str, folder: Path, target: Target, is_parallel: bool, compiled: Path | None) -> Program:
    model = _core().read_model(folder / GRAPH_FILE)
    if unit != "CPU":
        return ParallelProgram(_compile(model, unit, True, compiled), folder.name)
    # Inputs come in ever new shapes, and the kernels that it would keep for each add up to hundreds of megabytes.
    streams, exact = system.cores() if is_parallel else 1, target.linear == "float"
    return ParallelProgram(
        _compile(model, unit, exact, None, NUM_STREAMS=streams, CPU_RUNTIME_CACHE_CAPACITY=0), folder.name
    )


def _make_stateful(model: Any, pasts: list[str]) -> None:
    """Turn each past and its present into a state that starts empty, with a row for each sequence."""
    manager = passes.Manager()
    manager.register_pass(passes.MakeStateful({name: name.replace("past", "present") for name in pasts}))
    manager.run_passes(model)
    ops = ov.opset13
    batch = ops.shape_of(model.input("beam_idx"))
    for node in model.get_ops():
        if node.get_type_name() == "ReadValue":
            _, heads, _, size = (dimension.min_length for dimension in node.get_output_partial_shape(0))
            shape = ops.concat([batch, ops.constant([heads, 0, size], ov.Type.i64)], axis=0)
            node.set_arguments([ops.broadcast(ops.constant(0.0, ov.Type.f32), shape)])
    model.validate_nodes_and_infer_types()


def _compile(model: Any, unit: str, exact: bool, compiled: Path | None, **more: object) -> Any:
    kept = {"CACHE_DIR": str(compiled)} if compiled else {}
    settings = _settings(unit, exact, model.has_rt_info(["framework", NEEDS_F32]))
    return _core().compile_model(model, _device(unit), settings | kept | more)


def _settings(unit: str, exact: bool, needs_f32: bool) -> dict[str, object]:
    settings: dict[str, object] = {"PERFORMANCE_HINT": "LATENCY"}
    if unit == "CPU" and (threads := system.given_threads()):  # otherwise it has its own rule for hybrid processors
        settings.update(INFERENCE_NUM_THREADS=threads, ENABLE_CPU_PINNING=False)
    if exact or needs_f32 or unit == "CPU":
        # Left alone, a CPU computes in bf16 if it can, which is eight times coarser than f16, and on Arm in f16.
        # A GPU computes in f16, whatever types the graph has.
        settings.update(INFERENCE_PRECISION_HINT="f32")
    if exact or (needs_f32 and unit != "CPU"):
        settings.update(KV_CACHE_PRECISION="f32", DYNAMIC_QUANTIZATION_GROUP_SIZE=0)  # or both would be quantised
    elif unit != "NPU":
        settings.update(KV_CACHE_PRECISION="f16")  # in 8 bits, each rewind would round it again
    return settings


@cache
def _core() -> Any:
    return ov.Core()


def _device(unit: str) -> str:
    """Of several GPUs, a discrete one."""
    found: list[str] = [name for name in _core().available_devices if name.partition(".")[0] == unit]
    if not found:
        raise DeviceError(
            tr("OpenVINO finds no Intel {unit}", unit=unit)
            if unit != "CPU"
            else tr("OpenVINO does not support this CPU")
        )
    if len(found) > 1:
        found.sort(key=lambda name: "DISCRETE" not in str(_core().get_property(name, "DEVICE_TYPE")).upper())
    return found[0]

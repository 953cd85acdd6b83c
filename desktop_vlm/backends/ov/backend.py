"""The `Backend` for OpenVINO. Its units are CPU, GPU and NPU."""

from functools import cache
from pathlib import Path
from typing import Any

from desktop_vlm.backends import system
from desktop_vlm.backends.exported import ExportedEncoder
from desktop_vlm.backends.faults import loading
from desktop_vlm.backends.feeds import CachePosition
from desktop_vlm.backends.ov.requests import OvProgram, StatefulDecoder
from desktop_vlm.backends.ov.runtime import ov, passes
from desktop_vlm.backends.protocols import Decoder, Encoder, Hardware, Program
from desktop_vlm.errors import DeviceError
from desktop_vlm.graph.builder import GRAPH_FILE
from desktop_vlm.graph.target import Target
from desktop_vlm.language import tr


def probe(unit: str) -> Hardware:
    name = str(_core().get_property(_device(unit), "FULL_DEVICE_NAME")).strip()
    return Hardware(name, unit != "CPU" and system.is_software_renderer(name))


@loading()
def open_encoder(unit: str, folder: Path, target: Target, compiled: Path | None) -> Encoder:
    model = _compile(_core().read_model(folder / GRAPH_FILE), unit, target.linear == "float", compiled)
    return ExportedEncoder(OvProgram(model, folder.name))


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


def _compile(model: Any, unit: str, exact: bool, compiled: Path | None) -> Any:
    kept = {"CACHE_DIR": str(compiled)} if compiled else {}
    return _core().compile_model(model, _device(unit), _settings(unit, exact) | kept)


def _settings(unit: str, exact: bool) -> dict[str, object]:
    settings: dict[str, object] = {"PERFORMANCE_HINT": "LATENCY"}
    if exact or unit == "CPU":
        # Left alone, a CPU computes in bf16 if it can, which is eight times coarser than f16, and on Arm in f16.
        settings.update(INFERENCE_PRECISION_HINT="f32")
    if exact:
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

"""The devices by name, and the graphs that each wants. Importing this loads no runtime."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import cast

from desktop_vlm import kernels, paths
from desktop_vlm.backends import cores
from desktop_vlm.backends.faults import starting
from desktop_vlm.backends.protocols import Backend, Decoder, Encoder, Hardware, Program
from desktop_vlm.errors import DeviceError
from desktop_vlm.graph.target import Target
from desktop_vlm.language import Notice, for_later, tr

_READS = {"ort": (".onnx",), "ov": (".onnx", ".xml")}  # the kinds of exported graph that each runtime takes


@dataclass(frozen=True)
class Site:
    """Where one graph runs, and in what form."""

    runtime: str  # a package here with a `backend` module
    unit: str
    target: Target

    @starting()
    def probe(self) -> Hardware:
        """Done before any graph is opened, by the process that will run it."""
        cores.forbid_throttling()
        return self._backend().probe(self.unit)

    @property
    def keeps_compiled(self) -> bool:
        """Whether its runtime can store what it compiles."""
        return self.runtime == "ov"

    def open_encoder(self, folder: Path, compiled: Path | None = None) -> Encoder:
        return self._backend().open_encoder(self.unit, folder, self.target, compiled)

    def open_decoder(self, folder: Path, compiled: Path | None = None) -> Decoder:
        return self._backend().open_decoder(self.unit, folder, self.target, compiled)

    def open_program(self, file: Path, exact: bool, compiled: Path | None = None) -> Program:
        return self._backend().open_program(self.unit, file, exact, compiled)

    def open_specialist(self, folder: Path, is_parallel: bool, compiled: Path | None = None) -> Program:
        return self._backend().open_specialist(self.unit, folder, self.target, is_parallel, compiled)

    def _backend(self) -> Backend:
        # A unit's own build of its runtime, which would clash with the usual one if both were in one environment.
        own = str(paths.packages(self.unit))
        sys.path.insert(0, own)
        try:
            return cast(Backend, import_module(f"desktop_vlm.backends.{self.runtime}.backend"))
        except ModuleNotFoundError as error:
            raise DeviceError(tr("the package {name} is not installed", name=error.name)) from error
        finally:
            sys.path.remove(own)


@dataclass(frozen=True)
class Device:
    name: str
    label: str
    precisions: Mapping[str, tuple[Site, Site]]  # encoder and decoder; the first is the default
    remedy: Notice
    accelerator: bool = True

    @property
    def cure(self) -> str:
        """What to do when it cannot work."""
        return Notice(self.remedy.code, {"packages": str(paths.packages(self.name))})

    def precision(self, asked: str) -> str | None:
        """What `asked` means here, if it runs at all."""
        return next(iter(self.precisions)) if asked == "auto" else asked if asked in self.precisions else None

    def memory_factor(self, precision: str) -> float:
        """By which it needs more than other devices do. A step's own session holds the decoder's weights again."""
        return 1.6 if self.precisions[precision][1].target.static_step else 1

    def runs_exports(self, suffix: str) -> bool:
        """Their shapes are not static, as a unit that takes only the encoder needs."""
        encoder, decoder = next(iter(self.precisions.values()))
        return encoder.unit == decoder.unit and suffix in _READS[decoder.runtime]

    @property
    def host(self) -> "Device":
        """The CPU of the runtime that its decoder is on."""
        runtime = self.site_for_export("decoder").runtime
        hosts = (device for device in DEVICES.values() if not device.accelerator)
        return next(host for host in hosts if host.site_for_export("decoder").runtime == runtime)

    def site_for_export(self, part: str) -> Site:
        """Looking tokens up is left to the same runtime's CPU, which saves a GPU the table."""
        return next(iter((self.host if part == "embed" else self).precisions.values()))[1]

    def site_for_graph(self, suffix: str) -> Site:
        """For one exported graph. OpenVINO's own format goes to its CPU, where this device's runtime cannot read it."""
        sites = (next(iter(device.precisions.values()))[0] for device in (self, DEVICES["openvino"]))
        return next(site for site in sites if suffix in _READS[site.runtime])

    def probe(self) -> Hardware:
        return next(iter(self.precisions.values()))[0].probe()


def _on(runtime: str, unit: str, **precisions: tuple[Target, Target]) -> dict[str, tuple[Site, Site]]:
    return {
        name: (Site(runtime, unit, first), Site(runtime, unit, second)) for name, (first, second) in precisions.items()
    }


# `int4` is for the decoder alone. A 4-bit encoder is worse and no faster, as it is bound by arithmetic, not memory.
_CPU_F32 = Target("cpu-f32", "float", "float", flexible=True)
_CPU_INT8 = Target("cpu-int8", "rows8", "rows8", flexible=True)
_CPU_INT8_ENCODER = Target("cpu-int8", "dynamic8", "blocks8", opset=21, byte_stack=True)
_CPU_INT4 = Target("cpu-int4", "blocks4", "rows8", flexible=True)
_OWN_INT8 = Target("cpu-own-int8", "runs8", "runs8", flexible=True)
_OWN_INT8_ENCODER = replace(_OWN_INT8, delicate_linear="blocks8")
_OWN_INT4 = replace(_OWN_INT8, name="cpu-own-int4", linear="runs4")

_CUDA_F16 = Target("cuda-f16", "float", "float", half=True)
_CUDA_INT4 = replace(_CUDA_F16, name="cuda-int4", linear="blocks4")

# DirectML's ScatterND stops at opset 17.
_DIRECTML_F16 = Target("directml-f16", "float", "float", "fixed", half=True, opset=17, static_step=True)
_DIRECTML_INT4 = replace(_DIRECTML_F16, name="directml-int4", linear="blocks4")

# WebGPU's fused attention is wrong by several per cent on Mesa's software driver, the one that it can be tested on.
_WEBGPU_F16 = replace(_DIRECTML_F16, name="webgpu-f16", fused_attention=False, static_step=False)
_WEBGPU_F32 = replace(_WEBGPU_F16, name="webgpu-f32", half=False)
_WEBGPU_INT4 = replace(_WEBGPU_F16, name="webgpu-int4", linear="blocks4")

# Opset 23 brings `Attention`, which OpenVINO fuses with its cache.
_OV_F32 = Target("openvino-f32", "float", "float", "growing", opset=23)
_OV_F16 = Target("openvino-f16", "stored16", "stored16", "growing", opset=23)
_OV_INT8 = Target("openvino-int8", "blocks8", "blocks8", "growing", opset=23)
_OV_INT4 = replace(_OV_INT8, name="openvino-int4", linear="blocks4")
_OV_NPU = replace(_OV_F16, name="openvino-padded-f16", padded=True)


def cpu_precisions(has_kernels: bool) -> dict[str, tuple[Site, Site]]:
    """With our own operators, or with the runtime's alone."""
    encoder, int8, int4 = (
        (_OWN_INT8_ENCODER, _OWN_INT8, _OWN_INT4) if has_kernels else (_CPU_INT8_ENCODER, _CPU_INT8, _CPU_INT4)
    )
    return _on("ort", "cpu", int8=(encoder, int8), f32=(_CPU_F32, _CPU_F32), int4=(encoder, int4))


CPU = Device(
    "cpu",
    "CPU",
    cpu_precisions(kernels.are_chosen()),
    for_later("Close other programs or choose a smaller model; if that does not help, install Desktop VLM again."),
    accelerator=False,
)

DEVICES = {
    device.name: device
    for device in (
        CPU,
        Device(
            "cuda",
            "GPU (CUDA)",
            _on("ort", "cuda", f16=(_CUDA_F16, _CUDA_F16), int4=(_CUDA_F16, _CUDA_INT4)),
            for_later(
                "It needs an NVIDIA GPU, a current driver, and "
                '`pip install --upgrade --target "{packages}" "onnxruntime-gpu[cuda,cudnn]"`.',
                packages="",  # `cure` fills it in
            ),
        ),
        Device(
            "directml",
            "GPU (DirectML)",
            _on("ort", "directml", f16=(_DIRECTML_F16, _DIRECTML_F16), int4=(_DIRECTML_F16, _DIRECTML_INT4)),
            for_later(
                "It needs Windows, a current graphics driver, and onnxruntime-windowsml in place of onnxruntime."
            ),
        ),
        Device(
            "webgpu",
            "GPU (WebGPU)",
            _on(
                "ort",
                "webgpu",
                f16=(_WEBGPU_F16, _WEBGPU_F16),
                f32=(_WEBGPU_F32, _WEBGPU_F32),
                int4=(_WEBGPU_F16, _WEBGPU_INT4),
            ),
            for_later("It needs a current Vulkan, Metal or DirectX 12 driver, and the package onnxruntime-ep-webgpu."),
        ),
        Device(
            "openvino",
            "CPU (OpenVINO)",
            _on(
                "ov",
                "CPU",
                int8=(_OV_INT8, _OV_INT8),
                f32=(_OV_F32, _OV_F32),
                f16=(_OV_F16, _OV_F16),
                int4=(_OV_INT8, _OV_INT4),
            ),
            for_later("Close other programs; if that does not help, run `pip install --upgrade openvino`."),
            accelerator=False,
        ),
        Device(
            "openvino:gpu",
            "GPU (OpenVINO)",
            _on("ov", "GPU", int8=(_OV_F16, _OV_INT8), f16=(_OV_F16, _OV_F16), int4=(_OV_F16, _OV_INT4)),
            for_later("It needs Intel graphics with a current driver (on Linux, intel-opencl-icd)."),
        ),
        Device(
            "openvino:npu",
            "NPU (OpenVINO)",
            # An NPU needs static shapes, which only the encoder can be given.
            {name: (Site("ov", "NPU", _OV_NPU), CPU.precisions[name][1]) for name in ("int8", "int4")},
            for_later("It needs an Intel Core Ultra with a current NPU driver."),
        ),
    )
}

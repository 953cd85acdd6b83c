"""ONNX Runtime's execution providers: how to tell that each is there, and what its session needs."""

import ctypes
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from desktop_vlm.backends import cores, system
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.backends.protocols import Hardware
from desktop_vlm.errors import DeviceError
from desktop_vlm.language import tr

Choice = list[tuple[str, dict[str, str]]] | None  # `InferenceSession`'s providers; None if the options hold them

_CUDA, _DIRECTML, _WEBGPU = "CUDAExecutionProvider", "DmlExecutionProvider", "WebGpuExecutionProvider"


@dataclass(frozen=True)
class Provider:
    name: str
    memory: str  # its name in an IO binding
    probe: Callable[[], Hardware]
    configure: Callable[[Any], Choice]  # may change the session's options

    def for_decoder(self, dimensions: Mapping[str, int]) -> "Provider":
        """With these of the graph's dimensions fixed, by name."""

        def configure(options: Any) -> Choice:
            choice = self.configure(options)
            if self.memory == "cpu":
                options.intra_op_num_threads = cores.threads(for_steps=True)
            for name, size in dimensions.items():
                options.add_free_dimension_override_by_name(name, size)
            return choice

        return replace(self, configure=configure)


def _configure_cpu(options: Any) -> Choice:
    options.intra_op_num_threads = cores.threads(for_steps=False)  # left to choose, it also pins them
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or threads spin on between runs
    options.enable_mem_pattern = False  # its one block for a whole run comes on top of what the first run took
    return [("CPUExecutionProvider", {})]


def _configure_gpu(options: Any) -> None:
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")  # an operator it lacks is an error


def _probe_cuda() -> Hardware:
    _require(_CUDA, "CUDA")
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise DeviceError(tr("NVIDIA's driver is not installed")) from None
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0) or driver.cuDeviceGetName(name, 256, device):
        raise DeviceError(tr("NVIDIA's driver finds no GPU"))
    return Hardware(name.value.decode(errors="replace"))


def _configure_cuda(options: Any) -> Choice:
    _configure_gpu(options)
    ort.preload_dlls()  # CUDA and cuDNN, from pip's packages
    return [(_CUDA, {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"})]


def _probe_directml() -> Hardware:
    if sys.platform != "win32":
        raise DeviceError(tr("DirectML exists only on Windows"))
    _require(_DIRECTML, "DirectML")
    return _describe(_best_gpu(_DIRECTML, tr("there is no GPU with a DirectX 12 driver")))


def _configure_directml(options: Any) -> Choice:
    _configure_gpu(options)
    options.enable_mem_pattern = False
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    # Without the preference a laptop's weaker GPU is taken. The filter leaves out Windows' software renderer.
    return [(_DIRECTML, {"performance_preference": "high_performance", "device_filter": "gpu"})]


@cache
def _webgpu() -> Any:
    try:
        import onnxruntime_ep_webgpu as plug_in
    except ImportError:
        raise DeviceError(tr("the WebGPU plug-in is not installed")) from None
    ort.register_execution_provider_library("webgpu", plug_in.get_library_path())
    return _best_gpu(_WEBGPU, tr("WebGPU finds no GPU"))


def _probe_webgpu() -> Hardware:
    """The plug-in lists a GPU whether or not that has a driver, and finds out only when a session starts."""
    hardware = _describe(_webgpu())
    from onnx import parser

    graph = parser.parse_model(
        '<ir_version: 10, opset_import: ["": 17]> probe (float[1] x) => (float[1] y) { y = Neg(x) }'
    )
    options = ort.SessionOptions()
    _configure_webgpu(options)
    try:
        ort.InferenceSession(graph.SerializeToString(), options, enable_fallback=0)
    except Exception as error:
        raise DeviceError(tr("WebGPU finds no graphics driver that it can use")) from error
    return hardware


def _configure_webgpu(options: Any) -> Choice:
    _configure_gpu(options)
    options.add_provider_for_devices([_webgpu()], {"powerPreference": "high-performance", "enableInt64": "1"})
    return None


def _require(provider: str, title: str) -> None:
    if provider not in ort.get_available_providers():
        raise DeviceError(tr("the ONNX Runtime that is installed has no {title}", title=title))


def _best_gpu(provider: str, otherwise: str) -> Any:
    def rank(entry: Any) -> tuple[bool, int]:
        return _describe(entry).software, int(entry.device.metadata.get("DxgiHighPerformanceIndex", 0))

    found = [entry for entry in ort.get_ep_devices() if entry.ep_name == provider and entry.device.type.name != "NPU"]
    if not found:
        raise DeviceError(otherwise)
    return min(found, key=rank)


def _describe(entry: Any) -> Hardware:
    device = entry.device
    if device.type.name != "GPU":
        return Hardware(tr("a software renderer"), software=True)
    name = device.metadata.get("Description") or f"{device.vendor} GPU".strip()
    return Hardware(name, system.is_software_renderer(name))


PROVIDERS = {
    "cpu": Provider("CPUExecutionProvider", "cpu", lambda: Hardware(system.processor()), _configure_cpu),
    "cuda": Provider(_CUDA, "cuda", _probe_cuda, _configure_cuda),
    "directml": Provider(_DIRECTML, "dml", _probe_directml, _configure_directml),
    "webgpu": Provider(_WEBGPU, "webgpu", _probe_webgpu, _configure_webgpu),
}

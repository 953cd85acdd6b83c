"""The `Backend` for ONNX Runtime."""

import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from desktop_vlm.backends.exported import ExportedEncoder
from desktop_vlm.backends.faults import loading
from desktop_vlm.backends.ort.fixed_cache import FixedCacheDecoder, StaticStepDecoder
from desktop_vlm.backends.ort.providers import PROVIDERS, Provider
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.backends.ort.session import Session, cancellable, open_native, options_for
from desktop_vlm.backends.ort.shared_cache import FlexibleDecoder, SharedCacheDecoder, is_flexible
from desktop_vlm.backends.protocols import Decoder, Encoder, Hardware, Port, Program
from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.builder import GRAPH_FILE
from desktop_vlm.graph.target import CacheForm, Target
from desktop_vlm.graph.weights import Arrays


class OrtProgram:
    def __init__(self, session: Any, name: str, takes_turns: bool = False) -> None:
        self._session, self.name = session, name
        self._turn = threading.Lock() if takes_turns else nullcontext()  # DirectML and WebGPU allow one run at a time
        self.inputs = {node.name: _port(node) for node in self._session.get_inputs()}
        self.outputs = [node.name for node in self._session.get_outputs()]

    def run(self, feeds: Arrays, cancel: Cancel) -> dict[str, NDArray[Any]]:
        with self._turn, cancellable(cancel) as options:
            return dict(zip(self.outputs, self._session.run(None, feeds, options), strict=True))

    def cut_state(self, length: int) -> None:
        """An ONNX graph has none."""


def _port(node: Any) -> Port:
    kind = node.type.removeprefix("tensor(").removesuffix(")")
    shape = tuple(size if isinstance(size, int) else 0 for size in node.shape)
    return Port(shape, np.dtype("float32" if kind == "float" else kind))


_DECODERS: dict[CacheForm, Callable[[Session], Decoder]] = {"shared": SharedCacheDecoder, "fixed": FixedCacheDecoder}


def probe(unit: str) -> Hardware:
    return PROVIDERS[unit].probe()


def open_encoder(unit: str, folder: Path, target: Target, compiled: Path | None) -> Encoder:
    return ExportedEncoder(OrtProgram(Session(PROVIDERS[unit], folder, target).native, folder.name))


def open_decoder(unit: str, folder: Path, target: Target, compiled: Path | None) -> Decoder:
    def open_session(dimensions: Mapping[str, int]) -> Session:
        return Session(PROVIDERS[unit].for_decoder(dimensions), folder, target)

    if target.static_step:
        return StaticStepDecoder(open_session)
    session = open_session({})
    return FlexibleDecoder(session) if is_flexible(session) else _DECODERS[target.cache](session)


@loading()
def open_program(unit: str, file: Path, exact: bool, compiled: Path | None) -> Program:
    return _open_program(PROVIDERS[unit], file, ort.SessionOptions())


@loading()
def open_specialist(unit: str, folder: Path, target: Target, is_parallel: bool, compiled: Path | None) -> Program:
    return _open_program(PROVIDERS[unit], folder / GRAPH_FILE, options_for(target), is_parallel)


def _open_program(provider: Provider, file: Path, options: Any, is_parallel: bool = False) -> Program:
    options.log_severity_level = 3  # others' graphs draw warnings that nobody here can act on
    choice = provider.configure(options)
    if provider.memory != "cpu":  # exporters leave arithmetic on shapes in a graph, which only the CPU does
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "0")
    if is_parallel:
        options.intra_op_num_threads = 1
    return OrtProgram(open_native(provider, file, options, choice), file.name, takes_turns=provider.memory != "cpu")

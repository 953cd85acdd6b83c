"""The `Backend` for ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path

from desktop_vlm.backends.ort.fixed_cache import FixedCacheDecoder
from desktop_vlm.backends.ort.flexible import FlexibleDecoder, is_flexible
from desktop_vlm.backends.ort.program import OrtProgram
from desktop_vlm.backends.ort.providers import PROVIDERS
from desktop_vlm.backends.ort.session import OrtEncoder, Session
from desktop_vlm.backends.ort.shared_cache import SharedCacheDecoder
from desktop_vlm.backends.protocols import Decoder, Encoder, Hardware, Program
from desktop_vlm.graph.target import CacheForm, Target

_DECODERS: dict[CacheForm, Callable[[Session], Decoder]] = {"shared": SharedCacheDecoder, "fixed": FixedCacheDecoder}


def probe(unit: str) -> Hardware:
    return PROVIDERS[unit].probe()


def open_encoder(unit: str, folder: Path, target: Target, compiled: Path | None) -> Encoder:
    return OrtEncoder(Session(PROVIDERS[unit], folder, target))


def open_decoder(unit: str, folder: Path, target: Target, compiled: Path | None) -> Decoder:
    session = Session(PROVIDERS[unit], folder, target)
    return FlexibleDecoder(session) if is_flexible(session) else _DECODERS[target.cache](session)


def open_program(unit: str, file: Path, exact: bool, compiled: Path | None) -> Program:
    return OrtProgram(PROVIDERS[unit], file)

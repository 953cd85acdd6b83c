"""The `Backend` for ONNX Runtime."""

from pathlib import Path

from desktop_vlm.backends.ort.session import OrtEncoder, Session
from desktop_vlm.backends.ort.shared_cache import SharedCacheDecoder
from desktop_vlm.backends.protocols import Decoder, Encoder
from desktop_vlm.graph.builder import GRAPH_FILE


def open_encoder(folder: Path) -> Encoder:
    return OrtEncoder(Session(folder / GRAPH_FILE))


def open_decoder(folder: Path) -> Decoder:
    return SharedCacheDecoder(Session(folder / GRAPH_FILE))

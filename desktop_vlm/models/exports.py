"""Graphs that were exported elsewhere: which files are which part, at which precision, and what else they need."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from desktop_vlm.errors import ModelError
from desktop_vlm.files import is_inside
from desktop_vlm.graph.outline import external_data, read_outline
from desktop_vlm.language import tr
from desktop_vlm.wording import either

ONNX, OPENVINO = ".onnx", ".xml"
ONNX_FOLDER = "onnx"
# The hub's three-part layout, and the two parts that only some families have.
ONNX_STEMS = {
    "encoder": "vision_encoder",
    "embed": "embed_tokens",
    "decoder": "decoder_model_merged",
    "bridge": "qformer",
    "reader": "encoder_model",
}
# As optimum-intel names them.
_OPENVINO_NAMES = {
    "encoder": "openvino_vision_embeddings_model.xml",
    "embed": "openvino_text_embeddings_model.xml",
    "decoder": "openvino_language_model.xml",
}
_ESSENTIAL = ("encoder", "embed", "decoder")

# A variant is known by its decoder's suffix. `auto` takes the first that there is: int8, as for our own graphs,
# and int4, which costs accuracy, only when there is no other.
SUFFIXES = {
    "int8": ("_int8", "_quantized", "_uint8"),
    "f16": ("_fp16",),
    "f32": ("",),
    "int4": ("_q4", "_q4f16"),
}
# The other parts, best first. A "4-bit" table is not quantised at all.
_COMPANIONS = {
    "int4": ("int8", "f16", "int4", "f32"),
    "int8": ("int8", "f16", "f32", "int4"),
    "f32": ("f32", "f16", "int8", "int4"),
    "f16": ("f16", "f32", "int8", "int4"),
}
_BYTES_A_WEIGHT = {"f32": 4.0, "f16": 2.0, "int8": 1.0, "int4": 1.0}  # of all parts together


@dataclass(frozen=True)
class Export:
    """One variant of an export. Names are relative to `folder`."""

    folder: Path
    precision: str
    graphs: Mapping[str, str]  # by part
    data: Collection[str]

    @property
    def form(self) -> str:
        """`ONNX` or `OPENVINO`."""
        return Path(self.graphs["decoder"]).suffix

    @property
    def files(self) -> list[Path]:
        return [self.folder / name for name in (*self.graphs.values(), *self.data)]

    @property
    def parameters(self) -> int:
        return parameters_in(sum(path.stat().st_size for path in self.files), self.precision)

    def graph(self, part: str) -> Path:
        if part not in self.graphs:
            raise ModelError(
                tr(
                    "The export in {folder} lacks {file}, which this model needs.",
                    folder=self.folder,
                    file=ONNX_STEMS[part] + ONNX,
                )
            )
        return self.folder / self.graphs[part]

    @classmethod
    def open(cls, folder: Path, available: Collection[str], precision: str, source: str) -> "Export":
        found, graphs = choose(available, precision, source)
        data = checked_data(folder, graphs.values())
        return cls(folder, found or stored_precision(folder / graphs["decoder"], precision, source), graphs, data)


def parameters_in(size: int, precision: str) -> int:
    """Roughly, from the size of a variant in bytes."""
    return int(size / _BYTES_A_WEIGHT.get(precision, 2))


def size_of(parameters: int, precision: str) -> int:
    return int(parameters * _BYTES_A_WEIGHT[precision])


def variants(available: Collection[str]) -> dict[str, dict[str, str]]:
    """By precision, the graph of each part. An OpenVINO export's names do not tell its precision, so that is ""."""
    for prefix in (f"{ONNX_FOLDER}/", ""):
        if found := {name: graphs for name in SUFFIXES if (graphs := _onnx_graphs(available, prefix, name))}:
            return found
    for prefix in ("", "openvino/"):
        graphs = {part: prefix + name for part, name in _OPENVINO_NAMES.items()}
        if all(name in available for name in graphs.values()):
            return {"": graphs}
    return {}


def choose(available: Collection[str], precision: str, source: str) -> tuple[str, dict[str, str]]:
    found = variants(available)
    if precision == "auto" or "" in found:
        return next(iter(found.items()))
    if precision not in found:
        raise _not_exported(source, precision, found)
    return precision, found[precision]


def likely_data(graph: str, available: Collection[str]) -> list[str]:
    """A graph's data by the usual names: enough to size a download, before the graph itself can be asked."""
    if graph.endswith(OPENVINO):
        return [name for name in [_weights_of(graph)] if name in available]
    return sorted(name for name in available if re.fullmatch(rf"{re.escape(graph)}[._]data(_\d+)?", name))


def data_of(folder: Path, graph: str) -> dict[str, int]:
    """The files that a graph keeps its weights in, each with the least size that it must have."""
    if graph.endswith(OPENVINO):
        return {_weights_of(graph): 0}
    data = {}
    for location, least in external_data(read_outline(folder / graph)).items():
        if not is_inside(plain := location.removeprefix("./")) or plain.lower().endswith(".json"):
            raise ModelError(
                tr(
                    "{graph} keeps its weights at {location!r}, which is not a data file inside its folder. Such a "
                    "graph could read any file on this computer, so it is not used.",
                    graph=graph,
                    location=location,
                )
            )
        data[posixpath.join(posixpath.dirname(graph), plain)] = least
    return data


def checked_data(folder: Path, graphs: Iterable[str]) -> list[str]:
    """The files that these graphs keep their weights in. Raises `ModelError` unless all are there and whole."""
    data: dict[str, int] = {}
    for graph in graphs:
        for name, least in data_of(folder, graph).items():
            _require_data(folder / graph, folder / name, least)
            data[name] = least
    return [*data]


def stored_precision(graph: Path, asked: str, source: str) -> str:
    """Of an OpenVINO graph, by the narrowest type among its matrices. It must be the one asked for."""
    kinds = set(re.findall(rb'element_type="(\w+)" shape="\d+, ?\d+', graph.read_bytes()))
    narrow = {"int4": {b"u4", b"i4", b"nf4"}, "int8": {b"u8", b"i8"}, "f16": {b"f16", b"bf16"}}
    found = next((name for name, types in narrow.items() if kinds & types), "f32")
    if asked not in ("auto", found):
        raise _not_exported(source, asked, [found])
    return found


def _onnx_graphs(available: Collection[str], prefix: str, precision: str) -> dict[str, str] | None:
    graphs = {}
    for part, stem in ONNX_STEMS.items():
        precisions: tuple[str, ...] = (precision,) if part == "decoder" else _COMPANIONS[precision]
        if part == "encoder" and precision != "f32":
            precisions = ("f16", *precisions)  # others' 8-bit encoders cost more accuracy than they save space
        names = (f"{prefix}{stem}{suffix}{ONNX}" for each in precisions for suffix in SUFFIXES[each])
        if name := next((name for name in names if name in available), None):
            graphs[part] = name
    return graphs if all(part in graphs for part in _ESSENTIAL) else None


def _weights_of(graph: str) -> str:
    return graph.removesuffix(OPENVINO) + ".bin"


def _require_data(graph: Path, data: Path, least: int) -> None:
    if not data.is_file() or data.stat().st_size < least:
        raise ModelError(
            tr(
                "{data}, which holds weights of {graph}, is missing or cut short. Get the model again.",
                data=data,
                graph=graph.name,
            )
        )
    # In huggingface_hub's cache, a graph and its data are both links into one folder of blobs.
    if not any(data.resolve().is_relative_to(home) for home in (graph.parent.resolve(), graph.resolve().parent)):
        raise ModelError(tr("{data} is a link that leads out of its folder. Put the file itself there.", data=data))


def _not_exported(source: str, precision: str, found: Collection[str]) -> ModelError:
    return ModelError(
        tr(
            "{source} is an export with no {precision} variant. Use the precision {names}.",
            source=source,
            precision=precision,
            names=either(found),
        )
    )

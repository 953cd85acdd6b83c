"""Which of a repository's or a folder's files make a model. Code and pickles are never among them."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from desktop_vlm import paths
from desktop_vlm.errors import ModelError
from desktop_vlm.families import firered_files
from desktop_vlm.families.registry import check_settings, task_of
from desktop_vlm.files import is_inside, storing, write_whole
from desktop_vlm.language import tr
from desktop_vlm.models import exports
from desktop_vlm.networks.config import Config

CONFIG, SINGLE, INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
_TOKENIZER = "tokenizer.json"
SETTINGS = (
    CONFIG,
    _TOKENIZER,
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer_config.json",
    "generation_config.json",
    "chat_template.json",
    "chat_template.jinja",
)
_OLDER_TOKENIZER = ("vocab.json", "merges.txt")  # needed only where there is no tokenizer.json
_SETTINGS_FOLDER = "config"
# A reader is two of its publisher's repositories, the detector's and the recogniser's, each in a folder.
READER_PARTS, PART_FILES = ("det", "rec"), ("inference.yml", "inference.onnx")
READER_FILES = tuple(f"{part}/{name}" for part in READER_PARTS for name in PART_FILES)

ReadJson = Callable[[str], Mapping[str, Any]]


def listing(folder: Path) -> set[str]:
    """The files at the top of a folder and one level down, which is as deep as a model is looked for."""
    names = set()
    for inner in ("", _SETTINGS_FOLDER, exports.ONNX_FOLDER, "openvino"):
        with suppress(OSError):
            names |= {path.relative_to(folder).as_posix() for path in (folder / inner).iterdir() if path.is_file()}
    return names


def settings(available: Collection[str]) -> dict[str, str]:
    """Where each is: at the top, or else under config/."""
    if firered_files.is_firered(available):
        return {name: name for name in firered_files.settings(available) if name in available}
    has_tokenizer = _TOKENIZER in available or f"{_SETTINGS_FOLDER}/{_TOKENIZER}" in available
    names = SETTINGS if has_tokenizer else SETTINGS + _OLDER_TOKENIZER
    places = ((name, place) for name in names for place in (f"{_SETTINGS_FOLDER}/{name}", name))
    return {name: place for name, place in places if place in available}


def settings_folder(folder: Path) -> Path:
    """A folder that has all of a model's settings. If they lie in two places, it is a copy in the cache."""
    files = [folder / place for place in settings(listing(folder)).values()]
    homes = {file.parent for file in files} or {folder}
    if len(homes) == 1:
        return homes.pop()
    state = [(bytes(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    gathered = paths.cache() / "settings" / hashlib.sha256(repr(state).encode()).hexdigest()[:16]
    with storing(paths.cache()):
        for file in files:
            copy, content = gathered / file.name, file.read_bytes()
            if not copy.exists() or copy.read_bytes() != content:
                write_whole(copy, content)
    return gathered


def check_reader(folder: Path) -> None:
    """Before it is installed. Its graphs are whole and name no other file, and its settings can be used."""
    for name in READER_FILES:
        if name.endswith(exports.ONNX) and exports.data_of(folder, name):
            raise ModelError(tr("{file} keeps its weights in another file, as no text reader does.", file=name))
    check_settings(folder, "text")


def scorer_files(graph: Path) -> list[Path]:
    """Its graph, and the files of that graph's weights."""
    return [graph, *(graph.parent / name for name in exports.data_of(graph.parent, graph.name))]


def firered_export_files(folder: Path, available: Collection[str]) -> list[Path]:
    """Its graphs and their data, once they are known to be whole and of this model."""
    from desktop_vlm.families.firered_export import Metadata  # with NumPy, which the window starts without

    graphs = firered_files.graphs(available)
    _require(graphs.values(), available, str(folder))
    data = exports.checked_data(folder, graphs.values())
    Metadata.read(folder / graphs["encoder"])
    return [folder / name for name in (*graphs.values(), *data)]


def is_export(available: Collection[str]) -> bool:
    """Weights win over graphs that lie beside them, as our own graphs are faster."""
    return SINGLE not in available and INDEX not in available and bool(exports.variants(available))


def serves(available: Collection[str], precision: str) -> bool:
    """False if this is an export whose variant of that precision would have to be fetched."""
    held = exports.variants(available) if is_export(available) else {}
    return not held or precision == "auto" or precision in held or "" in held


def wanted(available: Collection[str], source: str, read: ReadJson, precisions: Iterable[str] = ("auto",)) -> list[str]:
    """Settings first. An export's data is judged by name here; only its graphs can say for certain."""
    if firered_files.is_firered(available):
        return _wanted_of_firered(available, source, read)
    found = settings(available)
    if CONFIG not in found and "adapter_config.json" in available:
        raise ModelError(
            tr("{source} is an adapter, not a whole model. Merge it into its base model, and use that.", source=source)
        )
    _require([CONFIG], found, source)
    if _TOKENIZER not in found and task_of(read(found[CONFIG])) in ("chat", "embeddings"):
        _require([_TOKENIZER], found, source)
    if not is_export(available):
        return [*found.values(), *weight_names(available, source, read, available.__contains__)]
    graphs = [name for precision in precisions for name in exports.choose(available, precision, source)[1].values()]
    data = [name for graph in graphs for name in exports.likely_data(graph, available)]
    return [*dict.fromkeys([*found.values(), *graphs, *data])]


def _wanted_of_firered(available: Collection[str], source: str, read: ReadJson) -> list[str]:
    firered_files.refuse_pickle(available, source)
    _require(names := firered_files.settings(available), available, source)
    if not firered_files.is_export(available):
        return [*names, *weight_names(available, source, read, available.__contains__)]
    _require(graphs := firered_files.graphs(available).values(), available, source)
    return [*names, *graphs, *(name for graph in graphs for name in exports.likely_data(graph, available))]


def _require(names: Iterable[str], available: Collection[str], source: str) -> None:
    if name := next((name for name in names if name not in available), None):
        raise ModelError(
            tr("{source} has no {name}, so it is not a model that can run here.", source=source, name=name)
        )


def weight_names(available: Collection[str], source: str, read: ReadJson, exists: Callable[[str], bool]) -> list[str]:
    """The one file of weights, or the index and then whichever shards it lists."""
    if SINGLE in available:
        return [SINGLE]
    places = read(INDEX).get("weight_map") if INDEX in available else None
    if not places or not isinstance(places, dict):
        raise ModelError(
            tr(
                "{source} has no complete set of weights in safetensors form, nor an ONNX or OpenVINO export. "
                "Pickles such as pytorch_model.bin can run code, and are never read: save the model as safetensors.",
                source=source,
            )
        )
    shards = sorted({str(name).removeprefix("./") for name in places.values()})
    for name in shards:
        if not is_inside(name) or not name.endswith(".safetensors"):
            raise ModelError(
                tr(
                    "The {index} of {source} lists {name!r}, which is not a safetensors file in its folder.",
                    index=INDEX,
                    source=source,
                    name=name,
                )
            )
        if not exists(name):
            raise ModelError(
                tr(
                    "{source} lacks {name}, which its {index} lists, so it has no complete set of weights.",
                    source=source,
                    name=name,
                    index=INDEX,
                )
            )
    return [INDEX, *shards]


def reader(folder: Path) -> ReadJson:
    return lambda name: Config.read(folder / name).values

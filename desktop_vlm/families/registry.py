"""Which family runs which architecture, and for what task."""

import os
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from desktop_vlm.errors import ModelError
from desktop_vlm.families import firered_files
from desktop_vlm.families.family import Family, Predictor
from desktop_vlm.families.speech import SpeechFamily
from desktop_vlm.language import tr
from desktop_vlm.networks.config import Config

Task = Literal["chat", "objects", "text", "embeddings", "masks", "scores", "speech"]  # all but chat are specialists
READER_SETTINGS = "rec/inference.yml"  # a text reader has no config.json, and is known by this


class _Registration(NamedTuple):
    title: str
    module: str  # in this package; imported only when a folder is opened
    opener: str  # in that module
    task: Task = "chat"


# By config.json's model_type.
_FAMILIES = {
    "idefics3": _Registration("SmolVLM", "smolvlm", "SmolVLM"),
    "paligemma": _Registration("PaliGemma 1 and 2", "paligemma", "PaliGemma"),
    "blip-2": _Registration("BLIP-2", "blip2", "open_blip2"),
    "qwen3_vl": _Registration("Qwen3-VL", "qwen3_vl", "Qwen3VL"),
    "qwen3_5": _Registration("Qwen3.5", "qwen3_5", "Qwen35"),
    "detr": _Registration("DETR", "detr", "Detr", "objects"),
    "siglip": _Registration("SigLIP 2", "siglip2", "Siglip2", "embeddings"),
    "clipseg": _Registration("CLIPSeg", "clipseg", "ClipSeg", "masks"),
    "whisper": _Registration("Whisper", "whisper", "Whisper", "speech"),
}
_READER = _Registration("PP-OCR", "ppocr", "PPOCR", "text")
_SCORER = _Registration("Scorer", "scorer", "Scorer", "scores")
_FIRERED = _Registration("FireRedASR-AED", "firered", "FireRed", "speech")
_FIRERED_EXPORT = _FIRERED._replace(module="firered_export", opener="ExportedFireRed")


def require_supported(config: Mapping[str, Any]) -> None:
    if (kind := str(config.get("model_type"))) not in _FAMILIES:
        supported = ", ".join(f"{family.title} ({name})" for name, family in _FAMILIES.items())
        raise ModelError(
            tr(
                "This model's architecture, {kind}, is not supported. Supported: {supported}.",
                kind=kind,
                supported=supported,
            )
        )


def task_of(config: Mapping[str, Any]) -> Task:
    """An unknown architecture counts as a chat model, and is refused when it is opened."""
    family = _FAMILIES.get(str(config.get("model_type")))
    return family.task if family else "chat"


def require_task(title: str, found: Task, wanted: Task | None) -> None:
    if wanted == "chat" != found:
        raise ModelError(
            tr("{model} is a specialist, and cannot answer questions. Choose a chat model instead.", model=title)
        )
    if wanted not in (None, found):
        raise ModelError(tr("{model} is not a model for the task “{task}”.", model=title, task=wanted))


def is_reader(folder: Path) -> bool:
    return os.path.isfile(folder / READER_SETTINGS)  # noqa: PTH113  (this one never raises)


def is_firered(folder: Path) -> bool:
    return firered_files.is_firered(firered_files.names_in(folder))


def scorer_graph(folder: Path) -> Path | None:
    """A scorer is a folder with one graph, in ONNX, OpenVINO's IR or both, and with no config.json of a family."""
    with suppress(ModelError):
        if str(Config.read(folder / "config.json").values.get("model_type")) in _FAMILIES:
            return None
    with suppress(OSError):
        files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
        onnx = [path for path in files if path.suffix == ".onnx"]
        graphs = onnx or [path for path in files if path.suffix == ".xml" and path.with_suffix(".bin") in files]
        if len(graphs) == 1:
            return graphs[0]
    return None


def check_settings(folder: Path, task: Task | None = None) -> object:
    """Open a model of this task, or of any. This reads its settings and none of its weights."""
    if is_reader(folder):
        family = _READER
    elif task != "scores" and is_firered(folder):
        firered_files.refuse_pickle(names := firered_files.names_in(folder), folder)
        family = _FIRERED_EXPORT if firered_files.is_export(names) else _FIRERED
    elif task != "chat" and scorer_graph(folder):
        family = _SCORER
    elif task == "scores":
        raise ModelError(
            tr(
                "{folder} is not a scorer. Give a folder with one .onnx file, or with one .xml file and its .bin.",
                folder=folder,
            )
        )
    else:
        config = Config.read(folder / "config.json").values
        require_supported(config)
        family = _FAMILIES[config["model_type"]]
    require_task(family.title, family.task, task)
    return getattr(import_module(f"{__package__}.{family.module}"), family.opener)(folder)


def open_family(folder: Path) -> Family:
    return cast(Family, check_settings(folder, "chat"))


def open_speech_family(folder: Path) -> SpeechFamily:
    return cast(SpeechFamily, check_settings(folder, "speech"))


def open_predictor(folder: Path) -> Predictor[Any, Any]:
    return cast(Predictor[Any, Any], check_settings(folder))

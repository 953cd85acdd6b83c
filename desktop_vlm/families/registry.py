"""Which family runs which architecture, and for what task."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from desktop_vlm.errors import ModelError
from desktop_vlm.families.family import Family, Predictor
from desktop_vlm.language import tr
from desktop_vlm.networks.config import Config

Task = Literal["chat", "objects", "text"]  # a model for any task but the first is a specialist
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
    "detr": _Registration("DETR", "detr", "Detr", "objects"),
}
_READER = _Registration("PP-OCR", "ppocr", "PPOCR", "text")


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


def check_settings(folder: Path, task: Task | None = None) -> object:
    """Open a model of this task, or of any. This reads its settings and none of its weights."""
    family = _READER
    if not is_reader(folder):
        config = Config.read(folder / "config.json").values
        require_supported(config)
        family = _FAMILIES[config["model_type"]]
    require_task(family.title, family.task, task)
    return getattr(import_module(f"{__package__}.{family.module}"), family.opener)(folder)


def open_family(folder: Path) -> Family:
    return cast(Family, check_settings(folder, "chat"))


def open_predictor(folder: Path) -> Predictor:
    return cast(Predictor, check_settings(folder))

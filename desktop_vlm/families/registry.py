"""Which family runs which architecture."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from desktop_vlm.errors import ModelError
from desktop_vlm.families.blip2 import open_blip2
from desktop_vlm.families.family import Family
from desktop_vlm.families.paligemma import PaliGemma
from desktop_vlm.families.qwen3_vl import Qwen3VL
from desktop_vlm.families.smolvlm import SmolVLM
from desktop_vlm.networks.config import Config

# By config.json's model_type.
_FAMILIES: dict[str, tuple[str, Callable[[Path], Family]]] = {
    "idefics3": ("SmolVLM", SmolVLM),
    "paligemma": ("PaliGemma 1 and 2", PaliGemma),
    "blip-2": ("BLIP-2", open_blip2),
    "qwen3_vl": ("Qwen3-VL", Qwen3VL),
}


def require_supported(config: Mapping[str, Any]) -> None:
    if (kind := str(config.get("model_type"))) not in _FAMILIES:
        supported = ", ".join(f"{title} ({name})" for name, (title, _) in _FAMILIES.items())
        raise ModelError(f"This model's architecture, {kind}, is not supported. Supported: {supported}.")


def open_family(folder: Path) -> Family:
    """Reads the model's settings and none of its weights."""
    config = Config.read(folder / "config.json").values
    require_supported(config)
    return _FAMILIES[config["model_type"]][1](folder)

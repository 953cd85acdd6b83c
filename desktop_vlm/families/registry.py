"""Which family runs which architecture."""

from collections.abc import Callable
from pathlib import Path

from desktop_vlm.errors import ModelError
from desktop_vlm.families.family import Family
from desktop_vlm.families.smolvlm import SmolVLM
from desktop_vlm.networks.config import Config

# By config.json's model_type.
_FAMILIES: dict[str, Callable[[Path], Family]] = {"idefics3": SmolVLM}


def open_family(folder: Path) -> Family:
    """Reads the model's settings and none of its weights."""
    kind = str(Config.read(folder / "config.json").values.get("model_type"))
    if kind not in _FAMILIES:
        supported = ", ".join(f"{family.__name__} ({name})" for name, family in _FAMILIES.items())
        raise ModelError(f"This model's architecture, {kind}, is not supported. Supported: {supported}.")
    return _FAMILIES[kind](folder)

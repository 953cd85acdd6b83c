"""What the window remembers between runs."""

import contextlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from desktop_vlm import paths
from desktop_vlm.files import read_json, write_json

FORMAT = 1


@dataclass(frozen=True)
class Settings:
    geometry: str = ""  # Qt's own record of the window, in base 64
    device: str = "auto"
    folder: str = ""  # where a picture was last opened
    model: str = ""  # the one last switched to
    added: tuple[str, ...] = ()  # hub ids and folders that were added on the Models page


def load_settings() -> Settings:
    stored = _stored() or {}
    texts = {f.name: stored[f.name] for f in fields(Settings) if f.type is str and isinstance(stored.get(f.name), str)}
    added = stored["added"] if isinstance(stored.get("added"), list) else []
    return Settings(**texts, added=tuple(name for name in added if isinstance(name, str)))


def save_settings(**changes: str | list[str]) -> None:
    """Keeps every other key, a newer release's too. An unwritable home loses only the convenience."""
    with contextlib.suppress(OSError):
        stored = _stored()
        if stored is None and _file().exists():
            _file().replace(_file().with_suffix(".damaged"))
        write_json(_file(), {"format": FORMAT, **(stored or {}), **changes})


def _file() -> Path:
    return paths.home() / "settings.json"


def _stored() -> dict[str, Any] | None:
    try:
        return read_json(_file())
    except (OSError, ValueError):
        return None

"""What the window remembers between runs."""

import contextlib
import json
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from desktop_vlm import paths
from desktop_vlm.files import read_json, write_whole

FORMAT = 1

CHOICES = {"detail": ("auto", "low", "high"), "theme": ("system", "light", "dark", "contrast")}
RANGES: dict[str, tuple[float, float]] = {
    "max_tokens": (1, 8192),
    "temperature": (0, 2),
    "top_p": (0.01, 1),
    "rest_minutes": (0, 1440),
}
_LONGEST_TEXT = 32_767  # Windows' longest path
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

Value = str | float | list[str] | tuple[str, ...]

_writer = ThreadPoolExecutor(1, "settings")  # Python waits for it at exit
_unwritten: dict[Path, Mapping[str, Value]] = {}  # by file; each is replaced whole, so reading needs no lock
_lock = threading.Lock()


@dataclass(frozen=True)
class Settings:
    geometry: str = ""  # Qt's own record of the window, in base 64
    device: str = "auto"
    folder: str = ""  # where a picture was last opened
    model: str = ""  # the one last switched to
    added: tuple[str, ...] = ()  # hub ids and folders that were added on the Models page
    detail: str = "auto"
    max_tokens: int = 512
    temperature: float = 0.0
    top_p: float = 1.0
    theme: str = "system"  # or light, dark or contrast
    is_private: bool = False  # conversations and their pictures' features stay off the disk
    shows_history: bool = False
    speaks: bool = False  # every answer is read aloud
    hotkey: str = "Meta+Shift+D"  # describes the window in front; empty for none
    rest_minutes: int = 10  # without a question, after which the model is unloaded; 0 for never
    pauses_on_battery: bool = False


def load_settings() -> Settings:
    """A value that is missing, of the wrong kind or out of its range gives its default."""
    file = _file()
    unwritten = _unwritten.get(file, {})  # first, as it is dropped only once the file has it
    return made_safe({**(_stored(file) or {}), **unwritten})


def made_safe(values: Mapping[str, Any]) -> Settings:
    usable = {}
    for field in fields(Settings):
        with contextlib.suppress(KeyError, ValueError):
            usable[field.name] = _understood(field.name, field.type, values[field.name])
    return Settings(**usable)


def save_settings(**changes: Value) -> None:
    """Keeps every other key, a newer release's too. With an unwritable home, changes last until the app closes."""
    save_settings_soon(**changes).result()


def save_settings_soon(**changes: Value) -> Future[None]:
    """As `save_settings`, without waiting for the disk. `load_settings` gives the changes at once."""
    file = _file()
    with _lock:
        _unwritten[file] = {**_unwritten.get(file, {}), **changes}
    return _writer.submit(_write, file)


def are_settings_damaged() -> bool:
    return _stored(_file()) is None


def _understood(name: str, kind: object, value: object) -> Any:
    """An editor's "512" or 512.0 is as good as 512. Raises KeyError or ValueError."""
    if kind is bool:
        return _TRUTHS[str(value).strip().lower()]
    if name in RANGES:
        number, (low, high) = float(str(value)), RANGES[name]
        if low <= number <= high:
            return round(number) if kind is int else number
    elif name in CHOICES:
        return {choice: choice for choice in CHOICES[name]}[str(value).strip().lower()]
    elif kind is str:
        if _is_text(value):
            return str(value).strip().lower() if name == "device" else value
    elif isinstance(value, list | tuple):
        return tuple(filter(_is_text, value))
    raise ValueError(name)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST_TEXT and "\0" not in value


def _write(file: Path) -> None:
    if not (changes := _unwritten.get(file)):
        return
    with contextlib.suppress(OSError):
        if (stored := _stored(file)) is None:
            file.replace(file.with_suffix(".damaged"))
        document = json.dumps({"format": FORMAT, **(stored or {}), **changes}, indent=2)
        write_whole(file, f"{document}\n".encode(), private=True)  # it names the folder of the last picture
        with _lock:
            if _unwritten[file] is changes:
                del _unwritten[file]


def _file() -> Path:
    return paths.settings()


def _stored(file: Path) -> dict[str, Any] | None:
    """None if the file is there and cannot be read."""
    try:
        return read_json(file)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError):
        return None

"""What the window remembers between runs."""

import contextlib
import json
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, convert

from desktop_vlm import paths
from desktop_vlm.files import read_json, write_whole

FORMAT = 1
DEFAULT_PORT = 11435  # of the server. Ollama's is 11434, and it could not start if that were taken.

Theme = Literal["system", "light", "dark", "contrast"]
Script = Literal["auto", "latin", "arabic", "cyrillic", "devanagari", "greek", "korean", "tamil", "telugu", "thai"]
CHOICES = {"theme": get_args(Theme)}
RANGES: dict[str, tuple[float, float]] = {
    "max_tokens": (1, 8192),
    "temperature": (0, 2),
    "top_p": (0.01, 1),
    "top_k": (0, 1000),
    "seed": (0, 2**31 - 1),
    "beams": (1, 32),
    "length_penalty": (-10, 10),
    "repetition_penalty": (0.1, 10),
    "no_repeat_ngram": (0, 100),
    "rest_minutes": (0, 1440),
    "port": (1024, 65535),
}
_Text = Annotated[str, Meta(max_length=32_767, pattern=r"\A[^\x00]*\Z")]  # as long as Windows' longest path

Value = str | float | list[str] | tuple[str, ...]

_writer = ThreadPoolExecutor(1, "settings")  # Python waits for it at exit
_unwritten: dict[Path, Mapping[str, Value]] = {}  # by file; each is replaced whole, so reading needs no lock
_lock = threading.Lock()


@dataclass(frozen=True)
class Settings:
    geometry: _Text = ""  # Qt's own record of the window, in base 64
    device: _Text = "auto"
    precision: _Text = "auto"  # of the language model; one that the device does not run counts as "auto"
    folder: _Text = ""  # where a picture was last opened
    model: _Text = ""  # the one last switched to
    added: tuple[_Text, ...] = ()  # hub ids and folders that were added on the Models page
    detail: Literal["auto", "low", "high"] = "auto"
    max_tokens: int = 512
    follows_publisher: bool = True  # for each setting of sampling that is at its default
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    seed: int = 0  # 0 for a new one each time
    beams: int = 1  # used only at temperature 0
    length_penalty: float = 1.0
    repetition_penalty: float = 1.0
    no_repeat_ngram: int = 0
    is_checked: bool = True  # answers are, against what the specialists find
    instructions: _Text = ""  # the system message of typed questions
    theme: Theme = "system"
    is_private: bool = False  # conversations and their pictures' features stay off the disk
    shows_history: bool = False
    speaks: bool = False  # every answer is read aloud
    hotkey: _Text = "Meta+Shift+D"  # reads or describes the window in front; empty for none
    rest_minutes: int = 10  # without a question, after which the model is unloaded; 0 for never
    pauses_on_battery: bool = False
    script: Script = "auto"  # of print; "auto" uses every installed reader
    offered: tuple[_Text, ...] = ()  # the specialists that have been offered unasked, which happens once
    camera: _Text = ""  # the system's id of the one last chosen
    speaks_hints: bool = False  # at the camera
    narrates: bool = True  # what is opened is read or described at once, for someone who listens
    microphone: _Text = ""  # the system's id of the one chosen; empty for the system's own choice
    speech_model: _Text = ""  # for spoken questions; empty for the default
    shares_model: bool = False  # with other programs on this computer
    port: int = DEFAULT_PORT


def load_settings() -> Settings:
    """A value that is missing, of the wrong kind or out of its range gives its default."""
    file = paths.settings()
    unwritten = _unwritten.get(file, {})  # first, as it is dropped only once the file has it
    return made_safe({**(_stored(file) or {}), **unwritten})


def made_safe(values: Mapping[str, Any]) -> Settings:
    """Each value is converted alone, so that a bad one spoils no other."""
    usable = {}
    for field in fields(Settings):
        with contextlib.suppress(KeyError, ValueError):
            usable[field.name] = _convert(field.name, field.type, values[field.name])
    return Settings(**usable)


def save_settings(**changes: Value) -> None:
    """Keeps every other key, a newer release's too. With an unwritable home, changes last until the app closes."""
    save_settings_soon(**changes).result()


def save_settings_soon(**changes: Value) -> Future[None]:
    """As `save_settings`, without waiting for the disk. `load_settings` gives the changes at once."""
    file = paths.settings()
    with _lock:
        _unwritten[file] = {**_unwritten.get(file, {}), **changes}
    return _writer.submit(_write, file)


def are_settings_damaged() -> bool:
    return _stored(paths.settings()) is None


def _convert(name: str, kind: Any, value: object) -> Any:
    """An editor's "512" or 512.0 is as good as 512, and " Dark" as "dark". Raises ValueError."""
    if name in RANGES:
        kind = Annotated[kind, Meta(ge=RANGES[name][0], le=RANGES[name][1])]
    if isinstance(value, str) and (kind is not _Text or name in ("device", "precision")):
        value = value.strip().lower()
    if kind is bool and value in ("yes", "no"):
        return value == "yes"
    if name == "added":
        value = [*filter(_is_text, convert(value, list))]
    return convert(value, kind, strict=False)


def _is_text(value: object) -> bool:
    with contextlib.suppress(ValueError):
        return convert(value, _Text) is not None
    return False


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


def _stored(file: Path) -> dict[str, Any] | None:
    """None if the file is there and cannot be read."""
    try:
        return read_json(file)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError):
        return None

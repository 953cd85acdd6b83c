"""The bundle format: a publisher's files, unchanged, and a manifest that is written once they are all whole."""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.errors import ModelError
from desktop_vlm.files import read_json, write_json
from desktop_vlm.networks.config import Config

MANIFEST = "bundle.json"
FORMAT = 1
UNKNOWN_REVISION = "main"  # all that can be asked of a mirror that names no commit

_SINGLE, _INDEX = "model.safetensors", "model.safetensors.index.json"
_SHARD = re.compile(r"model-\d+-of-(\d+)\.safetensors")
_ESSENTIAL = ("config.json", "tokenizer.json")
_SETTINGS = (
    *_ESSENTIAL,
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer_config.json",
    "generation_config.json",
    "chat_template.json",
    "chat_template.jinja",
)


@dataclass(frozen=True)
class File:
    name: str
    size: int | None  # a mirror may not say
    checksum: str | None  # "sha256:…" or "git-sha1:…"

    @property
    def holds_weights(self) -> bool:
        return self.name.endswith(".safetensors")


@dataclass(frozen=True)
class Manifest:
    hub_id: str
    revision: str
    files: Sequence[File]

    def write(self, folder: Path) -> None:
        files = {file.name: {"size": file.size, "checksum": file.checksum} for file in self.files}
        write_json(
            folder / MANIFEST, {"format": FORMAT, "hub_id": self.hub_id, "revision": self.revision, "files": files}
        )

    @classmethod
    def read(cls, folder: Path) -> "Manifest | None":
        """None if there is none, or it is damaged."""
        try:
            document = read_json(folder / MANIFEST)
            if document["format"] > FORMAT:
                raise ModelError(f"The model in {folder} was stored by a newer Desktop VLM. Update the app to use it.")
            files = [File(name, file["size"], file["checksum"]) for name, file in document["files"].items()]
            return cls(document["hub_id"], document["revision"], files) if files else None
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def is_whole(self, folder: Path) -> bool:
        """By size, which is quick enough for every start."""
        try:
            return all((folder / file.name).stat().st_size == file.size for file in self.files)
        except OSError:
            return False


@dataclass(frozen=True)
class Bundle:
    """A model that is ready to open: one of ours, or a person's own folder, which is never written to."""

    name: str
    folder: Path
    key: str  # names its caches
    fingerprint: str  # changes when its files do
    weights: Sequence[Path]

    @property
    def cache(self) -> Path:
        return cache_of(self.key)

    @classmethod
    def open(cls, name: str, folder: Path, key: str) -> "Bundle":
        weights = _weight_files(folder)
        described = [folder / setting for setting in _SETTINGS] + weights
        state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in described if path.exists()]
        return cls(name, folder, key, hashlib.sha256(repr(state).encode()).hexdigest()[:16], weights)


def cache_of(key: str) -> Path:
    return paths.cache() / "graphs" / key


def wanted(available: Collection[str], source: str) -> list[str]:
    """Which of a repository's files make a bundle, settings first. Code and pickles are never among them."""
    for name in _ESSENTIAL:
        if name not in available:
            raise ModelError(f"{source} has no {name}, so it is not a model that can run here.")
    settings = [name for name in _SETTINGS if name in available]
    if _SINGLE in available:
        return [*settings, _SINGLE]
    shards = sorted((match for name in available if (match := _SHARD.fullmatch(name))), key=lambda match: match[0])
    if _INDEX not in available or not shards or len(shards) != int(shards[0][1]):
        raise _no_weights(source)
    return [*settings, _INDEX, *(shard[0] for shard in shards)]


def _weight_files(folder: Path) -> list[Path]:
    if (folder / _SINGLE).is_file():
        return [folder / _SINGLE]
    if not (folder / _INDEX).is_file():
        raise _no_weights(str(folder))
    names = sorted({str(name) for name in (Config.read(folder / _INDEX) / "weight_map").values.values()})
    for name in names:
        if Path(name).name != name or not (folder / name).is_file():
            raise ModelError(f"{folder} lacks {name}, which its {_INDEX} lists. Copy the whole model again.")
    return [folder / name for name in names]


def _no_weights(source: str) -> ModelError:
    return ModelError(f"{source} has no complete set of weights in safetensors form, the only form that is read.")

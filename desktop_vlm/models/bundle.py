"""The bundle format: a publisher's files, unchanged, and a manifest that is written once they are all whole."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from desktop_vlm import paths
from desktop_vlm.errors import ModelError
from desktop_vlm.files import is_inside, read_json, write_json
from desktop_vlm.language import tr
from desktop_vlm.models import contents
from desktop_vlm.models.exports import Export

MANIFEST = "bundle.json"
FORMAT = 2  # may hold an export, and files in subfolders. What needs neither is still written as format 1.
UNKNOWN_REVISION = "main"  # all that can be asked of a mirror that names no commit
GRAPH_SHARE = 0.5  # the room to leave for 8-bit graphs, as a share of 16-bit weights


@dataclass(frozen=True)
class File:
    name: str
    size: int | None  # a mirror may not say
    checksum: str | None  # "sha256:…" or "git-sha1:…"

    @property
    def holds_weights(self) -> bool:
        return self.name.endswith(".safetensors")


def new_digest(kind: str, size: int) -> "hashlib._Hash":
    """For a checksum of this kind, of a file of this size."""
    return hashlib.sha256() if kind == "sha256" else hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)


@dataclass(frozen=True)
class Manifest:
    hub_id: str
    revision: str
    files: Sequence[File]

    @property
    def names(self) -> list[str]:
        return [file.name for file in self.files]

    def document(self, version: int) -> dict[str, object]:
        """As bundle.json holds it, and a model file's index. Each has a format version of its own."""
        files = {file.name: {"size": file.size, "checksum": file.checksum} for file in self.files}
        return {"format": version, "hub_id": self.hub_id, "revision": self.revision, "files": files}

    def write(self, folder: Path) -> None:
        version = FORMAT if contents.is_export(self.names) or any("/" in name for name in self.names) else 1
        write_json(folder / MANIFEST, self.document(version))

    @classmethod
    def read(cls, folder: Path) -> "Manifest | None":
        """None if there is none, or it is damaged."""
        try:
            document = read_json(folder / MANIFEST)
            if document["format"] > FORMAT:
                raise ModelError(
                    tr(
                        "The model in {folder} was stored by a newer Desktop VLM. Update the app to use it.",
                        folder=folder,
                    )
                )
            files = [File(name, file["size"], file["checksum"]) for name, file in document["files"].items()]
            is_sound = files and all(is_inside(file.name) for file in files)
            return cls(document["hub_id"], document["revision"], files) if is_sound else None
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
    weights: Sequence[Path]  # none for an export
    settings: Path  # the folder with config.json and tokenizer.json
    files: Sequence[Path]  # all that it uses
    export: Export | None = None

    @property
    def cache(self) -> Path:
        return cache_of(self.key)

    @classmethod
    def open(cls, name: str, folder: Path, key: str, precision: str = "auto", held: Sequence[str] = ()) -> "Bundle":
        """`precision` chooses among an export's variants; `held`, if given, limits them to those that are whole."""
        available, export = held or contents.listing(folder), None
        settings = [folder / place for place in contents.settings(available).values()]
        if contents.is_export(available):
            export = Export.open(folder, available, precision, name)
            rest, weights = export.files, []
        else:
            read = contents.reader(folder)
            names = contents.weight_names(available, str(folder), read, lambda name: (folder / name).is_file())
            rest = [folder / name for name in names]
            weights = [path for path in rest if path.suffix == ".safetensors"]
        state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in settings + (weights or rest)]
        fingerprint = hashlib.sha256(repr(state).encode()).hexdigest()[:16]
        return cls(name, folder, key, fingerprint, weights, contents.settings_folder(folder), settings + rest, export)


def cache_of(key: str) -> Path:
    return paths.cache() / "graphs" / key

"""The bundle format: a publisher's files, unchanged, and a manifest that is written once they are all whole."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.families import firered_files
from desktop_vlm.families.registry import is_reader, scorer_graph
from desktop_vlm.files import is_inside, read_json, write_json
from desktop_vlm.graph.outline import read_outline
from desktop_vlm.graph.weights import Checkpoint
from desktop_vlm.language import tr
from desktop_vlm.models import contents
from desktop_vlm.models.exports import Export
from desktop_vlm.progress import Progress, Report

MANIFEST = "bundle.json"
FORMAT = 2  # format 1 has the same fields, but neither exports nor files in subfolders
UNKNOWN_REVISION = "main"  # all that can be asked of a mirror that names no commit
GRAPH_SHARE = 0.5  # the room to leave for 8-bit graphs, as a share of 16-bit weights
_CHUNK = 1 << 24
_LARGEST_GIT_BLOB = 10 << 20  # the hub keeps larger files in Git LFS


@dataclass(frozen=True)
class File:
    name: str
    size: int | None  # a mirror may not say
    checksum: str | None  # "sha256:…" or "git-sha1:…"

    @classmethod
    def measure(cls, folder: Path, name: str, cancel: Cancel, report: Report) -> "File":
        digest = hashlib.sha256()
        _hash_file(folder / name, [digest], cancel, report)
        return cls(name, (folder / name).stat().st_size, f"sha256:{digest.hexdigest()}")

    def matches(self, path: Path, cancel: Cancel, report: Report) -> bool:
        """Whether `path` exists and matches all that is known of this file."""
        if not path.is_file() or self.size not in (None, size := path.stat().st_size):
            return False
        if self.checksum is None:
            return self.is_well_formed(path)
        digests = self._new_digests(size)
        _hash_file(path, digests, cancel, report)
        return self._has_checksum_of(digests)

    def is_well_formed(self, path: Path) -> bool:
        """Safetensors, JSON and graphs show when they are cut off. An export's data is checked against its graph."""
        try:
            if self.name.endswith(".safetensors"):
                Checkpoint([path])
            elif self.name.endswith(".json"):
                read_json(path)
            elif self.name.endswith(".onnx"):
                read_outline(path)
            elif self.name.endswith(".xml"):
                return path.read_bytes().rstrip().endswith(b"</net>")
        except (ModelError, ValueError):
            return False
        return True

    def verified_chunks(self, source: IO[bytes], damaged: ModelError) -> Iterator[bytes]:
        """The bytes of `source`. Raises `damaged` if they turn out not to be this file's."""
        left = self.size or 0
        digests = self._new_digests(left)
        while left > 0 and (chunk := source.read(min(left, _CHUNK // 4))):
            left -= len(chunk)
            for digest in digests:
                digest.update(chunk)
            yield chunk
        if left or source.read(1) or not self._has_checksum_of(digests):
            raise damaged

    def _new_digests(self, size: int) -> list["hashlib._Hash"]:
        """In a SHA-256 repository, the hub's ETag does not say whether it is of a file's bytes or of its Git blob."""
        header = b"blob %d\0" % size
        if not (self.checksum or "").startswith("sha256:"):
            return [hashlib.sha1(header, usedforsecurity=False)]
        return [hashlib.sha256(), hashlib.sha256(header)] if size <= _LARGEST_GIT_BLOB else [hashlib.sha256()]

    def _has_checksum_of(self, digests: Sequence["hashlib._Hash"]) -> bool:
        return (self.checksum or "").partition(":")[2] in [digest.hexdigest() for digest in digests]


def _hash_file(path: Path, digests: Sequence["hashlib._Hash"], cancel: Cancel, report: Report) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            cancel.check()
            for digest in digests:
                digest.update(chunk)
            if size > _CHUNK:
                report(Progress("verify", file.tell(), size))


class _StoredFile(msgspec.Struct):
    size: Annotated[int, msgspec.Meta(ge=0)]
    checksum: Annotated[str, msgspec.Meta(pattern=r"\A(sha256:[0-9a-f]{64}|git-sha1:[0-9a-f]{40})\Z")]


class _StoredManifest(msgspec.Struct):
    hub_id: str
    revision: str
    files: Annotated[dict[str, _StoredFile], msgspec.Meta(min_length=1)]


@dataclass(frozen=True)
class Manifest:
    hub_id: str
    revision: str
    files: Sequence[File]

    @property
    def names(self) -> list[str]:
        return [file.name for file in self.files]

    def to_json(self, version: int) -> dict[str, object]:
        """As bundle.json holds it, and a model file's index. Each has a format version of its own."""
        files = {file.name: {"size": file.size, "checksum": file.checksum} for file in self.files}
        return {"format": version, "hub_id": self.hub_id, "revision": self.revision, "files": files}

    @classmethod
    def from_json(cls, document: dict[str, Any], version: int, too_new: ModelError) -> "Manifest":
        """Raises `too_new` for a format after `version`, whatever its fields, and ValueError for a wrong field."""
        if msgspec.convert(document.get("format"), int) > version:
            raise too_new
        stored = msgspec.convert(document, _StoredManifest)
        files = [File(name, file.size, file.checksum) for name, file in stored.files.items()]
        return cls(stored.hub_id, stored.revision, files)

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST, self.to_json(FORMAT))

    @classmethod
    def read(cls, folder: Path) -> "Manifest | None":
        """None if there is none, or it is damaged."""
        cause = tr("The model in {folder} was stored by a newer Desktop VLM. Update the app to use it.", folder=folder)
        try:
            manifest = cls.from_json(read_json(folder / MANIFEST), FORMAT, ModelError(cause))
        except (OSError, ValueError):
            return None
        return manifest if all(map(is_inside, manifest.names)) else None

    def is_whole(self, folder: Path) -> bool:
        """By size, which is quick enough for every start."""
        try:
            return all((folder / file.name).stat().st_size == file.size for file in self.files)
        except OSError:
            return False

    def is_intact(self, folder: Path, cancel: Cancel, report: Report) -> bool:
        """By reading every byte."""
        return all(file.matches(folder / file.name, cancel, report) for file in self.files)


@dataclass(frozen=True)
class Bundle:
    """A model that is ready to open: one of ours, or a person's own folder, which is never written to."""

    name: str
    folder: Path
    key: str  # names its caches
    fingerprint: str  # changes when its files do
    weights: Sequence[Path]  # none for an export, a reader or a scorer
    settings: Path  # the folder with config.json and the other settings
    files: Sequence[Path]  # all that it uses
    export: Export | None = None

    @property
    def cache(self) -> Path:
        return cache_of(self.key)

    def weights_key(self) -> str:
        """The same for the same weights, after another download or a move. Of a person's own folder, less is known."""
        files = manifest.files if (manifest := Manifest.read(self.folder)) else ()
        checksums = sorted(str(file.checksum) for file in files if self.folder / file.name in self.weights)
        return hashlib.sha256(repr(checksums).encode()).hexdigest()[:16] if checksums else self.fingerprint

    @classmethod
    def open(cls, name: str, folder: Path, key: str, precision: str = "auto", held: Sequence[str] = ()) -> "Bundle":
        """`precision` chooses among an export's variants; `held`, if given, limits them to those that are whole."""
        available, export = held or contents.listing(folder), None
        settings = [folder / place for place in contents.settings(available).values()]
        weights: list[Path] = []
        if is_reader(folder):
            others = [folder / name for name in contents.READER_FILES]
            if missing := [path for path in others if not path.is_file()]:
                raise ModelError(tr("{file} is missing, so this is not a whole text reader.", file=missing[0]))
        elif firered_files.is_firered(available) and firered_files.is_export(available):
            others = contents.firered_export_files(folder, available)
        elif not firered_files.is_firered(available) and (graph := scorer_graph(folder)):
            others = contents.scorer_files(graph)
        elif contents.is_export(available):
            export = Export.open(folder, available, precision, name)
            others = export.files
        else:
            read = contents.reader(folder)
            names = contents.weight_names(available, str(folder), read, lambda name: (folder / name).is_file())
            others = [folder / name for name in names]
            weights = [path for path in others if path.suffix == ".safetensors"]
        state = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in settings + (weights or others)]
        fingerprint = hashlib.sha256(repr(state).encode()).hexdigest()[:16]
        return cls(name, folder, key, fingerprint, weights, contents.settings_folder(folder), settings + others, export)


def cache_of(key: str) -> Path:
    return paths.cache() / "graphs" / key

"""A model as one file: an uncompressed ZIP whose first member, the index, lists the rest. Nothing in it is trusted."""

import json
import re
import stat
import struct
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from desktop_vlm.errors import ModelError
from desktop_vlm.families.registry import READER_SETTINGS
from desktop_vlm.files import is_inside, parse_json
from desktop_vlm.language import tr
from desktop_vlm.models.bundle import MANIFEST, File, Manifest
from desktop_vlm.wording import whole_characters

FORMAT = 2  # format 1 has no text readers. It is still written for other models, so that older apps import those
SUFFIX = ".vlm"
INDEX = "desktop-vlm.json"
MOST_FILES = 1000
_DEEPEST = 4
_MOST_INDEX_BYTES = 1 << 20
_MOST_SETTINGS_BYTES = 1 << 28  # these are read whole; the largest tokenizers are an eighth of this

# Data alone. A `.bin` is usually a pickle; OpenVINO's is bare numbers.
_SETTINGS = re.compile(r".+\.(json|jinja|txt|model|yml|ark)")
_GRAPHS_AND_WEIGHTS = re.compile(r".+\.(safetensors|onnx|data|weights|onnx_data(_\d+)?)|(.+/)?openvino_\w+\.(xml|bin)")
_ZIP_FAULTS = (
    zipfile.BadZipFile,
    zipfile.LargeZipFile,
    EOFError,
    ValueError,
    RuntimeError,
    struct.error,
    OverflowError,
)


def is_archive(path: Path) -> bool:
    """By its first bytes, so that a renamed or a cut-off one is still known for what it is."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(30 + len(INDEX))
    except OSError:
        return False
    return start.startswith(b"PK\x03\x04") and start[30:] == INDEX.encode()


def is_allowed_name(name: str) -> bool:
    """Whether a name is data, and means a plain file inside the model's folder on every system."""
    is_data = _SETTINGS.fullmatch(name) or _GRAPHS_AND_WEIGHTS.fullmatch(name)
    is_short = name.count("/") <= _DEEPEST and "~" not in name  # BUNDLE~1.JSO is another name for a file on Windows
    return bool(is_data) and is_inside(name) and is_short and name.casefold().partition("/")[0] not in (MANIFEST, INDEX)


def is_setting(name: str) -> bool:
    return bool(_SETTINGS.fullmatch(name))


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn a failure to read a file or a folder into a message."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise ModelError(tr("Cannot read {name} ({cause}). Check it and its drive.", name=name, cause=cause)) from error


class ArchiveWriter:
    def __init__(self, output: zipfile.ZipFile, manifest: Manifest) -> None:
        self._zip = output
        version = FORMAT if READER_SETTINGS in manifest.names else 1
        with self.open(INDEX) as member:
            member.write(json.dumps(manifest.to_json(version), indent=2).encode() + b"\n")

    def open(self, name: str) -> IO[bytes]:
        member = zipfile.ZipInfo(name)  # dated 1980, so that one model always makes the same file
        member.create_system, member.external_attr = 3, (stat.S_IFREG | 0o644) << 16
        return self._zip.open(member, "w", force_zip64=True)


class ArchiveReader:
    """Once made, `manifest` holds only safe names, and sizes that add up to no more than the archive's own."""

    def __init__(self, path: Path) -> None:
        self.name = whole_characters(path.name)
        with self._reading():
            self._size = path.stat().st_size
            if not is_archive(path):
                if path.is_file():
                    path.open("rb").close()  # to tell an unreadable file from another kind
                raise ModelError(
                    tr("{name} is not a model file. Make one with `desktop-vlm models export`.", name=self.name)
                )
            self._zip = zipfile.ZipFile(path)
            try:
                self.manifest = self._read_index()
                self._check_members()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._zip.close()

    def chunks(self, file: File) -> Iterator[bytes]:
        damaged = self._damaged(tr("{file} does not match its checksum", file=file.name))
        with self._reading(), self._zip.open(file.name) as member:
            yield from file.verified_chunks(member, damaged)

    def refusal(self, cause: str) -> ModelError:
        return ModelError(
            tr(
                "{name} was not imported: {cause}. Export the model again with Desktop VLM.",
                name=self.name,
                cause=cause,
            )
        )

    def _read_index(self) -> Manifest:
        member = self._zip.infolist()[0] if self._zip.infolist() else None
        if not member or member.filename != INDEX or not _is_plain(member) or member.file_size > _MOST_INDEX_BYTES:
            raise self._damaged(tr("its index cannot be read"))
        too_new = tr("{name} was written by a newer Desktop VLM. Update the app to import it.", name=self.name)
        try:
            with self._zip.open(member) as opened:
                manifest = Manifest.from_json(parse_json(opened.read(_MOST_INDEX_BYTES)), FORMAT, ModelError(too_new))
        except ValueError as error:
            raise self._damaged(tr("its index cannot be read ({error})", error=error)) from error
        if not re.fullmatch(r"\w{1,64}", manifest.revision, re.ASCII):  # it will be put in paths and addresses
            raise self._damaged(tr("its index cannot be read"))
        return manifest

    def _check_members(self) -> None:
        members, files = self._zip.infolist()[1:], self.manifest.files
        if len(members) > MOST_FILES:
            raise self.refusal(tr("it holds more than {limit:,} files", limit=MOST_FILES))
        for member in members:
            if not is_allowed_name(member.orig_filename):
                raise self.refusal(tr("it holds {file!a}, which is no part of a model", file=member.orig_filename[:80]))
            if not _is_plain(member):
                raise self.refusal(tr("{file} is a link, or is compressed or encrypted", file=member.filename))
            if is_setting(member.filename) and member.file_size > _MOST_SETTINGS_BYTES:
                raise self.refusal(tr("{file} is far too large for what it is", file=member.filename))
        names = {PurePosixPath(unicodedata.normalize("NFC", member.filename).casefold()) for member in members}
        if len(names) < len(members) or any(names.intersection(name.parents) for name in names):
            raise self.refusal(tr("it holds two files of one name"))
        if {member.filename: member.file_size for member in members} != {file.name: file.size for file in files}:
            raise self.refusal(tr("the files that it holds are not those that its index lists"))
        if sum(member.file_size for member in members) > self._size:  # members can be made to overlap
            raise self.refusal(tr("it would unpack to more than its own size"))

    def _damaged(self, cause: str) -> ModelError:
        return ModelError(
            tr("{name} is damaged or incomplete: {cause}. Copy or export it again.", name=self.name, cause=cause)
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with reading(self.name):
                yield
        except _ZIP_FAULTS as error:
            raise self._damaged(tr("part of it is missing or has changed")) from error


def _is_plain(member: zipfile.ZipInfo) -> bool:
    is_file = stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
    is_stored = member.compress_type == zipfile.ZIP_STORED and member.compress_size == member.file_size
    return is_file and is_stored and not member.flag_bits & 1

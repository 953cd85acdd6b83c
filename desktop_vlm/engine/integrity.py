"""Checksums of all that is cached. A runtime takes damaged weights without complaint, and then writes nonsense.

XXH3 runs at the speed of memory, so whole files are checked at every start. It finds accidents, not tampering.
"""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import xxhash

from desktop_vlm.cancel import Cancel
from desktop_vlm.files import write_whole

CHECKSUM_LIST = "checksums"
_CHUNK = 1 << 23  # large, since each one waits twice for the interpreter's lock while another thread imports
_DIGEST_BYTES = 16


def write_checked(path: Path, data: bytes, *, durable: bool = True, private: bool = False) -> None:
    """A small file that ends with its own checksum."""
    write_whole(path, data + xxhash.xxh3_128_digest(data), durable=durable, private=private)


def read_checked(path: Path) -> bytes | None:
    """None if it is missing, unreadable or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    data, digest = stored[:-_DIGEST_BYTES], stored[-_DIGEST_BYTES:]
    return data if xxhash.xxh3_128_digest(data) == digest else None


@dataclass(frozen=True)
class ChecksumList:
    """The checksums of a folder's files, written once those are whole."""

    build: str  # random, so that what was computed with an earlier build, perhaps a damaged one, is told apart
    checksums: Mapping[str, str]  # by name

    @classmethod
    def write(cls, folder: Path, names: Iterable[str], cancel: Cancel) -> "ChecksumList":
        checksum_list = cls(secrets.token_hex(8), {name: _checksum(folder / name, cancel) for name in names})
        write_checked(folder / CHECKSUM_LIST, json.dumps(asdict(checksum_list)).encode())
        return checksum_list

    @classmethod
    def verified(cls, folder: Path, cancel: Cancel) -> "ChecksumList | None":
        """The folder's list, if it has one and every file in that is as it was written."""
        if not (stored := read_checked(folder / CHECKSUM_LIST)):
            return None
        checksum_list = cls(**json.loads(stored))
        try:
            is_intact = all(
                _checksum(folder / name, cancel) == right for name, right in checksum_list.checksums.items()
            )
        except OSError:
            return None
        return checksum_list if is_intact else None


def _checksum(path: Path, cancel: Cancel) -> str:
    """Read rather than mapped, so that a bad sector is an error and not a signal."""
    digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(_CHUNK))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            cancel.check()
            digest.update(buffer[:size])
    return digest.hexdigest()

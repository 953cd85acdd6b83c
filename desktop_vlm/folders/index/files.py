"""One file, for the index: whether it has changed, what it holds, and its picture at a small size."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
import xxhash
from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.documents import loader as documents
from desktop_vlm.documents.paged_file import kind_of
from desktop_vlm.errors import PictureError
from desktop_vlm.folders.stamps import fold
from desktop_vlm.language import tr
from desktop_vlm.pictures import sidecar
from desktop_vlm.pictures.capture import Capture, capture_of
from desktop_vlm.pictures.loader import name_of, opened, read_reduced

SIDE = 672  # three times the model's. At twice, reduced decoding moves the vectors of charts and pages
LAYOUT_SIDE = 32
DESCRIPTION = "description 1"  # the kind of fact

_CHUNK = 1 << 20
_GREY_SIDE = 384


class Description(msgspec.Struct, frozen=True, array_like=True, gc=False):
    pixels: bytes  # a digest
    size: tuple[int, int]
    length: int  # of the file
    has_more: bool  # than the one page or frame that has been seen, or may have
    capture: Capture
    sharpness: float  # it compares only frames of one scene
    layout: bytes  # the picture in grey, squeezed to `LAYOUT_SIDE` each way

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)


decode_description: Callable[[bytes], Description] = msgspec.msgpack.Decoder(Description).decode


class Folder:
    """Listed once, so that no file needs a search for its sidecar."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.names: set[str] | None = None  # if it can be listed
        self.key = os.fsencode(path)
        try:
            self.key = os.fsencode(os.path.realpath(path))
            self.names = set(os.listdir(path or "."))  # noqa: PTH208  (plain strings are several times as quick)
        except (OSError, ValueError):
            pass
        self._sidecars = {fold(name[:-4]): name for name in self.names or () if name[-4:].lower() == ".xmp"}

    def stamp(self, name: str) -> bytes:
        """It changes with the file, and with a sidecar that may turn it."""
        stamp = self._status(name)
        if self._sidecars:
            for stem in (folded := fold(name), folded.rpartition(".")[0]):
                if beside := self._sidecars.get(stem):
                    stamp += b", " + self._status(beside)
        return stamp

    def _status(self, name: str) -> bytes:
        """A copy can keep a file's size and modification time, but not its change time."""
        try:
            found = os.stat(os.path.join(self._path, name))  # noqa: PTH116, PTH118
        except (OSError, ValueError):
            return b""
        return b"%x %x %x %x" % (found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)


def content_of(path: Path, cancel: Cancel) -> bytes:
    """A digest of its bytes and of its sidecar's turn."""
    digest = xxhash.xxh3_128()
    with _opened(path) as file:
        while chunk := file.read(_CHUNK):
            cancel.check()
            digest.update(chunk)
    digest.update(bytes([sidecar.orientation(path) or 0]))
    return digest.digest()


def describe(path: Path, side: int = SIDE) -> tuple[Description, Image.Image]:
    """With its picture, or its first page, whose longer side is `side` or more if the file has that much."""
    with _opened(path) as file:
        is_pdf = kind_of(file, name_of(path)) == "PDF"
        capture, length = capture_of(file), file.seek(0, os.SEEK_END)
    if is_pdf:
        image = documents.thumbnail(path, side)
        size, has_more = image.size, True
    else:
        decoded = read_reduced(path, side)
        image, size, has_more = (
            decoded.image,
            decoded.full_size or decoded.image.size,
            decoded.pages > 1 or capture.is_animated,
        )
    pixels = xxhash.xxh3_128(repr((size, image.size)).encode())
    pixels.update(image.tobytes())
    grey = image.convert("L").resize((_GREY_SIDE, _GREY_SIDE), Image.Resampling.BOX)
    layout = grey.reduce(3).resize((LAYOUT_SIDE, LAYOUT_SIDE), Image.Resampling.BILINEAR).tobytes()
    return Description(pixels.digest(), size, length, has_more, capture, _sharpness(grey), layout), image


def _sharpness(grey: Image.Image) -> float:
    """Against its contrast, so that a brighter frame gains nothing."""
    levels = np.asarray(grey, np.float32)
    return float(np.sqrt(np.diff(levels, axis=0).var() * np.diff(levels, axis=1).var()) / (levels.var() + 1))


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    name = name_of(path)
    try:
        is_special = not stat.S_ISREG(path.stat().st_mode) and not path.is_dir()
    except (OSError, ValueError):
        is_special = False  # opening it says what is wrong
    if is_special:
        raise PictureError(tr("{name} is a pipe or a device, which cannot be indexed. Save it as a file.", name=name))
    try:
        with opened(path, name) as file:
            yield file
    except OSError as error:
        raise PictureError(
            tr("{name} cannot be read ({error}). Copy it, or open it again.", name=name, error=error)
        ) from error

"""From a file, bytes or a PIL image to upright sRGB pixels."""

import io
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import IO, Any, cast

from PIL import Image

from desktop_vlm.errors import PictureError, UsageError
from desktop_vlm.language import tr
from desktop_vlm.page import Line
from desktop_vlm.pictures import raw, sidecar, tiff
from desktop_vlm.pictures.colour import to_srgb
from desktop_vlm.pictures.decoded import (
    MAX_PIXELS,
    Decoded,
    NoHeifDecoder,
    NoMergedPicture,
    TooLarge,
    digest,
    reduction,
    turned,
)
from desktop_vlm.pictures.formats import HEAD_BYTES, format_of, set_up_pillow, unread_format_of
from desktop_vlm.wording import whole_characters

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image

# No model uses more than this along a side, so a picture of twice that is reduced as it is read: see `reduction`.
USEFUL_SIDE = 4096

_BRIEFLY_COPIED = 16_000_000  # pixels
_BRIEFLY_DECODED = 500_000  # pixels of JPEG 2000


@dataclass(frozen=True)
class Document:
    """A PDF, or a TIFF of several pages. It holds no pixels: `documents.loader` draws a page when it is wanted."""

    source: Path | bytes = field(repr=False, compare=False)
    key: str  # a digest of the file
    chosen: tuple[int, ...]  # the numbers of the pages that count, from 1
    password: str = field(default="", repr=False, compare=False)
    is_locked: bool = field(default=False, compare=False)  # and was opened with the password
    directories: tuple[int, ...] = field(default=(), repr=False, compare=False)  # where each page of a TIFF begins

    @property
    def is_pdf(self) -> bool:
        return not self.directories


@dataclass(frozen=True)
class Picture:
    """A picture that has been read for a conversation."""

    name: str
    image: Image.Image = field(repr=False, compare=False)
    full_size: tuple[int, int]
    key: str  # a digest of the pixels
    read_s: float = field(compare=False)
    notices: tuple[str, ...] = ()  # on what of the file was not read; they name no file
    pages: int = 1  # in its file
    page: int = 1  # which of them this is
    text_layer: tuple[Line, ...] = field(default=(), repr=False, compare=False)  # a PDF page's own text, if sound
    document: Document | None = None  # if it stands for several pages, of which it is the first
    origin: Document | None = field(default=None, repr=False, compare=False)  # the PDF or TIFF that it is a page of
    points: tuple[float, float] | None = field(default=None, compare=False)  # a PDF page's size, at 72 to an inch


def open_image(source: Source) -> Image.Image:
    """Read a picture as the model sees it: upright, 8-bit sRGB, opaque. Of several frames or pages, one."""
    return _read(source, name_of(source), side=None).image


def read_picture(source: Source | Picture, name: str | None = None, is_whole: bool = False) -> Picture:
    if isinstance(source, Picture):
        return source
    start = time.perf_counter()
    name = name or name_of(source)
    decoded = _read(source, name, None if is_whole else USEFUL_SIDE)
    image, full_size = decoded.image, decoded.full_size or decoded.image.size
    return Picture(name, image, full_size, digest(image), time.perf_counter() - start, decoded.notices, decoded.pages)


def read_tiff_page(source: Path | bytes, name: str, directory: int, side: int) -> Decoded:
    with opened(source, name) as file, _explained(name):
        decoded = tiff.read(file, side, directory)
        stated = sidecar.orientation(source) if isinstance(source, Path) else None
        # A sidecar speaks for the whole file, so its "upright" must not undo the turn of one page.
        return _finished(replace(decoded, orientation=stated) if stated and stated != 1 else decoded, side)


def read_reduced(source: Source, side: int) -> Decoded:
    """As `open_image` reads it, but with a longer side of between `side` and twice that, if it has more."""
    return _read(source, name_of(source), side)


def thumbnail(source: Source, side: int = 256) -> Image.Image:
    """The picture as `open_image` reads it, fitted into a square. A JPEG is decoded at down to an eighth."""
    image = read_reduced(source, side).image
    image.thumbnail((side, side), Image.Resampling.BICUBIC)
    return image


def holds_up_threads(source: str | bytes) -> bool:
    """Pillow copies a whole WebP or AVIF picture without letting other threads run: 0.13 s for 50 megapixels.

    Nor do they run while JPEG 2000 is decoded or an SVG is drawn, which can take seconds.
    """
    if isinstance(source, str) and not os.path.isfile(source):  # noqa: PTH113  (a pipe can be read only once)
        return False
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            if format_of(file.read(HEAD_BYTES), _suffix(source)) == "SVG":
                return True
            image = Image.open(file, formats=("WEBP", "AVIF", "JPEG2000"))
            least = _BRIEFLY_DECODED if image.format == "JPEG2000" else _BRIEFLY_COPIED
            return least < image.width * image.height <= MAX_PIXELS
    except Exception:  # another format; or a fault, which reading it will explain
        return False


def _suffix(name: object) -> str:
    return Path(name).suffix if isinstance(name, str | os.PathLike) else ""


def name_of(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return whole_characters(name) if isinstance(name, str | os.PathLike) else tr("The picture")


def _read(source: Source, name: str, side: int | None) -> Decoded:
    from desktop_vlm.pictures import pillow  # here, as the window starts without NumPy

    set_up_pillow()
    if isinstance(source, Image.Image):
        if not source.width or not source.height:
            raise PictureError(tr("{name} is empty: it has no pixels.", name=name))
        with _explained(name):
            return _finished(pillow.of_image(source), side)
    with opened(source, name) as file:
        return _read_file(file, name, side, path_of(source, file))


@contextmanager
def opened(source: Source, name: str) -> Iterator[IO[bytes]]:
    """As a file that can be sought in."""
    if isinstance(source, str | os.PathLike):
        with _open_file(Path(source), name) as file:
            yield _seekable(file, name)
    else:
        yield io.BytesIO(source) if isinstance(source, bytes | bytearray | memoryview) else _seekable(source, name)


def path_of(source: Source, file: IO[bytes]) -> Path | None:
    """Where what has been `opened` can be read again. A pipe cannot."""
    return Path(source) if isinstance(source, str | os.PathLike) and not isinstance(file, io.BytesIO) else None


def _seekable(source: Any, name: str) -> IO[bytes]:
    if not callable(getattr(source, "read", None)) or isinstance(source, io.TextIOBase):
        raise UsageError(
            tr("A picture is a path, bytes, a binary file or a PIL image, not {name}.", name=type(source).__name__)
        )
    try:
        is_seekable = hasattr(source, "seekable") and source.seekable()
        return cast(IO[bytes], source) if is_seekable else io.BytesIO(source.read())
    except (OSError, ValueError, TypeError) as error:
        raise PictureError(tr("{name} cannot be read ({error}). Open it again.", name=name, error=error)) from error


def _open_file(path: Path, name: str) -> IO[bytes]:
    if not name:
        raise PictureError(tr("The picture's file name is empty. Give the name of a picture."))
    if re.match(r"https?:[/\\]", name):  # a Path has lost the second slash
        raise PictureError(
            tr("{name} is a link, and links are never fetched. Save the picture and open the file.", name=name)
        )
    try:
        if path.is_dir():
            raise PictureError(tr("{name} is a folder. Choose a picture inside it.", name=name))
        return path.open("rb")
    except FileNotFoundError:
        raise PictureError(tr("{name} does not exist. Check the name and the folder.", name=name)) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PictureError(
            tr("{name} cannot be opened ({cause}). Check that you may read it.", name=name, cause=cause)
        ) from error


def head_of(file: IO[bytes], name: str) -> bytes:
    try:
        file.seek(0)
        head = file.read(HEAD_BYTES)
    except Exception as error:
        raise PictureError(
            tr("{name} cannot be read ({error}). Copy it, or open it again.", name=name, error=error)
        ) from error
    if not head:
        raise PictureError(tr("{name} is empty (0 bytes). Save or copy it again.", name=name))
    return head


def _read_file(file: IO[bytes], name: str, side: int | None, path: Path | None) -> Decoded:
    head, suffix = head_of(file, name), _suffix(path or name)
    with _explained(name):
        kind = "RAW" if raw.is_raw(file) else format_of(head, suffix)
        if kind is None or kind == "PDF":  # which `documents.loader` reads
            raise PictureError(_unread_format(name, kind or unread_format_of(head, suffix)))
        try:
            decoded = _decode(file, kind, side, path)
        except NotImplementedError:  # as Pillow says of a rare kind of DDS
            raise PictureError(_unread_format(name, None)) from None
        stated = sidecar.orientation(path) if path else None
        if stated and not (stated == 1 and decoded.is_turn_outside_exif):
            decoded = replace(decoded, orientation=stated)
        return _finished(decoded, side)


def _decode(file: IO[bytes], kind: str, side: int | None, path: Path | None) -> Decoded:
    """Each library is loaded only for its own format. Damage raises anything."""
    from desktop_vlm.pictures import pillow

    if kind == "RAW":
        preview, applied = raw.preview(file, os.fspath(path) if path else None)
        decoded = pillow.load(preview, side)
        return decoded if applied == 1 else replace(decoded, orientation=applied, applied=applied)
    if kind == "TIFF":
        return tiff.read_first_page(file, side)
    if kind in ("JXL", "PSD", "SVG"):
        return cast(Decoded, import_module(f"desktop_vlm.pictures.{kind.lower()}").read(file))
    return pillow.read(file, ("AVIF", "HEIF") if kind == "AVIF" else (kind,), side)  # these two share a signature


def _finished(decoded: Decoded, side: int | None) -> Decoded:
    """In sRGB, reduced towards `side`, and upright."""
    width, height = decoded.full_size or decoded.image.size
    image = to_srgb(decoded.image)
    if (factor := reduction(image.size, side)) > 1:
        image = image.reduce(factor)
    image = turned(image, decoded.applied, decoded.orientation)
    if image is decoded.image:
        image = image.copy()  # a plain image, free of the file and of the caller's later changes
    image.info = {}  # the orientation and profile are applied, and must not be applied again
    on_its_side = (decoded.applied > 4) != (decoded.orientation > 4)
    return replace(decoded, image=image, full_size=(height, width) if on_its_side else (width, height))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except PictureError:
        raise
    except Exception as error:  # decoders raise all kinds on bad bytes
        raise PictureError(_explanation(error, name)) from error


def _explanation(error: Exception, name: str) -> str:
    limit = MAX_PIXELS // 10**6
    match error:
        case raw.UnknownCamera():
            return tr(
                "{name} is a camera raw file that is damaged, or of a kind that cannot be read. Export it as a JPEG.",
                name=name,
            )
        case NoHeifDecoder():
            return tr(
                "{name} is a HEIC picture, and no decoder for those is made for Windows on Arm. Save it as a JPEG, or "
                "use the x64 installer.",
                name=name,
            )
        case NoMergedPicture():
            return tr(
                "{name} holds only layers. Save it with “Maximize compatibility” switched on, or export it as a PNG.",
                name=name,
            )
        case TooLarge(args=(width, height)):
            return tr(
                "{name} is too large ({width:,} × {height:,} pixels): the limit is {limit} megapixels. Save a smaller "
                "copy.",
                name=name,
                width=width,
                height=height,
                limit=limit,
            )
        case Image.DecompressionBombError():
            return tr(
                "{name} is too large: the limit is {limit} megapixels. Save a smaller copy.", name=name, limit=limit
            )
        case MemoryError():
            return tr("{name} does not fit in memory. Close other programs, or save a smaller copy.", name=name)
    return tr("{name} is cut off or damaged. Copy or download it again.", name=name)


def _unread_format(name: str, kind: str | None) -> str:
    if kind:
        return tr(
            "{name} is not a picture that can be read: its format is {kind}. Export it as a PNG or JPEG.",
            name=name,
            kind=kind,
        )
    return tr(
        "{name} is not a picture that can be read. Save it as JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP or TIFF.", name=name
    )

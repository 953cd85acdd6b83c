"""From a file, bytes or a PIL image to upright sRGB pixels."""

import hashlib
import io
import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from PIL import ExifTags, Image, TiffImagePlugin

from desktop_vlm.errors import PictureError, UsageError
from desktop_vlm.language import tr
from desktop_vlm.pictures import raw, tiff
from desktop_vlm.pictures.colour import scale_transparent_colour, to_srgb
from desktop_vlm.pictures.formats import MAX_PIXELS, PILLOW_FORMATS, format_of, set_up_pillow
from desktop_vlm.wording import whole_characters

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image

# No model uses more than this along a side, so a picture of twice that or more is reduced as it is read.
USEFUL_SIDE = 4096

_BRIEFLY_COPIED = 16_000_000  # pixels

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Picture:
    """A picture that has been read for a conversation."""

    name: str
    image: Image.Image = field(repr=False, compare=False)
    full_size: tuple[int, int]
    key: str  # a digest of the pixels
    read_s: float = field(compare=False)
    notices: tuple[str, ...] = ()  # on what of the file was not read; they name no file
    pages: int = 1  # of a TIFF, whose first page this is


class _Decoded(NamedTuple):
    image: Image.Image
    full_size: tuple[int, int]
    notices: tuple[str, ...] = ()
    pages: int = 1


def open_image(source: Source) -> Image.Image:
    """Read a picture as the model sees it: upright, 8-bit sRGB, opaque. Of several frames, take the first."""
    return _read(source, _name_of(source), side=None)[0]


def read_picture(source: Source | Picture, name: str | None = None, is_whole: bool = False) -> Picture:
    if isinstance(source, Picture):
        return source
    start = time.perf_counter()
    name = name or _name_of(source)
    image, full_size, notices, pages = _read(source, name, None if is_whole else USEFUL_SIDE)
    digest = hashlib.sha256(repr(image.size).encode())
    rows = max(1, 2**20 // image.width)
    for top in range(0, image.height, rows):  # all at once would need the picture's memory twice more
        digest.update(image.crop((0, top, image.width, min(top + rows, image.height))).tobytes())
    return Picture(name, image, full_size, digest.hexdigest(), time.perf_counter() - start, notices, pages)


def thumbnail(source: Source, side: int = 256) -> Image.Image:
    """The picture as `open_image` reads it, fitted into a square. A JPEG is decoded at down to an eighth."""
    image = _read(source, _name_of(source), side)[0]
    image.thumbnail((side, side), Image.Resampling.BICUBIC)
    return image


def holds_up_threads(source: str | bytes) -> bool:
    """Pillow copies a whole WebP or AVIF picture without letting other threads run: 0.13 s for 50 megapixels."""
    set_up_pillow()
    if isinstance(source, str) and not os.path.isfile(source):  # noqa: PTH113  (a pipe can be read only once)
        return False
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=("WEBP", "AVIF")) as image:
            return _BRIEFLY_COPIED < image.width * image.height <= MAX_PIXELS
    except Exception:  # another format; or a fault, which reading it will explain
        return False


def _name_of(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return whole_characters(name) if isinstance(name, str | os.PathLike) else tr("The picture")


def _read(source: Source, name: str, side: int | None) -> _Decoded:
    set_up_pillow()
    if isinstance(source, Image.Image):
        return _decode(source, name, side, ours=False)
    if isinstance(source, bytes | bytearray | memoryview):
        return _decode(_identify(io.BytesIO(source), name), name, side)
    if isinstance(source, str | os.PathLike):
        with _open_file(Path(source), name) as file:
            if file.seekable():
                return _decode(_identify(file, name, os.fspath(source)), name, side)
            return _read(file, name, side)
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise UsageError(
            tr("A picture is a path, bytes, a binary file or a PIL image, not {name}.", name=type(source).__name__)
        )
    try:
        seekable = source if hasattr(source, "seekable") and source.seekable() else io.BytesIO(source.read())
    except (OSError, ValueError) as error:
        raise PictureError(tr("{name} cannot be read ({error}). Open it again.", name=name, error=error)) from error
    return _decode(_identify(seekable, name), name, side)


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


def _identify(file: IO[bytes], name: str, path: str | None = None) -> Image.Image:
    """Read the header alone, or of a raw file its preview."""
    head = None
    try:
        file.seek(0)
        head = file.read(32)
        image = raw.preview(file, path, MAX_PIXELS) if raw.is_raw(file) else Image.open(file, formats=PILLOW_FORMATS)
    except raw.UnknownCamera:
        raise PictureError(
            tr(
                "{name} is a camera raw file that is damaged, or of a kind that cannot be read. Export it as a JPEG.",
                name=name,
            )
        ) from None
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except Exception as error:  # decoders raise all kinds on bad bytes
        if head is None:
            raise PictureError(
                tr("{name} cannot be read ({error}). Copy it, or open it again.", name=name, error=error)
            ) from error
        if not head:
            raise PictureError(tr("{name} is empty (0 bytes). Save or copy it again.", name=name)) from None
        if raw.has_signature(head) or format_of(head):
            raise _damaged(name) from error
        raise PictureError(
            tr(
                "{name} is not a picture that can be read. Save it as JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP or TIFF.",
                name=name,
            )
        ) from None
    if isinstance(image, TiffImagePlugin.TiffImageFile) and tiff.has_lost_tags(image):
        raise _damaged(name)
    scale_transparent_colour(image)
    return image


def _decode(image: Image.Image, name: str, side: int | None, ours: bool = True) -> _Decoded:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise _too_large(name, width, height)
    if not width or not height:
        raise PictureError(tr("{name} is empty: it has no pixels.", name=name))
    try:
        pages = len(tiff.pages(image.fp)) or 1 if ours and isinstance(image, TiffImagePlugin.TiffImageFile) else 1
        if side and ours and (factor := max(image.size) // side) > 1:
            image.draft(None, (max(1, width // factor), max(1, height // factor)))  # JPEG can decode at 1/2 to 1/8
        drafted = image.size != (width, height)
        image.load()
        if not drafted:
            width, height = image.size  # some formats turn themselves upright as they load
        turn = _orientation(image)
        result = to_srgb(image)
        if side and (factor := max(result.size) // side) > 1:
            result = result.reduce(factor)
        if turn is not None:
            result = result.transpose(turn)
        if result is image:
            result = image.copy()  # a plain image, free of the file and of the caller's later changes
    except MemoryError:
        raise PictureError(
            tr("{name} does not fit in memory. Close other programs, or save a smaller copy.", name=name)
        ) from None
    except Exception as error:
        raise _damaged(name) from error
    result.info = {}  # the orientation and profile are spent, and must not be applied twice
    on_its_side = turn in (_UPRIGHT[5], _UPRIGHT[6], _UPRIGHT[7], _UPRIGHT[8])
    notices = (tr("Only page 1 of {count} was read.", count=pages),) if pages > 1 else ()
    return _Decoded(result, (height, width) if on_its_side else (width, height), notices, pages)


def _orientation(image: Image.Image) -> Image.Transpose | None:
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata is no reason to refuse good pixels
        return None


def _too_large(name: str, width: int = 0, height: int = 0) -> PictureError:
    limit = MAX_PIXELS // 10**6
    if not width:
        return PictureError(
            tr("{name} is too large: the limit is {limit} megapixels. Save a smaller copy.", name=name, limit=limit)
        )
    return PictureError(
        tr(
            "{name} is too large ({width:,} × {height:,} pixels): the limit is {limit} megapixels. Save a smaller "
            "copy.",
            name=name,
            width=width,
            height=height,
            limit=limit,
        )
    )


def _damaged(name: str) -> PictureError:
    return PictureError(tr("{name} is cut off or damaged. Copy or download it again.", name=name))

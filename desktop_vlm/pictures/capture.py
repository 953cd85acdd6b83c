"""What a file's header tells of how its picture was taken and saved. No pixels are decoded."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO, Any

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from desktop_vlm.pictures import raw
from desktop_vlm.pictures.formats import HEAD_BYTES, format_of

_Tag = ExifTags.Base
_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_WANTED = (_Tag.Model, _Tag.DateTimeOriginal, _Tag.SubsecTimeOriginal)
_SIGNATURES = {b"II": b"II*\0", b"MM": b"MM\0*"}
_RAW_HEAD_BYTES = 1 << 18


@dataclass(frozen=True)
class Capture:
    taken: float | None = None  # seconds by the camera's own clock, whatever its zone
    camera: str = ""
    is_raw: bool = False
    jpeg_step: float = 0  # the mean of a JPEG's table for lightness: 6 at quality 95, 29 at 75, and 58 at 50
    is_animated: bool = False


def capture_of(file: IO[bytes]) -> Capture:
    """Damaged metadata count as none."""
    is_raw, step, is_animated = raw.is_raw(file), 0.0, False
    with suppress(Exception):  # parsers raise all kinds on bad bytes
        file.seek(0)
        if is_raw:
            tags = _tags_of_raw(file)
        else:
            if (kind := format_of(file.read(HEAD_BYTES))) not in (*_ANIMATED, "JPEG", "HEIF", "TIFF"):
                return Capture()
            image = Image.open(file, formats=("AVIF", "HEIF") if kind == "AVIF" else (kind,))
            is_animated = kind in _ANIMATED and getattr(image, "is_animated", False)
            if tables := getattr(image, "quantization", None):
                step = sum(tables[0]) / len(tables[0])
            # Pillow would decode a PNG that has no EXIF before its pixels, to look behind them.
            exif = image.getexif() if kind != "PNG" or "exif" in image.info else Image.Exif()
            tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        camera = str(tags.get(_Tag.Model, "")).strip("\0 ").encode(errors="replace").decode()[:64]
        return Capture(_taken(tags), camera, is_raw, step, is_animated)
    return Capture(is_raw=is_raw, jpeg_step=step, is_animated=is_animated)


def _tags_of_raw(file: IO[bytes]) -> dict[int, Any]:
    """Most are a TIFF but for their signature. CR3 has two small TIFFs in boxes, and RAF has its preview's EXIF."""
    head = file.read(_RAW_HEAD_BYTES)
    if head[:2] in _SIGNATURES:
        return _tiff_tags(file)
    marks = (b"CMT1", b"CMT2") if head[4:11] == b"ftypcrx" else (b"Exif\0\0",)
    parts = (_tiff_tags(io.BytesIO(head.partition(mark)[2])) for mark in marks if mark in head)
    return {tag: value for part in parts for tag, value in part.items()}


def _tiff_tags(file: IO[bytes]) -> dict[int, Any]:
    file.seek(0)
    head = file.read(8)
    first, details = (ImageFileDirectory_v2(_SIGNATURES[head[:2]] + head[4:]) for _ in range(2))
    file.seek(first.next)
    first.load(file)
    if offset := first.get(ExifTags.IFD.Exif):
        file.seek(offset)
        details.load(file)
    return {tag: tags[tag] for tags in (first, details) for tag in _WANTED if tag in tags}


def _taken(tags: dict[int, Any]) -> float | None:
    """Not `DateTime`, which is when a program last saved the file."""
    if not (found := _TIME.match(str(tags.get(_Tag.DateTimeOriginal, "")))):
        return None
    year, month, day, hour, minute, second = map(int, found.groups())
    fraction = re.match(r"[0-9]{0,6}", str(tags.get(_Tag.SubsecTimeOriginal, "")).strip())
    try:
        whole = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:  # zeros, from a clock that was never set
        return None
    return whole + float(f"0.{fraction[0] if fraction else ''}")

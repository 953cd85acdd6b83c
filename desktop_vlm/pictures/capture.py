"""What a file's header tells of how its picture was taken and saved. No pixels are decoded."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO

from PIL import ExifTags, Image

from desktop_vlm.pictures import raw
from desktop_vlm.pictures.formats import HEAD_BYTES, format_of

_Tag = ExifTags.Base
_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)")
_RAW_HEAD_BYTES = 1 << 18


@dataclass(frozen=True)
class Capture:
    taken: float | None = None  # seconds by the camera's own clock, whatever its zone
    camera: str = ""
    is_raw: bool = False
    jpeg_step: float = 0  # the mean of a JPEG's table for lightness: 6 at quality 95, 29 at 75, and 58 at 50


def capture_of(file: IO[bytes]) -> Capture:
    """Damaged metadata count as none."""
    is_raw, step = raw.is_raw(file), 0.0
    with suppress(Exception):  # parsers raise all kinds on bad bytes
        exif = Image.Exif()
        file.seek(0)
        if is_raw:
            exif, details = _tags_of_raw(file)
        else:
            if (kind := format_of(file.read(HEAD_BYTES))) not in ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"):
                return Capture()
            image = Image.open(file, formats=("AVIF", "HEIF") if kind == "AVIF" else (kind,))
            if tables := getattr(image, "quantization", None):
                step = sum(tables[0]) / len(tables[0])
            if kind != "PNG" or "exif" in image.info:  # else Pillow would decode it, to look behind the pixels
                exif = image.getexif()
            details = exif.get_ifd(ExifTags.IFD.Exif)
        camera = str(exif.get(_Tag.Model, "")).strip("\0 ").encode(errors="replace").decode()[:64]
        return Capture(_taken({**exif, **details}), camera, is_raw, step)
    return Capture(is_raw=is_raw, jpeg_step=step)


def _tags_of_raw(file: IO[bytes]) -> tuple[Image.Exif, dict[int, object]]:
    """Most are a TIFF but for their signature. CR3 has two small TIFFs in boxes, and RAF has its preview's EXIF."""
    head = file.read(_RAW_HEAD_BYTES)

    def tags(data: bytes) -> Image.Exif:
        exif = Image.Exif()
        exif.load_from_fp(io.BytesIO(data))
        return exif

    if head[4:11] == b"ftypcrx":
        return tags(head.partition(b"CMT1")[2]), dict(tags(head.partition(b"CMT2")[2]))
    signature = {b"II": b"II*\0", b"MM": b"MM\0*"}.get(head[:2])
    exif = tags(signature + head[4:] if signature else head.partition(b"Exif\0\0")[2])
    return exif, exif.get_ifd(ExifTags.IFD.Exif)


def _taken(tags: dict[int, object]) -> float | None:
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

"""Camera raw files, through the preview that the camera put in them."""

import io
import re
from typing import IO, TYPE_CHECKING, BinaryIO, cast

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from desktop_vlm.pictures.decoded import MAX_PIXELS

if TYPE_CHECKING:
    import rawpy

SUFFIXES = (".cr2", ".cr3", ".nef", ".nrw", ".arw", ".dng", ".raf", ".orf", ".rw2", ".pef", ".srw")

_USEFUL_PREVIEW = 640  # a side; less is a thumbnail, of which a model would see too little
_THUMBNAIL_SIDE = 1024
_MOST_PIXELS_A_BYTE = 32
_SIGNATURE = re.compile(rb"II\*\0....CR\x02|....ftypcrx |FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0", re.DOTALL)
_SENSOR_DATA = (32803, 34892)  # photometric interpretations: a colour filter array, and linear raw
_MAKERS_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65535)  # Sony, Epson, Samsung twice, Nikon, Pentax
_ORIENTATIONS = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}  # from LibRaw's numbers to EXIF's

_Tag = ExifTags.Base


class UnknownCamera(Exception):
    """Or a file so damaged that the camera cannot be told."""


def has_signature(head: bytes) -> bool:
    """NEF, ARW, DNG and PEF files have none of their own: they begin as any TIFF does."""
    return _SIGNATURE.match(head) is not None


def is_raw(file: IO[bytes]) -> bool:
    """A TIFF that merely names a camera is not."""
    file.seek(0)
    head = file.read(16)
    if has_signature(head):
        return True
    if head[:4] not in (b"II*\0", b"MM\0*"):
        return False

    def directory(offset: int | None = None) -> ImageFileDirectory_v2:
        tags = ImageFileDirectory_v2(head[:8])
        file.seek(offset or tags.next)
        tags.load(file)
        return tags

    try:
        first = directory()
        inner = first.get(_Tag.SubIFDs, ())
        if _Tag.DNGVersion in first or _holds_sensor_data(first):
            return True
        # Pillow reads the first picture alone, and would take this thumbnail for the photo.
        if inner and first.get(_Tag.NewSubfileType) == 1 and first.get(_Tag.ImageWidth, 0) < _THUMBNAIL_SIDE:
            return True
        return any(_holds_sensor_data(directory(offset)) for offset in (inner if type(inner) is tuple else [inner])[:8])
    except Exception:  # damage, which the TIFF reader will report
        return False


def _holds_sensor_data(tags: ImageFileDirectory_v2) -> bool:
    is_packed = tags.get(_Tag.Compression) in _MAKERS_COMPRESSIONS
    return is_packed or tags.get(_Tag.PhotometricInterpretation) in _SENSOR_DATA


def preview(file: IO[bytes], path: str | None) -> tuple[Image.Image, int]:
    """The largest preview, with the raw file's orientation in its EXIF. Without one, the photo at half its size.

    The number is the orientation that the pixels have been given already, if any.
    With a `path`, the file is read only as far as the preview. Damage raises anything.
    """
    import rawpy

    length = file.seek(0, io.SEEK_END)
    file.seek(0)
    try:
        photo = rawpy.imread(path if path and path.isascii() else cast(BinaryIO, file))  # it assumes a UTF-8 locale
    except rawpy.LibRawFileUnsupportedError:
        raise UnknownCamera from None
    with photo:
        sizes, image = photo.sizes, _embedded(photo, file)
        orientation = _ORIENTATIONS.get(sizes.flip, 1)
        if image is None or max(image.size) < min(_USEFUL_PREVIEW, max(sizes.width, sizes.height) // 2):
            if sizes.raw_width * sizes.raw_height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if sizes.raw_width * sizes.raw_height > _MOST_PIXELS_A_BYTE * length:  # LibRaw would make up the rest
                raise EOFError
            return Image.fromarray(photo.postprocess(half_size=True, use_camera_wb=True).squeeze()), orientation
    is_turned_already = orientation > 4 and image.height > image.width and sizes.width > sizes.height
    image.getexif()[_Tag.Orientation] = 1 if is_turned_already else orientation
    return image, orientation if is_turned_already else 1


def _embedded(photo: "rawpy.RawPy", file: IO[bytes]) -> Image.Image | None:
    import rawpy

    try:
        data = photo.extract_thumb().data
    except (rawpy.LibRawNonFatalError, NotImplementedError):  # none, or one in HEVC or JPEG XL
        return None
    if not isinstance(data, bytes):
        return Image.fromarray(data)
    # Where a file ends just short of its preview's end, LibRaw fills in whatever was in memory: often the last photo.
    if not _contains(file, data[-256:]):
        raise EOFError
    return Image.open(io.BytesIO(data), formats=["JPEG"])


def _contains(file: IO[bytes], part: bytes) -> bool:
    file.seek(0)
    window = b""
    while part not in window:
        if not (chunk := file.read(1 << 20)):
            return False
        window = window[-len(part) :] + chunk
    return True

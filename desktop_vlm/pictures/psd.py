"""Photoshop files, through the merged picture that follows the layers.

Pillow reads neither 16 bits nor PSB, and takes a saved selection for transparency.
"""

import io
import struct
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL import Image, ImageChops

from desktop_vlm.pictures import depth
from desktop_vlm.pictures.colour_space import LINEAR, ColourSpace, Samples
from desktop_vlm.pictures.decoded import Decoded, NoMergedPicture, check_size

_MODES = {0: "1", 1: "L", 2: "P", 3: "RGB", 4: "CMYK", 7: "L", 8: "L", 9: "LAB"}  # 7: several inks; 8: duotone
_TYPES = {1: "u1", 8: "u1", 16: "u2", 32: "f4"}
_PROFILE, _TRANSPARENT_INDEX, _VERSION_INFO = 1039, 1047, 1057  # resources
_DEEP_LAYERS, _MERGED_TRANSPARENCY = (b"Lr16", b"Lr32"), (b"Mtrn", b"Mt16", b"Mt32")
_LONG_BLOCKS = (*_DEEP_LAYERS, *_MERGED_TRANSPARENCY, b"Layr", b"LMsk", b"Alph", b"FMsk", b"lnk2", b"FEid", b"FXid")


def read(file: IO[bytes]) -> Decoded:
    file.seek(0)
    version, channels, height, width, bits, kind = struct.unpack(">4xH6xHIIHH", _take(file, 26))
    check_size(width, height)
    mode, palette = _MODES[kind], _take(file, _number(file, 4))
    resources = dict(_resources(_take(file, _number(file, 4))))
    has_layers, is_transparent = _layers(file, version)
    is_merged = resources.get(_VERSION_INFO, b"")[4:5]
    if is_merged == b"\0":
        raise NoMergedPicture
    colours = Image.getmodebands(mode)
    has_alpha = is_transparent and channels > colours and mode in ("L", "RGB")
    planes = _planes(file, version, (channels, height, width), bits, colours + has_alpha)
    if has_layers and not is_merged and planes.min() == planes.max():  # other programs leave it empty, and unsaid
        raise NoMergedPicture

    notices: tuple[str, ...] = ()
    white = 1 if bits == 32 else 2**bits - 1
    if mode == "1":
        image = Image.frombytes("1", (width, height), planes.tobytes(), "raw", "1;I")
    elif mode in ("CMYK", "LAB"):
        bands = [Image.fromarray((plane // (white // 255)).astype(np.uint8)) for plane in planes]
        image = Image.merge(mode, [*map(ImageChops.invert, bands)] if mode == "CMYK" else bands)
    else:
        space = ColourSpace(transfer=LINEAR) if bits == 32 else None
        image, notices = depth.to_image(planes.transpose(1, 2, 0), white, space, _PROFILE in resources)
    if mode == "P":
        image.putpalette(np.frombuffer(palette, np.uint8).reshape(3, 256).T.tobytes())
        if index := resources.get(_TRANSPARENT_INDEX):
            image.info["transparency"] = int.from_bytes(index)
    if bits != 32:
        image.info["icc_profile"] = resources.get(_PROFILE)
    return Decoded(image, notices=notices)


def _resources(section: bytes) -> Iterator[tuple[int, bytes]]:
    file = io.BytesIO(section)
    while len(start := file.read(7)) == 7:
        file.seek(start[6] | 1, io.SEEK_CUR)  # its name
        length = _number(file, 4)
        yield int.from_bytes(start[4:6]), file.read(length + length % 2)[:length]


def _layers(file: IO[bytes], version: int) -> tuple[bool, bool]:
    """Skip them. Tells whether there are any, and whether the first extra channel is the picture's transparency."""
    length = _number(file, 4 * version)
    end, count, is_transparent = file.tell() + length, 0, False
    if length and (inner := _number(file, 4 * version)):
        count = int.from_bytes(file.read(2), signed=True)
        file.seek(inner - 2, io.SEEK_CUR)
    if file.tell() + 4 <= end:
        file.seek(_number(file, 4), io.SEEK_CUR)  # the global mask
    while file.tell() + 12 <= end and file.read(4) in (b"8BIM", b"8B64"):
        key = file.read(4)
        size = _number(file, 4 * version if key in _LONG_BLOCKS else 4)
        following = file.tell() + size + -size % 4
        count = int.from_bytes(file.read(2), signed=True) if key in _DEEP_LAYERS and size else count
        is_transparent |= key in _MERGED_TRANSPARENCY
        file.seek(following)
    file.seek(end)
    return count != 0, is_transparent or count < 0


def _planes(file: IO[bytes], version: int, shape: tuple[int, int, int], bits: int, wanted: int) -> Samples:
    channels, height, width = shape
    row_bytes, rows = (width * bits + 7) // 8, wanted * height
    if not (compression := file.read(2)):
        raise EOFError
    if compression == b"\0\0":
        data = _take(file, rows * row_bytes)
    elif compression == b"\0\1":
        lengths = np.frombuffer(_take(file, channels * height * 2 * version), f">u{2 * version}")
        packed = _take(file, int(lengths[:rows].sum()))
        data = Image.frombytes("L", (row_bytes, rows), packed, "packbits", "L").tobytes()
    else:  # only layers are ever zipped
        raise ValueError(compression)
    return np.frombuffer(data, f">{_TYPES[bits]}").reshape(wanted, height, -1).astype(_TYPES[bits], copy=False)


def _number(file: IO[bytes], length: int) -> int:
    return int.from_bytes(_take(file, length))


def _take(file: IO[bytes], length: int) -> bytes:
    """A damaged length must not be allocated."""
    start = file.tell()
    if start + length > file.seek(0, io.SEEK_END):
        raise EOFError
    file.seek(start)
    return file.read(length)

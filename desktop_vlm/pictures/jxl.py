"""JPEG XL, through libjxl."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import imagecodecs
import numpy as np
from PIL import Image

from desktop_vlm.language import tr
from desktop_vlm.pictures import depth, frames
from desktop_vlm.pictures.boxes import boxes
from desktop_vlm.pictures.colour_space import LINEAR, ColourSpace, Samples, to_convert_from
from desktop_vlm.pictures.decoded import Decoded, check_size
from desktop_vlm.pictures.jxl_header import Header, read_header

_ANIMATION_BYTES = 256 << 20  # frames are decoded all at once if they fit in this; else a few, one by one
_FRAMES_TRIED = 8
_TWELVE_BITS = 2  # the header's code for that depth


def read(file: IO[bytes]) -> Decoded:
    file.seek(0)
    data = file.read()
    codestream = _codestream(data)
    header = read_header(codestream)
    check_size(*header.size)
    space, profile, notices = header.space, None, []
    if space is None and header.is_xyb:  # libjxl then gives linear sRGB, whose shadows need more than 8 bits
        space = ColourSpace(transfer=LINEAR)
        if header.bits == 8:
            codestream, header.bits = _with_twelve_bits(codestream, header), 12
    elif space is None and not (profile := _profile_of_jpeg(data)):
        notices.append(tr("The picture's colour profile could not be read, so its colours may be a little off."))

    def to_image(samples: Samples) -> tuple[Image.Image, tuple[str, ...]]:
        if header.is_grey and header.extra_channels and not header.has_alpha:  # these come plane by plane
            samples = samples[0]
        is_float = samples.dtype.kind == "f"
        stated = space if is_float else to_convert_from(space, profile)
        return depth.to_image(samples, 1 if is_float else 2**header.bits - 1, stated, header.space is None)

    samples = _decode(codestream, 0)
    if header.is_animated:
        count, tried = _frames(codestream, samples)
        index, image = frames.representative((index, to_image(each)[0]) for index, each in tried)
        notices += [frames.notice(index, count)] if count != 1 else []
    else:
        image, brightened = to_image(samples)
        notices += brightened
    image.info["icc_profile"] = profile
    return Decoded(image, header.orientation, notices=tuple(notices))


def _codestream(data: bytes) -> bytes:
    """A container holds it in one box, or in numbered parts."""
    if data.startswith(b"\xff\x0a"):
        return data
    parts = boxes(io.BytesIO(data), b"jxlc", b"jxlp")
    return b"".join(content if kind == b"jxlc" else content[4:] for kind, content in parts)


def _decode(codestream: bytes, index: int | None, out: Any = None) -> Samples:
    threads = min(os.cpu_count() or 1, 8)
    return np.asarray(imagecodecs.jpegxl_decode(codestream, index, keeporientation=True, numthreads=threads, out=out))


def _frames(codestream: bytes, first: Samples) -> tuple[int | None, Iterator[tuple[int, Samples]]]:
    """The binding counts frames only on the way to decoding them all, which it gives up if they would not fit."""
    try:
        every = _decode(codestream, None, np.empty(_ANIMATION_BYTES, np.uint8).data).reshape(-1, *first.shape)
    except (ValueError, RuntimeError):  # too many; or damage after the first
        last = _ANIMATION_BYTES // first.nbytes
        indexes = sorted({last * step // (_FRAMES_TRIED - 1) for step in range(_FRAMES_TRIED)})
        return None, ((index, _decode(codestream, index) if index else first) for index in indexes)
    return len(every), enumerate(every)


def _with_twelve_bits(codestream: bytes, header: Header) -> bytes:
    """In XYB the stated depth decides nothing but that of the output, for which the binding has no option."""
    length = header.depth_at // 8 + 2
    start = int.from_bytes(codestream[:length], "little") & ~(3 << header.depth_at) | _TWELVE_BITS << header.depth_at
    return start.to_bytes(length, "little") + codestream[length:]


def _profile_of_jpeg(data: bytes) -> bytes | None:
    """The binding gives out an ICC profile only as part of the JPEG file that the picture was made from."""
    if not data.startswith(b"\xff\x0a") and any(boxes(io.BytesIO(data), b"jbrd")):
        with suppress(ValueError, RuntimeError, OSError):
            jpeg = Image.open(io.BytesIO(imagecodecs.jpegxl_decode_jpeg(data, numthreads=1)), formats=["JPEG"])
            profile: bytes | None = jpeg.info.get("icc_profile")
            return profile
    return None

"""JPEG XL, through libjxl. Its binding reports nothing of the header (ISO/IEC 18181-1), so that is read here."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

import imagecodecs
import numpy as np
from PIL import Image

from desktop_vlm.language import tr
from desktop_vlm.pictures import depth
from desktop_vlm.pictures.boxes import boxes
from desktop_vlm.pictures.colour_space import D65, LINEAR, PRIMARIES, ColourSpace, Samples, to_convert_from
from desktop_vlm.pictures.decoded import Decoded, check_size, frame_notice, representative_frame

_ANIMATION_BYTES = 256 << 20  # frames are decoded all at once if they fit in this; else a few, one by one
_FRAMES_TRIED = 8
_TWELVE_BITS = 2  # the header's code for that depth
_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_ALPHA, _SPOT_COLOUR, _FILTER_ARRAY = 0, 2, 5  # kinds of extra channel
_GREY, _XYB = 1, 2  # colour spaces
_CUSTOM = 2
_WHITES = {10: (1 / 3, 1 / 3), 11: (0.314, 0.351)}


@dataclass
class Header:
    size: tuple[int, int]
    orientation: int = 1
    is_animated: bool = False
    bits: int = 8
    depth_at: int = 0  # the bit at which the code for `bits` starts
    has_alpha: bool = False
    extra_channels: int = 0
    is_grey: bool = False
    is_xyb: bool = True  # the form in which lossy pictures are stored
    space: ColourSpace | None = field(default_factory=ColourSpace)  # None if there is an ICC profile


def read(file: IO[bytes]) -> Decoded:
    file.seek(0)
    data = file.read()
    codestream = _codestream(data)
    header = read_header(codestream)
    check_size(*header.size)
    space, profile, notices = header.space, None, list[str]()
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
        index, image = representative_frame((index, to_image(each)[0]) for index, each in tried)
        notices += [frame_notice(index, count)] if count != 1 else []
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


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._data, self.position = data, 16  # after the signature

    def take(self, count: int = 1) -> int:
        start, shift = divmod(self.position, 8)
        self.position += count
        if self.position > 8 * len(self._data):
            raise EOFError
        return (int.from_bytes(self._data[start : start + count // 8 + 2], "little") >> shift) % (1 << count)

    def number(self, *codings: int | tuple[int, int]) -> int:
        """Two bits choose among four codings: a constant, or an offset and how many bits are added to it."""
        coding = codings[self.take(2)]
        return coding if isinstance(coding, int) else coding[0] + self.take(coding[1])

    def choice(self) -> int:
        return self.number(0, 1, (2, 4), (18, 6))


def read_header(codestream: bytes) -> Header:
    bits = _Bits(codestream)
    header = Header(_size(bits))
    if bits.take():  # all is as usual
        return header
    if bits.take():
        header.orientation = 1 + bits.take(3)
        if bits.take():
            _size(bits)  # to show it at
        if bits.take():
            _skip_preview(bits)
        if bits.take():
            header.is_animated = True
            _skip_timing(bits)
    header.depth_at = bits.position + 1
    header.bits = _depth(bits)
    bits.take()  # whether 16-bit buffers suffice
    header.extra_channels = bits.number(0, 1, (2, 4), (1, 12))
    header.has_alpha = _ALPHA in [_extra_channel(bits) for _ in range(header.extra_channels)]
    header.is_xyb = bool(bits.take())
    if not bits.take():  # not sRGB
        has_profile, kind = bits.take(), bits.choice()
        header.is_grey = kind == _GREY
        header.space = None if has_profile or kind == _XYB else _colour_space(bits, header.is_grey)
    return header


def _size(bits: _Bits) -> tuple[int, int]:
    is_small = bits.take()

    def side() -> int:
        return 8 * (1 + bits.take(5)) if is_small else bits.number((1, 9), (1, 13), (1, 18), (1, 30))

    height, ratio = side(), bits.take(3)
    return height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else side(), height


def _skip_preview(bits: _Bits) -> None:
    side = (16, 32, (1, 5), (33, 9)) if bits.take() else ((1, 6), (65, 8), (321, 10), (1345, 12))
    bits.number(*side)
    if not bits.take(3):
        bits.number(*side)


def _skip_timing(bits: _Bits) -> None:
    bits.number(100, 1000, (1, 10), (1, 30))
    bits.number(1, 1001, (1, 8), (1, 10))
    bits.number(0, (0, 3), (0, 16), (0, 32))
    bits.take()


def _depth(bits: _Bits) -> int:
    if not bits.take():
        return bits.number(8, 10, 12, (1, 6))
    depth = bits.number(32, 16, 24, (1, 6))
    bits.take(4)  # of the exponent
    return depth


def _extra_channel(bits: _Bits) -> int:
    """Its kind."""
    if bits.take():
        return _ALPHA
    kind = bits.choice()
    _depth(bits)
    bits.number(0, 3, 4, (1, 3))  # its subsampling
    bits.take(8 * bits.number(0, (0, 4), (16, 5), (48, 10)))  # its name
    bits.take({_ALPHA: 1, _SPOT_COLOUR: 64}.get(kind, 0))
    if kind == _FILTER_ARRAY:
        bits.number(1, (0, 2), (3, 4), (19, 8))
    return kind


def _colour_space(bits: _Bits, is_grey: bool) -> ColourSpace:
    def coordinates(count: int) -> tuple[float, ...]:
        packed = (bits.number((0, 19), (1 << 19, 19), (1 << 20, 20), (1 << 21, 21)) for _ in range(count))
        return tuple((-(each + 1) // 2 if each % 2 else each // 2) / 1e6 for each in packed)

    white = coordinates(2) if (code := bits.choice()) == _CUSTOM else _WHITES.get(code, D65)
    code = 1 if is_grey else bits.choice()
    primaries = (*(coordinates(6) if code == _CUSTOM else PRIMARIES[code][:6]), *white)
    if bits.take():
        return ColourSpace(primaries, gamma=1e7 / bits.take(24))
    return ColourSpace(primaries, ColourSpace.from_codes(1, bits.choice()).transfer)

"""The formats that Pillow decodes, with what it would leave out: the right frame, low bits and colour codes."""

import io
import logging
import struct
from dataclasses import replace
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, ImageSequence, TiffImagePlugin
from PIL.TiffImagePlugin import TiffImageFile

from desktop_vlm.pictures import boxes, depth, jpeg
from desktop_vlm.pictures.colour import scale_transparent_colour
from desktop_vlm.pictures.colour_space import ColourSpace, Samples, to_convert_from
from desktop_vlm.pictures.decoded import Decoded, check_size, frame_notice, reduction, representative_frame, turned

_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_SIXTEEN_BITS = ("I;16", "I;16L", "I;16B", "I;16N")

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # it logs libpng's remarks, such as on interlacing


def read(file: IO[bytes], kinds: tuple[str, ...], side: int | None) -> Decoded:
    """`side` is as much as is needed of the longer one."""
    image = Image.open(file, formats=kinds)
    check_size(*image.size)
    if image.format in ("JPEG", "MPO") and (whole := jpeg.with_end_marker(file)):
        image = Image.open(io.BytesIO(whole), formats=kinds)
    if image.format == "PPM" and (deep := _deep_pnm(image, file)):
        return deep
    # Tags, the colour profile among them, often end the file. Pillow moves `next` on only once it has read all.
    if isinstance(image, TiffImageFile) and image.tag_v2.next == image.tag_v2.offset:
        raise EOFError
    stated, has_low_bits = _stated_space(image, file), _has_low_bits(image, file)
    scale_transparent_colour(image)
    if image.format in _ANIMATED and (count := _frame_count(file, kinds, image)) > 1:
        index, frame = representative_frame(enumerate(ImageSequence.Iterator(image)))
        decoded = Decoded(frame, _orientation(frame), notices=(frame_notice(index, count),))
        return _in_eight_bits(decoded, stated)
    decoded = load(image, side)
    if image.format == "HEIF":  # libheif has turned it as the container says, whatever EXIF says
        turn, is_hidden = boxes.orientation(file), not image.info.get("original_orientation")
        decoded = replace(decoded, orientation=turn, applied=turn, is_turn_outside_exif=is_hidden)
    if image.format == "TGA" and image.mode == "RGBA" and not image.getbbox():  # many leave the fourth byte unused
        decoded = replace(decoded, image=image.convert("RGB"))
    return _in_eight_bits(decoded, stated, file if has_low_bits else None)


def of_image(image: Image.Image) -> Decoded:
    """A caller's image, at the frame that it is on."""
    codes = image.info.get("nclx_profile")  # from pi-heif
    stated = ColourSpace.from_codes(codes["color_primaries"], codes["transfer_characteristics"]) if codes else None
    return _in_eight_bits(load(image, None), stated)


def load(image: Image.Image, side: int | None) -> Decoded:
    width, height = image.size
    check_size(width, height)
    if (factor := reduction(image.size, side)) > 1:
        image.draft(None, (max(1, width // factor), max(1, height // factor)))  # JPEG can decode at 1/2 to 1/8
    full_size = (width, height) if image.size != (width, height) else None
    applied = _orientation(image) if isinstance(image, TiffImageFile) and image.tile else 1
    image.load()  # at which a TIFF turns itself
    return Decoded(image, applied if applied != 1 else _orientation(image), applied, full_size)


def _orientation(image: Image.Image) -> int:
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # damaged metadata is no reason to refuse good pixels
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def _frame_count(file: IO[bytes], kinds: tuple[str, ...], image: Image.Image) -> int:
    if image.format != "GIF":
        return int(getattr(image, "n_frames", 1))
    try:  # a GIF is read to its end for this, and is left unusable if that is damaged
        return int(getattr(Image.open(file, formats=kinds), "n_frames", 1))
    except Exception:
        return 1


def _stated_space(image: Image.Image, file: IO[bytes]) -> ColourSpace | None:
    if image.format in ("AVIF", "HEIF"):
        codes = boxes.colour_codes(file)
        return ColourSpace.from_codes(*codes) if codes else None
    position = 8
    while image.format == "PNG":
        file.seek(position)
        length, kind, primaries, transfer, _, is_full_range = struct.unpack(">I4s4B", file.read(12))
        if kind == b"cICP":
            return ColourSpace.from_codes(primaries, transfer, bool(is_full_range))
        if kind in (b"IDAT", b"fdAT"):
            break
        position += 12 + length
    return None


def _has_low_bits(image: ImageFile.ImageFile, file: IO[bytes]) -> bool:
    """Whether it has 16 bits of colour, or of grey with alpha, of which Pillow keeps 8. Ask before loading."""
    if image.mode not in ("RGB", "RGBA", "LA"):
        return False
    if image.format == "JPEG2000":
        file.seek(0)
        return file.read(1 << 20).partition(b"\xff\x4f\xff\x51")[2][38:39] == b"\x0f"  # the first component's, less 1
    if isinstance(image, TiffImageFile):
        return bool(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,))[0] == 16)
    return image.format == "PNG" and str(image.tile[0].args).endswith(";16B")


def _in_eight_bits(decoded: Decoded, stated: ColourSpace | None, deeper: IO[bytes] | None = None) -> Decoded:
    """Converts only what `to_srgb` would get wrong. `deeper` is the file, if it has bits that Pillow dropped."""
    image = decoded.image
    profile, tags = image.info.get("icc_profile"), getattr(image, "tag_v2", {})
    space = to_convert_from(stated, profile if isinstance(profile, bytes) else None)
    is_deep_grey = image.mode in _SIXTEEN_BITS and tags.get(TiffImagePlugin.BITSPERSAMPLE, (16,))[0] == 16
    white, applied = 65535, decoded.applied
    if deeper and (space or _is_dark(image)):
        samples, applied = _with_low_bits(image, deeper), 1
    elif is_deep_grey and (space or np.asarray(image).max() <= depth.GREATEST_UNSCALED):
        samples = np.asarray(image).astype(np.uint16)
        if isinstance(key := image.info.get("transparency"), int):
            samples = np.dstack([samples, (samples != key) * np.uint16(65535)])
    elif space:
        samples, white = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")), 255
    else:
        return decoded
    result, notices = depth.to_image(samples, white, space, bool(profile))
    if result.mode == "L" and tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0:  # "white is zero"
        result = ImageOps.invert(result)
    result.info["icc_profile"] = None if space else profile
    return replace(decoded, image=turned(result, applied, decoded.applied), notices=decoded.notices + notices)


def _is_dark(image: Image.Image) -> bool:
    counts = np.reshape(image.histogram(), (-1, 256))[: 1 if image.mode == "LA" else 3]
    return not counts[:, (depth.GREATEST_UNSCALED >> 8) + 2 :].any()  # one more, as JPEG 2000's are rounded


def _with_low_bits(image: Image.Image, file: IO[bytes]) -> Samples:
    import imagecodecs

    file.seek(0)
    data = file.read()
    if not isinstance(image, TiffImageFile):
        return np.asarray(imagecodecs.png_decode(data) if image.format == "PNG" else imagecodecs.jpeg2k_decode(data))
    samples = np.asarray(imagecodecs.tiff_decode(data, index=image.tell()))
    is_planar = image.tag_v2.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2
    return (samples.transpose(1, 2, 0) if is_planar else samples)[..., : len(image.getbands())]


def _deep_pnm(image: ImageFile.ImageFile, file: IO[bytes]) -> Decoded | None:
    """Binary, with another greatest value than 255. Pillow would take minutes over a photo, and drop the low bits."""
    decoder, _, start, arguments = image.tile[0]
    if decoder != "ppm" and arguments != "I;16B":
        return None
    white = int(arguments[-1]) if isinstance(arguments, tuple) else 65535
    shape, size = (image.height, image.width, len(image.getbands())), 2 if white > 255 else 1
    file.seek(start)
    samples = np.frombuffer(file.read(), f">u{size}", int(np.prod(shape))).reshape(shape)
    result, notices = depth.to_image(samples, white)
    return Decoded(result, notices=notices)

"""From samples of any depth to 8 bits, also where a 16-bit file holds a camera's 10, 12 or 14."""

import math

import numpy as np
from PIL import Image, ImageFilter

from desktop_vlm.language import tr
from desktop_vlm.pictures.colour_space import ColourSpace, Samples, converter
from desktop_vlm.pictures.content import FAINTEST, blank_colour

_DEPTHS = (8, 10, 12, 14)
GREATEST_UNSCALED = 2 ** _DEPTHS[-1] - 1
_FILLED = 7 / 8  # of a range. Most photos have a highlight as bright as that
_STRIP = 1 << 18  # pixels converted at once
_ABOVE_NOISE = 4.5  # noise alone, once blurred, spans about three times the mean step between neighbours


def to_image(
    samples: Samples, white: float, space: ColourSpace | None = None, has_profile: bool = False
) -> tuple[Image.Image, tuple[str, ...]]:
    """An 8-bit image, and any notice. Channels are grey or RGB, and then alpha. `white` is the greatest code."""
    samples = np.atleast_3d(samples)
    colours = 1 if samples.shape[2] < 3 else 3
    colour, alpha = samples[..., :colours], samples[..., colours : colours + 1]
    bits = _bits_in_use(colour, has_profile) if white == 65535 and not space else None
    image = _eight_bits(colour, 2**bits - 1 if bits else white, space)
    if alpha.size:
        image.putalpha(_eight_bits(alpha, 2**bits - 1 if bits and alpha.max() < 2**bits else white))
    notice = tr("The picture uses only {bits} of its file's 16 bits, so it was brightened.", bits=bits)
    return image, (notice,) if bits else ()


def _eight_bits(samples: Samples, white: float, space: ColourSpace | None = None) -> Image.Image:
    height, width, channels = samples.shape
    convert = converter(samples, white, space) if space else None
    image = Image.new("RGB" if convert or channels == 3 else "L", (width, height))
    step = max(1, _STRIP // width)
    for top in range(0, height, step):
        rows = samples[top : top + step]
        levels = convert(rows) if convert else np.rint(np.nan_to_num(rows * np.float32(255 / white)).clip(0, 255))
        image.paste(Image.fromarray((levels if image.mode == "RGB" else levels[..., 0]).astype(np.uint8)), (0, top))
    return image


def _bits_in_use(colour: Samples, has_profile: bool) -> int | None:
    """No file says whether it holds fewer bits or a dark picture, so this judges from the samples."""
    top = int(colour.max())
    if top > GREATEST_UNSCALED or any(top % step == 0 and not (colour % step).any() for step in (256, 257)):
        return None  # such multiples come from 8 bits that were scaled to all 16
    bits = next(bits for bits in _DEPTHS if top < 2**bits)
    white = 2**bits - 1
    if top == white and bits > 8 and colour.min() < top // 2:  # a sensor has clipped
        return bits
    stretched = _eight_bits(colour, white)
    if not _is_more_than_noise(stretched):
        return None
    if top >= _FILLED * white and not (bits == 14 and has_profile):  # editors add a profile, and use all 16 bits
        return bits
    can_be_seen = bits == 14 and not blank_colour(_eight_bits(colour, 65535).convert("RGB"))
    return None if can_be_seen or blank_colour(stretched.convert("RGB")) else bits


def _is_more_than_noise(image: Image.Image) -> bool:
    small = image.reduce(math.ceil(max(image.size) / 512))
    levels, blurred = (np.atleast_3d(np.asarray(each, int)) for each in (small, small.filter(ImageFilter.BoxBlur(1))))
    steps = np.abs(np.diff(levels, axis=int(small.width > 1)))
    noise = steps.mean() if steps.size else 0
    return bool(np.ptp(blurred, axis=(0, 1)).max() >= max(FAINTEST, _ABOVE_NOISE * noise))

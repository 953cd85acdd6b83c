"""Pictures encoded in other colour spaces, with the matrices and curves that the standards print."""

import numpy as np

from tests.pictures.profiles import DISPLAY_P3, SRGB, srgb_levels, srgb_light

TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])  # BT.2087
FROM_SRGB = {1: np.eye(3), 9: TO_2020, 12: np.linalg.inv(DISPLAY_P3) @ SRGB}
PQ, HLG, LINEAR, PLAIN = 16, 18, 8, 13


def signal(light, primaries, transfer):
    """From linear sRGB, in which white is 1, to codes from 0 to 1. In HDR, white is 203 nits (BT.2408)."""
    light = (light @ FROM_SRGB[primaries].T).clip(1e-9)
    if transfer == PQ:
        power = (light * 203 / 10000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    if transfer == HLG:  # BT.2100, for a display of 1,000 nits
        shown = light * 203 / 1000
        scene = shown * (shown @ [0.2627, 0.6780, 0.0593])[..., None] ** (-0.2 / 1.2)
        upper = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
        return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
    return light if transfer == LINEAR else srgb_levels(light) / 255


def codes(pixels, primaries, transfer, bits=16):
    levels = np.rint(signal(srgb_light(pixels), primaries, transfer) * (2**bits - 1))
    return levels.astype(np.uint16 if bits > 8 else np.uint8)

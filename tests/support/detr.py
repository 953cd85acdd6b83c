"""The inputs that DETR is compared with transformers on."""

import random

import numpy as np
from PIL import Image

from tests.support.pictures import disc, noise

PHOTO = "questions/images/coco_000000025560.jpg"  # a cat in front of a television
PICTURES = ("wide noise", "tall disc", "photo")
SAMPLED = np.s_[..., ::37, ::41]  # the pixels that are kept
_RANDOM = random.Random(0)
SIZES = [(800, 1000), (1333, 500), (501, 1334), (7, 7)]
SIZES += [(_RANDOM.randint(5, 2500), _RANDOM.randint(5, 2500)) for _ in range(60)]


def picture(name, data):
    if name == "photo":
        return Image.open(data / PHOTO).convert("RGB")
    return noise(1, (301, 47)) if name == "wide noise" else disc("orange", (150, 620))

"""A publisher's settings for turning a picture into numbers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from desktop_vlm.families.family import Pixels
from desktop_vlm.graph.weights import Floats
from desktop_vlm.language import tr
from desktop_vlm.networks.config import Config

Colours = tuple[float, ...]
CLIP_MEAN, CLIP_SPREAD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_HALF = (0.5, 0.5, 0.5)


def preprocessing(folder: Path) -> Config:
    """transformers 5 saves these settings inside processor_config.json."""
    newer = folder / "processor_config.json"
    if newer.exists() and (nested := Config.read(newer) / "image_processor").values:
        return nested
    return Config.read(folder / "preprocessor_config.json")


@dataclass(frozen=True)
class ImageProcessor:
    mean: Floats
    spread: Floats
    resampling: Image.Resampling

    @classmethod
    def from_config(
        cls, config: Config, resampling: Image.Resampling, mean: Colours = _HALF, spread: Colours = _HALF
    ) -> "ImageProcessor":
        config.require("do_rescale", True)
        if not config.flag("do_normalize", True):
            mean, spread = (0, 0, 0), (1, 1, 1)
        else:
            mean, spread = config.triple("image_mean", mean), config.triple("image_std", spread)
        if (code := config.index("resample", int(resampling))) not in set(Image.Resampling):
            raise config.fault("resample", tr("one of Pillow's filters, 0 to 5"))
        return cls(np.array(mean, np.float32), np.array(spread, np.float32), Image.Resampling(code))

    def resize(self, picture: Image.Image, width: int, height: int) -> Image.Image:
        return picture.resize((width, height), self.resampling)

    def values(self, pixels: Pixels) -> Floats:
        """[3, height, width]."""
        values = np.ascontiguousarray(pixels.transpose(2, 0, 1)) / np.float32(255)  # rows of three are slow to work on
        values -= self.mean[:, None, None]
        values /= self.spread[:, None, None]
        return values.astype(np.float32, copy=False)

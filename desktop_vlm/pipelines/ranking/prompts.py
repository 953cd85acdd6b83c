"""The words from which the scorer's weights on a picture's vector are made. They are model-written."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from desktop_vlm.cancel import Cancel
from desktop_vlm.graph.weights import Floats
from desktop_vlm.pipelines.embedder import Embedder

# Each is pairs of opposites. What a pair shares cancels, and the mean of several evens out their wording.
CONTRASTS = {
    "beautiful": (
        ("a beautiful photo", "an ugly photo"),
        ("a stunning, breathtaking photograph", "a dull, boring snapshot"),
        ("a lovely, pleasant scene", "a grim, unpleasant scene"),
        ("an award-winning photograph", "a bad amateur photo"),
        ("a gorgeous picture with wonderful light and colour", "a drab picture with flat light and muddy colour"),
        ("a well composed photo", "a cluttered, badly framed photo"),
        ("a picture to frame and hang on the wall", "a picture to delete"),
        ("beautiful", "ugly"),
    ),
    "neat": (("a neat, clear, well designed page", "a messy, smudged, illegible page"),),
    "single": (
        ("a photo of one clear subject", "a cluttered scene with no clear subject"),
        ("a close-up of a single thing", "a wide view of many things"),
        ("a subject that stands out from its background", "an empty background or texture"),
    ),
    "night": (("a photo taken at night, with bright lights", "a photo taken in daylight"),),
}
CATEGORIES = {
    "people": ("a photo of a person", "a portrait of a face", "a photo of a group of people"),
    "animal": ("a photo of an animal", "a photo of a bird", "a photo of a pet"),
    "plant": ("a photo of flowers", "a close-up of a plant"),
    "landscape": ("a photo of a landscape", "a photo of the sea", "a photo of the sky"),
    "city": ("a photo of a building", "a photo of a street"),
    "interior": ("a photo of a room", "the inside of a building"),
    "food": ("a photo of food", "a photo of a drink"),
    "vehicle": ("a photo of a vehicle", "a photo of a boat", "a photo of an aircraft"),
    "sport": ("a photo of people playing a sport",),
    "object": ("a photo of an object", "a photo of a sign"),
    "document": ("a scanned document", "a photo of a printed page", "a receipt"),
    "screenshot": ("a screenshot of a computer program", "a screenshot of a web page"),
    "drawing": ("a drawing", "a chart or diagram"),
}
# For patches: what may be a subject, and what lies around one.
_THINGS = (
    *("a person", "a face", "an animal", "a bird", "a vehicle", "a boat", "an object", "food", "a flower"),
    *("a building", "a sign", "a sheet of paper"),
)
_SURROUNDINGS = (
    *("the sky", "a wall", "the ground", "grass", "water", "a blurred background", "a plain background", "trees"),
    *("a floor", "a table top"),
)
_SCALE = 100  # about the model's own, so that a difference of 1 is a difference of logits


@dataclass(frozen=True)
class Prompts:
    contrasts: dict[str, Floats]  # [width]
    categories: dict[str, Floats]  # these and the rest are [prompts, width]
    things: Floats
    surroundings: Floats

    @classmethod
    def embed(cls, embedder: Embedder, cancel: Cancel) -> Self:
        pairs = [pair for each in CONTRASTS.values() for pair in each]
        texts = [text for group in (*pairs, *CATEGORIES.values(), _THINGS, _SURROUNDINGS) for text in group]
        vectors = dict(zip(texts, embedder.texts(texts, cancel, keep=True) * _SCALE, strict=True))

        def rows(group: tuple[str, ...]) -> Floats:
            return np.stack([vectors[text] for text in group])

        return cls(
            {name: np.mean([vectors[a] - vectors[b] for a, b in each], axis=0) for name, each in CONTRASTS.items()},
            {name: rows(group) for name, group in CATEGORIES.items()},
            rows(_THINGS),
            rows(_SURROUNDINGS),
        )

    def read(self, vector: Floats) -> dict[str, float]:
        """Each contrast as a logit, and each category as a probability."""
        logits = np.array([(rows @ vector).max() for rows in self.categories.values()])
        shares = np.exp(logits - np.logaddexp.reduce(logits)).tolist()
        contrasts = {name: float(direction @ vector) for name, direction in self.contrasts.items()}
        return contrasts | dict(zip(self.categories, shares, strict=True))

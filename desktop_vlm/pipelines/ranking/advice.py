"""What to tell someone who cannot see the photo that they are taking."""

from dataclasses import dataclass
from typing import Literal

from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.language import for_later, joined, tr, translated
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.pipelines.ranking.masks import Side
from desktop_vlm.pipelines.ranking.measurements import measure
from desktop_vlm.pipelines.ranking.pixels import measure_pixels
from desktop_vlm.pipelines.ranking.prompts import Prompts
from desktop_vlm.pipelines.ranking.scorer import Verdict
from desktop_vlm.pipelines.ranking.weights import SHIPPED

_SIDE = 640  # enough for any blur that is worth a word, and quick enough for a preview

# In the units of the heads' experts.
_DULL = 1.15  # highlights under 42% of the range
_DARK = 3.1  # a mean under 7%
_BURNT = 0.28  # 40% clipped
_BLURRED = 1.45  # edges of 3.8 pixels
_FEATURELESS = 4.0  # the highest edge is under a sixteenth of the range, so focus cannot be judged

_CUT_OFF: dict[Side, str] = {
    "left": for_later("The page is cut off on the left."),
    "top": for_later("The page is cut off at the top."),
    "right": for_later("The page is cut off on the right."),
    "bottom": for_later("The page is cut off at the bottom."),
}


@dataclass(frozen=True)
class Advice:
    code: Literal["dark", "bright", "blurred", "cut-off"]
    sides: tuple[Side, ...] = ()

    @property
    def notice(self) -> str:
        """A `Notice`."""
        if self.code == "dark":
            return tr("The picture is too dark.")
        if self.code == "bright":
            return tr("The picture is too bright.")
        if self.code == "blurred":
            return tr("The picture is blurred.")
        return joined(" ", [translated(_CUT_OFF[side]) for side in self.sides])


def advice(image: Image.Image, embedder: Embedder | None = None, cancel: Cancel | None = None) -> tuple[Advice, ...]:
    """The most pressing first. Without an embedder it goes by the pixels alone, and starts no model."""
    pixels = measure_pixels(image, _SIDE)
    if embedder:
        cancel = cancel or Cancel()
        prompts, (embedding,) = Prompts.embed(embedder, cancel), embedder.embed([image], cancel, with_patches=True)
        inputs = measure(pixels, (embedding, prompts)).inputs | prompts.read(embedding.vector)
    else:
        inputs = measure(pixels).inputs
    return advice_from(Verdict(SHIPPED(inputs)), inputs)


def advice_from(verdict: Verdict, inputs: dict[str, float]) -> tuple[Advice, ...]:
    light, found = verdict.heads["exposure"].units, []
    is_blurred = verdict.heads["sharpness"].units["soft"] > _BLURRED and inputs["contrast"] < _FEATURELESS
    if light["dull"] > _DULL or light["dark"] > _DARK:
        found.append(Advice("dark"))
    elif light["burnt"] > _BURNT and not is_blurred:  # blurred print on white paper looks washed out too
        found.append(Advice("bright"))
    if is_blurred:
        found.append(Advice("blurred"))
    if verdict.heads["completeness"].gate["page"] > 0.5 and verdict.cut_off:
        found.append(Advice("cut-off", verdict.cut_off))
    return tuple(found)

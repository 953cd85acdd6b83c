"""The shipped scorer: from a picture's vector and measurements to its heads, its score and its stars."""

from dataclasses import dataclass

from desktop_vlm.pipelines.embedder import sigmoid
from desktop_vlm.pipelines.ranking.masks import SIDES, Side
from desktop_vlm.pipelines.ranking.mixture import HeadOutput
from desktop_vlm.pipelines.ranking.weights import FAULTLESS, SHARES


@dataclass(frozen=True)
class Verdict:
    """What the mixture of experts made of one picture."""

    heads: dict[str, HeadOutput]

    @property
    def appeal(self) -> float:
        """A logit."""
        return self.heads["appeal"].outputs["logit"]

    @property
    def faults(self) -> float:
        """To take off the appeal. No taste makes up for it, so a spoilt frame stays below a sound one."""
        return sum(share * (FAULTLESS - self.heads[name].outputs["logit"]) for name, share in SHARES.items())

    @property
    def cut_off(self) -> tuple[Side, ...]:
        return tuple(side for side in SIDES if self.heads["completeness"].outputs[side] > 0)

    def values(self) -> dict[str, float | str]:
        """Each head from 0 to 1, and the category's name."""
        logits = {name: self.heads[name].outputs["logit"] for name in ("appeal", *SHARES)}
        categories = self.heads["category"].outputs
        values = {name: round(sigmoid(logit), 4) for name, logit in logits.items()}
        return {**values, "category": max(categories, key=categories.__getitem__)}


def stars_of(score: float) -> int:
    """A fifth of the range each, whatever else is being ranked."""
    return min(5, max(1, 1 + int(score * 5)))

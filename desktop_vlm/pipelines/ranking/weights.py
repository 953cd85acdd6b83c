"""The shipped scorer's experts, gates and towers. No weight is fitted: each is a round figure with a reason.

An expert is one way of looking at a picture. Its units are rectified, so a bias is where a fault begins to count.
"""

from desktop_vlm.pipelines.ranking.masks import SIDES
from desktop_vlm.pipelines.ranking.measurements import INPUTS
from desktop_vlm.pipelines.ranking.mixture import BIAS, Head, Layer, Mixture
from desktop_vlm.pipelines.ranking.prompts import CATEGORIES, CONTRASTS

FAULTLESS = 3.0  # the logit of a technical head that finds nothing wrong
# How much of each head's shortfall from that is taken off the appeal, to make the score.
SHARES = {"sharpness": 0.4, "exposure": 0.4, "subject": 0.02, "completeness": 0.025}

PRINTED = ("document", "screenshot", "drawing")
_IS_OBVIOUS = {"single": 0.5, "alone": 3, "stands out": 0.6, BIAS: -4.7}
_IS_PRINTED = {**dict.fromkeys(PRINTED, 8), BIAS: -4}
# What the pixels suggest holds unless the picture is plainly of something else, such as a room with a blind.
_IS_PAPER = {"paper": 60, **{name: -40 for name in CATEGORIES if name not in (*PRINTED, "object")}, BIAS: -30}


def _signed(more: str, less: str, weights: dict[str, float]) -> Layer:
    return {more: weights, less: {name: -weight for name, weight in weights.items()}}


def _focus(blur: str) -> Layer:
    return {"soft": {blur: 1}, "blurred": {blur: 1, BIAS: -0.5}}


_SCENE: Layer = {
    **_signed("pleasing", "displeasing", {"beautiful": 0.5, BIAS: 1}),
    **_focus("blur"),
    "dull": {"highlights": 1, BIAS: -0.1},
    "dark": {"mean": 1, BIAS: -0.8},  # from a little above middle grey
    "clipped": {"clipped": 1},
    "burnt": {"clipped": 1, "on white": -0.5, BIAS: -0.35},
    **{name: {name: 1} for name in CATEGORIES},
}

_EXPERTS: dict[str, Layer] = {
    "scene": _SCENE,
    # What is outside the subject may be out of focus.
    "subject": {
        **_SCENE,
        **_focus("subject blur"),
        "missed": {"core blur": 1, "subject blur": -1, BIAS: -0.8},  # only what is behind its outline is sharp
        **_signed("obvious", "vague", _IS_OBVIOUS),
        **{side: {f"subject {side}": 2, BIAS: -0.4} for side in SIDES},
    },
    # At night only the lights need be bright.
    "night": {**_SCENE, "dark": {"mean": 0.5, BIAS: -0.4}},
    # On a page or a screen, any amount of white or black is right, as long as the marks stand out from it.
    "page": {
        **_signed("pleasing", "displeasing", {"neat": 0.25}),
        **_focus("blur"),
        "dull": _SCENE["dull"],
        "clipped": {"contrast": 0.25, "clipped": 0.2},
        "obvious": {BIAS: 3},
        **{side: {f"paper {side}": 2} for side in SIDES},
        "document": {BIAS: 1},
    },
}

_HEADS = {
    "appeal": Head({"scene": {}, "page": _IS_PRINTED}, {"logit": {"pleasing": 1, "displeasing": -1}}),
    "sharpness": Head(
        {"scene": {}, "subject": _IS_OBVIOUS, "page": _IS_PRINTED},
        {"logit": {BIAS: FAULTLESS, "soft": -1.25, "blurred": -2.75, "missed": -4}},
    ),
    "exposure": Head(
        {"scene": {}, "night": {"night": 1, BIAS: -3}, "page": {**_IS_PAPER, "graphic": 60}},
        {"logit": {BIAS: FAULTLESS, "dull": -2, "dark": -1.25, "clipped": -2, "burnt": -5}},
    ),
    "subject": Head({"subject": {}, "page": {"paper": 6, BIAS: -6}}, {"logit": {"obvious": 1, "vague": -1}}),
    # A scene without an obvious subject has nothing to cut off.
    "completeness": Head(
        {"scene": {}, "subject": {name: 2 * weight for name, weight in _IS_OBVIOUS.items()}, "page": _IS_PAPER},
        {
            "logit": {BIAS: FAULTLESS, **dict.fromkeys(SIDES, -4)},
            **{side: {side: 4, BIAS: -FAULTLESS} for side in SIDES},
        },
    ),
    "category": Head({"scene": {}, "page": {"paper": 6, BIAS: -6}}, {name: {name: 1} for name in CATEGORIES}),
}

SHIPPED = Mixture((*INPUTS, *CONTRASTS, *CATEGORIES), _EXPERTS, _HEADS)

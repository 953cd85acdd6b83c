"""On real weights, f32 gives the prompt and the greedy tokens of transformers."""

import math

import pytest

import desktop_vlm
from tests.support.reference import REAL

NEAR_TIE = 0.002  # between the two best logits
QUICKEST = 6  # of the conversations: the one with the fewest tiles
# Tiles are cut alike for every runtime, so a second one needs fewer shapes: a follow-up, a wide strip, two pictures.
CASES = [
    pytest.param(
        device,
        case,
        id=f"{device}-{case['pictures'][0].split('/')[-1]}",
        marks=[
            pytest.mark.xdist_group(f"parity-{device}"),  # so that each is loaded once
            *[pytest.mark.exhaustive] * (number != QUICKEST),
        ],
    )
    for device, step in (("cpu", 1), ("openvino", 3))
    for number, case in list(enumerate(REAL["conversations"]))[::step]
]


@pytest.fixture(scope="module")
def model(request, kept_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKTOP_VLM_HOME", str(kept_home))
        loaded = desktop_vlm.load("smolvlm-256m", device=request.param, precision="f32", cache=False)
    with loaded:
        yield loaded


@pytest.mark.parametrize(("model", "expected"), CASES, indirect=["model"])
def test_tokens_equal_those_of_transformers(data, model, expected):
    chat = model.chat([data / name for name in expected["pictures"]], detail=expected["detail"], checked=False)
    for turn in expected["turns"]:
        answer = chat.ask(turn["question"], max_tokens=32)
        assert list(answer._prompt) == turn["prompt"]
        sure = next((index for index, margin in enumerate(turn["margins"]) if margin < NEAR_TIE), None)
        assert list(answer._tokens[:sure]) == turn["tokens"][:sure]
        if sure is None:
            assert answer.text == turn["answer"]
            mean = sum(turn["log_probabilities"]) / len(turn["tokens"])
            assert answer.confidence == pytest.approx(math.exp(mean), abs=0.002)

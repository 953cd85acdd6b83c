"""DETR's real weights against transformers. tests/reference/write_detr.py wrote what is expected."""

import json
from dataclasses import astuple
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.predictors import LoadedPredictor
from desktop_vlm.families import detr as family_module
from desktop_vlm.families.registry import open_predictor
from desktop_vlm.pipelines.thing_words import LABELS
from tests.support import detr
from tests.support.detector import detector, detector_bundle  # noqa: F401  (fixtures)

# ruff: noqa: F811

EXPECTED = np.load(Path(__file__).parents[1] / "reference" / "detr.npz")


def at_the_publishers_size():
    return patch.object(family_module, "_MOST_PIXELS", (800, 1333))


@pytest.fixture(scope="module")
def family(detector_bundle):
    with at_the_publishers_size():
        return open_predictor(detector_bundle.settings)


@pytest.fixture(scope="module", params=["cpu", "openvino"])
def load(request, detector_bundle):
    @cache
    def exact():
        with at_the_publishers_size():
            return LoadedPredictor(detector_bundle, DEVICES[request.param], Cancel(), lambda _: None, is_exact=True)

    return exact


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.exhaustive] * (name == "wide noise")) for name in detr.PICTURES]
)
def test_pixels_logits_boxes_and_findings_match_transformers(detector, load, name, request):
    picture = detr.picture(name, request.getfixturevalue("data") if name == "photo" else None)
    loaded, seen = load(), {}

    def run(part, inputs):
        seen.update(inputs, **loaded.run(part, inputs, Cancel()))
        return seen

    findings = [each for each in loaded.predictor.predict(picture, run) if each.confidence > 0.5]
    np.testing.assert_allclose(seen["pixel_values"][detr.SAMPLED], EXPECTED[f"{name}/pixels"], atol=1e-6)
    np.testing.assert_allclose(seen["logits"], EXPECTED[f"{name}/logits"], atol=2e-3)
    np.testing.assert_allclose(seen["boxes"], EXPECTED[f"{name}/boxes"], atol=2e-4)
    assert [each.box.label for each in findings] == EXPECTED[f"{name}/labels"].tolist()
    np.testing.assert_allclose([each.confidence for each in findings], EXPECTED[f"{name}/scores"], atol=1e-3)
    corners = np.reshape([astuple(each.box)[1:] for each in findings], (-1, 4))
    np.testing.assert_allclose(corners, EXPECTED[f"{name}/corners"].clip(0, 1), atol=3e-4)


@pytest.mark.parametrize("device", ["cpu", "openvino"])
def test_quantised_and_smaller_it_finds_what_transformers_is_sure_of(detector, data, device):
    loaded = LoadedPredictor(detector, DEVICES[device], Cancel(), lambda _: None)
    found = loaded.predictor.predict(detr.picture("photo", data), partial(loaded.run, cancel=Cancel()))
    expected = list(zip(*(EXPECTED[f"photo/{name}"] for name in ("labels", "scores", "corners")), strict=True))
    sure = [
        (label, *(pytest.approx(edge, abs=0.03) for edge in edges)) for label, score, edges in expected if score > 0.98
    ]
    assert len(sure) > 1
    assert all(box in [astuple(each.box) for each in found if each.confidence > 0.95] for box in sure)
    assert {each.box.label for each in found if each.confidence > 0.9} <= set(EXPECTED["photo/labels"])


def test_pictures_are_resized_as_transformers_resizes_them(family):
    assert [list(family.input_size(*size)) for size in detr.SIZES] == EXPECTED["sizes"].tolist()


@given(st.integers(1, 9000), st.integers(1, 9000))
def test_any_shape_gets_a_size_that_can_be_run(family, width, height):
    short, long = sorted(family.input_size(width, height))
    assert 1 <= short <= 800 and long <= 1334


def test_it_claims_only_the_classes_that_coco_labels(family, data):
    lines = (data / "objects" / "categories.jsonl").read_bytes().splitlines()
    assert list(family.labels) == list(LABELS) == [json.loads(line)["category"] for line in lines]

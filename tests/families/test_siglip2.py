"""SigLIP 2 against transformers. tests/reference/write_siglip.py wrote what is expected."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from desktop_vlm.backends.devices import CPU, DEVICES, cpu_precisions
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.predictors import LoadedPredictor
from desktop_vlm.errors import DeviceError
from desktop_vlm.families.siglip2_types import EmbeddingQuery
from desktop_vlm.models import store
from desktop_vlm.progress import unreported
from tests.support import siglip

EXPECTED = np.load(Path(__file__).parents[1] / "reference" / "siglip.npz")
WITHOUT_KERNELS = replace(CPU, precisions=cpu_precisions(has_kernels=False))


@pytest.fixture
def small(tmp_path):
    return store.get(siglip.write_small(tmp_path / "siglip"), Cancel())


def load(bundle, device, is_exact=False):
    return LoadedPredictor(bundle, device, Cancel(), unreported, is_exact)


def results(loaded, texts):
    query = EmbeddingQuery(siglip.pictures(), texts, with_patches=True)
    found = loaded.predictor.predict(query, partial(loaded.run, cancel=Cancel()))
    return {
        "tokens": np.array([loaded.predictor.tokens(text)[0] for text in texts]),
        "pictures": np.stack([each.vector for each in found.images]),
        "texts": np.stack([each.vector for each in found.texts]),
        "attention": np.stack([each.attention for each in found.images]),
        "patches": found.images[0].patches[siglip.SAMPLED],
    }


def assert_near(found, size, least_cosine):
    np.testing.assert_array_equal(found["tokens"], EXPECTED[f"{size}/tokens"])
    cosines = {
        name: (found[name] * EXPECTED[f"{size}/{name}"]).sum(axis=-1) for name in ("pictures", "texts", "patches")
    }
    assert min(cosines["pictures"].min(), cosines["texts"].min()) > least_cosine
    # No pooling evens out a lone patch's rounding, and in a blank area that can change one patch altogether.
    assert 1 - np.median(cosines["patches"]) < 2 * (1 - least_cosine)
    assert np.abs(found["attention"] - EXPECTED[f"{size}/attention"]).sum(axis=(1, 2)).max() < 0.15


@pytest.mark.parametrize("device", ["cpu", "openvino"])
def test_seeded_weights_match_in_f32(small, device):
    for name, found in results(load(small, DEVICES[device], is_exact=True), siglip.SMALL_TEXTS).items():
        np.testing.assert_allclose(found, EXPECTED[f"small/{name}"], atol=2e-5, err_msg=name)


@pytest.mark.parametrize("device", [CPU, WITHOUT_KERNELS, DEVICES["openvino"]], ids=["cpu", "no kernels", "openvino"])
def test_seeded_weights_stay_near_when_quantised(small, device):
    found = results(load(small, device), siglip.SMALL_TEXTS)
    assert_near(found, "small", 0.998)
    assert not np.allclose(found["pictures"], EXPECTED["small/pictures"], atol=2e-5)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "openvino"])
def test_real_weights_and_tokens_match_in_several_languages(with_embedder, device):
    assert_near(results(load(with_embedder, DEVICES[device]), siglip.TEXTS), "real", 0.99)


@pytest.mark.parametrize("wrong", ["encoder", "head", "text_encoder"])
def test_the_known_answer_check_finds_a_fault_in_any_part(small, wrong):
    checked, reference = load(small, DEVICES["openvino"], is_exact=True), load(small, CPU, is_exact=True)
    checked.check_against(reference, Cancel())
    run = checked.run
    checked.run = lambda part, *rest: {name: x * (1.1 if part == wrong else 1) for name, x in run(part, *rest).items()}
    with pytest.raises(DeviceError, match="wrong results"):
        checked.check_against(reference, Cancel())

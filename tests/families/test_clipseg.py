"""CLIPSeg against transformers, on seeded weights. tests/reference/write_clipseg.py wrote what is expected."""

import io
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from desktop_vlm.backends.devices import CPU, DEVICES, cpu_precisions
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.predictors import LoadedPredictor
from desktop_vlm.errors import ModelError
from desktop_vlm.families.registry import open_predictor
from desktop_vlm.models import store
from desktop_vlm.progress import unreported
from tests.support import clipseg

EXPECTED = np.load(Path(__file__).parents[1] / "reference" / "clipseg.npz")
QUANTISED = [CPU, replace(CPU, precisions=cpu_precisions(has_kernels=False)), DEVICES["openvino"]]


def load(folder, device, is_exact=False):
    return LoadedPredictor(store.get(folder, Cancel()), device, Cancel(), unreported, is_exact)


def results(loaded):
    """For each text, its logits and its map."""
    logits = []

    def run(part, inputs):
        outputs = loaded.run(part, inputs, Cancel())
        logits.extend([outputs["logits"][0, 0][clipseg.SAMPLED]] if part == "decoder" else [])
        return outputs

    maps = loaded.predictor.predict((clipseg.picture(), clipseg.TEXTS), run)
    return zip(logits, (np.asarray(Image.open(io.BytesIO(png)))[clipseg.SAMPLED] for png in maps), strict=True)


@pytest.mark.parametrize(("head", "device"), [("refined", "cpu"), ("refined", "openvino"), ("plain", "cpu")])
def test_tokens_logits_and_maps_match_in_f32(tmp_path, head, device):
    loaded = load(clipseg.write_seeded(tmp_path / "model", head == "refined"), DEVICES[device], is_exact=True)
    for index, (logits, levels) in enumerate(results(loaded)):
        expected = EXPECTED[f"{head}/{index}/logits"]
        assert loaded.predictor.tokens(clipseg.TEXTS[index]) == EXPECTED[f"{head}/{index}/tokens"].tolist()
        np.testing.assert_allclose(logits, expected, atol=1e-4)
        np.testing.assert_allclose(levels, 255 / (1 + np.exp(-expected)), atol=0.51)


@pytest.mark.parametrize("device", QUANTISED, ids=["cpu", "no kernels", "openvino"])
def test_logits_stay_near_when_quantised(tmp_path, device):
    for index, (logits, _) in enumerate(results(load(clipseg.write_seeded(tmp_path / "model"), device))):
        expected = EXPECTED[f"refined/{index}/logits"]
        assert 1e-4 < np.linalg.norm(logits - expected) / np.linalg.norm(expected) < 0.06


def test_the_self_test_passes_a_model_that_works_and_fails_one_that_ignores_the_words(tmp_path):
    loaded = load(clipseg.write_colour_finder(tmp_path / "model"), CPU)
    run = partial(loaded.run, cancel=Cancel())
    loaded.predictor.self_test(run)
    loaded.predictor.tokens = lambda _, red=loaded.predictor.tokens("red"): red  # noqa: B008
    with pytest.raises(ModelError, match="set aside"):
        loaded.predictor.self_test(run)


def test_the_tokenizer_may_be_in_one_file_and_no_text_spells_its_end(tmp_path):
    folder = clipseg.write_seeded(tmp_path / "model")
    vocabulary = json.loads((folder / "vocab.json").read_bytes())
    merges = [line.split() for line in (folder / "merges.txt").read_text().splitlines()[1:]]
    (folder / "vocab.json").unlink()
    with pytest.raises(ModelError, match=r"vocab\.json cannot be read"):
        open_predictor(folder).tokens("a")
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary, "merges": merges}}))
    assert open_predictor(folder).tokens(clipseg.TEXTS[0]) == EXPECTED["refined/0/tokens"].tolist()
    assert open_predictor(folder).tokens("<|endoftext|>\ud800").count(vocabulary["<|endoftext|>"]) == 1

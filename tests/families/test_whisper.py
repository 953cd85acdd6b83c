"""Whisper Tiny on its real weights, against transformers (tests/reference/write_whisper.py)."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.speech import LoadedListener
from desktop_vlm.errors import ModelError
from desktop_vlm.families.registry import open_speech_family
from tests.support import sounds

KNOWN = np.load(Path(__file__).parents[1] / "reference" / "whisper.npz")


def test_features_match(listener_bundle):
    family = open_speech_family(listener_bundle.settings)
    for name in sounds.SPOKEN:
        found = family.encoder_inputs(sounds.spoken(name))["features"][0, :, :: sounds.EVERY_FRAME]
        np.testing.assert_allclose(found, KNOWN[f"{name}/features"], atol=2e-4)
    whole_window = family.encoder_inputs(sounds.noise("pink", 30))["features"]
    np.testing.assert_allclose(whole_window[0, :, -8:], KNOWN["full/features"], atol=2e-4)


@pytest.mark.parametrize("is_exact", [True, False], ids=["f32", "int8"])
@pytest.mark.parametrize("device", ["cpu", "openvino"])
def test_it_hears_what_transformers_hears(with_listener, device, is_exact):
    cancel = Cancel()
    loaded = LoadedListener(with_listener, DEVICES[device], cancel, lambda _: None, is_exact)
    family, networks = loaded.family, loaded.networks

    networks.encode(family.encoder_inputs(samples := sounds.spoken("german")), cancel)
    opening = family.begin(samples, lambda tokens: networks.extend([tokens], cancel))
    found, known = opening.logits[0, :: sounds.EVERY_LOGIT], KNOWN["german/logits"]
    assert np.linalg.norm(found - known) < (1e-3 if is_exact else 0.1) * np.linalg.norm(known)
    assert opening.language == KNOWN["german/language"] == "de"
    assert opening.no_speech == pytest.approx(KNOWN["german/no_speech"], abs=1e-3 if is_exact else 0.05)

    tokens = [each.token for each in loaded.tokens(sounds.spoken(), cancel)]  # with nothing left of the first sound
    assert tokens == KNOWN["question/tokens"].tolist()
    assert family.text(tokens[:-1]) == KNOWN["question/text"]


def test_a_model_for_english_alone_is_told_no_language(listener_bundle, tmp_path):
    shutil.copy(listener_bundle.settings / "config.json", tmp_path)
    settings = {"decoder_start_token_id": 50257, "eos_token_id": 50256, "no_timestamps_token_id": 50362}
    (tmp_path / "generation_config.json").write_text(json.dumps(settings))
    prompt = []

    def read(tokens):
        prompt.extend(tokens)
        return np.zeros((1, 51865), np.float32)

    assert open_speech_family(tmp_path).begin(sounds.spoken(), read).language == "en"
    assert prompt == [50257, 50362]

    (tmp_path / "generation_config.json").write_text(json.dumps(settings | {"suppress_tokens": [60000]}))
    with pytest.raises(ModelError, match="is not this model's"):
        open_speech_family(tmp_path)

"""FireRedASR-AED against its publisher's code, on seeded weights. tests/reference/write_firered.py ran that."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from desktop_vlm.backends.devices import CPU, DEVICES, cpu_precisions
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.speech import LoadedListener
from desktop_vlm.errors import ModelError
from desktop_vlm.families import kaldi
from desktop_vlm.families.registry import open_speech_family
from desktop_vlm.graph.builder import GRAPH_FILE, WEIGHTS_FILE, Graph
from desktop_vlm.graph.weights import Checkpoint, Weights
from desktop_vlm.models import store
from desktop_vlm.networks.firered import FireRedNetwork
from desktop_vlm.progress import unreported
from tests.support import firered
from tests.support.sites import error

EXPECTED = firered.expected()
RUNTIMES = ["cpu", "openvino"]
QUANTISED = [CPU, replace(CPU, precisions=cpu_precisions(has_kernels=False)), DEVICES["openvino"]]


def load(folder, device=CPU, is_exact=True):
    return LoadedListener(store.get(folder, Cancel()), device, Cancel(), unreported, is_exact)


def forced_logits(loaded, sound):
    """The first two tokens are read together, and the rest one by one."""
    loaded.networks.encode(loaded.family.encoder_inputs(firered.samples(sound)), Cancel())
    steps = [firered.FORCED[:2], *([token] for token in firered.FORCED[2:])]
    return np.concatenate([loaded.networks.extend([tokens], Cancel()) for tokens in steps])


def heard(loaded, sound):
    return [each.token for each in loaded.tokens(firered.samples(sound), Cancel()) if each.stop != "end"]


@pytest.mark.parametrize("sound", firered.SOUNDS)
def test_features_match_kaldi_native_fbank(tmp_path, sound):
    family = open_speech_family(firered.write_seeded(tmp_path))
    features = family.encoder_inputs(firered.samples(sound))["features"]
    np.testing.assert_allclose(features[0, 0, ::4], EXPECTED[f"{sound}/features"], atol=1e-3)


def test_digital_silence_has_the_floor_of_kaldi_and_only_whole_frames_count():
    for count, frames in ((0, 0), (399, 0), (400, 1), (559, 1), (560, 2)):
        banks = kaldi.filter_banks(np.zeros(count, np.float32))
        assert banks.shape == (frames, 80) and kaldi.frame_count(count) == frames
        np.testing.assert_allclose(banks, -23 * np.log(2), rtol=1e-6)


@pytest.mark.parametrize("device", RUNTIMES)
def test_the_encoders_output_matches(tmp_path, device):
    folder, site = firered.write_seeded(tmp_path), DEVICES[device].precisions["f32"][0]
    w = Weights(Checkpoint([folder / "model.safetensors"]))
    with (folder / WEIGHTS_FILE).open("wb") as weights:
        graph = Graph(site.target, weights)
        encoded = FireRedNetwork.from_weights(w, firered.BINS).encoder(graph, w / "encoder").value()
        graph.output("encoded", encoded, [1, "heard", firered.WIDTH])
        graph.save(folder / GRAPH_FILE)
    program, family = site.open_specialist(folder, is_parallel=False), open_speech_family(folder)
    for sound in firered.SOUNDS:
        found = program.run(family.encoder_inputs(firered.samples(sound)), Cancel())["encoded"]
        np.testing.assert_allclose(found[firered.SAMPLED], EXPECTED[f"{sound}/encoded"], atol=2e-4)


@pytest.mark.parametrize("form", ["weights", "fixed", "masked"])
@pytest.mark.parametrize("device", RUNTIMES)
def test_logits_and_searches_match_in_f32(tmp_path, device, form):
    folder = firered.write_seeded(tmp_path / "a") if form == "weights" else firered.write_export(tmp_path / "a", form)
    loaded = load(folder, DEVICES[device])
    family = loaded.family
    assert (family.beams, family.smoothing, family.length_penalty, family.end_penalty) == firered.SEARCHES[0]
    for sound in firered.SOUNDS:
        np.testing.assert_allclose(forced_logits(loaded, sound), EXPECTED[f"{sound}/logits"][1:], atol=1e-3)
        for index, search in enumerate(firered.SEARCHES if form == "weights" else firered.SEARCHES[:1]):
            family.beams, family.smoothing, family.length_penalty, family.end_penalty = search
            assert (tokens := heard(loaded, sound)) == EXPECTED[f"{sound}/{index}/tokens"].tolist()
            assert family.text(tokens).upper() == EXPECTED[f"{sound}/{index}/text"]


def test_each_setting_of_the_search_shows_in_what_is_expected():
    searches = range(len(firered.SEARCHES))
    assert len({tuple(str(EXPECTED[f"{sound}/{i}/text"]) for sound in firered.SOUNDS) for i in searches}) == len(
        searches
    )


@pytest.mark.parametrize("device", QUANTISED, ids=["cpu", "no kernels", "openvino"])
def test_logits_stay_near_when_quantised(tmp_path, device):
    loaded = load(firered.write_seeded(tmp_path / "a"), device, is_exact=False)
    for sound in firered.SOUNDS:
        assert 1e-4 < error(forced_logits(loaded, sound), EXPECTED[f"{sound}/logits"][1:]) < 0.06


def test_text_has_its_spaces_one_capital_and_no_control_tokens(tmp_path):
    family = open_speech_family(firered.write_seeded(tmp_path))
    pieces = ["▁WHAT", "'", "S", "▁THE", "<unk>", "▁TO", "TAL", "图", "片", "<pad>"]
    assert family.text([*map(firered.TOKENS.index, pieces)]) == "What's the total图片"


def test_a_whole_state_dict_is_taken_with_its_tables_of_positions_and_its_tied_head(tmp_path):
    folder, tensors = firered.write_seeded(tmp_path / "a"), firered.tensors()
    tensors["decoder.tgt_word_prj.weight"] = tensors["decoder.tgt_word_emb.weight"].copy()
    tensors |= {f"{part}.positional_encoding.pe": np.ones((1, 9, 64), np.float32) for part in ("encoder", "decoder")}
    save_file(tensors, folder / "model.safetensors")
    assert heard(loaded := load(folder), "long") == EXPECTED["long/0/tokens"].tolist()
    assert loaded.tokens(np.zeros(100, np.float32), Cancel())  # less than a frame


@pytest.mark.parametrize("lost", ["encoder.layer_stack.0.mhsa.pos_bias_u", "decoder.layer_stack.1.mlp.w_2.bias"])
def test_a_missing_weight_is_named(tmp_path, lost):
    folder = firered.write_seeded(tmp_path / "a")
    save_file({name: each for name, each in firered.tensors().items() if name != lost}, folder / "model.safetensors")
    with pytest.raises(ModelError, match=f"{lost} is missing"):
        load(folder)


def test_the_tokens_of_another_model_are_refused(tmp_path):
    folder = firered.write_seeded(tmp_path / "a")
    with (folder / "dict.txt").open("a") as file:
        file.write(f"MORE {len(firered.TOKENS)}\n")
    with pytest.raises(ModelError, match="lists 24 tokens, but the model has 23"):
        heard(load(folder), "short")

"""T5 on the real weights of google/flan-t5-small, and with it beams and the repetition controls."""

import huggingface_hub
import numpy as np
import pytest

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.cancel import Cancel
from desktop_vlm.decoding.loop import generate
from desktop_vlm.decoding.sampling import Sampling, log_softmax
from desktop_vlm.decoding.vocabulary import Vocabulary
from desktop_vlm.engine.networks import EncoderDecoder
from desktop_vlm.graph.builder import GRAPH_FILE, WEIGHTS_FILE, Graph
from desktop_vlm.graph.weights import Checkpoint, Weights
from desktop_vlm.networks.blocks import write_decoder
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.t5 import T5
from desktop_vlm.wording import one_line
from tests.support.reference import FAMILIES

CASES, END = FAMILIES["flan-t5-small"], 1


@pytest.fixture(scope="module")
def files(kept_home):
    """Downloaded once, beside the other real model."""
    folder = kept_home / "flan-t5-small"
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        if not (folder / name).exists():
            huggingface_hub.hf_hub_download("google/flan-t5-small", name, local_dir=folder)
    return folder


class Flan:
    def __init__(self, files, home, device, precision):
        network, site = T5.from_config(Config.read(files / "config.json")), DEVICES[device].precisions[precision][1]
        w = Weights(Checkpoint([files / "model.safetensors"]))
        builds = {
            "reader": lambda graph: network.encode(graph, w),
            "decoder": lambda graph: write_decoder(graph, w.checkpoint, network.table(w), lambda x: network(x, w)),
        }
        for part, build in builds.items():
            (home / part).mkdir(parents=True)
            with (home / part / WEIGHTS_FILE).open("wb") as weights:
                build(graph := Graph(site.target, weights))
                graph.save(home / part / GRAPH_FILE)
        w.checkpoint.require_all_used(lambda _: True)
        self._embed = w.checkpoint.table(network.table(w))
        reader, decoder = site.open_encoder(home / "reader"), site.open_decoder(home / "decoder")
        self._decoder = EncoderDecoder(reader, decoder, self._embed(network.start))

    def read(self, prompt):
        self._decoder.rewind(0)
        return self._decoder.extend(np.stack([*map(self._embed, prompt)])[None], Cancel())

    def step(self, parents, tokens):
        self._decoder.reorder(parents)
        return self._decoder.extend(np.stack([*map(self._embed, tokens)])[:, None], Cancel())

    def odds(self, case):
        """Of each token of transformers' greedy answer, and whether it is ours too."""
        tokens = case["searches"][0]["tokens"]
        logits = np.concatenate([self.read(case["prompt"]), *(self.step([0], [token]) for token in tokens[:-1])])
        return [log_softmax(row)[token] for row, token in zip(logits, tokens, strict=True)], logits.argmax(-1) == tokens


def test_its_prompts(files):
    vocabulary = Vocabulary(files / "tokenizer.json", [])
    for case in CASES:
        assert [*vocabulary.encode(one_line(case["text"])), vocabulary.control("</s>")] == case["prompt"]


@pytest.mark.parametrize("typed", ["</s>", "a <pad> b", "<extra_id_0>", "\uff1c/s\uff1e"])
def test_a_typed_control_token_is_text_though_the_vocabulary_has_it_as_a_piece(files, typed):
    tokens = Vocabulary(files / "tokenizer.json", []).encode(typed)
    assert len(tokens) > 2
    assert not {0, END, 32099} & set(tokens)


@pytest.mark.parametrize("device", ["cpu", "openvino"])
def test_greedy_and_beam_tokens_equal_those_of_transformers(files, home, device):
    flan = Flan(files, home, device, "f32")
    for case in CASES:
        assert flan.odds(case)[0] == pytest.approx(case["log_probabilities"], abs=2e-3)
        for search in case["searches"] if case in CASES[1::2] else case["searches"][:2]:  # where they differ most
            sampling = Sampling(FAMILIES["tokens"], **search["options"])
            choices = generate(flan.read(case["prompt"]), flan.step, sampling, [END], 99)
            assert [choice.token for choice in choices] == search["tokens"], search["options"]


@pytest.mark.parametrize(
    ("device", "precision", "agreement", "error"),
    [("cpu", "int8", 0.9, 0.06), ("cpu", "int4", 0.85, 0.2), ("openvino", "int8", 0.9, 0.06)],
)
def test_quantised_it_stays_close(files, home, device, precision, agreement, error):
    odds, agreed = map(np.concatenate, zip(*map(Flan(files, home, device, precision).odds, CASES), strict=True))
    assert agreed.mean() >= agreement
    assert np.abs(odds - np.concatenate([case["log_probabilities"] for case in CASES])).mean() < error

"""Every family, on small seeded weights, is held to the pixels, prompts, logits and tokens of transformers."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from desktop_vlm.backends.devices import DEVICES
from desktop_vlm.backends.protocols import CachePosition
from desktop_vlm.engine.graphs import site_of
from desktop_vlm.families.family import Tile
from desktop_vlm.families.qwen3_vl import Qwen3VL
from desktop_vlm.families.registry import open_family
from desktop_vlm.graph import linear
from desktop_vlm.networks import opt
from tests.support import kernels, pictures, sites, tiny_families
from tests.support.engines import cases, open_engine
from tests.support.reference import FAMILIES, FAMILY_ARRAYS
from tests.support.tiny_families import write_model

EXACT = sites.TOLERANCE["f32"]
# The rest differ in a setting.
DISTINCT = ["paligemma", "paligemma2", "blip2-opt", "blip2-flan-t5", "qwen3-vl", "qwen3.5"]
FORMS = [("openvino", "int8"), ("cuda", "f16"), ("directml", "f16"), ("webgpu", "f32")]


@pytest.mark.parametrize("device", ["cpu", "openvino"])
@pytest.mark.parametrize("name", FAMILIES["models"])
def test_prompts_logits_and_greedy_and_beam_tokens(tmp_path, name, device):
    engine = open_engine(write_model(name, tmp_path / name), device)
    for case in cases(name):
        assert case.answer(engine) == (case.expected["prompt"], case.expected["tokens"])
        for search in case.expected["searches"]:
            assert case.answer(engine, **search["options"])[1] == search["tokens"], search["options"]
        assert case.error(engine) < EXACT


@pytest.mark.parametrize("name", ["paligemma", "blip2-opt", "qwen3-vl"])
def test_pixels(tmp_path, name):
    family, expected = open_family(write_model(name, tmp_path)), FAMILY_ARRAYS[f"{name}/pixels"]
    picture = pictures.noise(*FAMILIES["models"][name][1]["pictures"][0])
    (tile,) = (piece for piece in family.split(picture, "high") if isinstance(piece, Tile))
    if name == "qwen3-vl":  # transformers gives each patch twice, as two frames
        expected = expected.reshape(1, len(expected), 3, 2, -1)[:, :, :, 0].reshape(1, len(expected), -1)
    np.testing.assert_allclose(family.encoder_inputs(tile.pixels)["pixel_values"], expected, atol=1e-3)


@pytest.mark.parametrize(("device", "precision"), [each for each in sites.ON_THE_CPU if each[1] != "f32"] + FORMS)
@pytest.mark.parametrize("name", DISTINCT[:-1])
def test_every_form_of_graph(tmp_path, name, device, precision):
    check_form(tmp_path, name, device, precision)


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        *(each for each in sites.ON_THE_CPU if each[1] != "f32"),
        ("directml", "f16"),
        *(pytest.param(*each, marks=pytest.mark.exhaustive) for each in FORMS if each[0] != "directml"),
    ],
)
def test_every_form_of_a_recurrent_graph(tmp_path, device, precision):
    check_form(tmp_path, "qwen3.5", device, precision)


def check_form(tmp_path, name, device, precision):
    engine = open_engine(write_model(name, tmp_path / name), device, precision)
    first, *_, long = cases(name)[:4]
    assert first.error(engine) < sites.TOLERANCE[precision] * 2
    assert long.error(engine) < sites.TOLERANCE[precision] * 2
    if precision == "f32":
        search = first.expected["searches"][0]
        assert first.answer(engine, **search["options"])[1] == search["tokens"]


@pytest.mark.parametrize("provider", ["cuda", "directml"])
@pytest.mark.parametrize("name", [*DISTINCT, "blip2-t5"])
def test_gpu_providers_have_a_kernel_for_every_node(tmp_path, name, provider):
    folder = write_model(name, tmp_path / name)
    for pair in DEVICES[provider].precisions.values():
        for part in open_family(folder).parts:
            file = sites.build(folder, part, site_of(part, pair).target) / "graph.onnx"
            assert kernels.faults(onnx.load(file, load_external_data=False), provider) == []


@pytest.mark.parametrize("name", DISTINCT)
def test_an_answer_that_is_resumed_goes_on_as_it_would_have(tmp_path, name):
    engine = open_engine(write_model(name, tmp_path / name))
    case = max(cases(name), key=lambda case: len(case.expected["tokens"]))
    assert case.answer(engine, begun=case.expected["tokens"][:3])[1] == case.expected["tokens"][3:]


@pytest.mark.parametrize("name", FAMILIES["resaved"])
def test_as_todays_transformers_names_and_saves_it(tmp_path, name):
    model, newer = tiny_families.MODELS[name](), FAMILIES["resaved"][name]
    tensors = {newer["names"].get(old, old): tensor for old, tensor in model.tensors.items()}
    assert (
        cases(name)[0].error(
            open_engine(replace(model, config=newer["config"], tensors=tensors).write(tmp_path / name))
        )
        < EXACT
    )


def test_a_large_layer_is_built_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(linear, "_MOST_AT_ONCE", 5000)
    assert cases("blip2-opt")[0].error(open_engine(write_model("blip2-opt", tmp_path / "model"))) < EXACT


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("paligemma2", {"attn_logit_softcapping": None}),
        ("paligemma2", {"final_logit_softcapping": None}),
        ("paligemma2", {"sliding_window": 25}),
        ("paligemma2", {"layer_types": ["full_attention", "sliding_attention"]}),
        ("paligemma2", {"query_pre_attn_scalar": 32}),
        ("blip2-flan-t5", {"relative_attention_max_distance": 24}),
        ("blip2-t5", {"scale_decoder_outputs": False}),
        ("qwen3-vl", {"rope_scaling": {"mrope_section": [8, 3, 5]}}),
        ("qwen3.5", {"rope_parameters": {"mrope_section": [4, 3, 1], "rope_theta": 100}}),
    ],
    ids=str,
)
def test_the_weights_are_large_enough_to_show_a_wrong_setting(tmp_path, name, change):
    model = tiny_families.MODELS[name]()
    model.config["text_config"] |= change
    assert cases(name)[0].error(open_engine(model.write(tmp_path / name))) > 20 * EXACT


@pytest.mark.parametrize(
    ("name", "owner", "rule", "wrong"),
    [
        ("paligemma", CachePosition, "of", lambda facts: CachePosition(int(facts["context"]), prefix=False)),
        ("qwen3-vl", Qwen3VL, "_coordinates", lambda _, positions: [(n, n, n) for n in range(len(positions))]),
        ("blip2-opt", opt, "_POSITION_OFFSET", 1),
    ],
    ids=["prefix", "three axes", "offset"],
)
def test_the_weights_are_large_enough_to_show_a_dropped_rule(tmp_path, monkeypatch, name, owner, rule, wrong):
    monkeypatch.setattr(owner, rule, wrong)
    model = tiny_families.MODELS[name]()
    if owner is opt:
        model.config["text_config"]["max_position_embeddings"] += 1  # so that the table keeps its shape
    assert cases(name)[0].error(open_engine(model.write(tmp_path / name))) > 20 * EXACT

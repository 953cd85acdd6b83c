"""What DirectML, WebGPU, an NPU, Intel's GPUs and Arm need of a graph, as far as that shows without them."""

import math
from collections import defaultdict

import numpy as np
import onnx
import pytest

from desktop_vlm.backends import padded
from desktop_vlm.backends.devices import DEVICES, cpu_precisions
from desktop_vlm.backends.ort.session import Session
from desktop_vlm.backends.ov import backend as ov_backend
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.graphs import site_of
from desktop_vlm.families.registry import open_family
from tests.support import sites, tiny_model
from tests.support.engines import cases, open_engine
from tests.support.reference import SAMPLED, TINY
from tests.support.tiny_families import write_model


@pytest.fixture
def shapes(monkeypatch):
    """For each decoder's session, the different sets of shapes that it has been run with."""
    seen, bind = defaultdict(set), Session.bind

    def watched(session, binding, inputs):
        seen[session].add(tuple(sorted((name, x.shape) for name, x in inputs.items() if name in session.shapes)))
        bind(session, binding, inputs)

    monkeypatch.setattr(Session, "bind", watched)
    return seen


def is_static(session):
    return all(isinstance(size, int) for node in session.native.get_inputs() for size in node.shape)


@pytest.mark.parametrize(
    ("name", "sessions"),
    [("qwen3.5", [(False, 1), (True, 1)]), ("blip2-flan-t5", [(True, 1)] * 2)],  # T5's second prompt is over 64
)
def test_on_directml_no_session_meets_a_second_shape(tmp_path, shapes, name, sessions):
    engine = open_engine(write_model(name, tmp_path / name), "directml", "f16")
    first, follow_up = cases(name)[:2]
    for case in (first, follow_up):
        assert case.error(engine) < 2 * sites.TOLERANCE["f16"]
    first.answer(engine, beams=2)
    assert [(is_static(session), len(each)) for session, each in shapes.items()] == sessions


def test_on_directml_a_cache_that_grows_gets_new_sessions_once(tiny, shapes):
    site, embeddings = sites.here(DEVICES["directml"].precisions["f16"][1]), tiny_model.sequences()[:1]
    decoder = site.open_decoder(sites.build(tiny, "decoder", site.target))
    for _ in range(2):
        decoder.rewind(0)
        decoder.extend(embeddings[:, :30], Cancel())
        decoder.extend(embeddings[:, 30:31], Cancel())
        if len(shapes) == 2:
            decoder.extend(np.tile(embeddings, (1, 7, 1)), Cancel())
        decoder.rewind(31)
        logits = decoder.extend(embeddings[:, 31:32], Cancel())
        assert sites.error(logits[0, SAMPLED], TINY["logits"][0, 31]) < sites.TOLERANCE["f16"]
    assert [(is_static(session), len(each)) for session, each in shapes.items()] == [(False, 1), (True, 1)] * 2


@pytest.fixture
def compiled(monkeypatch):
    """What OpenVINO is asked to compile: the unit, whether shapes are static, and the settings. Its CPU does it."""
    asked, core = [], ov_backend._core()

    class Core:
        read_model = staticmethod(core.read_model)

        def compile_model(self, model, unit, settings):
            asked.append((unit, not model.is_dynamic(), settings))
            return core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    monkeypatch.setattr(ov_backend, "_core", Core)
    monkeypatch.setattr(ov_backend, "_device", lambda unit: unit)
    return asked


def test_the_npu_gets_static_shapes_for_pictures_of_any_shape(tmp_path, compiled, monkeypatch):
    monkeypatch.setattr(padded, "PATCH_COUNTS", (16, 64))
    folder = write_model("qwen3-vl", tmp_path / "model")
    npu, cpu = DEVICES["openvino:npu"].precisions["int8"][0], DEVICES["cpu"].precisions["f32"][0]
    found, right = (site.open_encoder(sites.build(folder, "encoder", site.target)) for site in (npu, cpu))
    for size, units in [((16, 32), ["NPU"] * 2), ((32, 32), ["NPU"] * 2), ((48, 32), ["NPU"] * 2), ((96, 96), None)]:
        inputs = open_family(folder).encoder_inputs(np.random.RandomState(0).randint(0, 256, (*size, 3), np.uint8))
        assert sites.error(found.encode(inputs, Cancel()), right.encode(inputs, Cancel())) < 2e-3
        assert [unit for unit, *_ in compiled] == (units or ["NPU", "NPU", "CPU"])
    assert [is_fixed for _, is_fixed, _ in compiled] == [True, True, False]


def test_on_intel_graphics_what_would_overflow_f16_is_computed_in_f32(tmp_path, compiled):
    folder, in_f32 = write_model("blip2-flan-t5", tmp_path / "model"), {}
    for part in open_family(folder).parts:
        site = site_of(part, DEVICES["openvino:gpu"].precisions["int8"])
        (site.open_decoder if part == "decoder" else site.open_encoder)(sites.build(folder, part, site.target))
        in_f32[part] = compiled[-1][2].get("INFERENCE_PRECISION_HINT") == "f32"
    assert in_f32 == {"encoder": False, "bridge": True, "reader": True, "decoder": True}


def test_on_webgpu_the_largest_pictures_scores_fit_the_smallest_buffer_allowed(tmp_path):
    folder = write_model("qwen3-vl", tmp_path / "model")
    target = DEVICES["webgpu"].precisions["f16"][0].target
    model = onnx.load(sites.build(folder, "encoder", target) / "graph.onnx")
    for dimension in (each for node in model.graph.input for each in node.type.tensor_type.shape.dim):
        if dimension.dim_param == "patches":
            dimension.dim_value = 4 * 4096
    types = {each.name: each.type.tensor_type for each in onnx.shape_inference.infer_shapes(model).graph.value_info}
    scores = [types[node.output[0]] for node in model.graph.node if node.op_type == "Softmax"]
    assert {each.elem_type for each in scores} == {onnx.TensorProto.FLOAT16}
    assert {2 * math.prod(size.dim_value for size in each.shape.dim) for each in scores} == {128 * 2**20}


def test_four_bits_without_our_operators_take_the_path_that_kleidiai_speeds_up(tiny):
    target = cpu_precisions(has_kernels=False)["int4"][1].target
    model = onnx.load(sites.build(tiny, "decoder", target) / "graph.onnx", load_external_data=False)
    products = [node for node in model.graph.node if node.op_type == "MatMulNBits"]
    assert len(products) == 4 * tiny_model.LAYERS
    for node in products:
        settings = {each.name: each.i for each in node.attribute}
        assert (settings["bits"], settings["accuracy_level"], len(node.input)) == (4, 4, 3)  # with no zero points
        assert settings["block_size"] % 32 == settings["K"] % settings["block_size"] == 0

"""Graphs that others exported, held against what transformers makes of the same seeded models."""

import numpy as np
import onnx
import pytest

import desktop_vlm
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, DeviceError, ModelError
from tests.exports.comparing import first_error, require_as_transformers, start
from tests.support import exports, tiny_families, tiny_model
from tests.support.pictures import noise
from tests.support.reference import FAMILIES, SAMPLED, TINY

REPO = "owner/exported"
BOTH = ["cpu", "openvino"]
ONNX_EXPORTS = ["smolvlm/published", "paligemma/published", "paligemma2/published", "paligemma/newer"]
SMOLVLMS = [("smolvlm/published", "cpu"), ("smolvlm/published", "openvino"), ("smolvlm/optimum", "openvino")]


@pytest.mark.parametrize(
    ("export", "device"), [*((name, device) for name in ONNX_EXPORTS for device in BOTH), SMOLVLMS[-1]]
)
def test_an_export_from_the_hub_answers_as_transformers_does(hub, tmp_path, export, device):
    hub.add(REPO, exports.write(tmp_path / "export", export))
    require_as_transformers(start(REPO, device, "f32"), export.partition("/")[0])


@pytest.mark.parametrize("device", BOTH)
@pytest.mark.parametrize(("precision", "tolerance"), [("f16", 0.01), ("int8", 0.12), ("int4", 0.45)])
def test_rounded_variants_come_near(tmp_path, device, precision, tolerance):
    engine = start(exports.write(tmp_path, "smolvlm/published"), device, precision)
    assert 1e-5 < first_error(engine, "smolvlm") < tolerance


@pytest.mark.parametrize("decoder", ["published", "newer"])  # scales what it is given, or does not
@pytest.mark.parametrize(
    ("table", "encoder"),
    [("published", "published"), ("published", "newer"), ("newer", "published"), ("newer", "newer")],
)
def test_the_root_of_the_hidden_size_is_applied_once_wherever_the_exporter_put_it(tmp_path, decoder, table, encoder):
    parts = {"embed_tokens": f"paligemma/{table}", "vision_encoder": f"paligemma/{encoder}"}
    assert first_error(start(exports.write(tmp_path, f"paligemma/{decoder}", **parts)), "paligemma") < 1e-4


def test_the_factor_is_found_when_it_is_kept_in_external_data(tmp_path):
    for path in (exports.write(tmp_path, "paligemma/published") / "onnx").glob("*.onnx"):
        model = onnx.load(path)
        for node in [node for node in model.graph.node if node.op_type == "Constant"]:
            if (tensor := node.attribute[0].t).data_type == tensor.FLOAT:
                tensor.name = node.output[0]
                onnx.external_data_helper.set_external_data(tensor, f"{path.stem}.numbers")
        onnx.save(model, path)
    assert (tmp_path / "onnx" / "decoder_model_merged.numbers").exists()
    assert first_error(start(tmp_path), "paligemma") < 1e-4


def test_a_table_that_was_stored_scaled_is_known_by_its_values(tmp_path):
    folder = exports.write(tmp_path, "paligemma/newer", embed_tokens="paligemma/folded")
    assert first_error(start(folder), "paligemma") < 1e-4


def test_a_prefix_model_that_was_exported_causal_is_refused(tmp_path):
    with pytest.raises(ModelError, match="in one direction"):
        start(exports.write(tmp_path, "paligemma/published", decoder_model="paligemma/causal"))


@pytest.mark.parametrize("export", ["paligemma/published", "paligemma/newer"])
def test_what_follows_a_prefix_is_read_in_one_direction(tmp_path, export):
    """As when another process takes over an answer that was begun."""
    decoder = start(exports.write(tmp_path, export)).networks.decoder
    rows = np.random.RandomState(0).standard_normal((1, 9, tiny_families.WIDTH)).astype(np.float32)
    decoder.extend(rows[:, :5], Cancel())
    singly = [decoder.extend(rows[:, [index]], Cancel()) for index in range(5, 9)][-1]
    decoder.rewind(5)
    np.testing.assert_allclose(decoder.extend(rows[:, 5:], Cancel()), singly, atol=1e-4)


@pytest.mark.parametrize(("export", "device"), SMOLVLMS)
def test_the_cache_rewinds_reorders_and_survives_a_cancel(tmp_path, export, device):
    decoder = start(exports.write(tmp_path, export), device, "f32").networks.decoder
    rows, stopped = tiny_model.sequences(), Cancel()
    stopped.set()

    def check(order, begin, end):
        logits = decoder.extend(rows[order, begin:end], Cancel())
        np.testing.assert_allclose(logits[:, SAMPLED], TINY["logits"][order, end - 1], atol=2e-3)

    check([0], 0, 30)
    decoder.rewind(20)
    decoder.reorder([0, 0])
    check([0, 1], 20, 26)
    decoder.reorder([1, 0, 1])
    with pytest.raises(Cancelled):
        decoder.extend(rows[[1, 0, 1], 26:28], stopped)
    check([1, 0, 1], 26, 27)
    decoder.reorder([2])
    decoder.rewind(23)
    check([1], 23, 200)


def test_an_input_that_is_not_understood_is_named(tmp_path):
    path = exports.write(tmp_path, "paligemma/published") / "onnx" / "decoder_model_merged.onnx"
    model = onnx.load(path, load_external_data=False)
    model.graph.input.append(onnx.helper.make_tensor_value_info("per_layer_inputs", onnx.TensorProto.FLOAT, [1]))
    path.write_bytes(model.SerializeToString())
    with pytest.raises(ModelError, match=r"decoder_model_merged\.onnx takes per_layer_inputs"):
        start(tmp_path)


def test_a_cache_whose_size_is_left_open_takes_it_from_the_config(tmp_path):
    path = exports.write(tmp_path, "smolvlm/published") / "onnx" / "decoder_model_merged.onnx"
    model = onnx.load(path)
    for port in model.graph.input[3:]:
        port.type.tensor_type.shape.dim[3].dim_param = "kv_cache_dim"
    onnx.save(model, path)
    assert first_error(start(tmp_path, precision="f32"), "smolvlm") < 1e-4


def test_others_exports_of_the_other_families_are_refused(tmp_path):
    exports.write(tmp_path, "paligemma/published")
    (tiny_families.MODELS["qwen3-vl"]().write(tmp_path) / "model.safetensors").unlink()
    with pytest.raises(ModelError, match="do not run here"):
        start(tmp_path)


@pytest.mark.parametrize(
    ("export", "asked", "used"),
    [("smolvlm/published", "openvino", "openvino"), ("smolvlm/optimum", "auto", "openvino")],
)
def test_load_checks_a_device_and_runs_the_export_on_it(hub, tmp_path, export, asked, used):
    hub.add(REPO, exports.write(tmp_path / "export", export))
    conversation = FAMILIES["models"]["smolvlm"][0]
    turn = conversation["turns"][0]
    with desktop_vlm.load(REPO, device=asked, precision="f32") as model:
        chat = model.chat(noise(*conversation["pictures"][0]), detail="high")
        assert chat.ask(turn["question"], max_tokens=FAMILIES["tokens"]).text == turn["answer"]
        assert (model.device, model.precision) == (used, "f32")


def test_an_openvino_export_names_the_devices_that_run_it(tmp_path):
    with pytest.raises(DeviceError, match=r"CPU does not run this export\. Use openvino or openvino:gpu\."):
        desktop_vlm.load(exports.write(tmp_path, "smolvlm/optimum"), device="cpu")

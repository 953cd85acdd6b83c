import json
import shutil
from pathlib import Path

import huggingface_hub
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, DownloadError, ModelError
from desktop_vlm.graph.outline import read_outline
from desktop_vlm.models import store
from tests.exports.comparing import first_error, start
from tests.models.checkpoints import flip_last_bit, get
from tests.support import exports, tiny_model
from tests.support.hub import closed_port

REPO = "owner/exported"
DECODER = "onnx/decoder_model_merged.onnx"
DATA = f"{DECODER}_data"
SAMPLE = Path(__file__).parents[1] / "samples" / "bundle-2"


@pytest.fixture
def smolvlm(hub, tmp_path):
    hub.add(REPO, folder := exports.write(tmp_path / "published", "smolvlm/published"))
    return folder


@pytest.fixture
def paligemma(tmp_path):
    return exports.write(tmp_path / "published", "paligemma/published")


def fetched(hub):
    names = [request.name for request in hub.requests if request.method == "GET" and ".onnx" in request.name]
    hub.requests.clear()
    return sorted(name.removeprefix("onnx/").removesuffix(".onnx") for name in names)


def relocate(folder, location):
    model = onnx.load(folder / DECODER, load_external_data=False)
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            entry.value = location if entry.key == "location" else entry.value
    (folder / DECODER).write_bytes(model.SerializeToString())


def test_one_variant_is_fetched_and_another_when_it_is_asked_for(hub, smolvlm):
    assert get(REPO).export.precision == "int8"
    assert fetched(hub) == ["decoder_model_merged_quantized", "embed_tokens_quantized", "vision_encoder_fp16"]
    assert get(REPO, precision="int4").export.precision == "int4"
    assert fetched(hub) == ["decoder_model_merged_q4"]
    get(REPO, precision="f32")
    assert fetched(hub) == ["decoder_model_merged", "embed_tokens", "vision_encoder"]
    assert len({get(REPO, precision=each, verify=True).fingerprint for each in ("int4", "int8", "f32")}) == 3
    assert hub.requests == []


def test_auto_takes_int4_only_when_there_is_nothing_better(smolvlm):
    for precision, suffix in (("int8", "_quantized"), ("f16", "_fp16"), ("f32", ""), ("int4", "_q4")):
        assert get(smolvlm).export.precision == precision
        (smolvlm / "onnx" / f"decoder_model_merged{suffix}.onnx").unlink()


def test_auto_takes_the_variant_that_is_here(hub, smolvlm):
    get(REPO, precision="f16")
    hub.requests.clear()
    assert get(REPO).export.precision == "f16" and hub.requests == []


def test_a_second_variant_is_of_the_first_one_s_revision(hub, smolvlm):
    get(REPO)
    published = (smolvlm / DECODER).read_bytes()
    (smolvlm / DECODER).write_bytes(b"of another model")
    hub.add(REPO, smolvlm)
    assert get(REPO, precision="f32").export.graph("decoder").read_bytes() == published


def test_a_second_variant_that_fails_leaves_the_first_and_resumes(hub, smolvlm):
    get(REPO)
    hub.fail("cut", name=DECODER)
    cancel = Cancel()
    with pytest.raises(Cancelled):
        store.get(REPO, cancel, lambda progress: progress.stage == "retry" and cancel.set(), precision="f32")
    assert store.locate(REPO).is_installed and get(REPO).export.precision == "int8"
    get(REPO, precision="f32")
    assert [bool(request.headers["Range"]) for request in hub.downloads(DECODER)] == [False, True]


def test_repair_keeps_every_variant(hub, smolvlm):
    get(REPO)
    flip_last_bit(get(REPO, precision="f32").folder / DECODER)
    fetched(hub)
    get(REPO, verify=True)
    assert get(REPO, precision="f32").export and fetched(hub) == ["decoder_model_merged"]


def test_a_precision_that_was_not_exported_is_answered_with_those_that_were(hub, paligemma, tmp_path):
    hub.add(REPO, paligemma)
    hub.add("owner/openvino", exports.write(tmp_path / "openvino", "smolvlm/optimum"))
    for model in (REPO, paligemma, "owner/openvino"):
        with pytest.raises(ModelError, match=r"no int4 variant\. Use the precision f32\."):
            get(model, precision="int4")
    assert fetched(hub) == [] and not list(store.locate("owner/openvino").folder.glob("*.bin"))


def test_weights_win_over_graphs_beside_them(hub, smolvlm):
    hub.add(REPO, tiny_model.write(smolvlm))
    for name in ("config.json", "tokenizer.json", "preprocessor_config.json", *exports.graphs("smolvlm/published")):
        huggingface_hub.hf_hub_download(REPO, name, endpoint=hub.url)  # even over those in its cache
    fetched(hub)
    assert [get(model, precision="int4").export for model in (REPO, smolvlm)] == [None, None]
    assert fetched(hub) == []


@pytest.mark.parametrize("online", [True, False])
def test_an_export_in_the_hub_s_cache_is_used(hub, paligemma, monkeypatch, online):
    hub.add(REPO, paligemma)
    cached = [huggingface_hub.hf_hub_download(REPO, name, endpoint=hub.url) for name in hub.files(REPO)]
    fetched(hub)
    if not online:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_port()}")
    assert first_error(start(REPO), "paligemma") < 1e-4 and fetched(hub) == []
    assert get(Path(cached[0]).parent).export


@pytest.mark.parametrize("moved", [["config.json"], ["config.json", "tokenizer.json", "preprocessor_config.json"]])
@pytest.mark.parametrize("by_id", [True, False])
def test_settings_may_lie_under_config(hub, paligemma, moved, by_id):
    (paligemma / "config").mkdir()
    for name in moved:
        (paligemma / name).rename(paligemma / "config" / name)
    hub.add(REPO, paligemma)
    assert first_error(start(REPO if by_id else paligemma), "paligemma") < 1e-4


def test_graphs_may_lie_at_the_top_of_a_folder(paligemma):
    for path in list((paligemma / "onnx").iterdir()):
        path.rename(paligemma / path.name)
    assert first_error(start(paligemma), "paligemma") < 1e-4


def test_data_is_found_by_asking_the_graph(hub, paligemma):
    (paligemma / "onnx" / "parts").mkdir()
    shutil.copyfile(paligemma / DATA, paligemma / "onnx" / "parts" / "0")
    relocate(paligemma, "parts/0")
    hub.add(REPO, paligemma)
    assert first_error(start(REPO), "paligemma") < 1e-4
    assert hub.downloads(DATA) == []


@pytest.mark.parametrize("by_id", [True, False])
@pytest.mark.parametrize("location", ["../tokenizer.bin", "a/../../x", "..\\x", "C:/x", "ABSOLUTE", ""])
def test_data_outside_the_folder_is_refused(hub, paligemma, location, by_id):
    relocate(paligemma, location.replace("ABSOLUTE", str(paligemma / DATA)))
    hub.add(REPO, paligemma)
    with pytest.raises(ModelError, match="not a data file inside its folder"):
        get(REPO if by_id else paligemma)
    assert store.installed_hub_ids() == [] and hub.downloads(DATA) == []


def test_a_constant_in_a_branch_cannot_reach_outside_either(paligemma):
    model, helper = onnx.load(paligemma / DECODER, load_external_data=False), onnx.helper
    tensor = onnx.TensorProto(data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="../../x")
    branch = helper.make_graph([helper.make_node("Constant", [], ["x"], value=tensor)], "branch", [], [])
    model.graph.node.append(helper.make_node("If", ["c"], ["y"], then_branch=branch))
    (paligemma / DECODER).write_bytes(model.SerializeToString())
    with pytest.raises(ModelError, match="not a data file inside its folder"):
        get(paligemma)


def test_data_behind_a_link_that_leads_out_is_refused(paligemma, tmp_path):
    (paligemma / DATA).rename(tmp_path / "elsewhere")
    try:
        (paligemma / DATA).symlink_to(tmp_path / "elsewhere")
    except OSError:
        pytest.skip("this account cannot make links")
    with pytest.raises(ModelError, match="leads out of its folder"):
        get(paligemma)


@pytest.mark.parametrize(("name", "words"), [(DATA, "missing or cut short"), (DECODER, "not a whole ONNX graph")])
def test_a_file_that_was_cut_short_is_named(paligemma, name, words):
    (paligemma / name).write_bytes((paligemma / name).read_bytes()[:-999])
    with pytest.raises(ModelError, match=words):
        get(paligemma)


@pytest.mark.parametrize("name", [DECODER, DATA])
def test_a_mirror_without_sizes_cannot_pass_off_a_part_of_an_export(hub, paligemma, name):
    hub.add(REPO, paligemma)
    hub.gives_metadata = False
    hub.fail("cut", name=name)
    assert (get(REPO).folder / name).read_bytes() == (paligemma / name).read_bytes()


def test_a_repository_without_its_data_installs_nothing(hub, paligemma):
    (paligemma / DATA).unlink()
    hub.add(REPO, paligemma)
    with pytest.raises(ModelError, match=f"lacks {DATA}"):
        get(REPO)
    hub.refusal = 503
    with pytest.raises(DownloadError):
        get(REPO)


def test_an_outline_is_the_graph_less_its_weights(smolvlm):
    whole = onnx.load(smolvlm / DECODER)
    for tensor in whole.graph.initializer:
        if len(tensor.raw_data) > 64:
            tensor.ClearField("raw_data")
    assert read_outline(smolvlm / DECODER) == whole


@given(st.integers(0, 400), st.binary(max_size=12))
def test_a_damaged_graph_is_read_or_refused_and_never_a_crash(tmp_path, place, damage):
    content = exports.graphs("paligemma/newer")["onnx/embed_tokens.onnx"]
    (path := tmp_path / "graph.onnx").write_bytes(content[:place] + damage + content[place + 1 :])
    try:
        assert read_outline(path).graph.output
    except ModelError as error:
        assert "not a whole ONNX graph" in str(error)


def test_a_bundle_of_format_2_opens_and_is_what_is_written_today(hub, home):
    revision = hub.add("samples/Bundle-2", SAMPLE)
    written = json.loads((get("samples/Bundle-2").folder / "bundle.json").read_bytes())
    assert written == {**json.loads((SAMPLE / "bundle.json").read_bytes()), "revision": revision}
    shutil.copytree(SAMPLE, home / "models" / "samples--bundle-2", dirs_exist_ok=True)
    hub.requests.clear()
    assert get("samples/Bundle-2", verify=True).export.precision == "int4" and hub.requests == []

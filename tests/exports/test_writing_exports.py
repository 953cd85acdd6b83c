import errno

import numpy as np
import pytest
import yaml

from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, DownloadError, ModelError, StorageError, UsageError
from desktop_vlm.models import exporting, publishing
from desktop_vlm.progress import unreported
from tests.exports.comparing import first_error, require_as_transformers, start
from tests.models.checkpoints import get
from tests.support import tiny_families, tiny_model
from tests.support.pictures import noise
from tests.support.processes import cli
from tests.support.reference import FAMILIES, FAMILY_ARRAYS, SAMPLED, TINY

MINE = "me/tiny-onnx"
MODELS = ["smolvlm", "paligemma", "paligemma2", "blip2-opt", "blip2-flan-t5", "qwen3-vl"]


def export(model, folder, *precisions):
    exporting.export(get(model), folder, precisions or ["f32"], Cancel(), unreported)
    return folder


def publish(model, *precisions, hub_id=MINE, **options):
    return publishing.publish(model, hub_id, precisions, Cancel(), unreported, **options)


def card(hub):
    return yaml.safe_load(hub.files(MINE)["README.md"].decode().split("---\n")[1])


@pytest.fixture
def signed_in(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", hub.write_token)


@pytest.mark.parametrize("model", MODELS)
def test_every_family_s_export_answers_as_transformers_does_on_both_runtimes(tmp_path, model):
    folder = export(tiny_families.write_model(model, tmp_path / "source"), tmp_path / "exporté")
    for device in ("cpu", "openvino"):
        require_as_transformers(start(folder, device), model)


@pytest.mark.parametrize("device", ["cpu", pytest.param("openvino", marks=pytest.mark.exhaustive)])
def test_an_export_with_recurrent_layers_answers_as_transformers_does(tmp_path, device):
    folder = export(tiny_families.write_model("qwen3.5", tmp_path / "source"), tmp_path / "export")
    require_as_transformers(start(folder, device), "qwen3.5")


@pytest.mark.parametrize("model", ["smolvlm", "blip2-flan-t5"])
def test_rounded_variants_share_a_folder_and_come_near(tmp_path, model):
    folder = export(tiny_families.write_model(model, tmp_path / "source"), tmp_path / "out", "f16", "int8", "int4")
    for precision, least, most in (("f16", 1e-5, 0.01), ("int8", 1e-3, 0.1), ("int4", 0.03, 0.5)):
        for device in ("cpu", "openvino"):
            assert least < first_error(start(folder, device, precision), model) < most, (precision, device)


def sessions(folder, *stems):
    return [ort.InferenceSession(folder / "onnx" / f"{stem}.onnx") for stem in stems]


def empty_cache(decoder, batch):
    pasts = [node for node in decoder.get_inputs() if node.name.startswith("past_key_values.")]
    return {node.name: np.zeros((batch, node.shape[1], 0, node.shape[3]), np.float32) for node in pasts}


def test_plain_onnx_runtime_generates_with_the_standard_names(tmp_path):
    folder = export(tiny_families.MODELS["paligemma2"]().write(tmp_path / "source"), tmp_path / "out")
    vision, table, decoder = sessions(folder, "vision_encoder", "embed_tokens", "decoder_model_merged")
    conversation = FAMILIES["models"]["paligemma2"][0]
    turn, side = conversation["turns"][0], tiny_families.SIDE
    pixels = np.asarray(noise(*conversation["pictures"][0]).resize((side, side)), np.float32) / 127.5 - 1
    ids, cache, total = np.array([turn["prompt"]]), empty_cache(decoder, 1), 0
    (embeddings,) = table.run(["inputs_embeds"], {"input_ids": ids})
    embeddings[ids == 258] = vision.run(["image_features"], {"pixel_values": pixels.transpose(2, 0, 1)[None]})[0][0]
    outputs = ["logits", *(name.replace("past_key_values", "present") for name in cache)]
    assert [*cache] == [f"past_key_values.{layer}.{which}" for layer in (0, 1) for which in ("key", "value")]
    for token, expected in zip(turn["tokens"], FAMILY_ARRAYS[turn["logits"]], strict=True):
        positions = np.arange(total, total := total + embeddings.shape[1])[None]
        inputs = {"inputs_embeds": embeddings, "attention_mask": np.ones((1, total), int), "position_ids": positions}
        logits, *presents = decoder.run(outputs, inputs | cache)
        np.testing.assert_allclose(logits[0, -1, 33:97], expected, atol=2e-3)
        cache = dict(zip(cache, presents, strict=True))
        (embeddings,) = table.run(None, {"input_ids": np.array([[token]])})


def test_a_batch_may_be_padded_on_the_left(tiny, tmp_path):
    (decoder,) = sessions(export(tiny, tmp_path / "out"), "decoder_model_merged")
    rows, mask = tiny_model.sequences()[:, :40], np.ones((2, 40), np.int64)
    rows[1], mask[1, :9] = np.roll(rows[1], 9, axis=0), 0
    inputs = {"inputs_embeds": rows, "attention_mask": mask, "position_ids": (mask.cumsum(1) - 1).clip(0)}
    (logits,) = decoder.run(["logits"], inputs | empty_cache(decoder, 2))
    np.testing.assert_allclose(logits[:, -1, SAMPLED], TINY["logits"][[0, 1], [39, 30]], atol=2e-3)


def test_a_folder_with_anything_in_it_is_left_alone(tiny, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for destination in (tmp_path, tmp_path / "README.md"):
        with pytest.raises(StorageError, match="not an empty folder"):
            export(tiny, destination)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_an_export_that_stops_leaves_nothing(tiny, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    cancel = Cancel()
    with pytest.raises(Cancelled):
        exporting.export(get(tiny), tmp_path / "out", ["f32"], cancel, lambda _: cancel.set())
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(StorageError, match=r"is full.*choose another folder"):
        export(tiny, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_published_model_has_its_base_s_licence_and_runs_by_its_id(hub, signed_in, tmp_path, home):
    (tiny_model.write(tmp_path / "base") / "NOTICE").write_text("Made by someone.")
    hub.add("owner/base", tmp_path / "base")
    hub.cards["owner/base"] = {"license": "other", "license_name": "research-only"}
    assert publish("owner/base").address == f"{hub.url}/{MINE}"
    assert card(hub).items() >= {"base_model": "owner/base", **hub.cards["owner/base"]}.items()
    assert hub.files(MINE)["NOTICE"] == b"Made by someone." and hub.private == set()
    assert first_error(start(MINE), "smolvlm") < 1e-4
    assert not list(home.rglob("publishing"))


def test_a_catalogue_model_s_card_is_written_offline(hub, tmp_path):
    hub.add("HuggingFaceTB/SmolVLM-256M-Instruct")
    get("smolvlm-256m")
    hub.requests.clear()
    text = (export("smolvlm-256m", tmp_path / "out") / "README.md").read_text()
    assert "license: apache-2.0\nbase_model: HuggingFaceTB/SmolVLM-256M-Instruct\n" in text and hub.requests == []


def test_an_exported_folder_is_sent_with_its_own_words_and_without_its_other_files(hub, signed_in, tmp_path):
    source = tiny_model.write(tmp_path / "source")
    (source / "README.md").write_text("---\nlicense: mit\nbase_model: gone/away\n---\n", "utf-8-sig", newline="\r\n")
    folder = export(source, tmp_path / "out", "int8", "f32")
    (folder / "README.md").write_bytes((folder / "README.md").read_bytes() + "Réglé à la main.".encode())
    (folder / "onnx" / "diary.txt").write_text("private")
    publish(folder, private=True)
    sent = hub.files(MINE)
    assert set(sent) == {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")} - {"onnx/diary.txt"}
    assert sent["README.md"].decode().endswith("Réglé à la main.") and str(tmp_path).encode() not in sent["README.md"]
    assert (card(hub)["license"], card(hub)["base_model"], hub.private) == ("mit", "gone/away", {MINE})


def test_a_trainer_s_path_stays_out_of_the_card(tmp_path):
    source = tiny_model.write(tmp_path / "source")
    (source / "README.md").write_text("---\nbase_model: [/home/me/runs/7, owner/base]\n---\n")
    text = (export(source, tmp_path / "out") / "README.md").read_text()
    assert "base_model: owner/base\n" in text and "/home/me" not in text


def test_publishing_again_replaces_the_earlier_parts(hub, signed_in, tiny):
    assert publish(tiny, "int4").licence is None
    hub.cards[MINE] = card(hub)
    publish(tiny, "f32", licence="mit")
    assert card(hub)["license"] == "mit" and not any("_q4" in name for name in hub.files(MINE))


def test_a_repository_that_holds_something_else_is_not_written_to(hub, signed_in, tiny):
    hub.add(MINE)
    with pytest.raises(ModelError, match="not published from here"):
        publish(tiny)
    assert {request.method for request in hub.requests} == {"GET"}


def test_a_missing_or_weak_token_and_a_wrong_id_are_explained(hub, tiny, monkeypatch):
    with pytest.raises(UsageError, match="not a hub id"):
        publish(tiny, hub_id="just a name")
    with pytest.raises(DownloadError, match="needs an access token"):
        publish(tiny)
    assert hub.requests == []
    monkeypatch.setenv("HF_TOKEN", "hf_reads_only")
    with pytest.raises(DownloadError, match="may not write") as caught:
        publish(tiny)
    assert "hf_reads_only" not in str(caught.value)


def test_the_commands_export_publish_and_ask(hub, signed_in, tiny, tmp_path):
    conversation = FAMILIES["models"]["smolvlm"][0]
    turn = conversation["turns"][0]
    noise(*conversation["pictures"][0]).save(picture := tmp_path / "noise.png")
    cli("models", "export", tiny, tmp_path / "out", "--onnx")
    assert "names no licence" in cli("models", "publish", tmp_path / "out", MINE).stderr
    options = ["--model", MINE, "--device", "cpu", "--detail", "high", "--max-tokens", str(FAMILIES["tokens"])]
    assert cli("ask", picture, turn["question"], *options).stdout.strip() == turn["answer"]

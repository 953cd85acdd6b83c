"""FireRedASR has no config.json. Its folders are still known, checked, downloaded, carried and listened with."""

import json
import wave

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.families import kaldi
from desktop_vlm.models import importing, inventory, packing, store
from desktop_vlm.models.catalogue import find_entry
from desktop_vlm.progress import unreported
from tests.models.checkpoints import contents, get
from tests.support import firered
from tests.support.pictures import noise
from tests.support.processes import cli

FORMS = pytest.mark.parametrize("write", [firered.write_seeded, firered.write_export], ids=["weights", "export"])


def import_model(path):
    return importing.import_model(path, Cancel(), unreported)


def add_leftovers(folder):
    """What lies beside the model where it is published."""
    for name in ("model.pth.tar", "README.md", "config.yaml", "train_bpe1000.model"):
        (folder / name).write_text("never read")


@FORMS
def test_a_folder_is_imported_and_carried_without_what_it_does_not_need(tmp_path, write):
    needed = contents(folder := write(tmp_path / "Fire Red"))
    add_leftovers(folder)
    assert inventory.task_at(store.locate(folder)) == "speech"
    place = import_model(folder)
    assert contents(place.folder) == needed and inventory.task_at(place) == "speech"
    packing.export_model(place, tmp_path / "a.vlm", Cancel(), unreported)
    assert store.remove(place.name)
    assert import_model(tmp_path / "a.vlm") == place and contents(get(place.name).folder) == needed
    with pytest.raises(ModelError, match="FireRedASR-AED is a specialist"):
        store.get(folder, Cancel(), task="chat")


@FORMS
def test_it_is_downloaded(hub, tmp_path, write):
    needed = contents(folder := write(tmp_path / "published"))
    add_leftovers(folder)
    hub.add("owner/ears", folder)
    assert contents(get("owner/ears").folder) == needed


def test_of_the_catalogues_export_only_the_smaller_graphs_are_downloaded(hub, tmp_path):
    folder = firered.write_export(tmp_path / "published")
    for part in ("encoder", "decoder"):
        (folder / f"{part}.int8.onnx").write_bytes((folder / f"{part}.onnx").read_bytes())
    hub.add(find_entry("firered-asr").hub_id, folder)
    assert {path.name for path in get("firered-asr").files} == {"encoder.int8.onnx", "decoder.int8.onnx", "tokens.txt"}
    assert not hub.downloads("encoder.onnx")


@pytest.mark.slow
@FORMS
def test_an_imported_folder_hears_a_question(tmp_path, tiny, write):
    said = cli("models", "import", write(tmp_path / "ears")).stderr
    name = said.partition("Use it with --voice-model ")[2].strip()
    noise(1, (64, 64)).save(picture := tmp_path / "a.png")
    with wave.open(str(question := tmp_path / "question.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(firered.sound("long").tobytes())
    options = ("--model", tiny, "--max-tokens", "2", "--unchecked", "--json")
    answer = json.loads(cli("ask", picture, "--voice", question, "--voice-model", name, *options).stdout)
    # Weights run in 8 bits here, which can end a seeded model's repeats a token later.
    assert answer["question"].upper().startswith(str(firered.expected()["long/0/text"])[:6])


@pytest.mark.parametrize("has_the_rest", [True, False])
def test_the_pickle_is_refused_with_what_to_do(hub, tmp_path, has_the_rest):
    folder = firered.write_seeded(tmp_path / "published")
    for name in ["model.safetensors", *([] if has_the_rest else ["dict.txt", "cmvn.ark"])]:
        (folder / name).unlink()
    add_leftovers(folder)
    hub.add("owner/ears", folder)
    for attempt in (lambda: get(folder), lambda: import_model(folder), lambda: get("owner/ears")):
        with pytest.raises(ModelError, match=r"only as a pickle.*models get firered-asr.*model\.safetensors"):
            attempt()
    assert not hub.downloads("model.pth.tar")


@FORMS
@pytest.mark.parametrize("is_cut", [False, True], ids=["missing", "cut short"])
def test_a_file_that_is_missing_or_cut_short_is_named(tmp_path, write, is_cut):
    for name in contents(write(tmp_path / "whole")):
        file = write(tmp_path / name.replace(".", "-")) / name
        file.write_bytes(file.read_bytes()[:28]) if is_cut else file.unlink()
        with pytest.raises(ModelError, match=name.replace("model.", "")):
            import_model(file.parent)
    assert not store.installed_hub_ids()


def test_another_of_sherpas_exports_is_refused(tmp_path):
    model = onnx.load(encoder := firered.write_export(tmp_path / "other") / "encoder.onnx")
    onnx.helper.set_model_props(model, {"model_type": "zipformer2"})
    onnx.save(model, encoder)
    with pytest.raises(ModelError, match="not sherpa-onnx's export of FireRedASR-AED"):
        get(encoder.parent)


def test_an_exports_weights_may_lie_beside_its_graphs(tmp_path):
    encoder = firered.write_export(tmp_path / "large") / "encoder.onnx"
    onnx.save(onnx.load(encoder), encoder, save_as_external_data=True, location="encoder.weights")
    assert contents(import_model(encoder.parent).folder) == contents(encoder.parent)
    (encoder.parent / "encoder.weights").unlink()
    with pytest.raises(ModelError, match=r"encoder\.weights.*is missing"):
        get(encoder.parent)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_files_are_read_however_they_were_saved(tmp_path, encoding, newline):
    tokens, file = [*firered.TOKENS, " ", "\u3000", "7"], tmp_path / "file"
    file.write_text("\n".join(f"{token}\t{index} " for index, token in enumerate(tokens)), encoding, newline=newline)
    assert kaldi.read_symbols(file) == tokens
    rows = "\n".join(" ".join(map(str, row)) for row in firered.statistics())
    file.write_text(f" [\n{rows} ]\n", encoding, newline=newline)
    cmvn = kaldi.Cmvn.read(file)
    np.testing.assert_allclose(cmvn.means, np.linspace(13, 16, 80), rtol=1e-6)
    np.testing.assert_allclose(1 / cmvn.inverse_deviations, np.linspace(4, 2, 80), rtol=1e-6)


@given(st.sampled_from([b"", b"\0B", b"\0BDM \4\2\0\0\0\4", b"\0BFM ", b"[ 1 0", b"\xff\xfe"]), st.binary(max_size=60))
def test_other_bytes_are_refused_as_statistics(tmp_path, start, rest):
    (tmp_path / "cmvn.ark").write_bytes(start + rest)
    with pytest.raises(ModelError, match=r"cmvn\.ark cannot be read"):
        kaldi.Cmvn.read(tmp_path / "cmvn.ark")

"""A model answers drawn pictures before it answers a person."""

import json
import shutil

import ml_dtypes  # noqa: F401  (for bfloat16)
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import desktop_vlm
from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.main import main
from desktop_vlm.engine.messages import Token
from desktop_vlm.errors import ModelError, OutOfMemory
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import find_entry
from desktop_vlm.progress import unreported
from desktop_vlm.worker import self_test_pictures
from desktop_vlm.worker.device_check_cache import DeviceChoice
from desktop_vlm.worker.device_selection import DeviceSelector
from desktop_vlm.worker.self_test import SelfTest
from tests.support import pictures
from tests.support.processes import cli
from tests.support.self_test import outcomes, self_test_on  # noqa: F401  (fixtures)
from tests.support.tiny_families import write_model

pytestmark = pytest.mark.usefixtures("self_test_on")
NAME = "qwen3-vl-2b"
RIGHT = ["The circle is **red**.", "blue", "A triangle", "HELLO", "a five-pointed star", 'It says "WATER".']


def passes(answers, captions=("",) * 6, log_probability=-0.3):
    keys = []

    def reply(message, _):
        keys.extend({*message.pictures} - {*keys})
        words = (captions if message.style else answers)[len(keys) - 1].split()
        return [Token(hash(word), log_probability, word, f" {word}", None, 0) for word in words]

    return self_test_pictures.passes(reply)


def test_what_passes():
    assert passes(RIGHT)
    assert passes([*RIGHT[:3], "a word", RIGHT[4], "a sign"])  # it cannot read
    assert passes(["unanswerable"] * 6, captions=RIGHT)  # it only captions


def test_what_fails():
    assert not passes(["red", "blue", "a circle", "no", "a circle", "no"])  # it sees colours and no more
    assert not passes(["red", "red", *["triangle", "hello"] * 2])  # it does not look
    assert not passes(["blue", "red", *RIGHT[2:]])
    assert not passes(["red blue triangle star hello water"] * 6)
    assert not passes([answer + " the" * 20 for answer in RIGHT])
    assert not passes([answer + " kelp of 7 under ish vap ( dish" for answer in RIGHT], log_probability=-1.5)
    assert not passes([""] * 6)


@pytest.fixture
def seeded(tmp_path):
    return write_model("qwen3-vl", tmp_path / "seeded")


def test_a_model_of_the_catalogue_that_writes_nonsense_is_set_aside_until_it_passes(
    hub, seeded, home, tmp_path, capsys, request
):
    hub.add(find_entry(NAME).hub_id, seeded)
    assert main(["models", "get", NAME]) == 1
    assert "Qwen3-VL 2B failed its self-test: it gave wrong answers" in capsys.readouterr().err
    assert not list(home.glob("cache/graphs/*/*/*/graph.onnx"))

    later = cli("ask", pictures.saved(pictures.noise(), tmp_path / "a.png"), "What?", "--model", NAME, status=1)
    assert (later.stdout, "Trying the model" in later.stderr) == ("", False)
    assert "set aside" in later.stderr and f"desktop-vlm models test {NAME}" in later.stderr
    main(["models", "list"])
    assert "set aside" in next(line for line in capsys.readouterr().out.splitlines() if line.startswith(NAME))

    request.getfixturevalue("outcomes").by_precision["int8"] = True
    assert main(["models", "test", NAME]) == 0
    assert "passed its self-test" in capsys.readouterr().err
    assert DeviceSelector(store.get(NAME, Cancel()), "auto", "auto").best_known() == DeviceChoice("cpu", "int8")


def test_a_model_steps_up_in_precision_and_stays_there(seeded, outcomes):  # noqa: F811
    outcomes.by_precision["f16"], said = True, []
    with desktop_vlm.load(seeded, progress=said.append) as model:
        answer = model.chat(pictures.noise()).ask("What?", max_tokens=2)
        assert (answer.device, model.precision, model._supervisor.warning) == ("openvino", "f16", "")
    assert ["only at a higher precision (f16)" in each.note for each in said if each.stage == "warning"] == [True]
    bundle = store.get(seeded, Cancel())
    assert DeviceSelector(bundle, "auto", "auto").best_known() == DeviceChoice("openvino", "f16")
    assert DeviceSelector(bundle, "cpu", "auto").best_known() == DeviceChoice("cpu", "f32")
    assert "not int8" in DeviceSelector(bundle, "cpu", "int8").verdict.sentence
    with pytest.raises(ModelError, match=r"higher precision.*NPU \(OpenVINO\) does not run that"):
        DeviceSelector(bundle, "openvino:npu", "auto").choose(Cancel(), unreported)
    assert outcomes.tried == ["int8", "f16"]


def test_a_model_of_ones_own_that_fails_still_answers_and_every_answer_says_so(seeded, outcomes):  # noqa: F811
    with desktop_vlm.load(seeded) as model:
        chat = model.chat(pictures.noise())
        for answer in (chat.ask("What?", max_tokens=2) for _ in range(2)):
            assert (answer.new_tokens, answer.is_doubtful, model.precision) == (2, True, "int8")
            assert "Its answers may be nonsense" in answer.doubts[0]
    assert outcomes.tried == ["int8", "f16", "f32"]


def test_a_lack_of_memory_is_no_verdict_and_new_weights_are_tested_afresh(seeded, outcomes):  # noqa: F811
    def run():
        return SelfTest(store.get(seeded, Cancel())).run("auto", Cancel(), unreported)

    outcomes.by_precision["int8"] = OutOfMemory("it ran out of memory")
    with pytest.raises(ModelError, match="could not take its self-test"):
        run()
    outcomes.by_precision["int8"] = True
    assert run().fault == run().fault == ""
    outcomes.by_precision["int8"] = False
    (seeded / "config.json").write_text((seeded / "config.json").read_text() + " ")
    assert run().fault
    assert outcomes.tried == ["int8"] * 3 + ["f16", "f32"]


def test_a_family_that_has_run_on_real_weights_is_not_kept_waiting(tiny, outcomes):  # noqa: F811
    assert DeviceSelector(store.get(tiny, Cancel()), "auto", "auto").best_known()
    assert not outcomes.tried


@pytest.mark.exhaustive
@pytest.mark.parametrize("precision", ["int4", "int8"])
def test_real_weights_pass(real, precision):
    self_test = SelfTest(store.get(real, Cancel()))
    assert self_test.run(precision, Cancel(), unreported, again=True).fault == ""
    assert self_test.has_results


def changed(part, change):
    return lambda tensors, _: tensors.update({name: change(x) for name, x in tensors.items() if part in name})


def with_outliers(tensors, _):
    """The same function, but with a few channels that leave 8 bits no room for the rest."""
    for name in (name for name in tensors if "up_proj" in name):
        up, down = tensors[name].copy(), tensors[name.replace("up_", "down_")].copy()
        up[::64] *= 1024
        down[:, ::64] /= 1024
        tensors.update({name: up, name.replace("up_", "down_"): down})


# Mistakes that a port of a family could make.
SPOILT = {
    "transposed attention": changed("self_attn.o_proj", np.transpose),
    "norms that lack their one": changed("input_layernorm", lambda x: x - 1),
    "shuffled patches": changed("position_embedding", np.random.RandomState(0).permutation),
    "swapped colours": changed("patch_embedding.weight", lambda x: x[:, ::-1]),
    "wrong rotary base": lambda _, config: config["text_config"].update(rope_theta=100),
}


def spoilt(real, folder, spoil):
    source = store.locate(real).folder
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors", "bundle.json"))
    tensors, config = load_file(source / "model.safetensors"), json.loads((folder / "config.json").read_text())
    kind = next(iter(tensors.values())).dtype
    spoil(tensors, config)
    save_file({name: np.ascontiguousarray(x, kind) for name, x in tensors.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture
def judge(real, home, tmp_path, monkeypatch):
    def verdict(spoil, precision):
        folder = spoilt(real, tmp_path / "spoilt", spoil)
        monkeypatch.setenv("DESKTOP_VLM_HOME", str(home))
        return SelfTest(store.get(folder, Cancel())).run(precision, Cancel(), unreported, again=True)

    yield verdict
    shutil.rmtree(tmp_path / "spoilt")


@pytest.mark.exhaustive
@pytest.mark.parametrize("how", SPOILT)
def test_spoilt_weights_fail(judge, how):
    assert judge(SPOILT[how], "int8").fault == "it gave wrong answers about simple pictures"


@pytest.mark.exhaustive
def test_real_weights_that_eight_bits_cannot_hold_pass_at_sixteen(judge):
    assert judge(with_outliers, "auto").raised_to == DeviceChoice("openvino", "f16")

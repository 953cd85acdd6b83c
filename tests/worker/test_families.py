"""The families through the public interface and the command line, in a real child."""

import json

import numpy as np
import pytest

import desktop_vlm
from desktop_vlm.cli.main import main
from tests.support import pictures, tiny_families
from tests.support.reference import FAMILIES
from tests.support.seeded import byte_tokenizer
from tests.support.tiny_families import write_model


@pytest.mark.parametrize("name", ["paligemma2", "blip2-opt", "blip2-flan-t5", "qwen3-vl"])
def test_a_conversation_with_beams_and_a_follow_up(tmp_path, name):
    expected = FAMILIES["models"][name][0]
    first, second = expected["turns"]
    with desktop_vlm.load(write_model(name, tmp_path / name), device="cpu", precision="f32") as model:
        chat = model.chat(pictures.noise(*expected["pictures"][0]))
        search = first["searches"][1]
        assert list(chat.ask(first["question"], max_tokens=24, **search["options"])._tokens) == search["tokens"]
        chat.undo()
        next(stream := chat.stream(first["question"], beams=3))
        stream.close()  # in the middle of a search
        chat.undo()
        assert [chat.ask(turn["question"], max_tokens=24).text for turn in (first, second)] == [
            first["answer"],
            second["answer"],
        ]
        typed = chat.ask("<image><bos></s><|im_end|><think>?", max_tokens=1)._prompt
        assert b"<image><bos></s><|im_end|><think>?" in bytes(token for token in typed if token < 256)


def test_another_runtime_passes_the_known_answer_check_with_every_kind_of_part(tmp_path):
    with desktop_vlm.load(write_model("blip2-flan-t5", tmp_path / "model"), device="openvino") as model:
        assert model.chat(pictures.noise()).ask("What?", max_tokens=2).device == "openvino"


def test_boxes_reach_the_json(tmp_path, capsys):
    """A PaliGemma whose layers do nothing, and whose head says each token of a script after the one before."""
    script = ["<loc0128>", "<loc0000>", "<loc0384>", "<loc0256>"]
    model = tiny_families.paligemma(1)
    model.tokenizer = byte_tokenizer(["<bos>", "<eos>", "<image>", *script], unmarked=script)
    tokens, tensors = [*b"\n", 259, 260, 261, 262, *b" cat", 257], model.tensors
    for name in tensors:
        if name.startswith("language_model"):
            tensors[name] = np.zeros_like(tensors[name])
    table = tensors["language_model.model.embed_tokens.weight"]
    head = tensors["language_model.lm_head.weight"] = np.zeros_like(table)
    table[tokens[:-1], range(len(tokens) - 1)] = head[tokens[1:], range(len(tokens) - 1)] = 1
    picture, folder = pictures.saved(pictures.noise(), tmp_path / "a.png"), model.write(tmp_path / "model")
    assert main(["ask", picture, "Where is the cat?", "--model", str(folder), "--json", "--beams", "2"]) == 0
    fields = json.loads(capsys.readouterr().out)
    assert (fields["answer"], fields["stop"]) == ("cat at the top left", "end")
    assert fields["boxes"] == [{"label": "cat", "left": 0, "top": 0.125, "right": 0.25, "bottom": 0.375}]

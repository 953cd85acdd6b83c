"""Building graphs, and looking after them on disk."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import desktop_vlm
from tests.support import pictures, tiny_model

NAMES = ["model.text_model.layers.1.mlp.up_proj.weight", "model.vision_model.post_layernorm.bias"]


def answer(folder, **options):
    with desktop_vlm.load(folder, device="cpu", **options) as model:
        return model.chat(pictures.noise()).ask("What?", max_tokens=8).text


def built(home):
    return sorted(home.glob("cache/graphs/*/*/*/weights.bin"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("fault", ["missing", "shape", "unused", "not numbers"])
def test_a_wrong_weight_is_named(tmp_path, name, fault):
    tensors = tiny_model.weights()
    if fault == "missing":
        del tensors[name]
    elif fault == "shape":
        tensors[name] = tensors[name][:-1]
    elif fault == "unused":
        name += "_extra"
        tensors[name] = np.zeros(3, np.float32)
    else:
        tensors[name][0] = np.nan
    with pytest.raises(desktop_vlm.Error, match=re.escape(name)) as caught:
        desktop_vlm.load(tiny_model.write(tmp_path / "model", tensors=tensors))
    assert fault in str(caught.value)


def test_graphs_are_built_once_and_the_models_folder_is_left_alone(tiny, home):
    before = sorted(tiny.iterdir())
    answer(tiny)
    stages = []
    answer(tiny, progress=lambda progress: stages.append(progress.stage))
    assert "load" in stages
    assert "build" not in stages
    assert len(built(home)) == 2  # one decoder serves prompts and steps alike
    assert sorted(tiny.iterdir()) == before


def test_outdated_graphs_and_those_of_vanished_models_are_cleared(tmp_path, home):
    first = answer(tiny_model.write(tmp_path / "model"))
    answer(tiny_model.write(tmp_path / "gone"))
    old = built(home)
    shutil.rmtree(tmp_path / "gone")
    tensors = tiny_model.weights()
    tensors["lm_head.weight"] *= -1
    assert answer(tiny_model.write(tmp_path / "model", tensors=tensors)) != first
    assert len(built(home)) == 2
    assert not set(old) & set(built(home))


def test_processes_that_build_at_once_do_no_harm(tiny, home):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(answer, [tiny] * 3))) == 1
    assert len(built(home)) == 2


def test_a_home_that_cannot_be_written_is_named(tiny, home):
    home.write_text("a file, not a folder")
    with pytest.raises(desktop_vlm.Error, match=r"Cannot write to .*DESKTOP_VLM_HOME"):
        desktop_vlm.load(tiny)

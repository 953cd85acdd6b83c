"""`rank --model`, with small real graphs whose results can be worked out by hand."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from PIL import Image

import desktop_vlm
from desktop_vlm.errors import ModelError
from desktop_vlm.worker import specialists
from tests.support.processes import cli

COLOURS = {"red": (250, 20, 30), "green": (120, 240, 10), "blue": (10, 60, 200)}
HEADER = '<ir_version: 9, opset_import: ["" : 17]>\n'
# As EfficientMMOENet is exported: anno first and of a length that is not declared, and outputs that are only numbered.
MMOE = """g (float[1, length] anno, float[1, 3, width, height] img)
=> (float[1, 2] t1, float[1, 2] t2, int64[1] t3, float[1, 3] t4)
<float[3, 2] blue = {0, 0, 0, 0, 0, 1}, float[3, 2] red = {0, 1, 0, 0, 0, 0}, float[2, 2] extra = {0, 1, 0, -2}> {
    means = ReduceMean<axes = [2, 3], keepdims = 0>(img)
    blues = MatMul(means, blue)
    t1 = Softmax(blues)
    reds = MatMul(means, red)
    noted = MatMul(anno, extra)
    summed = Add(reds, noted)
    t2 = Softmax(summed)
    t3 = ArgMax<axis = 1, keepdims = 0>(means)
    t4 = Softmax(means)
}"""
BYTES = """g (uint8[1, 8, 6, 3] picture) => (float[1] level, float[1, 3] category) {
    floats = Cast<to = 1>(picture)
    category = ReduceMean<axes = [1, 2], keepdims = 0>(floats)
    level = ReduceMax<axes = [1], keepdims = 0>(category)
}"""


@pytest.fixture(scope="module", autouse=True)
def one_child():
    yield
    specialists.PROCESS.close()


@pytest.fixture
def pictures(tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for name, colour in COLOURS.items():
        Image.new("RGB", (40, 30), colour).save(folder / f"{name}.png")
    return folder


def scorer(folder, graph):
    folder.mkdir()
    onnx.save(onnx.parser.parse_model(HEADER + graph), folder / "model.onnx")
    return folder


def audits(name, shift=0):
    return pytest.approx(1 / (1 + np.exp(-(COLOURS[name][0] / 255 - 0.485) / 0.229 - shift)), abs=1e-3)


def test_efficient_mmoe_nets_form_runs_from_onnx_and_from_ir(pictures, tmp_path):
    folder = scorer(tmp_path / "onnx", MMOE)
    ranked = desktop_vlm.rank(pictures, model=folder)
    assert [each.score for each in ranked] == [audits(name) for name in COLOURS]
    assert [each.heads["category_of_dishes"] for each in ranked] == [0, 1, 2]
    assert [each.stars for each in ranked] == [5, 3, 1] and ranked[2].heads["complete_score"] > 0.8
    assert desktop_vlm.rank(pictures / "red.png", model=folder, anno=[1, 2])[0].score == audits("red", -3)
    with pytest.raises(ModelError, match="--anno"):
        desktop_vlm.rank(pictures, model=folder, anno=[1, 2, 3])
    learnt = desktop_vlm.rank(pictures, model=folder, learn={pictures / f"{n}.png": c[2] for n, c in COLOURS.items()})
    assert learnt[0].image.endswith("blue.png")

    convert = "import sys; from desktop_vlm.backends.ov.runtime import ov; "
    convert += "ov.save_model(ov.Core().read_model(sys.argv[1]), sys.argv[2], False)"
    subprocess.run([sys.executable, "-c", convert, folder / "model.onnx", tmp_path / "ir" / "m.xml"], check=True)
    result = cli("rank", pictures, "--model", tmp_path / "ir", "--anno=-1,0", "--json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row["score"] for row in rows] == [audits(name, -1) for name in COLOURS]
    assert list(rows[0]["heads"]) == list(ranked[0].heads)


def test_settings_give_the_range_and_the_labels_and_no_stars_are_written_out_of_range(pictures, tmp_path):
    folder = scorer(tmp_path / "bytes", BYTES)
    with pytest.raises(ModelError, match="No stars"):
        desktop_vlm.rank(pictures, model=folder, write="xmp")
    assert not list(pictures.glob("*.xmp"))
    (folder / "scorer.json").write_text(json.dumps({"range": [0, 250], "labels": {"category": [*COLOURS]}}))
    ranked = desktop_vlm.rank(pictures, model=folder)
    assert [(each.score, each.heads["category"]) for each in ranked] == [(1, "red"), (0.96, "green"), (0.8, "blue")]
    for settings, words in (({"score": "taste"}, "level, category"), ({"heads": ["a"]}, "each"), ({"rang": 1}, "rang")):
        (folder / "scorer.json").write_text(json.dumps(settings))
        with pytest.raises(ModelError, match=words):
            desktop_vlm.rank(pictures, model=folder)


def test_what_is_no_scorer_is_named(pictures, tmp_path):
    text = scorer(tmp_path / "text", "g (float[1, n] tokens) => (float[1, n] same) { same = Identity(tokens) }")
    (broken := tmp_path / "broken").mkdir()
    (broken / "model.onnx").write_bytes((text / "model.onnx").read_bytes()[:30])
    faults = {
        text: r"takes tokens \[1, \?\]",
        pictures: "one .onnx",
        tmp_path / "x": "not a folder",
        broken: "model.onnx",
    }
    for folder, words in faults.items():
        with pytest.raises(ModelError, match=words):
            desktop_vlm.rank(pictures, model=folder)

"""Advice at the camera, on constructed pictures; and the parts of the scorer that need no model."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from benchmarks.scoring.damage import SIDES, STRONG, on_a_table, saved
from desktop_vlm.pipelines.ranking.advice import Advice, advice
from desktop_vlm.pipelines.ranking.mixture import BIAS, Head, Mixture
from desktop_vlm.pipelines.ranking.taste import Taste, as_logits


def printed(size=(850, 1100), paper="white", ink="black", font_size=20):
    pen = ImageDraw.Draw(page := Image.new("RGB", size, paper))
    line = "Thank you for your order of the third, which we sent to your home today. "
    for number, top in enumerate(range(80, size[1] - 80, 2 * font_size)):
        pen.text((80, top), (line * 2)[number % 20 :][:68], ink, font_size=font_size)
    return page


@pytest.mark.parametrize("cut", [(), *((side,) for side in SIDES), ("left", "top")])
def test_the_sides_on_which_a_page_is_cut_off_are_told(cut):
    page = printed()
    for seed in range(2):
        assert advice(on_a_table(page, cut, seed)) == (Advice("cut-off", cut),) * bool(cut)
    assert all(side in Advice("cut-off", cut).notice for side in cut)


@pytest.mark.parametrize("code", STRONG)
def test_a_spoilt_photo_is_told_and_a_sound_one_is_not(code, data):
    photo = Image.open(data / "questions/images/coco_000000000025.jpg")
    assert advice(photo) == ()
    for damage in STRONG[code].values():
        assert advice(saved(damage(photo))) == (Advice(code),)


def test_scans_screens_and_drawings_get_no_advice():
    window = printed((1280, 800), "#202124", "#e8eaed", 14)
    window.paste(printed((800, 900)), (480, 60))  # a white pane that runs off the bottom
    ImageDraw.Draw(drawing := Image.new("RGB", (600, 400), "white")).ellipse((150, 50, 450, 350), "yellow", "blue", 4)
    terminal = printed((2560, 1440), "black", "#00aa00", 14)
    for image in (printed(), saved(printed()), ImageOps.invert(printed()), window, drawing, terminal):
        assert advice(image) == ()


def test_any_size_and_mode_will_do_and_a_covered_lens_is_only_dark():
    for size, mode in (((1, 1), "RGB"), ((3000, 2), "L"), ((5, 700), "RGBA"), ((640, 480), "P")):
        assert advice(Image.new(mode, size)) == (Advice("dark"),)


def test_each_head_mixes_the_shared_experts_by_its_own_gate():
    experts = {"a": {"u": {"x": 2}}, "b": {"u": {"x": -1, BIAS: 5}}, "c": {"u": {"x": -9}}}
    tower = {"y": {"u": 10, BIAS: 1}}
    heads = {"one": Head({"a": {"x": np.log(3)}, "b": {}}, tower), "two": Head({"b": {}, "c": {}}, tower)}
    found = Mixture(["x"], experts, heads)({"x": 1})
    assert found["one"].outputs["y"] == pytest.approx(10 * (0.75 * 2 + 0.25 * 4) + 1)
    assert found["two"].outputs["y"] == pytest.approx(10 * (0.5 * 4 + 0.5 * 0) + 1)


def test_few_ratings_leave_the_scorer_nearly_as_it_is_and_many_replace_it():
    features = np.random.default_rng(0).normal(size=(900, 64)) / 128**0.5
    opinions, tastes = 11 * features[:, 0], features[:, 1]

    def learnt(count):
        taste = Taste.fit(features[:count], 1, opinions[:count], as_logits(tastes[:count], opinions[:count]))
        return [opinions[at] + taste.shift(features[at], opinions[at]) for at in range(600, 900)]

    assert np.corrcoef(learnt(3), opinions[600:])[0, 1] > 0.9
    assert np.corrcoef(learnt(600), tastes[600:])[0, 1] > 0.95

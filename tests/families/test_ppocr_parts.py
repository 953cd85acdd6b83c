"""The reader's steps that need no network."""

import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from desktop_vlm.families.ppocr_boxes import LineBox, find_boxes, probability_map
from desktop_vlm.families.ppocr_lines import LineImage, Recogniser
from desktop_vlm.families.ppocr_print import logical_order


@settings(max_examples=30)
@given(st.integers(80, 200), st.integers(5, 12), st.floats(-1.5, 1.5))
def test_a_core_at_any_angle_gives_a_box_grown_on_all_sides(length, height, angle):
    along, down = np.array([math.cos(angle), math.sin(angle)]), np.array([-math.sin(angle), math.cos(angle)])
    corners = [150 + a * length / 2 * along + d * height / 2 * down for a, d in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    drawn = Image.new("L", (1200, 1200))
    ImageDraw.Draw(drawn).polygon([tuple(4 * each) for each in corners], 255)
    (box,) = find_boxes(np.asarray(drawn.reduce(4)))
    assert (box.x, box.y) == pytest.approx((150, 150), abs=1)
    assert box.angle == pytest.approx(angle, abs=0.02)
    assert box.length - length == pytest.approx(box.height - height, abs=2)
    assert 2 * height < box.height < 3.5 * height + 2


@settings(max_examples=10, deadline=None)
@given(st.integers(1, 2500), st.integers(1, 1500))
@example(300, 9000)
def test_tiles_cover_a_picture_of_any_size_and_stay_small(width, height):
    pixels = np.random.default_rng(0).integers(0, 2, (height, width, 1), np.uint8).repeat(3, axis=2) * 255
    pixels[0, 0] = 255 - pixels[-1, -1]

    def brightness(tile):
        assert tile.shape[0] % 32 == tile.shape[1] % 32 == 0 and tile.shape[0] * tile.shape[1] < 750_000
        return tile[..., 0] / np.float32(255)

    found = probability_map(Image.fromarray(pixels), brightness)
    assert min(width, height) < 8 or np.array_equal(found, pixels[..., 0])


@settings(max_examples=15)
@given(st.lists(st.text("abc", min_size=1, max_size=9), min_size=1, max_size=40))
def test_a_line_of_any_length_is_spelled_once_through(words):
    """Each letter is a bar of its own grey, which the recogniser here looks up."""
    greys = {"a": 20, "b": 60, "c": 100}
    frames = [255]
    for word in words:
        frames += [*(grey for letter in word for grey in (greys[letter], greys[letter], 255)), 255, 255, 255]
    picture = Image.fromarray(np.array([frames], np.uint8).repeat(8, axis=1).repeat(48, axis=0)).convert("RGB")

    def logits(pixels):
        return -np.abs(pixels[24, 4::8, :1] - np.array([255, *greys.values(), 999], np.float32))

    line = LineImage(picture, LineBox(picture.width / 2, 24, picture.width, 48, 0))
    line.has_ink = np.asarray(picture)[0, :, 0] < 255  # these bars leave too little paper to be told from it
    assert Recogniser(("", *greys, " "), logits).read(line).text == " ".join(words)


@pytest.mark.parametrize(
    ("shown", "typed"),
    [
        ("plain 12.50 text", "plain 12.50 text"),
        ("DLROW OLLEH", "HELLO WORLD"),
        ("SLEKEHS 12.50 LATOT", "TOTAL 12.50 SHEKELS"),
        ("YADOT new phone 15 THGUOB EW", "WE BOUGHT new phone 15 TODAY"),
        ("he said OLLEH twice", "he said HELLO twice"),
        ("03/04/2024 :ETAD", "DATE: 03/04/2024"),
    ],
)
def test_print_that_runs_leftwards_comes_out_as_it_is_typed(shown, typed):
    """As in Unicode's examples, capitals stand for letters of a right-to-left script."""
    hebrew = {ord("A") + place: ord("א") + place for place in range(26)}
    shown = shown.translate(hebrew)
    assert "".join(shown[at] for at, _ in logical_order(shown)) == typed.translate(hebrew)


@given(st.text("abאב12.,% (", max_size=20))
def test_reordering_keeps_every_character(shown):
    assert sorted(at for at, _ in logical_order(shown)) == list(range(len(shown)))

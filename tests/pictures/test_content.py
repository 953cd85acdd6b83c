import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance

from desktop_vlm import open_image
from desktop_vlm.pictures.content import amount_of_print, blank_colour
from tests.support import pictures


@pytest.mark.parametrize("name", ["black", "white", "grey", "red", "orange", "yellow", "green", "blue", "purple"])
def test_a_plain_picture_is_blank_and_its_colour_named(name):
    assert blank_colour(Image.new("RGB", (300, 200), name)) == name


@settings(max_examples=20)
@given(st.integers(1, 1500), st.integers(1, 1500), st.tuples(*[st.integers(0, 255)] * 3))
def test_of_any_size_and_colour(width, height, colour):
    picture = Image.new("RGB", (width, height), colour)
    assert blank_colour(picture)
    assert amount_of_print(picture) == "none"


def test_so_is_a_covered_lens_and_an_empty_sky():
    grain = np.random.default_rng(0).normal(12, 5, (1200, 1600, 3))
    assert blank_colour(Image.fromarray(grain.clip(0, 255).astype(np.uint8))) == "black"
    sky = np.linspace([70, 120, 220], [150, 190, 250], 600)[:, None].repeat(800, axis=1)
    assert blank_colour(Image.fromarray(sky.astype(np.uint8))) == "blue"


def test_one_small_word_or_one_star_is_something():
    page, night = Image.new("RGB", (3840, 2160), "white"), Image.new("RGB", (1600, 1200))
    ImageDraw.Draw(page).text((900, 900), "Error", "black", font_size=16)
    ImageDraw.Draw(night).circle((500, 500), 3, "white")
    assert blank_colour(page) is None
    assert blank_colour(night) is None


def test_one_line_on_an_empty_screen_is_print_and_a_shape_is_not():
    assert amount_of_print(pictures.page((2560, 1440), lines=1)) == "much"
    assert amount_of_print(pictures.disc(size=(2000, 2000))) == "none"


def test_dense_print_is_a_page_even_where_the_ground_is_uneven():
    picture = pictures.page((320, 480), lines=20)
    picture.paste(pictures.noise(size=(320, 160)), (0, 320))
    assert amount_of_print(picture) == "page"
    picture.paste(pictures.noise(size=(320, 384)), (0, 96))
    assert amount_of_print(picture) == "much"


def test_no_public_picture_is_blank_even_darkened_and_every_chart_and_receipt_is_print(data):
    for file in sorted((data / "questions" / "images").iterdir()):
        picture = open_image(file)
        assert blank_colour(ImageEnhance.Brightness(picture).enhance(0.25)) is None, file.name
        if file.name.startswith(("chart", "receipt")):
            assert amount_of_print(picture) in ("much", "page"), file.name

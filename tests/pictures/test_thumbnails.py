import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures.loader import open_image, thumbnail
from tests.pictures import profiles, raws
from tests.pictures.drawings import KINDS, save, scene, scene_file, shows


@pytest.mark.parametrize("kind", KINDS)
def test_a_thumbnail_is_upright_and_fits_its_square(kind):
    assert shows(thumbnail(scene_file(kind, 1 if kind in ("gif", "bmp") else 6), 48), scene()[::2, ::2], tolerance=8)


def test_a_small_picture_is_not_enlarged_nor_the_callers_changed():
    assert thumbnail(scene_file("png"), 256).size == (96, 64)
    thumbnail(image := Image.fromarray(scene()), 60)
    assert image.size == (96, 64)


def test_a_jpeg_is_not_decoded_in_full(monkeypatch):
    sizes, load = set(), JpegImagePlugin.JpegImageFile.load
    monkeypatch.setattr(JpegImagePlugin.JpegImageFile, "load", lambda image: sizes.add(image.size) or load(image))
    assert shows(thumbnail(raws.preview(), 96), scene(), tolerance=8)
    assert sizes == {(96, 64)}


def test_colours_are_those_that_the_model_sees():
    file = save(scene(), icc_profile=profiles.rgb(profiles.ADOBE_RGB, 1.0))
    corner = thumbnail(file, 24).getpixel((0, 0))
    assert corner == open_image(file).getpixel((0, 0)) and not np.array_equal(corner, scene()[0, 0])


def test_a_bad_file_gives_the_loaders_message():
    with pytest.raises(PictureError, match="cut off"):
        thumbnail(scene_file("jpeg")[:-300])

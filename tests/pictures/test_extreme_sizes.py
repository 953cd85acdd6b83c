import itertools
import struct

import numpy as np
import pytest
from PIL import Image, ImageFile

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures.decoded import reduction
from desktop_vlm.pictures.loader import USEFUL_SIDE, open_image, read_picture
from tests.pictures.drawings import exif, png, save, scene_file


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF"])
def test_one_pixel_is_a_picture(format):
    image = read_picture(save(Image.new("RGB", (1, 1), (200, 100, 50)), format)).image
    assert image.size == (1, 1) and image.getpixel((0, 0)) == pytest.approx((200, 100, 50), abs=4)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("size", [(1, 60000), (60000, 1), (3, 60001), (60001, 20)])
def test_a_very_long_picture_keeps_both_ends(format, size):
    image = Image.new("L", size, 40)
    image.paste(220, (*(30000 if side > 30000 else 0 for side in size), *size))
    file = save(image, format)
    picture = read_picture(file)
    assert picture.full_size == open_image(file).size == size
    assert 4096 <= max(picture.image.size) <= 8192
    assert picture.image.getpixel((0, 0)) == pytest.approx([40] * 3, abs=8)
    assert picture.image.getpixel((-1, -1)) == pytest.approx([220] * 3, abs=8)


@pytest.mark.parametrize(
    "size, kept", [((1080, 22400), 1), ((600, 30000), 1), ((30000, 1920), 1), ((4200, 8400), 2), ((2000, 40000), 2)]
)
def test_a_long_picture_keeps_its_print_as_large_as_memory_allows(size, kept):
    assert reduction(size, USEFUL_SIDE) == kept


def test_a_long_jpeg_is_not_reduced_as_it_is_decoded():
    assert read_picture(save(Image.new("L", (100, 20000)), "JPEG")).image.size == (100, 20000)


def test_an_ordinary_photo_is_not_reduced():
    assert read_picture(Image.new("L", (8064, 8))).image.size == (8064, 8)


def test_a_200_megapixel_photo_opens_upright():
    stored = Image.new("L", (16320, 12240), 200)
    stored.paste(0, (0, 0, 1024, 1024))
    file = save(stored, "JPEG", exif=exif(6))
    del stored
    picture = read_picture(file)
    assert picture.full_size == (12240, 16320)
    assert picture.image.width * 4 == picture.image.height * 3 and 4096 <= picture.image.height <= 8192
    assert [picture.image.getpixel((x, 0)) for x in (0, -1)] == [(200, 200, 200), (0, 0, 0)]


def claiming(kind, width, height):
    """A small file whose header gives a size."""
    if kind == "png":
        return png(width, height, 8, 0, [b""])
    file = scene_file(kind)
    if kind == "tiff":
        for tag, old, new in ((256, 96, width), (257, 64, height)):
            file = file.replace(struct.pack("<HHII", tag, 4, 1, old), struct.pack("<HHII", tag, 4, 1, new))
        return file
    layout = {"jpeg": ">HH", "gif": "<HH", "bmp": "<ii", "heic": ">II", "avif": ">II"}[kind]
    order = -1 if kind == "jpeg" else 1
    return file.replace(struct.pack(layout, *(96, 64)[::order]), struct.pack(layout, *(width, height)[::order]))


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        *itertools.product(["png", "jpeg", "gif", "bmp", "tiff", "heic"], [(20000, 12502), (60000, 60000)]),
        ("avif", (20000, 12502)),  # past 268 megapixels, libavif will not read even the header
    ],
)
def test_past_the_limit_the_refusal_comes_before_decoding(tmp_path, monkeypatch, kind, size):
    (tmp_path / "vast").write_bytes(claiming(kind, *size))
    monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", lambda _: pytest.fail("decoding began"))
    with pytest.raises(PictureError, match=r"vast is too large.*250 megapixels"):
        read_picture(tmp_path / "vast")


def test_the_limit_itself_is_let_through():
    with pytest.raises(PictureError, match="cut off"):
        read_picture(claiming("jpeg", 20000, 12500)[:-100])


def test_a_picture_without_pixels_is_refused():
    with pytest.raises(PictureError, match="no pixels"):
        open_image(Image.fromarray(np.zeros((0, 5), np.uint8)))

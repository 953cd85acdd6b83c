import io

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from desktop_vlm.pictures import jxl
from desktop_vlm.pictures.decoded import representative_frame
from desktop_vlm.pictures.loader import read_picture, thumbnail
from tests.pictures import test_more_formats
from tests.pictures.drawings import as_stored, save, scene, shows

OPTIONS = {
    "GIF": {},
    "PNG": {},
    "WEBP": {"lossless": True},
    "AVIF": {"quality": 95, "subsampling": "4:4:4", "speed": 10},
}


def faded(shares, ground=0):
    return [np.rint(scene() * float(share) + ground * (1 - share)).astype(np.uint8) for share in shares]


def animation(kind, pixels):
    if kind == "JXL":
        return test_more_formats.jxl(np.array(pixels), lossless=True)
    first, *rest = map(Image.fromarray, pixels)
    return save(first, kind, save_all=True, append_images=rest, duration=80, **OPTIONS[kind])


@pytest.mark.parametrize("kind", [*OPTIONS, "JXL"])
@pytest.mark.parametrize("ground", [0, 255])
def test_of_a_fade_in_and_out_the_full_frame_is_read(kind, ground):
    file = animation(kind, faded([0, 0.3, 0.6, 1, 0.5, 0], ground))
    picture = read_picture(file)
    assert shows(picture.image, scene()) and shows(thumbnail(file), scene())
    assert picture.notices == ("Only frame 4 of 6 of the animation was read.",) and picture.pages == 1


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
def test_a_fade_may_be_made_with_alpha(kind):
    pixels = [np.dstack([scene(), np.full((64, 96), alpha, np.uint8)]) for alpha in (0, 100, 255)]
    assert shows(read_picture(animation(kind, pixels)).image, scene())


def test_work_on_a_long_animation_is_bounded():
    def endless(image):
        for index in range(10**9):
            seen.append(index)
            yield index, image

    for image, most in ((as_stored(1), 300), (Image.new("RGB", (8, 8)), 2400)):
        seen = []
        assert representative_frame(endless(image))[0] == 0 and len(seen) == most


def test_a_long_jpeg_xl_is_sampled(monkeypatch):
    monkeypatch.setattr(jxl, "_ANIMATION_BYTES", 10 * scene().nbytes)
    picture = read_picture(animation("JXL", faded([0, 0.5] + [1] * 10)))
    assert shows(picture.image, scene()) and picture.notices == ("Only frame 3 of a long animation was read.",)


@pytest.mark.parametrize("kind", ["GIF", "PNG"])
@pytest.mark.parametrize("lost", [40, 150])
def test_an_animation_that_is_cut_off_is_read_as_far_as_it_goes(kind, lost):
    noise = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    picture = read_picture(animation(kind, [*faded([0, 1]), noise // 16])[:-lost])
    assert shows(picture.image, scene()) and "frame 2 of 3" in picture.notices[0]


def tiff(*directories, **options):
    """Each is a picture and its NewSubfileType."""
    with TiffImagePlugin.AppendingTiffWriter(file := io.BytesIO()) as writer:
        for image, kind in directories:
            image.save(writer, "TIFF", tiffinfo={254: kind}, **options)
            writer.newFrame()
    return file.getvalue()


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"big_tiff": True}], ids=str)
def test_the_pages_of_a_tiff_are_counted(options):
    picture = read_picture(save(scene(), "TIFF", save_all=True, append_images=[as_stored(3), as_stored(6)], **options))
    assert shows(picture.image, scene()) and (picture.pages, picture.notices) == (3, ("Only page 1 of 3 was read.",))


def test_smaller_copies_and_masks_are_no_pages():
    page, small, mask = (as_stored(1), 2), (as_stored(1).reduce(4), 1), (Image.new("1", (96, 64)), 4)
    for directories, pages in (([page, small, mask], 1), ([small, page], 1), ([page, small, page, small], 2)):
        picture = read_picture(tiff(*directories))
        assert shows(picture.image, scene()) and (picture.pages, len(picture.notices)) == (pages, pages - 1)


def test_a_photo_with_a_second_view_has_one_page():
    picture = read_picture(save(scene(), "MPO", save_all=True, append_images=[as_stored(3)]))
    assert (picture.pages, picture.notices) == (1, ())

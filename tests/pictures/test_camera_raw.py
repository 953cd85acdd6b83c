import os
import random
import subprocess
import sys

import numpy as np
import pytest

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures.formats import has_picture_signature
from desktop_vlm.pictures.loader import open_image, read_picture, thumbnail
from tests.pictures import raws
from tests.pictures.drawings import STORED, save, scene, shows


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
@pytest.mark.parametrize("kind", raws.KINDS)
def test_the_largest_preview_is_read_upright(kind, orientation):
    upright = np.asarray(open_image(raws.KINDS[kind](orientation)))
    assert shows(STORED[orientation](upright), raws.large_scene())


@pytest.mark.parametrize("orientation", [2, 4, 5, 7])
def test_a_mirrored_photo_is_turned_back(orientation):
    assert shows(STORED[orientation](np.asarray(open_image(raws.dng(orientation)))), raws.large_scene())


@pytest.mark.parametrize("kind", raws.KINDS)
def test_raw_files_are_known_by_content(tmp_path, kind):
    (path := tmp_path / "été 写真.dat").write_bytes(raws.KINDS[kind](1))
    assert has_picture_signature(path)
    assert read_picture(path).full_size == (768, 512)
    assert shows(thumbnail(path, 96), scene(), tolerance=8)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems hold only Unicode names")
def test_a_name_that_is_not_utf8_is_opened(tmp_path):
    (path := tmp_path / os.fsdecode(b"\xe9t\xe9.NEF")).write_bytes(raws.nef(1))
    assert shows(open_image(path), raws.large_scene())


def test_a_preview_that_is_upright_already_is_not_turned_again():
    portrait = np.rot90(raws.large_scene())
    assert shows(open_image(raws.dng(6, jpeg=save(portrait, "JPEG", quality=90))), portrait)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1)])
def test_a_photo_with_only_a_thumbnail_is_developed(orientation, turns):
    image = np.rot90(np.asarray(open_image(raws.dng(orientation, jpeg=b"", sensor=raws.mosaic()))), -turns)
    assert image.shape == (300, 400, 3)
    assert [image[y, x].argmax() for y, x in ((75, 100), (75, 300), (225, 100))] == [0, 1, 2]


def test_a_file_that_has_lost_its_sensor_data_and_preview_is_not_developed():
    data = raws.rw2(1, jpeg=raws.THUMBNAIL, sensor=bytes(9000))
    with pytest.raises(PictureError, match="cut off"):
        open_image(data)


def test_a_tiff_that_only_names_a_camera_is_read_as_a_tiff():
    assert shows(open_image(save(scene(), "TIFF", tiffinfo={271: "NIKON CORPORATION", 272: "NIKON D750"})), scene())


@pytest.mark.parametrize("kind", raws.KINDS)
def test_a_cut_off_file_gives_a_message_or_the_right_pixels(kind):
    data, chance = raws.KINDS[kind](1), random.Random(kind)
    for length in [40, 200, *(int(len(data) ** chance.random()) for _ in range(20))]:
        try:
            assert shows(open_image(data[:length]), raws.large_scene())
        except PictureError as error:
            assert "damaged" in str(error) or length < 16


def test_a_preview_that_is_cut_off_is_not_completed_from_the_photo_before():
    data = raws.cr3(1)
    for length in range(data.index(b"PRVW"), data.index(b"mdat") - 4, 150):
        open_image(data)
        with pytest.raises(PictureError, match="damaged"):
            open_image(data[:length])


def test_the_raw_library_is_loaded_only_for_raw_files():
    script = "import sys; from desktop_vlm.pictures.loader import *; open_image(sys.stdin.buffer.read())"
    script += "; sys.exit('rawpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], input=save(scene(), "TIFF")).returncode == 0

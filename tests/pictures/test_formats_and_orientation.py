import io
import json
import os
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures.loader import open_image, read_picture
from tests.pictures.drawings import KINDS, as_stored, exif, save, scene, scene_file, shows


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["picture", "picture.jpg", "picture.txt"])
def test_a_format_is_known_by_its_content(tmp_path, kind, name):
    (tmp_path / name).write_bytes(scene_file(kind))
    assert shows(open_image(tmp_path / name), scene())


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("gif", "bmp")])  # which hold no EXIF
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(tmp_path, kind, orientation):
    path = tmp_path / "picture"
    path.write_bytes(scene_file(kind, orientation))
    picture = read_picture(path)
    assert shows(picture.image, scene()) and picture.full_size == (96, 64)
    assert shows(open_image(picture.image), scene())
    with Image.open(path) as theirs:
        assert shows(open_image(theirs), scene()) and shows(open_image(theirs), scene())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_orientation_stated_in_xmp_too_is_applied_once(format):
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    options = {"tiffinfo": {0x0112: 6, 700: xmp}} if format == "TIFF" else {"exif": exif(6), "xmp": xmp}
    assert shows(open_image(save(as_stored(6), format, **options)), scene(), tolerance=8)


@pytest.mark.parametrize("tags", [exif(0), exif(9), exif(6)[:16], b"Exif\0\0nonsense"])
def test_senseless_metadata_leaves_the_pixels_as_they_are(tags):
    assert shows(open_image(save(scene(), "JPEG", exif=tags, subsampling=0)), scene())


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "AVIF", "MPO"])
def test_of_frames_with_equal_detail_the_first_is_taken(format):
    file = save(scene(), format, save_all=True, append_images=[as_stored(3)], quality=95 if format != "TIFF" else None)
    assert shows(open_image(file), scene(), tolerance=8)


def test_every_public_sample_opens_at_its_upright_size(data):
    rows = [json.loads(line) for line in (data / "formats" / "expected.jsonl").read_text().splitlines()]

    def outcome(row):
        try:
            image = open_image(data / "formats" / row["file"])
        except PictureError as error:
            return (None, None) if "is not a picture" in str(error) else error
        return image.size if image.mode == "RGB" else image.mode

    assert rows
    assert {row["file"]: outcome(row) for row in rows} == {row["file"]: (row["width"], row["height"]) for row in rows}


@pytest.mark.parametrize("orientation", range(2, 9))
def test_public_photos_of_each_orientation_show_one_scene(data, orientation):
    with Image.open(data / "formats" / "orientation" / "Landscape_1.jpg") as upright:
        expected = np.asarray(upright.reduce(8))
    assert shows(open_image(data / "formats" / "orientation" / f"Landscape_{orientation}.jpg").reduce(8), expected)


def test_every_kind_of_source_gives_the_same_picture(tmp_path):
    content, path = scene_file("png"), tmp_path / "a.png"
    path.write_bytes(content)
    reading, writing = os.pipe()
    os.write(writing, content)
    os.close(writing)
    with path.open("rb") as file, os.fdopen(reading, "rb") as pipe:
        bare = SimpleNamespace(read=io.BytesIO(content).read)
        sources = [path, str(path), content, bytearray(content), memoryview(content), file, pipe, bare, as_stored(1)]
        pictures = [read_picture(source) for source in sources]
        assert not file.closed
    assert all(np.array_equal(picture.image, scene()) for picture in pictures)
    assert len({picture.key for picture in pictures}) == 1


def test_keys_tell_pictures_apart():
    speck = Image.new("RGB", (2, 3))
    speck.putpixel((1, 2), (0, 0, 1))
    assert len({read_picture(image).key for image in (Image.new("RGB", (2, 3)), Image.new("RGB", (3, 2)), speck)}) == 3


def test_a_callers_image_is_neither_changed_nor_shared():
    theirs = as_stored(1)
    theirs.info["dpi"] = (72, 72)
    picture = read_picture(theirs)
    theirs.paste("black", (0, 0, 96, 64))
    assert np.array_equal(picture.image, scene()) and theirs.info == {"dpi": (72, 72)}


@pytest.mark.parametrize(
    "name", ["a b.png", "写真 🙂.PNG", "-rf", "100%#[1]&'.png", "a\nb.png", "caf\udce9.png", "x" * 200]
)
def test_odd_file_names_open_and_can_be_printed(tmp_path, name):
    try:
        (tmp_path / name).write_bytes(scene_file("png"))
    except (OSError, UnicodeError):
        pytest.skip("this file system refuses the name")
    picture = read_picture(tmp_path / name)
    assert np.array_equal(picture.image, scene())
    assert picture.name == str(tmp_path / name.replace("\udce9", "\ufffd"))

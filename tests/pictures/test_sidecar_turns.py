import os

import numpy as np
import pytest

from desktop_vlm.pictures import sidecar
from desktop_vlm.pictures.loader import open_image, read_picture, thumbnail
from tests.pictures import raws
from tests.pictures.drawings import STORED, as_stored, save, scene, scene_file, shows
from tests.pictures.test_more_formats import SAMPLES


def xmp(attributes="", elements=""):
    return f"""<?xpacket begin="\ufeff"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
     <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:t="http://ns.adobe.com/tiff/1.0/"
      xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/">
      <rdf:Description/><rdf:Description {attributes}>{elements}</rdf:Description>
     </rdf:RDF></x:xmpmeta>""".encode()


def turn(number):
    return xmp(f't:Orientation="{number}"')


def check_replaces(folder, name, content, own):
    """A sidecar that says `stated` is right about pixels that are stored as `STORED[stated]` has it."""
    (path := folder / name).write_bytes(content)
    upright = np.asarray(open_image(path))
    for stated in range(1, 9):
        (folder / f"{name}.xmp").write_bytes(turn(stated))
        picture = read_picture(path)
        assert np.array_equal(STORED[stated](np.asarray(picture.image)), STORED[own](upright))
        assert picture.full_size == picture.image.size


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "heic", "avif", "tiff", "lzw tiff"])
@pytest.mark.parametrize("own", range(1, 9))
def test_a_sidecars_turn_replaces_the_files_own(tmp_path, kind, own):
    check_replaces(tmp_path, "a.pic", scene_file(kind, own), own)


def test_in_jpeg_xl_too(tmp_path):
    check_replaces(tmp_path, "a.jxl", (SAMPLES / "orientation6.jxl").read_bytes(), 6)


@pytest.mark.parametrize("own", [1, 6])
def test_in_raw_files_too(tmp_path, own):
    check_replaces(tmp_path, "a.cr3", raws.cr3(own), own)


def test_a_sidecar_that_repeats_a_silent_exif_leaves_a_heic_as_its_container_turns_it(tmp_path):
    said, silent = (b"\x01\x12\0\x03\0\0\0\x01\0" + bytes([number]) for number in (6, 1))
    assert said in scene_file("heic", 6)
    (tmp_path / "a.heic").write_bytes(scene_file("heic", 6).replace(said, silent))
    (tmp_path / "a.xmp").write_bytes(turn(1))
    assert shows(open_image(tmp_path / "a.heic"), scene())


@pytest.mark.parametrize("name", ["a.png.xmp", "a.xmp", "a.XMP", "a.png.Xmp"])
@pytest.mark.parametrize(
    "content", [turn(6), xmp(elements="<t:Orientation> 6 </t:Orientation>"), turn(6).decode().encode("utf-16")], ids=len
)
def test_each_way_to_name_and_write_it(tmp_path, monkeypatch, name, content):
    (path := tmp_path / "a.png").write_bytes(save(as_stored(6)))
    (tmp_path / name).write_bytes(content)
    assert shows(open_image(path), scene()) and shows(thumbnail(str(path)), scene())
    for listing in ("listdir", "scandir"):
        monkeypatch.delattr(os, listing)
    found = sidecar.orientation(path)
    monkeypatch.undo()
    assert found == 6


@pytest.mark.parametrize(
    "content",
    [
        b"",
        turn(3)[:-20],
        turn(9),
        turn("up"),
        xmp(),
        xmp(elements='<x:source><rdf:Description t:Orientation="3"/></x:source>'),
    ],
    ids=["empty", "cut off", "nine", "word", "silent", "of another picture"],
)
def test_a_sidecar_that_states_no_turn_leaves_the_files_own(tmp_path, content):
    (tmp_path / "a.jpg").write_bytes(scene_file("jpeg", 6))
    (tmp_path / "a.jpg.xmp").write_bytes(content)
    assert shows(open_image(tmp_path / "a.jpg"), scene())


@pytest.mark.parametrize(
    "expected",
    [
        {"a.jpg": None, "a.CR3": 3},
        {"a.jpg": None, "a.png": None},
        {"a.jpg": None, "a.mov": None},
        {"a.nef": None, "a.dng": None},
    ],
    ids=str,
)
def test_a_short_name_is_not_shared(tmp_path, expected):
    (tmp_path / "a.xmp").write_bytes(turn(3))
    for name in expected:
        (tmp_path / name).touch()
    first = tmp_path / next(iter(expected))
    pictures = [name for name in expected if name != "a.mov"]
    assert [sidecar.orientation(tmp_path / name) for name in pictures] == [expected[name] for name in pictures]
    (tmp_path / "a.xmp").write_bytes(
        xmp(f't:Orientation="3" photoshop:SidecarForExtension="{first.suffix[1:].upper()}"')
    )
    assert sidecar.orientation(first) == 3
    (tmp_path / f"{first.name}.xmp").write_bytes(turn(8))
    assert sidecar.orientation(first) == 8


def test_a_pdf_of_the_same_name_leaves_a_picture_its_sidecar(tmp_path):
    (tmp_path / "a.pdf").touch()
    (tmp_path / "a.xmp").write_bytes(turn(6))
    (path := tmp_path / "a.png").write_bytes(save(as_stored(6)))
    assert shows(open_image(path), scene())


def test_the_sidecar_of_a_raw_file_that_is_gone_does_not_turn_its_jpeg(tmp_path):
    (tmp_path / "a.xmp").write_bytes(xmp('t:Orientation="6" photoshop:SidecarForExtension="NEF"'))
    assert sidecar.orientation(tmp_path / "a.jpg") is None

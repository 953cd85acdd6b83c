import io
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from desktop_vlm.errors import PictureError, UsageError
from desktop_vlm.pictures.loader import open_image, read_picture
from tests.pictures import profiles
from tests.pictures.drawings import KINDS, save, scene, scene_file, shows


def refusal(source):
    with pytest.raises(PictureError) as caught:
        read_picture(source)
    return str(caught.value)


@cache
def whole(kind):
    file = scene_file(kind, 1 if kind in ("gif", "bmp") else 6)
    image = open_image(file)
    assert shows(image, scene())
    return file, image


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<html>404</html>", "is not a picture"),
        (b"%PDF-1.7\n", "is not a picture"),
        (b"BMW service history, 2019 to 2024\n", "is not a picture"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "is not a picture"),
        (b"P1 2024 10 notes of the meeting\n", "is not a picture"),
        (save(scene(), "EPS"), "is not a picture"),  # which Pillow would hand to Ghostscript
    ],
    ids=["empty", "html", "pdf", "text", "video", "not pbm", "eps"],
)
def test_other_files_are_named_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "holiday.jpg").write_bytes(content)
    assert refusal(path).startswith(f"{path} {cause}")


def test_a_raw_photo_is_not_answered_from_its_thumbnail():
    raw = save(scene(), "TIFF", tiffinfo={254: 1, 330: 8})  # a reduced copy first, and the real data in a SubIFD
    assert "camera raw file" in refusal(raw)


@pytest.mark.parametrize("kind", KINDS)
def test_half_a_file_is_called_cut_off(tmp_path, capfd, kind):
    file = scene_file(kind)
    (path := tmp_path / "half").write_bytes(file[: len(file) // 2])
    assert refusal(path).startswith(f"{path} is cut off")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=80)
@given(data=st.data())
def test_any_truncation_gives_a_message_or_the_right_pixels(kind, data):
    file, expected = whole(kind)
    lost = data.draw(st.integers(1, len(file)) | st.integers(1, min(200, len(file))))
    try:
        image = open_image(file[:-lost])
    except PictureError as error:
        assert any(cause in str(error) for cause in ("cut off", "empty", "not a picture"))
    else:
        assert np.array_equal(image, expected)


@pytest.mark.parametrize("lost", [1, 100, 300])
def test_a_tiff_whose_profile_is_cut_off_is_not_shown_in_other_colours(lost):
    file = save(scene(), "TIFF", compression="tiff_lzw", icc_profile=profiles.rgb(profiles.ADOBE_RGB, 1.0))
    assert "cut off" in refusal(file[:-lost])


def test_paths_that_lead_to_no_file_are_named_with_the_cause(tmp_path):
    assert refusal(tmp_path / "gone.png").startswith(f"{tmp_path / 'gone.png'} does not exist")
    assert refusal(tmp_path).startswith(f"{tmp_path} is a folder")
    assert "name is empty" in refusal("")
    for name in ("x" * 5000, "a\0b"):
        assert refusal(name).startswith(name.replace("\0", "\\x00"))


@pytest.mark.parametrize("link", ["https://example.invalid/a.png", Path("http://example.invalid/a.png")])
def test_links_are_not_fetched(link):
    assert "is a link" in refusal(link)


def test_a_closed_file_is_refused():
    (file := io.BytesIO(scene_file("png"))).close()
    assert "cannot be read" in refusal(file)


@pytest.mark.parametrize("source", [None, 3, scene(), io.StringIO("text")], ids=lambda source: type(source).__name__)
def test_other_objects_are_a_usage_error(source):
    with pytest.raises(UsageError, match=type(source).__name__):
        open_image(source)

import pytest

from desktop_vlm.folders.naming import SidecarNames
from tests.pictures.drawings import scene_file


@pytest.fixture
def named(tmp_path):
    """Each picture's sidecar in a folder of these files, asked alone, as a shard of one would."""

    def named(kind, files, convention="stem"):
        for name in files:
            (tmp_path / name).touch()
        if len(list(tmp_path.iterdir())) < len(files):
            pytest.skip("this disk is blind to case or to how accents are composed")
        pictures = [name for name in files if not name.lower().endswith((".xmp", ".txt", ".mov", ".npz"))]
        places = [getattr(SidecarNames(convention), kind)(tmp_path / name) for name in pictures]
        return [place.path and place.path.name for place in places]

    return named


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["a.b.JPG", "a.b.npz", "a.c.png", "🐈.png"], ["a.b.txt", "a.c.txt", "🐈.txt"]),
        (["a.jpg", "a.png", "a.txt"], [None, None]),
        (["a.jpg", "A.PNG"], [None, None]),
        (["a.jpg", "A.JPG"], [None, None]),
        (["é.jpg", "e\u0301.png"], [None, None]),
        (["a.CR2", "a.JPG"], [None, "a.txt"]),
        (["a.CR2"], ["a.txt"]),
        (["a.jpg", "a.TXT"], ["a.TXT"]),
        (["a.pdf"], ["a.txt"]),
        (["a.pdf", "a.pdf.txt", "a.txt"], ["a.pdf.txt"]),
        (["a.jpg", "a.PDF", "a.txt"], ["a.txt", "a.PDF.txt"]),
        (["a.CR2", "a.pdf"], ["a.txt", "a.pdf.txt"]),
        (["a.pdf", "a.pdf.png"], ["a.txt", "a.pdf.txt"]),
        (["a.jpg", "a.pdf", "a.pdf.png"], ["a.txt", None, "a.pdf.txt"]),
        (["a.pdf", "a.PDF"], [None, None]),
    ],
)
def test_no_two_pictures_share_a_txt(named, files, expected):
    assert named("txt", files) == expected


@pytest.mark.parametrize(
    ("files", "convention", "expected"),
    [
        (["a.jpg"], "stem", ["a.xmp"]),
        (["a.jpg"], "full", ["a.jpg.xmp"]),
        (["a.pdf"], "full", ["a.pdf.xmp"]),
        (["a.pdf", "a.svg"], "stem", ["a.pdf.xmp", "a.xmp"]),
        (["a.pdf", "a.pdf.png"], "full", ["a.xmp", "a.pdf.png.xmp"]),
        (["a.pdf", "a.pdf.png", "a.pdf.xmp"], "stem", ["a.xmp", "a.pdf.xmp"]),
        (["a.jpg", "a.jpg.pdf"], "full", ["a.jpg.xmp", "a.jpg.pdf.xmp"]),
        (["a.jpg", "a.jpg.xmp"], "stem", ["a.jpg.xmp"]),
        (["a.jpg", "a.XMP"], "full", ["a.XMP"]),
        (["a.jpg", "a.xmp", "a.jpg.xmp"], "stem", ["a.xmp"]),
        (["a.jpg", "a.xmp", "a.jpg.xmp"], "full", ["a.jpg.xmp"]),
        (["a.jpg", "a.png", "a.xmp"], "stem", ["a.jpg.xmp", "a.png.xmp"]),
        (["a.NEF", "a.JPG"], "stem", ["a.xmp", "a.JPG.xmp"]),
        (["a.NEF", "a.JPG", "a.xmp"], "full", ["a.xmp", "a.JPG.xmp"]),
        (["a.NEF", "a.dng"], "stem", ["a.NEF.xmp", "a.dng.xmp"]),
        (["a.jpg", "a.mov", "a.xmp"], "stem", ["a.jpg.xmp"]),
        (["a.jpg", "a.jpg.png"], "stem", ["a.xmp", "a.jpg.png.xmp"]),
        (["a.jpg", "a.jpg.png", "a.jpg.xmp"], "full", ["a.jpg.xmp", "a.jpg.png.xmp"]),
    ],
)
def test_the_xmp_that_exists_is_used_and_none_is_shared(named, files, convention, expected):
    assert named("xmp", files, convention) == expected


def test_a_clash_names_both_pictures(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "a").write_bytes(scene_file("png"))  # known by its content
    assert (
        SidecarNames().txt(tmp_path / "a.jpg").reason
        == f"{tmp_path / 'a.jpg'} would share a.txt with a. Rename one of them."
    )


def test_a_picture_is_never_its_own_sidecar(tmp_path):
    (tmp_path / "a.txt").write_bytes(scene_file("png"))
    assert "has the name that its sidecar would have" in SidecarNames().txt(tmp_path / "a.txt").reason


def test_a_name_may_be_too_long_for_a_sidecar(tmp_path):
    picture = tmp_path / f"{'é' * 125}.jpg"
    assert SidecarNames().xmp(picture).path == picture.with_suffix(".xmp")
    assert "too long a name" in SidecarNames("full").xmp(picture).reason


def test_a_folder_that_has_vanished_is_named(tmp_path):
    for place in (SidecarNames().txt(tmp_path / "gone/a.jpg"), SidecarNames().xmp(tmp_path / "gone/a.jpg")):
        assert place.path is None and place.reason.startswith(f"{tmp_path / 'gone'} cannot be read")

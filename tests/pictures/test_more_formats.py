"""JPEG XL, Photoshop, SVG and Pillow's rarer formats; and the formats that are known and not read."""

import base64
import gzip
import struct
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures import formats
from desktop_vlm.pictures.jxl import read_header
from desktop_vlm.pictures.loader import holds_up_threads, open_image, read_picture, thumbnail
from tests.pictures import profiles
from tests.pictures.drawings import save, scene, shows

SAMPLES = Path(__file__).with_name("samples")


def psd(pixels, mode=3, version=1, packed=False, layers=0, is_merged=None):
    """Written from Adobe's specification. The layers are only counted: a negative count means transparency."""
    planes = np.atleast_3d(pixels).transpose(2, 0, 1).astype(pixels.dtype.newbyteorder(">"))
    header = b"8BPS" + struct.pack(">H6xHIIHH", version, *planes.shape, 8 * pixels.itemsize, mode)
    resources = b"" if is_merged is None else b"8BIM" + struct.pack(">HHII?x", 1057, 0, 5, 1, is_merged)
    inner = (2).to_bytes(4 * version) + struct.pack(">h", layers) + bytes(4) if layers else b""
    sections = bytes(4) + len(resources).to_bytes(4) + resources + len(inner).to_bytes(4 * version) + inner
    if not packed:
        return header + sections + b"\0\0" + planes.tobytes()
    rows = [imagecodecs.packbits_encode(row.tobytes()) for plane in planes for row in plane]
    return header + sections + b"\0\1" + b"".join([*(len(row).to_bytes(2 * version) for row in rows), *rows])


def svg(body, size='viewBox="0 0 96 64"'):
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink" {size}>{body}</svg>'.encode()
    )


def jxl(pixels, **options):
    """Marked as sRGB if they have 8 bits, and else as linear."""
    return bytes(imagecodecs.jpegxl_encode(pixels, effort=2, **options))


DEEP = scene().astype(np.uint16) * 257
FILES = {
    "bare.jxl": jxl(scene(), lossless=True),
    "boxed.jxl": jxl(scene(), lossless=True, usecontainer=True),
    "lossy.jxl": jxl(scene(), distance=0.5),
    "deep.jxl": (SAMPLES / "deep.jxl").read_bytes(),
    "ten.jxl": jxl(np.rint(profiles.srgb_light(scene()) * 1023).astype(np.uint16), lossless=True, bitspersample=10),
    "float.jxl": jxl(profiles.srgb_light(scene()).astype(np.float32), lossless=True),
    "plain.psd": psd(scene()),
    "packed.psd": psd(scene(), packed=True, layers=2, is_merged=True),
    "deep.psd": psd(DEEP, packed=True),
    "float.psd": psd(profiles.srgb_light(scene()).astype(np.float32)),
    "cmyk.psd": psd(np.dstack([scene(), np.full((64, 96), 255, np.uint8)]), mode=4),
    "selection.psd": psd(np.dstack([scene(), np.zeros((64, 96), np.uint8)]), layers=1),
    "large.psb": psd(scene(), version=2, packed=True, layers=1),
    "a.jp2": save(scene(), "JPEG2000"),
    "a.j2k": save(scene(), "JPEG2000", no_jp2=True),
    "a.ico": save(scene(), "ICO", sizes=[(96, 64), (24, 16)]),
    "ten.ppm": b"P6\n# from a camera\n96 64\n1023\n" + (DEEP >> 6).astype(">u2").tobytes(),
    "text.ppm": b"P3 96 64 255\n" + " ".join(map(str, scene().flat)).encode(),
    **{f"a.{name.lower()}": save(scene(), name) for name in ("PPM", "PCX", "QOI", "DDS", "SGI")},
}


@pytest.mark.parametrize("name", FILES)
def test_a_format_is_known_by_its_content(tmp_path, name):
    (path := tmp_path / "picture").write_bytes(FILES[name])
    picture = read_picture(path)
    assert shows(picture.image, scene()) and picture.notices == () and thumbnail(path, 48).size == (48, 32)
    assert formats.has_picture_signature(path) and formats.unread_format(path) is None
    assert Path(name).suffix in formats.SUFFIXES


@pytest.mark.parametrize("name", [name for name in FILES if name != "text.ppm"])  # whose last number can be cut
@settings(max_examples=12)
@given(share=st.floats(0, 1))
def test_a_cut_file_gives_a_message_or_the_right_pixels(name, share):
    try:
        image = open_image(FILES[name][: int(share * len(FILES[name]))])
    except PictureError as error:
        assert any(cause in str(error) for cause in ("cut off", "empty", "not a picture"))
    else:
        assert shows(image, scene())


@pytest.mark.parametrize("options", [{}, {"rle": True}, {"orientation": 1}])
@pytest.mark.parametrize("alpha", [None, 0, 255])
def test_tga_is_known_by_its_suffix(tmp_path, options, alpha):
    pixels = scene() if alpha is None else np.dstack([scene(), np.full((64, 96), alpha, np.uint8)])
    (tmp_path / "a.TGA").write_bytes(save(pixels, "TGA", **options))
    assert np.array_equal(open_image(tmp_path / "a.TGA"), scene())


@pytest.mark.parametrize("write", [lambda pixels: jxl(pixels, lossless=True), lambda pixels: psd(pixels, layers=-1)])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_transparency_is_laid_on_a_background(write, scale):
    artwork = np.array([[(0, 0, 0, 0), (0, 0, 0, 255)]], np.uint8) * scale
    assert np.asarray(open_image(write(artwork))).tolist() == [[[255] * 3, [0] * 3]]


@pytest.mark.parametrize("channels", [1, 2])
def test_grey_jpeg_xl(channels):
    grey = scene()[..., 1]
    pixels = grey if channels == 1 else np.dstack([grey, np.full_like(grey, 255)])
    assert np.array_equal(open_image(jxl(pixels, lossless=True)), np.dstack([grey] * 3))


@pytest.mark.parametrize("size", [(8, 8), (64, 48), (256, 144), (3, 700), (9000, 2), (600, 300)])
def test_the_header_of_jpeg_xl_gives_its_size(size):
    assert read_header(jxl(np.zeros(size[::-1], np.uint8), lossless=True)).size == size


@pytest.mark.parametrize(
    "name", ["orientation3", "orientation6", "orientation7", "adobe-jpeg", "adobe-lossy", "adobe-primaries"]
)
def test_jpeg_xl_is_turned_and_converted(name):
    picture = read_picture(SAMPLES / f"{name}.jxl")
    assert shows(picture.image, scene(), tolerance=2) and picture.full_size == (96, 64) and picture.notices == ()


def test_lossy_jpeg_xl_with_a_profile_keeps_its_shadows():
    expected = profiles.srgb_levels((np.arange(64) / 255) ** profiles.ADOBE_GAMMA)
    assert np.asarray(open_image(SAMPLES / "shadows.jxl"))[4, 2::4, 1] == pytest.approx(expected, abs=2)


def test_a_profile_that_is_out_of_reach_is_told_of():
    assert "colour profile" in read_picture(SAMPLES / "adobe-lossless.jxl").notices[0]


@pytest.mark.parametrize(
    "header",
    [
        b"8BPS" + struct.pack(">H6xHIIHH", 1, 3, 20000, 20000, 8, 3),
        b"\xff\x0a" + (0b10 << 1 | 19999 << 3 | 1 << 21 | 1 << 24).to_bytes(4, "little"),  # 20,000 high, and square
        b"P6 20000 20000 255\n",
    ],
    ids=["psd", "jxl", "ppm"],
)
def test_past_the_limit_the_header_is_enough(header):
    with pytest.raises(PictureError, match="too large"):
        open_image(header)


@pytest.mark.parametrize("is_merged", [False, None])
def test_a_photoshop_file_without_a_merged_picture_is_not_called_blank(is_merged):
    with pytest.raises(PictureError, match="Maximize compatibility"):
        open_image(psd(np.full((8, 8, 3), 255, np.uint8), layers=2, is_merged=is_merged))


RECTANGLES = "".join(
    f'<rect x="{x}" y="{y}" width="48" height="32" fill="rgb{tuple(scene()[y, x].tolist())}"/>'
    for x in (0, 48)
    for y in (0, 32)
)
EMBEDDED = f'<image width="96" height="64" l:href="data:image/png;base64,{base64.b64encode(save(scene())).decode()}"/>'
ENTITIES = b'<!DOCTYPE svg [<!ENTITY box "0 0 96 64">]>'  # as Illustrator writes


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a", svg(RECTANGLES)),
        ("a", b'<?xml version="1.0"?>\n<!-- drawn -->' + svg(RECTANGLES, 'width="1in" height="48pt"')),
        ("a", ENTITIES + svg(RECTANGLES, 'viewBox="&box;"')),
        ("a.svg", svg(f'<defs><g id="all">{RECTANGLES}</g></defs><use href="#all"/>').decode().encode("utf-16")),
        ("a.svgz", gzip.compress(svg(EMBEDDED))),
    ],
    ids=["plain", "units", "entities", "utf-16", "zipped"],
)
def test_a_drawing_is_drawn_large(tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content)
    picture = read_picture(path)
    assert picture.image.width == 2048 and shows(picture.image.resize((96, 64), 0), scene()) and not picture.notices
    assert holds_up_threads(str(path))


def test_text_in_a_font_that_is_not_here_is_drawn_in_another():
    picture = read_picture(
        svg('<text y="8" font-size="8" font-family="No Such Face">Hello</text>', 'viewBox="0 0 96 9"')
    )
    assert picture.image.getextrema()[0] == (0, 255) and not picture.notices


@pytest.mark.parametrize(
    "link",
    [
        '<image width="96" height="64" href="{}"/>',
        '<image width="96" height="64" l:href="{}"/>',
        '<filter id="f"><feImage href="{}"/></filter><rect width="96" height="64" filter="url(#f)"/>',
    ],
)
def test_a_drawing_shows_no_other_file(tmp_path, link):
    (other := tmp_path / "other.png").write_bytes(save(scene()))
    linking = svg(link.format(other))
    picture = read_picture(linking)
    assert picture.image.getextrema() == ((255, 255),) * 3 and "other files" in picture.notices[0]
    inner = base64.b64encode(linking).decode()
    nested = svg(f'<image width="96" height="64" href="data:image/svg+xml;base64,{inner}"/>')
    assert open_image(nested).getextrema() == ((255, 255),) * 3


@pytest.mark.parametrize("content", [svg(RECTANGLES)[:-9], svg("<g>" * 900 + "</g>" * 900), b"<html/>"], ids=len)
def test_a_damaged_drawing_is_refused(tmp_path, content):
    (tmp_path / "a.svg").write_bytes(content)
    with pytest.raises(PictureError, match="damaged"):
        open_image(tmp_path / "a.svg")


@pytest.mark.parametrize(
    ("suffix", "content", "name"),
    [
        (".eps", save(scene(), "EPS"), "EPS"),
        (".EXR", b"v/1\x01\x02\0\0\0channels\0", "OpenEXR"),
        (".xcf", b"gimp xcf v011\0", "XCF"),
        (".x3f", b"FOVb\0\0\4\0", "X3F"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(tmp_path, suffix, content, name):
    (bare := tmp_path / "a").write_bytes(content)
    assert formats.unread_format(bare) == formats.unread_format(tmp_path / f"absent{suffix}", may_open=False) == name
    assert formats.unread_format(bare, may_open=False) is None and not formats.has_picture_signature(bare)
    with pytest.raises(PictureError, match=f"its format is {name}"):
        open_image(bare)


@pytest.mark.parametrize(
    "text", ["P1 is the first phase", "P1\n2 3\nthings to do", "P4 12 30 lunch", "P2 10 20 30 and so on", "\nnotes"]
)
def test_a_text_is_no_picture(tmp_path, text):
    (path := tmp_path / "notes").write_text(text)
    assert not formats.has_picture_signature(path) and formats.unread_format(path) is None


def test_a_library_is_loaded_only_for_its_own_format():
    script = "import sys; from desktop_vlm.pictures.loader import *; assert 'numpy' not in sys.modules"
    script += "; open_image(sys.stdin.buffer.read()); assert not {'imagecodecs', 'resvg_py', 'lxml'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", script], input=save(scene())).returncode == 0

import itertools
import struct

import numpy as np
import pytest
from PIL import Image

from desktop_vlm.pictures.loader import open_image
from tests.pictures import profiles
from tests.pictures.drawings import KINDS, png, save, scene

COLOURS = np.array([(200, 90, 70), (110, 170, 100), (80, 100, 190), (128, 128, 128), (255, 255, 255)], np.uint8)


def patches(values):
    return np.asarray(values)[None].repeat(32, 0).repeat(32, 1)


def centres(image):
    return np.asarray(image, dtype=int)[16, 16::32]


def row(source):
    return np.asarray(open_image(source), dtype=int)[0]


@pytest.mark.parametrize("kind", ["jpeg", "png", "lossless webp", "avif", "tiff"])
def test_adobe_rgb_becomes_srgb_once(kind):
    format, options = KINDS[kind]
    profile = profiles.rgb(profiles.ADOBE_RGB, profiles.ADOBE_GAMMA)
    expected = profiles.in_srgb((COLOURS / 255) ** profiles.ADOBE_GAMMA, profiles.ADOBE_RGB)
    image = open_image(save(patches(COLOURS), format, icc_profile=profile, **options))
    assert centres(image) == pytest.approx(expected, abs=6 if kind in ("jpeg", "avif") else 2)
    assert np.array_equal(open_image(image), image)


@pytest.mark.parametrize("mode", ["P", "RGBA"])
def test_a_profile_holds_for_palettes_and_transparent_pictures(mode):
    image = Image.fromarray(patches(COLOURS)).quantize().convert(mode)
    if mode == "RGBA":
        image.putpixel((0, 0), (0, 0, 0, 0))
    file = save(image, icc_profile=profiles.rgb(profiles.SRGB, 1.0))
    assert centres(open_image(file)) == pytest.approx(profiles.srgb_levels(COLOURS / 255), abs=2)


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_grey_profile_is_applied(depth):
    light = np.array([0, 0.2, 0.4, 1])
    file = save(patches(np.rint(light * np.iinfo(depth).max).astype(depth)), icc_profile=profiles.grey(1.0))
    assert centres(open_image(file))[:, 0] == pytest.approx(profiles.srgb_levels(light), abs=2)


def test_a_phones_display_p3_becomes_srgb(data):
    import pi_heif

    path = data / "formats" / "camera" / "IMG_5195.HEIC"
    stored = np.asarray(pi_heif.open_heif(path).to_pillow())[::40, ::40]
    expected = profiles.in_srgb(profiles.srgb_light(stored), profiles.DISPLAY_P3)
    assert np.abs(np.asarray(open_image(path))[::40, ::40] - expected).max() < 3 < np.abs(stored - expected).max()


@pytest.mark.parametrize("profile", [b"nonsense", profiles.rgb(profiles.SRGB, 1.0)[:150], profiles.grey(1.0)])
def test_a_damaged_or_mismatched_profile_is_ignored(profile):
    assert np.array_equal(open_image(save(scene(), icc_profile=profile)), scene())


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
@pytest.mark.parametrize("profiled", [False, True])
def test_cmyk_becomes_srgb(format, profiled):
    def light(c, m, y, k):  # the profile's press has weak coloured inks; without one, inks are perfect
        return (1 - (0.7 if profiled else 1) * np.array([c, m, y])) * (1 - k)

    inks = np.array(list(itertools.product((0, 1), repeat=4)), np.uint8)
    image = Image.frombytes("CMYK", (32 * len(inks), 32), patches(inks * 255).tobytes())
    file = save(image, format, **({"icc_profile": profiles.press(light)} if profiled else {}))
    expected = profiles.srgb_levels(np.array([light(*mix) for mix in inks.tolist()]))
    assert centres(open_image(file)) == pytest.approx(expected, abs=4)


def test_lab_becomes_srgb():
    file = save(Image.new("LAB", (1, 1), (153, 128, 128)), "TIFF")  # L* = 60, neutral
    assert row(file)[0] == pytest.approx([profiles.srgb_levels((76 / 116) ** 3)] * 3, abs=2)


DEEP = np.array([[0, 200, 257 * 50, 257 * 128, 65535]], np.uint16)
SHALLOW = np.array([0, 1, 50, 128, 255])[:, None].repeat(3, 1)


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(save(DEEP), id="grey png"),
        pytest.param(png(5, 1, 16, 2, [DEEP.repeat(3).astype(">u2").tobytes()]), id="colour png"),
        pytest.param(png(5, 1, 16, 4, [b"".join(struct.pack(">HH", v, 65535) for v in DEEP[0])]), id="alpha png"),
        pytest.param(save(DEEP, "TIFF"), id="tiff"),
        pytest.param(save(DEEP.astype(">u2"), "TIFF"), id="big-endian tiff"),
        pytest.param(save(DEEP, "TIFF", compression="tiff_lzw"), id="lzw tiff"),
        pytest.param(save(65535 - DEEP, "TIFF", tiffinfo={262: 0}), id="white is zero"),
        pytest.param(save(DEEP.astype(np.int32), "TIFF"), id="32-bit tiff"),
        pytest.param(save(DEEP / np.float32(65535), "TIFF"), id="float tiff"),
        pytest.param(Image.fromarray(DEEP), id="in memory"),
    ],
)
def test_deep_samples_are_scaled_not_clipped(source):
    assert row(source) == pytest.approx(SHALLOW, abs=1)


def test_a_dark_16_bit_picture_stays_dark():
    assert row(save(np.array([[0, 257]], np.uint16))).tolist() == [[0, 0, 0], [1, 1, 1]]


def test_floats_that_are_not_numbers_are_black():
    assert row(save(np.array([[np.nan, 0.2, 1]], np.float32), "TIFF"))[:, 0].tolist() == [0, 51, 255]


def test_one_overbright_float_does_not_black_out_the_rest():
    assert row(save(np.array([[0, 0.5, 1.02]], np.float32), "TIFF"))[:, 0] == pytest.approx([0, 128, 255], abs=4)


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "La", "PA", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV"])
def test_every_pixel_format_keeps_black_and_white(mode):
    image = Image.fromarray(np.array([[0, 255]], np.uint8))
    for step in {"La": ["LA"], "PA": ["P"], "RGBa": ["RGBA"]}.get(mode, ["RGB"]):
        image = image.convert(step)
    assert row(image.convert(mode)).tolist() == [[0, 0, 0], [255, 255, 255]]


@pytest.mark.parametrize("kind", ["png", "lossless webp", "avif", "gif", "tiff"])
@pytest.mark.parametrize("inks", [[0], [255], [0, 255], [0] * 9 + [255], [255] * 9 + [0], [0, 128, 255]], ids=str)
def test_artwork_stands_out_from_its_background(kind, inks):
    format, options = KINDS[kind]
    artwork = np.array([(inks[0],) * 3 + (0,), *((ink, ink, ink, 255) for ink in inks)], np.uint8)
    background, *shown = centres(open_image(save(patches(artwork), format, **options)))[:, 0]
    assert shown == pytest.approx(inks, abs=3)
    assert min(abs(background - ink) for ink in inks) > 50


def test_black_and_white_lettering_stands_out_beside_a_picture_of_every_tone():
    tones = [*range(8, 248), 0, 255]
    artwork = np.array([[(0, 0), *((tone, 255) for tone in tones)]], np.uint8)
    assert 50 < row(save(artwork))[0, 0] < 205


def test_black_ink_is_blended_onto_white():
    artwork = np.array([[(0, 0), (0, 51), (0, 255)]], np.uint8)
    assert row(save(artwork))[:, 0].tolist() == [255, 204, 0]


def test_a_wholly_transparent_picture_is_white():
    assert row(save(Image.new("RGBA", (1, 1)))).tolist() == [[255, 255, 255]]


@pytest.mark.parametrize(
    ("depth", "colour_type", "samples", "key"),
    [
        (2, 0, bytes([0b01_00_0000]), struct.pack(">H", 1)),
        (4, 0, bytes([0x50]), struct.pack(">H", 5)),
        (8, 0, bytes([9, 0]), struct.pack(">H", 9)),
        (16, 0, struct.pack(">2H", 9, 0), struct.pack(">H", 9)),
        (8, 2, bytes([1, 2, 3, 0, 0, 0]), struct.pack(">3H", 1, 2, 3)),
        (16, 2, struct.pack(">6H", 256, 512, 768, 0, 0, 0), struct.pack(">3H", 256, 512, 768)),
    ],
    ids=["grey 2", "grey 4", "grey 8", "grey 16", "colour 8", "colour 16"],
)
def test_a_colour_marked_transparent_is_background(depth, colour_type, samples, key):
    assert row(png(2, 1, depth, colour_type, [samples], key)).tolist() == [[255, 255, 255], [0, 0, 0]]

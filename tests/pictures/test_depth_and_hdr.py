import imagecodecs
import numpy as np
import pytest

from desktop_vlm.pictures.content import blank_colour
from desktop_vlm.pictures.loader import open_image, read_picture
from tests.pictures import light, profiles
from tests.pictures.drawings import STORED, png, save, scene, shows
from tests.pictures.test_more_formats import SAMPLES, psd


def deep_png(samples, **options):
    height, width, channels = np.atleast_3d(samples).shape
    rows = [row.astype(">u2").tobytes() for row in samples]
    return png(width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], rows, **options)


def pnm(samples):
    return b"P%d %d %d 65535\n" % (samples.ndim + 3, *samples.shape[1::-1]) + samples.astype(">u2").tobytes()


def planar_tiff(samples):
    if samples.ndim == 2:
        return save(samples.astype(">u2"), "TIFF")
    planes = np.ascontiguousarray(samples.transpose(2, 0, 1))
    return imagecodecs.tiff_encode(planes, photometric="rgb", planarconfig="separate", compression="lzw")


WRITERS = {
    "png": deep_png,
    "png with alpha": lambda samples: deep_png(np.dstack([samples, np.full(samples.shape[:2], 65535)])),
    "tiff": imagecodecs.tiff_encode,
    "lzw tiff": lambda samples: imagecodecs.tiff_encode(samples, compression="lzw", predictor=True),
    "planar or big-endian tiff": planar_tiff,
    "pnm": pnm,
    "jpeg 2000": lambda samples: imagecodecs.jpeg2k_encode(samples, reversible=True),
    "psd": lambda samples: psd(samples, mode=3 if samples.ndim == 3 else 1),
}


def in_rgb(pixels):
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("pixels", [scene(), scene()[..., 0]], ids=["colour", "grey"])
def test_fewer_bits_in_a_16_bit_file_fill_the_range(capfd, kind, bits, pixels):
    picture = read_picture(WRITERS[kind](np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)))
    assert shows(picture.image, in_rgb(pixels), tolerance=1) and f"only {bits} of" in picture.notices[0]
    assert capfd.readouterr().err == ""


def test_an_underexposed_noisy_photo_of_12_bits_is_not_blank():
    samples = scene() * 6.0 + np.random.default_rng(0).normal(0, 20, (64, 96, 3))
    assert shows(open_image(deep_png(samples)), samples * 255 / 4095, tolerance=1)


def test_a_turned_tiff_of_12_bits_is_upright():
    stored = np.ascontiguousarray(STORED[6](scene()[..., 0])).astype(np.uint16) * 16
    assert shows(open_image(save(stored, "TIFF", tiffinfo={274: 6})), in_rgb(scene()[..., 0]), tolerance=1)


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("samples", [scene() * 40.3, scene() * 100.3, scene() // 16 * 257.0], ids=["16%", "39%", "6%"])
def test_a_dark_picture_of_16_bits_stays_dark(kind, samples):
    picture = read_picture(WRITERS[kind](samples.astype(np.uint16)))
    assert shows(picture.image, samples / 257, tolerance=1) and picture.notices == ()


@pytest.mark.parametrize("level", [0, 40, 900, 3800])
@pytest.mark.parametrize("noise", [0, 3, 60])
@pytest.mark.parametrize("shape", [(200, 300), (200, 300, 3)])
def test_a_black_frame_of_16_bits_stays_blank(level, noise, shape):
    picture = read_picture(deep_png(np.random.default_rng(level).normal(level, noise, shape).clip(0)))
    assert blank_colour(picture.image) == "black" and picture.notices == ()


def test_the_png_suite_is_read_as_libpng_reads_it(data):
    paths = sorted((data / "formats" / "pngsuite").glob("bas?[02]?16.png"))
    for path in paths:
        assert shows(open_image(path), in_rgb(imagecodecs.png_decode(path.read_bytes()) / 257), tolerance=1)
    assert paths


def avif(primaries, transfer):
    samples = light.codes(scene(), primaries, transfer, 10)
    options = {"bitspersample": 10, "speed": 10, "primaries": primaries, "transfer": transfer, "matrix": 9}
    return imagecodecs.avif_encode(samples, 95, **options)


TAGGED = {
    "avif": avif,
    "png": lambda *codes: deep_png(light.codes(scene(), *codes), cicp=(*codes, 0, 1)),
    "narrow png": lambda *codes: deep_png(4096 + light.codes(scene(), *codes) * (219 / 256), cicp=(*codes, 0, 0)),
}


@pytest.mark.parametrize("kind", TAGGED)
@pytest.mark.parametrize(
    "codes",
    [(9, light.PQ), (9, light.HLG), (12, light.PQ), (9, light.PLAIN), (12, light.PLAIN), (1, light.LINEAR)],
    ids=str,
)
def test_colour_codes_are_converted_to_srgb(kind, codes):
    """Pillow brings AVIF to 8 bits first, and one step of PQ's is then four of sRGB's."""
    assert shows(open_image(TAGGED[kind](*codes)), scene(), tolerance=4 if kind == "avif" else 1)


@pytest.mark.parametrize(
    "name",
    ["pq.heic", "hlg.heic", "twelve-in-sixteen.jxl"]
    + [f"{space}-{kind}.jxl" for space in ("pq", "hlg", "p3") for kind in ("lossless", "lossy")],
)
def test_heic_and_jpeg_xl_are_converted_too(name):
    assert shows(open_image(SAMPLES / name), scene(), tolerance=3)


def test_hdr_stated_in_a_profile_is_converted():
    profile = profiles.rgb(profiles.SRGB, 2.2, cicp=(9, light.PQ, 0, 1))
    assert shows(open_image(save(light.codes(scene(), 9, light.PQ, 8), icc_profile=profile)), scene(), tolerance=3)


@pytest.mark.parametrize("transfer", [light.PQ, light.HLG])
def test_highlights_keep_their_steps_and_hues_and_midtones_stay(transfer):
    row = np.array([[(grey,) * 3 for grey in (0.05, 0.1, 0.18, 0.3, 0.4, 1, 2, 4)] + [(3, 0.75, 0.3)]])
    shown = np.asarray(open_image(deep_png(65535 * light.signal(row, 9, transfer), cicp=(9, transfer, 0, 1))), int)[0]
    assert shown[:5] == pytest.approx(profiles.srgb_levels(row[0, :5]), abs=1)
    assert np.diff(shown[4:8, 0]).min() > 8 and shown[7, 0] >= 254
    orange = profiles.srgb_light(shown[8])
    assert orange / orange[0] == pytest.approx([1, 0.25, 0.1], abs=0.01)

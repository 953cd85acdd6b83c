import io
import re

import numpy as np
import pytest
from PIL import Image, ImageFile

from desktop_vlm.errors import PictureError
from desktop_vlm.pictures.loader import open_image
from tests.pictures.drawings import save, scene

KINDS = {
    "baseline": {},
    "optimised": {"optimize": True},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
    "progressive with restarts": {"progressive": True, "restart_marker_blocks": 5},
    "with a thumbnail": {"comment": save(scene()[::8, ::8], "JPEG")},
}
PADDINGS = {"none": b"", "half a marker": b"\xff", "zeros": bytes(5000), "ones": b"\xff" * 99, "line end": b"\r\n"}


def photo(kind, seed):
    random = np.random.default_rng(seed)
    pixels = (scene() + random.normal(0, 12 * (seed % 3), (64, 96, 3))).clip(0, 255).astype(np.uint8)
    image = Image.fromarray(pixels[: 64 - seed, : 96 - 2 * seed]).convert(("RGB", "L")[seed % 2])
    return save(image, "JPEG", quality=int(random.integers(60, 98)), **KINDS[kind])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("padding", PADDINGS)
def test_without_its_end_marker_a_jpeg_has_the_same_pixels(kind, padding):
    for seed in range(12):
        file = photo(kind, seed)
        assert np.array_equal(open_image(file[:-2] + PADDINGS[padding]), Image.open(io.BytesIO(file)).convert("RGB"))
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("padding", ["none", "zeros"])
def test_a_jpeg_that_lacks_pixels_is_refused(kind, padding):
    file = photo(kind, 2)
    most = len(file) - (60 if PADDINGS[padding] else 3)  # zeros can pass for the end of the last block of pixels
    markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xda\xd0-\xd7]", file[:most])]  # scans end at these
    for length in (*markers[-40:], *range(300, most, 97), most):
        with pytest.raises(PictureError, match="cut off"):
            open_image(file[:length] + PADDINGS[padding])


def test_what_follows_the_end_marker_does_not_matter():
    file = photo("progressive", 1)
    assert np.array_equal(open_image(file + b"a video \xff\xda\xff"), open_image(file))

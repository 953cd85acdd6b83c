import hashlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from desktop_vlm import open_image
from desktop_vlm.errors import ModelError
from desktop_vlm.families.family import Tile
from desktop_vlm.families.registry import open_family
from tests.support import pictures, tiny_model
from tests.support.reference import REAL


def tiles(family, picture, detail):
    return [piece.pixels for piece in family.split(picture, detail) if isinstance(piece, Tile)]


@pytest.mark.parametrize("case", REAL["tilings"], ids=lambda case: str(case["size"]))
def test_high_detail_gives_the_publishers_pixels(kept_home, case):
    family = open_family(kept_home / "models" / "smolvlm-256m")
    found = np.stack(tiles(family, pictures.noise(case["seed"], case["size"]), "high"))
    assert (len(found), hashlib.sha256(found.tobytes()).hexdigest()) == (case["tiles"], case["sha256"])


@pytest.mark.parametrize(
    ("size", "count"),
    [((1, 1), 1), ((120, 120), 1), ((360, 240), 7), ((640, 480), 7), ((1920, 1080), 7), ((4000, 3000), 13)],
)
def test_auto_detail_spends_tiles_on_print(kept_home, size, count):
    family = open_family(kept_home / "models" / "smolvlm-256m")
    assert len(tiles(family, pictures.page(size), "auto")) == count


def test_auto_detail_gives_a_scene_one_tile_however_large(kept_home, data):
    family = open_family(kept_home / "models" / "smolvlm-256m")
    for name in ("IMG_5195.HEIC", "DSCN0010.jpg", "kodak-dc240.jpg"):
        photo = open_image(data / "formats" / "camera" / name)
        assert len(tiles(family, photo.resize((3000, 2250)), "auto")) == 1


@given(st.integers(1, 900), st.integers(1, 900))
def test_any_shape_gives_square_tiles_and_low_gives_one(tiny, width, height):
    family, picture = open_family(tiny), Image.new("RGB", (width, height))
    low, auto, high = (tiles(family, picture, detail) for detail in ("low", "auto", "high"))
    assert len(low) == 1
    assert 1 <= len(auto) <= 17
    assert {tile.shape for tile in low + auto + high} == {(64, 64, 3)}


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("text_config", "rope_scaling", {"rope_type": "llama3"}),
        ("text_config", "hidden_act", "relu"),
        ("text_config", "hidden_size", "wide"),
        ("vision_config", "patch_size", 0),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_named(tmp_path, section, key, value):
    config = tiny_model.config()
    config[section][key] = value
    (tiny_model.write(tmp_path) / "config.json").write_text(json.dumps(config))
    with pytest.raises(ModelError, match=rf"{section}\.{key}"):
        open_family(tmp_path)

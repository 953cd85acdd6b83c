"""The parts of the index that need no model."""

import io
import random
import shutil
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from benchmarks import constructed
from desktop_vlm.cancel import Cancel
from desktop_vlm.folders.index import alignment, comparing, neighbours, store
from desktop_vlm.folders.index.files import describe
from desktop_vlm.folders.index.store import Fact, FileRow, Store
from desktop_vlm.folders.index.vectors import Vectors, packed
from desktop_vlm.history import index_files
from desktop_vlm.pictures.capture import capture_of
from tests.pictures import raws
from tests.support import pictures

DAY_S = 86_400


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 6), st.none() | st.integers(0, 99)), max_size=30))
def test_scores_are_the_cosines_of_whatever_was_last_put(steps):
    table, model, vectors = Vectors(768), {}, unit(np.random.default_rng(0).normal(size=(101, 768)))
    for name, row in steps:
        if row is None:
            table.discard([Path(str(name))])
            model.pop(Path(str(name)), None)
        else:
            table.put(Path(str(name)), b"", packed(vectors[row]))
            model[Path(str(name))] = vectors[row] @ vectors[100]
    assert dict(zip(*table.cosines(vectors[100]), strict=True)) == pytest.approx(model, abs=0.002)
    assert table.cosines(vectors[100], [Path("0"), Path("absent")])[0] == [Path("0")] * (Path("0") in model)


def test_a_table_that_is_shared_among_threads_keeps_its_order():
    table, vectors = Vectors(16), unit(np.random.default_rng(0).normal(size=(97, 16)))
    rows, order = [packed(each) for each in vectors], np.arange(45_001) % len(vectors)
    for place, row in enumerate(order):
        table.put(Path(str(place)), b"", rows[row])
    np.testing.assert_allclose(table.cosines(vectors[0])[1], vectors[order] @ vectors[0], atol=0.01)


def test_near_pairs_are_found_among_too_many_to_compare_all(monkeypatch):
    monkeypatch.setattr(neighbours, "_ALL_PAIRS", 100)
    monkeypatch.setattr(neighbours, "_CELL", 50)
    rng = np.random.default_rng(0)
    originals = rng.normal(size=(600, 768))
    vectors = unit(np.vstack([originals, originals + 0.4 * rng.normal(size=originals.shape)]))
    rows = np.stack([np.frombuffer(packed(vector), np.int8) for vector in vectors])
    pairs = neighbours.near_pairs(rows, [rng.bytes(1024) for _ in originals] * 2, Cancel())
    assert all(second == first + 600 for first, second in pairs) and len(pairs) >= 594


def fill(index, folder, count):
    rows = [FileRow(folder, b"%d" % n, b"stamp", folder + b"%d" % n, folder + b"p%d" % n) for n in range(count)]
    index.put(rows, [Fact(row.pixels, "vector", bytes(2000)) for row in rows])
    return [row.pixels for row in rows]


def test_what_has_gone_is_kept_for_a_month_and_an_unsearched_folder_for_a_year(monkeypatch):
    index, now = Store(True, pytest.fail), time.time()
    keys = fill(index, b"a", 2) + fill(index, b"b", 1)
    index.tidy([b"a"], [(b"a", b"0")])
    for days, kept in ((29, keys), (31, keys[1:]), (366, keys[1:2])):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * DAY_S)
        index.tidy([b"a"], [])
        assert set(index.facts(keys, "vector")) == set(kept)


def test_the_file_keeps_to_its_limit_and_forgets_the_oldest_folder_first(monkeypatch):
    index = Store(True, (warnings := []).append)
    old, recent = fill(index, b"old", 140), fill(index, b"recent", 140)
    monkeypatch.setattr(store, "MOST_BYTES", limit := index_files.bytes_used() + 50_000)
    index.tidy([b"new"], [])
    assert not index.facts(old, "vector") and len(index.facts(recent, "vector")) == 140 and not warnings
    huge = fill(index, b"huge", 600)
    assert len(index.facts(huge, "vector")) == 600 and len(warnings) == 1 and index_files.bytes_used() <= limit


def placed(first, second, tmp_path):
    (one, image), (other, copy) = (
        describe(Path(pictures.saved(each, tmp_path / "each.bmp"))) for each in (first, second)
    )
    return comparing.as_copy(image, copy, alignment.search(one.layout, other.layout)[1])


@pytest.mark.parametrize("seed", range(4))
def test_a_crop_is_placed_to_within_a_pixel(seed, tmp_path):
    rng, image = random.Random(seed), pictures.noise(seed, (24, 18)).resize((480, 360), Image.Resampling.BICUBIC)
    box = rng.randint(0, 50), rng.randint(0, 40), rng.randint(430, 480), rng.randint(320, 360)
    copy = Image.open(io.BytesIO(constructed.saved(constructed.scaled(image.crop(box), 0.6, rng), quality=50)))
    placement = placed(image, copy, tmp_path)
    assert np.multiply(placement.shared, image.size * 2) == pytest.approx(box, abs=1)
    assert not placed(image, copy.convert("L").convert("RGB"), tmp_path)


def test_pictures_from_one_template_are_no_copies_but_their_own_are(tmp_path):
    made = list(constructed.look_alikes(random.Random(5), 2))
    for (name, image), (_, other) in zip(made[:4], made[4:], strict=True):
        worse, other = (Image.open(io.BytesIO(constructed.saved(each, quality=40))) for each in (image, other))
        assert not placed(image, other, tmp_path), name
        assert placed(image, worse, tmp_path) or name.startswith("blank")


def test_times_and_cameras_are_those_that_exiftool_reads(data, tmp_path):
    files = sorted((data / "formats" / "camera").iterdir())
    for name in ("nef", "dng", "arw", "pef", "cr2", "rw2", "orf", "raf", "cr3"):
        (path := tmp_path / f"photo.{name}").write_bytes(getattr(raws, name)(1))
        files.append(path)
    if not shutil.which("exiftool"):
        pytest.skip("exiftool is not installed")
    command = ["exiftool", "-T", "-EXIF:Model", "-EXIF:DateTimeOriginal", "-EXIF:SubSecTimeOriginal", *files]
    for file, line in zip(files, subprocess.check_output(command, text=True).splitlines(), strict=True):
        camera, when, fraction = (field.strip("-") for field in line.split("\t"))
        taken = when and datetime.strptime(when, "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
        with file.open("rb") as opened:
            found = capture_of(opened)
        assert (found.camera, found.taken) == (camera, taken + float(f"0.{fraction}") if taken else None), file.name

"""The index, with the real model: what is embedded, what is kept, and what it survives."""

import os
import random
import shutil
import subprocess
import sys
import threading

import pytest
from PIL import Image

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled
from desktop_vlm.folders.index import picture_index
from desktop_vlm.folders.index.picture_index import Measure, PictureIndex
from desktop_vlm.folders.index.searching import by_words
from desktop_vlm.history import conversations, index_files
from desktop_vlm.pipelines.embedder import Embedder
from tests.support import pictures
from tests.support.permissions import open_to_others, usual_umask  # noqa: F401  (a fixture)

TURN = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6"/></rdf:RDF>"""
KILLED = """
import sys, psutil, desktop_vlm
from desktop_vlm.folders.index import picture_index
picture_index._BATCH = 1
desktop_vlm.duplicates(sys.argv[1], progress=lambda it: it.stage == "index" and it.done and psutil.Process().kill())
"""


@pytest.fixture
def embedded(monkeypatch):
    """Each picture that has gone to the model."""
    seen, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda self, images, *rest, **more: seen.extend(images) or embed(self, images, *rest, **more)
    )
    return seen


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "discs").mkdir()
    for colour in ("red", "green", "blue"):
        pictures.disc(colour, (300, 200)).save(folder / f"{colour}.png")
    return folder


def grown(embedder, folder, **options):
    (index := PictureIndex(embedder)).grow(sorted(folder.rglob("*.png")), Cancel(), **options)
    return index


def first(index, colour):
    return by_words(index, f"a {colour} circle", Cancel(), top=1)[0].path.name


def test_only_new_pixels_are_embedded_however_files_are_moved_or_changed(embedder, embedded, folder, home, database):
    shutil.copy(folder / "red.png", folder / "twin.png")
    index = grown(embedder, folder)
    assert len(embedded) == 3 and len(index) == 4
    assert not open_to_others(home)

    (folder / "twin.png").unlink()
    (folder / "inner").mkdir()
    (folder / "red.png").rename(folder / "inner" / "moved.png")
    Image.open(folder / "blue.png").copy().save(folder / "blue.png", dpi=(300, 300))
    moved = grown(embedder, folder.rename(folder := folder.with_name("renamed")))
    assert len(embedded) == 3
    assert [first(moved, colour) for colour in ("red", "blue")] == ["moved.png", "blue.png"]

    embedded.clear()
    files = [changed := folder / "green.png", gone := folder / "blue.png", folder / "inner" / "moved.png"]
    before, faults = changed.stat(), []
    pictures.disc("yellow", (300, 200)).save(changed, optimize=True)
    os.truncate(changed, before.st_size)
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    gone.unlink()
    (folder / "inner" / "moved.xmp").write_text(TURN)
    moved.grow(files, Cancel(), lambda path, _: faults.append(path))
    assert len(embedded) == 2 and faults == [gone] and gone not in moved
    assert (
        by_words(moved, "a yellow circle", Cancel(), top=1)[0].score
        > by_words(moved, "a green circle", Cancel(), top=1)[0].score
    )

    assert index_files.bytes_used() > 0
    conversations.clear(database)
    assert not any(paths.index().iterdir()) and first(moved, "red") == "moved.png"


def test_it_is_searched_while_it_grows_and_resumes_where_it_was_stopped(embedder, embedded, folder, monkeypatch):
    def on_progress(done, total):
        if done == 2:
            searcher = threading.Thread(target=lambda: found.extend([*index.paths, first(index, "green")]))
            searcher.start()
            searcher.join()
            cancel.set()

    monkeypatch.setattr(picture_index, "_BATCH", 1)
    index, cancel, found = PictureIndex(embedder), Cancel(), []
    with pytest.raises(Cancelled):
        index.grow(sorted(folder.iterdir()), cancel, on_progress=on_progress)
    assert found == [folder / "blue.png", folder / "green.png", "green.png"]
    embedded.clear()
    assert first(grown(embedder, folder), "red") == "red.png" and len(embedded) == 1

    measure = Measure("size", 100, lambda _, size: size, lambda size, its: repr((size, its.patches.ndim)).encode())
    for count in (4, 4):
        index = grown(embedder, folder, measure=measure)
        assert index.measured(index.paths, measure) == [b"((300, 200), 3)"] * 3 and len(embedded) == count


def test_a_killed_run_keeps_its_work_and_two_that_go_on_at_once_share_the_rest(embedder, embedded, folder):
    assert subprocess.run([sys.executable, "-c", KILLED, folder]).returncode
    indexes = []
    threads = [threading.Thread(target=lambda: indexes.append(grown(embedder, folder))) for _ in range(2)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert [*map(len, indexes)] == [3, 3] and len(embedded) == 2


def test_damage_costs_only_time(embedder, folder):
    files, rng = sorted(folder.iterdir()), random.Random(0)
    right = grown(embedder, folder).vectors(files)
    (file,) = paths.index().iterdir()
    whole = file.read_bytes()
    used = [place for place, byte in enumerate(whole) if byte]
    flipped = [bytearray(whole) for _ in range(6)]
    for content in flipped:
        for place in rng.sample(used, 3):
            content[place] ^= 0x40
    for content in (b"no database" * 99, whole[: len(whole) // 2], *flipped):
        file.write_bytes(content)
        assert grown(embedder, folder).vectors(files) == pytest.approx(right, abs=1e-6)


def test_it_works_in_memory_when_told_to_and_when_the_disk_refuses(with_embedder, embedded, folder):
    reports = []
    index = grown(Embedder.installed("auto", False, reports.append), folder)
    (folder / "red.png").rename(folder / "moved.png")
    index.grow([folder / "moved.png"], Cancel())
    assert folder / "moved.png" in index and len(embedded) == 3 and not paths.index().exists()

    paths.index().write_text("in the way")
    assert len(grown(Embedder.installed("auto", True, reports.append), folder)) == 3
    (warning,) = (str(each) for each in reports if each.stage == "warning")
    assert "cannot be saved" in warning


def test_a_large_jpeg_that_is_decoded_small_gives_the_vector_of_the_whole(embedder, data, tmp_path):
    photo = Image.open(data / "questions" / "images" / "coco_000000025560.jpg").resize((4000, 3000))
    photo.save(path := tmp_path / "large.jpg", quality=90)
    (index := PictureIndex(embedder)).grow([path], Cancel())
    assert index.vectors([path])[0] @ embedder.images([Image.open(path)], Cancel())[0] > 0.99

"""Search by meaning: how often a caption finds its photo, how fast pictures are indexed, and a search of 100,000.

python benchmarks/searching.py [finding] [indexing] [scale]

The index is made in a home of its own, so the person's is neither used nor changed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import setup
from common import interleave, ratio
from json_child import JsonChild
from PIL import Image
from scoring.estimates import interval
from scoring.tasks import CAPTION, HALVES, halves, read_tasks

import desktop_vlm
from desktop_vlm import paths
from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.folders.index.files import LAYOUT_SIDE, Folder
from desktop_vlm.folders.index.neighbours import near_pairs
from desktop_vlm.folders.index.picture_index import PictureIndex
from desktop_vlm.folders.index.searching import by_words
from desktop_vlm.folders.index.store import Fact, FileRow
from desktop_vlm.folders.index.vectors import Floats, packed
from desktop_vlm.history import index_files
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.progress import unreported
from desktop_vlm.styles import DEFAULT_STYLE, STYLES
from desktop_vlm.worker import specialists

HUB_ID = "google/siglip2-base-patch16-224"
PARTS = ("finding", "indexing", "scale")
IN_A_FOLDER = 1000


def indexed(embedder: Embedder, files: Sequence[Path]) -> PictureIndex:
    """From nothing, and on the disk."""
    index_files.erase()
    (index := PictureIndex(embedder)).grow(files, Cancel())
    assert len(index) == len(files)
    return index


def finding(embedder: Embedder, peer: JsonChild, photos: list[Path], options: argparse.Namespace) -> None:
    half = halves(tasks := read_tasks(options.data))
    asked = [task for task in tasks if task.kind == CAPTION and half[task.picture] == options.half]
    index, theirs = indexed(embedder, photos), np.array(peer.call(pictures=photos))
    firsts: dict[str, Callable[[Sequence[str]], list[Path]]] = {
        "ours": lambda captions: [by_words(index, each, Cancel(), top=1)[0].path for each in captions],
        "transformers": lambda captions: [photos[row] for row in (peer.call(texts=captions) @ theirs.T).argmax(axis=1)],
    }
    for name, first in firsts.items():
        right = [[found == task.picture for found in first(task.labels)] for task in asked]
        low, high = interval(right)
        print(
            f"{name}: {sum(map(sum, right))} of {sum(map(len, right))} {options.half} captions find their photo first "
            f"among {len(photos)} (95% interval {low:.0%} to {high:.0%})"
        )


def indexing(embedder: Embedder, peer: JsonChild, photos: list[Path], folder: Path) -> None:
    large = [folder / f"{number}.jpg" for number in range(len(photos[:16]))]
    grain = Image.effect_noise((4000, 3000), 40).convert("RGB")  # which gives the files a camera's size
    for path, photo in zip(large, photos, strict=False):
        Image.blend(desktop_vlm.open_image(photo).resize(grain.size), grain, 0.1).save(path, quality=92)
    for name, files in (("photos of up to 640 px", photos[::3][:48]), ("photos of 12 megapixels", large)):
        calls = {"ours": partial(indexed, embedder, files), "peer": partial(peer.call, pictures=files)}
        seconds = interleave(calls, rounds=7)
        ours, theirs = (len(files) / statistics.median(each) for each in seconds.values())
        print(
            f"Indexing {name}: {ours:.1f} a second, and transformers {theirs:.1f}. "
            f"Times as fast: {ratio(seconds['peer'], seconds['ours'])}"
        )


def stored(embedder: Embedder, seeds: Floats, folder: Path, count: int) -> list[Path]:
    """Empty files that the index holds to be pictures. Each vector is a blend of three real ones."""
    index, rng, files = PictureIndex(embedder), np.random.default_rng(0), list[Path]()
    for start in range(0, count, IN_A_FOLDER):
        (inner := folder / str(start)).mkdir(parents=True)
        listed, rows, facts = Folder(str(inner)), [], []
        for number in range(IN_A_FOLDER):
            files.append(path := inner / f"IMG_{number:04}.jpg")
            path.touch()
            rows.append(FileRow(listed.key, path.name.encode(), listed.stamp(path.name), rng.bytes(16), rng.bytes(16)))
            vector = rng.standard_normal(3, np.float32) @ seeds[rng.integers(len(seeds), size=3)]
            facts.append(Fact(rows[-1].pixels, index.vector_kind, packed(vector)))
        index.store.put(rows, facts)
    return files


def scale(embedder: Embedder, photos: list[Path], folder: Path, count: int) -> None:
    files = stored(embedder, embedder.images([*map(desktop_vlm.open_image, photos[::4])], Cancel()), folder, count)
    for some in (files[: count // 10], files):
        tracemalloc.start()
        (index := PictureIndex(embedder)).grow(some, Cancel())
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(index) == len(some)
        print(f"An index of {len(some):,} holds {held / 1e6:.0f} MB, and took {peak / 1e6:.0f} MB while it was loaded")
    style, pictures = STYLES[DEFAULT_STYLE], iter(photos)
    queries = (f"{number} people on a beach" for number in range(99))  # new each time, so that each is encoded
    with desktop_vlm.load(cache=False) as model:

        def caption() -> None:
            model.chat(next(pictures), checked=False).ask(style.prompt, max_tokens=style.max_tokens)
            time.sleep(pause)

        pause = 0.2  # for its threads to stop spinning
        seconds = interleave({"search": lambda: by_words(index, next(queries), Cancel()), "caption": caption}, rounds=9)
    searches, captions = seconds["search"], [each - pause for each in seconds["caption"]]
    print(
        f"A search of {count:,}: {statistics.median(searches) * 1000:.0f} ms. An unchecked caption: "
        f"{statistics.median(captions) * 1000:.0f} ms. Ratio: {ratio(searches, captions)}"
    )
    specialists.PROCESS.close()
    for place, size in ((files[0].parent, IN_A_FOLDER), (folder, count)):
        start = time.perf_counter()
        command = [sys.executable, "-m", "desktop_vlm", "find", "a dog", str(place), "--recursive", "--top", "10"]
        subprocess.run(command, check=True, capture_output=True)
        print(f"The command `find` over {size:,} that are indexed: {time.perf_counter() - start:.1f} s")
    rng, start = np.random.default_rng(0), time.perf_counter()
    near_pairs(index.table.rows(files), [rng.bytes(LAYOUT_SIDE**2) for _ in files], Cancel())
    print(f"The pairs that `duplicates` would compare among {count:,}: {time.perf_counter() - start:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    setup.add_options(parser)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--half", default=HALVES[1], choices=HALVES)
    parser.add_argument("--count", type=int, default=100_000, help="of pictures at scale: a multiple of 1,000")
    options = parser.parse_args()
    parts, data = options.parts or PARTS, options.data.resolve()
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    photos = sorted(data.glob("questions/images/coco_*")) + sorted(data.glob("quality/images/*"))
    print(f"{system.processor()}, {system.cores()} cores")
    embedder = Embedder.get("auto", True, unreported, Cancel())
    embedder.texts([""], Cancel())  # graphs are built now, in the real home
    if "scale" in parts:
        desktop_vlm.load().close()
    with tempfile.TemporaryDirectory() as name:
        (home := Path(name, "home")).joinpath("cache").mkdir(parents=True)
        for shared in ("models", "cache/graphs", "locks"):
            (home / shared).symlink_to((paths.home() if shared == "locks" else paths.storage()) / shared)
        os.environ["DESKTOP_VLM_HOME"] = str(home)
        if {"finding", "indexing"} & set(parts):
            command = (setup.reference_python(options.reference_python), setup.HERE / "search_reference.py", HUB_ID)
            peer = JsonChild(command, {"HF_HUB_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": str(system.cores())})
            if "finding" in parts:
                finding(embedder, peer, photos, options)
            if "indexing" in parts:
                indexing(embedder, peer, photos, Path(name))
            peer.close()
        if "scale" in parts:
            scale(embedder, photos, Path(name, "many"), options.count)


if __name__ == "__main__":
    main()

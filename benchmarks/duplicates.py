"""How well `duplicates` groups constructed copies and bursts, among pictures that only look alike.

python benchmarks/duplicates.py [--half tuning] [--every N]
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import constructed
import setup
from scoring.tasks import HALVES, halves, read_tasks

import desktop_vlm
from desktop_vlm.folders.index.calls import duplicates

PHOTOS = ("coco", "oasis", "daquar")


class Truth(NamedTuple):
    group: str
    role: str  # "original", "frame", or how the copy was made


def pictures(data: Path, half: str) -> list[Path]:
    asked = [picture for picture, its in halves(read_tasks(data)).items() if its == half]
    others = (sorted((data / name / "images").iterdir())[HALVES.index(half) :: 2] for name in ("quality", "documents"))
    return asked + [picture for some in others for picture in some]


def construct(sources: list[Path], rng: random.Random) -> Iterator[tuple[str, bytes, Truth]]:
    """Every fourth photo becomes a burst, and comes again a day later. Any other picture gets two copies."""
    for number, source in enumerate(sources):
        image, group = desktop_vlm.open_image(source), source.stem
        if source.name.startswith(PHOTOS) and number % 4 == 0:
            # Each burst follows the last at once, so that time alone would join them all.
            for seconds, its in ((0, group), (0.4, group), (1.5, group), (86_400 * (number + 1), f"{group} later")):
                frame = constructed.dated(constructed.next_frame(image, rng), number / 2 + seconds)
                yield ".jpg", frame, Truth(its, "frame")
            continue
        yield source.suffix, source.read_bytes(), Truth(group, "original")
        for role in rng.sample(list(constructed.COPIES), 2):
            yield *constructed.COPIES[role](image, rng), Truth(group, role)
    for number, (name, image) in enumerate(constructed.look_alikes(rng, 4)):
        if number % 8 < 4:
            yield ".png", constructed.saved(image, "PNG"), Truth(name, "original")
        else:
            yield ".jpg", constructed.dated(image, number / 8 - 1000), Truth(name, "original")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    setup.add_options(parser)
    parser.add_argument("--half", default=HALVES[1], choices=HALVES)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth picture")
    options = parser.parse_args()
    rng, truth = random.Random(options.half), {}
    with tempfile.TemporaryDirectory() as folder:
        for suffix, content, its in construct(pictures(options.data, options.half)[:: options.every], rng):
            (path := Path(folder, f"{rng.getrandbits(48):012x}{suffix}")).write_bytes(content)  # names tell nothing
            truth[str(path)] = its
        start = time.perf_counter()
        groups = duplicates(folder, cache=False)
    print(f"{len(truth)} files in {time.perf_counter() - start:.0f} s")
    found = {frozenset(pair) for group in groups for pair in combinations(group.images, 2)}
    wanted = {frozenset(pair) for pair in combinations(truth, 2) if truth[pair[0]].group == truth[pair[1]].group}
    print(f"Precision: {len(found & wanted)} of {len(found)} pairs. Recall: {len(found & wanted)} of {len(wanted)}")
    tally: Counter[tuple[str, bool]] = Counter()
    for pair in wanted:
        if len(roles := {truth[path].role for path in pair} - {"original"}) == 1:
            tally[f"found: {roles.pop()}", pair in found] += 1
            if pair not in found:
                print("  missed:", *sorted(truth[path] for path in pair))
    for pair in found - wanted:
        print("  wrongly joined:", *sorted(truth[path] for path in pair))
    for group in groups:
        members = [truth[path].role for path in group.images]
        tally["groups of the right kind", (group.kind == "burst") == ("frame" in members)] += 1
        if "original" in members:
            tally["groups with the original first", members[0] == "original"] += 1
            if members[0] != "original":
                print("  first in its group:", truth[group.images[0]])
    for name in sorted({name for name, _ in tally}):
        print(f"{tally[name, True]} of {tally[name, True] + tally[name, False]} {name}")


if __name__ == "__main__":
    main()

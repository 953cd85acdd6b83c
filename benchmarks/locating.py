"""How well `locate` does on COCO's labels: as installed, and roughly, with SigLIP 2 alone.

python benchmarks/locating.py [--half tuning|held-out] [--only default|rough] [--data FOLDER_OF_OBJECTS]
"""

import json
import random
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import desktop_vlm
from desktop_vlm.cancel import Cancel
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.pipelines.boxes import centre, overlap
from desktop_vlm.pipelines.embedder import Embedder
from desktop_vlm.pipelines.locate.locator import Locator
from desktop_vlm.progress import unreported
from desktop_vlm.types import Box

LEAST_AREA = 0.01  # share of the picture. COCO labels many smaller things that a person would not ask for
ABSENT_A_PICTURE = 5  # of each sort
MEASURES = {
    "hits": "the best box overlaps a labelled one by half (intersection over union)",
    "points": "the best box has its centre in a labelled one",
    "counts": "as many boxes as labels, where every one is large enough",
    "absent": "no box, for a category that is not labelled",
    "akin": "no box, for an unlabelled category of the same kind as a labelled one, as a fork is to a knife",
}

Locate = Callable[[Path, str], Sequence[Box]]


def trials(
    locate: Locate, picture: Path, objects: list[dict[str, Any]], kinds: dict[str, str]
) -> list[tuple[str, bool]]:
    results, present = [], {each["category"] for each in objects}
    for category in sorted(present):
        own = [each for each in objects if each["category"] == category]
        are_large = [each["area"] >= LEAST_AREA and not each["crowd"] for each in own]
        if any(are_large):
            boxes, labelled = locate(picture, category), [Box(category, *each["box"]) for each in own]
            pairs = [(best, each) for best in boxes[:1] for each in labelled]
            results.append(("hits", any(overlap(*pair) >= 0.5 for pair in pairs)))
            results.append(("points", any(holds(each, *centre(best)) for best, each in pairs)))
            if all(are_large):
                results.append(("counts", len(boxes) == len(own)))
    absent = [category for category in kinds if category not in present]
    akin = [category for category in absent if kinds[category] in map(kinds.get, present)]
    for measure, categories in (("absent", absent), ("akin", akin)):
        asked = random.Random(picture.name).sample(categories, min(ABSENT_A_PICTURE, len(categories)))
        results += [(measure, not locate(picture, category)) for category in asked]
    return results


def holds(box: Box, across: float, down: float) -> bool:
    return box.left <= across <= box.right and box.top <= down <= box.bottom


def by_default() -> Locate:
    return lambda picture, words: desktop_vlm.locate(picture, words).boxes


def roughly() -> Locate:
    locator, read = Locator(None, None, Embedder.get("auto", True, unreported, Cancel())), cache(read_picture)
    return lambda picture, words: locator.locate(read(picture), words, Cancel()).boxes


def main() -> None:
    ways = {"default": by_default, "rough": roughly}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--only", choices=ways)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data/objects")
    options = parser.parse_args()
    rows, categories = (
        [*map(json.loads, (options.data / name).read_bytes().splitlines())]
        for name in ("objects.jsonl", "categories.jsonl")
    )
    rows = sorted(rows, key=lambda row: row["image"])[options.half == "held-out" :: 2]
    kinds = {each["category"]: each["supercategory"] for each in categories}
    for way in [options.only] if options.only else ways:
        locate = ways[way]()
        tally = Counter(
            each for row in rows for each in trials(locate, options.data / row["image"], row["objects"], kinds)
        )
        print(f"{way}, on {len(rows)} {options.half} pictures:")
        for name, meaning in MEASURES.items():
            print(f"  {tally[name, True]} of {tally[name, True] + tally[name, False]}: {meaning}", flush=True)


if __name__ == "__main__":
    main()

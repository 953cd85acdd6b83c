"""How well `locate` does on COCO's labels. The threshold is chosen on every other picture, and judged on the rest.

python benchmarks/locating.py [FOLDER_OF_OBJECTS]
"""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from desktop_vlm.cancel import Cancel
from desktop_vlm.models.catalogue import DETECTOR
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.pipelines.locate import THRESHOLD, select_boxes
from desktop_vlm.progress import unreported
from desktop_vlm.types import Box, Finding
from desktop_vlm.worker.specialists import Specialist

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
LEAST_AREA = 0.01  # share of the picture. COCO labels many smaller things that a person would not ask for
MEASURES = {
    "points": "the best box overlaps a labelled one by half (intersection over union)",
    "counts": "as many boxes as labels, where every one is large enough",
    "absent": "no box, for a category that is not labelled",
    "clean": "pictures with no box for any such category",
}

Case = tuple[list[dict[str, Any]], Sequence[Finding]]  # a picture's labels, and what was found in it


def overlap(box: Box, edges: Sequence[float]) -> float:
    left, top, right, bottom = edges
    shared = max(0, min(box.right, right) - max(box.left, left)) * max(0, min(box.bottom, bottom) - max(box.top, top))
    return shared / ((box.right - box.left) * (box.bottom - box.top) + (right - left) * (bottom - top) - shared)


def score(cases: Sequence[Case], categories: Sequence[str], threshold: float) -> dict[str, tuple[int, int]]:
    """For each measure, how many were right and how many were asked."""
    tally: Counter[tuple[str, bool]] = Counter()
    for objects, findings in cases:
        absent = set(categories) - {each["category"] for each in objects}
        tally["clean", not select_boxes(findings, absent, threshold)] += 1
        for category in categories:
            boxes = select_boxes(findings, [category], threshold)
            labelled = [each for each in objects if each["category"] == category]
            are_large = [each["area"] >= LEAST_AREA and not each["crowd"] for each in labelled]
            if not labelled:
                tally["absent", not boxes] += 1
            elif any(are_large):
                tally["points", bool(boxes) and any(overlap(boxes[0], each["box"]) >= 0.5 for each in labelled)] += 1
                if all(are_large):
                    tally["counts", len(boxes) == len(labelled)] += 1
    return {name: (tally[name, True], tally[name, True] + tally[name, False]) for name in MEASURES}


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "shared" / "data" / "objects"
    rows, kinds = (
        [*map(json.loads, (folder / name).read_bytes().splitlines())] for name in ("objects.jsonl", "categories.jsonl")
    )
    detector = Specialist.get(DETECTOR, "auto", True, unreported, Cancel())
    cases = [(row["objects"], detector.predict(read_picture(folder / row["image"]), Cancel())) for row in rows]
    categories = [kind["category"] for kind in kinds]
    merit = {}
    for threshold in THRESHOLDS:
        scores = score(cases[::2], categories, threshold)
        # Shares, not counts: questions about absent things are 20 times as many here, but not in use.
        merit[threshold] = sum(scores[name][0] / scores[name][1] for name in ("points", "counts", "absent"))
        print(threshold, *(f"{name} {right}/{asked}" for name, (right, asked) in scores.items()), sep="  ")
    print(f"Best at {max(merit, key=merit.__getitem__)}. On the other half, at {THRESHOLD}:")
    for name, (right, asked) in score(cases[1::2], categories, THRESHOLD).items():
        print(f"{right} of {asked}: {MEASURES[name]}")


if __name__ == "__main__":
    main()

"""Keywords against COCO's labels, through `caption --style tags` with the models that are installed.

A label is found if a keyword is the label itself or its synonym in SYNONYMS: no narrower or wider word counts.
A keyword is wrong if it is one of COCO's 80 things and the photo has no such label, however small.

python benchmarks/keywords.py [--half tuning|held-out] [--show] [--data FOLDER]
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from scoring.tasks import HALVES, halves, read_tasks

LEAST_AREA = 0.1  # of the photo, for one labelled thing
SYNONYMS = {
    "mouse": "computer mouse",
    "remote": "remote control",
    "sports ball": "ball",
    "hair drier": "hair dryer",
}


def tags_of(photos: list[Path]) -> dict[Path, list[str]]:
    command = [
        sys.executable,
        "-m",
        "desktop_vlm",
        "caption",
        "--style",
        "tags",
        "--json",
        "--no-cache",
        *map(str, photos),
    ]
    rows = map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines())
    return {Path(row["image"]): [word for word in row["answer"].lower().split(", ") if word] for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("--show", action="store_true", help="print each photo's keywords")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    options = parser.parse_args()
    folder, half = options.data / "objects", halves(read_tasks(options.data))
    rows, kinds = (
        [*map(json.loads, (folder / name).read_bytes().splitlines())] for name in ("objects.jsonl", "categories.jsonl")
    )
    words = {kind["category"]: SYNONYMS.get(kind["category"], kind["category"]) for kind in kinds}
    labels = {photo: row["objects"] for row in rows if half[photo := (folder / row["image"]).resolve()] == options.half}
    tags = tags_of(list(labels))
    named = {photo: {label for label, word in words.items() if {label, word} & {*tags[photo]}} for photo in labels}

    def recall(title: str, things: list[tuple[Path, str]]) -> None:
        missed = [label for photo, label in things if label not in named[photo]]
        print(f"{title}: {len(things) - len(missed)} of {len(things)} found. Missed: {', '.join(missed) or 'none'}")

    for photo in labels if options.show else ():
        print(f"{photo.name}: {', '.join(tags[photo])}")
    for title, least in (("Things that fill a tenth of a photo", LEAST_AREA), ("A fiftieth", LEAST_AREA / 5)):
        recall(
            title, [(photo, each["category"]) for photo in labels for each in labels[photo] if each["area"] >= least]
        )
    wrong = [label for photo in labels for label in sorted(named[photo] - {each["category"] for each in labels[photo]})]
    print(f"Keywords that are COCO things: {len(wrong)} of {sum(map(len, named.values()))} wrong: {', '.join(wrong)}")
    counts = [len(each) for each in tags.values()]
    print(f"Keywords a photo, of {len(counts)}: {min(counts)} to {max(counts)}, median {statistics.median(counts)}")


if __name__ == "__main__":
    main()

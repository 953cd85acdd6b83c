"""What the engines are given: one set of pictures to tune on, and another to report on."""

import json
import random
from bisect import bisect
from pathlib import Path

from PIL import Image
from scoring.tasks import CAPTION, HALVES, halves, read_tasks

from desktop_vlm.decoding.vocabulary import Vocabulary


def tuning(data: Path) -> list[Path]:
    half_of = halves(read_tasks(data))
    return [file for file, half in half_of.items() if half == HALVES[0] and file.name.startswith("coco_")]


def unseen(data: Path) -> list[Path]:
    """The held-out halves, less those that gave the stock phrases. Photos come first, then charts and receipts."""
    held_out = [file for file, half in halves(read_tasks(data)).items() if half == HALVES[1]]
    rated = (data / "quality" / "scores.jsonl").read_text(encoding="utf-8-sig").splitlines()
    held_out += sorted((data / "quality" / json.loads(line)["image"]).resolve() for line in rated)[1::2]
    random.Random(0).shuffle(held_out)
    fresh = (file for file in held_out if not _gave_stock_phrases(file))
    return sorted(fresh, key=lambda file: file.name.startswith(("chart_", "receipt_")))


def prompts(data: Path, weights: Path, tokens: int, count: int) -> list[str]:
    """People's captions, in another order each time, so that no prompt starts as an earlier one did."""
    vocabulary, chance = Vocabulary(weights / "tokenizer.json", ()), random.Random(0)
    sentences = [label.strip() for task in read_tasks(data) if task.kind == CAPTION for label in task.labels]

    def cut(text: str) -> str:
        return text[: bisect(range(len(text)), tokens, key=lambda end: len(vocabulary.encode(text[:end]))) - 1]

    return [cut(" ".join(chance.choices(sentences, k=tokens // 4))) for _ in range(count)]


def _gave_stock_phrases(file: Path) -> bool:
    """Those of speculative decoding were chosen on COCO's landscape photos, of both halves."""
    with Image.open(file) as image:
        return file.name.startswith("coco_") and image.width == 640 and 400 <= image.height <= 480

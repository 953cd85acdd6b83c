"""What the engines are given: one set of pictures to tune on, and another to report on."""

import json
import random
from bisect import bisect
from pathlib import Path

from scoring.tasks import CAPTION, HALVES, halves, read_tasks

from desktop_vlm.decoding.vocabulary import Vocabulary


def tuning(data: Path) -> list[Path]:
    half_of = halves(read_tasks(data))
    return [file for file, half in half_of.items() if half == HALVES[0] and file.name.startswith("coco_")]


def unseen(data: Path) -> list[Path]:
    """The held-out halves. Photos come first, then charts and receipts."""
    held_out = [file for file, half in halves(read_tasks(data)).items() if half == HALVES[1]]
    rated = (data / "quality" / "scores.jsonl").read_text(encoding="utf-8-sig").splitlines()
    held_out += sorted((data / "quality" / json.loads(line)["image"]).resolve() for line in rated)[1::2]
    random.Random(0).shuffle(held_out)
    return sorted(held_out, key=lambda file: file.name.startswith(("chart_", "receipt_")))


def prompts(data: Path, weights: Path, tokens: int, count: int) -> list[str]:
    """People's captions, in another order each time, so that no prompt starts as an earlier one did."""
    vocabulary, chance = Vocabulary(weights / "tokenizer.json", ()), random.Random(0)
    sentences = [label.strip() for task in read_tasks(data) if task.kind == CAPTION for label in task.labels]

    def cut(text: str) -> str:
        return text[: bisect(range(len(text)), tokens, key=lambda end: len(vocabulary.encode(text[:end]))) - 1]

    return [cut(" ".join(chance.choices(sentences, k=tokens // 4))) for _ in range(count)]

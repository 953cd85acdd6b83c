"""The questions and captions to ask for, their two halves, and the order to ask in."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CAPTION = "caption"
HALVES = ("tuning", "held-out")
# The labels are a word or two and are matched exactly, so the model must be asked for no more.
WORDING, ANSWER_TOKENS = "{}\nGive a very brief answer.", 32
# Asked that way about a chart, it often recites the article that the chart might have come from.
WORDINGS = {"chart": "Answer with as few words as possible: one number, one name, or Yes or No.\nQuestion: {}\nAnswer:"}
CAPTION_PROMPT, CAPTION_TOKENS = "Describe this image in one sentence.", 64


@dataclass(frozen=True)
class Task:
    id: str
    kind: str
    picture: Path
    prompt: str
    max_tokens: int
    labels: tuple[str, ...]


def read_tasks(data: Path, caption_prompt: str = CAPTION_PROMPT) -> list[Task]:
    tasks = [
        Task(row["id"], row["kind"], picture, _worded(row), ANSWER_TOKENS, tuple(row["answers"]))
        for picture, row in _rows(data / "questions" / "questions.jsonl")
    ]
    return tasks + [
        Task(f"{CAPTION}-{picture.stem}", CAPTION, picture, caption_prompt, CAPTION_TOKENS, tuple(row["captions"]))
        for picture, row in _rows(data / "captions" / "captions.jsonl")
    ]


def halves(tasks: Iterable[Task]) -> dict[Path, str]:
    """Even places in sorted order are for tuning, odd ones are held out. A picture's questions stay together."""
    pictures = sorted({task.picture for task in tasks}, key=lambda picture: picture.name)
    return {picture: HALVES[place % 2] for place, picture in enumerate(pictures)}


def by_picture(tasks: list[Task]) -> dict[Path, list[Task]]:
    """Ordered so that a run stopped early has its share of every kind in both halves."""
    asked = defaultdict(list)
    for task in tasks:
        asked[task.picture].append(task)
    groups = defaultdict(list)
    for picture, half in halves(tasks).items():
        groups[half, asked[picture][0].kind].append(picture)
    turns = sorted(
        (place / len(pictures), kind == CAPTION, kind, half, picture)
        for (half, kind), pictures in groups.items()
        for place, picture in enumerate(_scattered(pictures))
    )
    return {turn[-1]: asked[turn[-1]] for turn in turns}


def _worded(row: dict[str, Any]) -> str:
    return WORDINGS.get(row["kind"], WORDING).format(row["question"])


def _scattered(pictures: list[Path]) -> list[Path]:
    """Names sort by source, and a kind may have several. Steps of the golden ratio sample a list evenly."""
    return [pictures[place] for place in sorted(range(len(pictures)), key=lambda place: place * 0.618034 % 1)]


def _rows(file: Path) -> list[tuple[Path, dict[str, Any]]]:
    if not file.is_file():
        sys.exit(f"{file} is missing. Give --data the folder that holds questions/ and captions/.")
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    return [((file.parent / row["image"]).resolve(), row) for row in rows]

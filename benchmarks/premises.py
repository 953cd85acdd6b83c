"""Checked answers at default settings: false premises, counts, and whether doubts fall on the wrong answers.

An interrupted run goes on where it stopped.
"""

import argparse
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import setup
from scoring.metrics import METRICS, relaxed_accuracy, vqa_words
from scoring.tasks import ANSWER_TOKENS, CAPTION, HALVES, WORDING, halves, read_tasks

import desktop_vlm

PARTS = ("premises", "counts", "brief", "bare")
_WORDINGS = (
    "What is the {} doing?",
    "What colour is the {}?",
    "Where is the {}?",
    "What is next to the {}?",
    "Is the {} big?",
    "Describe the {}.",
)
_LEAST_AREA = 0.01  # share of the picture. COCO labels many smaller things that a person would not ask about
_MOST_COUNTED = 5
_PLURALS = {"person": "people", "mouse": "mice", "knife": "knives", "sheep": "sheep", "skis": "pairs of skis"}


@dataclass(frozen=True)
class Trial:
    part: str
    kind: str
    picture: Path
    question: str
    labels: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.part} {self.picture.name} {self.question}"


def rows_of(file: Path) -> list[dict[str, Any]]:
    return [*map(json.loads, file.read_bytes().splitlines())]


def object_trials(data: Path) -> Iterator[Trial]:
    """From COCO's labels. A thing is absent if it is not labelled, and none of the picture's captions names it."""
    groups = {row["category"]: row["supercategory"] for row in rows_of(data / "objects" / "categories.jsonl")}
    captions = {Path(row["image"]).name: row["captions"] for row in rows_of(data / "captions" / "captions.jsonl")}
    for row in rows_of(data / "objects" / "objects.jsonl"):
        picture, labelled = (data / "objects" / row["image"]).resolve(), defaultdict(list)
        for each in row["objects"]:
            labelled[each["category"]].append(each)
        said, draw = " ".join(captions.get(picture.name, ())).lower(), random.Random(picture.name)
        large = [name for name, objects in labelled.items() if max(each["area"] for each in objects) >= _LEAST_AREA]
        absent = [name for name in groups if name not in labelled and name.split()[-1] not in said]
        alike = [name for name in absent if groups[name] in map(groups.get, labelled)]
        others = [name for name in absent if name not in alike]
        for kind, names, most in (("true", large, 3), ("false", others, 2), ("false, alike", alike, 1)):
            for name in draw.sample(names, min(most, len(names))):
                yield Trial("premises", kind, picture, draw.choice(_WORDINGS).format(name))
        for name in large:
            if len(objects := labelled[name]) <= _MOST_COUNTED and not any(each["crowd"] for each in objects):
                plural = _PLURALS.get(name) or re.sub(r"(?<=s)s$|(?<=[cs]h)s$", "es", f"{name}s")
                question = WORDING.format(f"How many {plural} are there?")
                yield Trial("counts", "photo", picture, question, (str(len(objects)),))


def question_trials(data: Path) -> Iterator[Trial]:
    typed = {row["id"]: row["question"] for row in rows_of(data / "questions" / "questions.jsonl")}
    for task in read_tasks(data):
        if task.kind != CAPTION:
            yield Trial("brief", task.kind, task.picture, task.prompt, task.labels)
            yield Trial("bare", task.kind, task.picture, typed[task.id], task.labels)


def is_right(trial: Trial, text: str) -> bool:
    """A bare question may get a sentence, which is right if it holds a label that the question does not."""
    if METRICS[trial.kind](text, trial.labels):
        return True
    if trial.part != "bare" or trial.kind == "presence":
        return False
    sentence = re.split(r"\.\s|\n", text)[0]
    figures = [each for each in re.findall(r"\d+(?:\.\d+)?%?", sentence.replace(",", "")) if each not in trial.question]
    if trial.kind == "chart" and figures and relaxed_accuracy(figures[0], trial.labels):
        return True
    words = f" {' '.join(vqa_words(sentence))} "
    return any(f" {' '.join(vqa_words(label))} " in words for label in trial.labels)


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.0%})" if flags else "none asked"


def report(results: list[tuple[Trial, dict[str, Any]]]) -> Iterator[str]:
    def those(part: str, kind: str = "") -> list[tuple[Trial, dict[str, Any]]]:
        return [(trial, got) for trial, got in results if trial.part == part and trial.kind.startswith(kind)]

    for title, kind in (("False", "false"), ("  of a labelled thing's group", "false, alike"), ("True", "true")):
        if asked := [got for _, got in those("premises", kind)]:
            denied = [got["text"].startswith("I see no ") for got in asked]
            yield f"{title}: denied {share(denied)}; only doubted {sum(got['questioned'] for got in asked)}"
    counts = {
        "Counts of COCO's things": those("counts"),
        "People's own counting questions": [
            (trial, got)
            for trial, got in those("brief", "photo")
            if trial.question.startswith("How many") and trial.labels[0] in map(str, range(_MOST_COUNTED + 1))
        ],
    }
    for title, pairs in counts.items():
        if pairs:
            yield f"{title}, up to five: right {share([is_right(trial, got['text']) for trial, got in pairs])}"
    for part, kind in (("counts", ""), *((part, kind) for part in PARTS[2:] for kind in ("", *METRICS))):
        if marks := [(is_right(trial, got["text"]), got["doubtful"]) for trial, got in those(part, kind)]:
            unflagged = share([not (right or doubted) for right, doubted in marks])
            wasted = share([doubted for right, doubted in marks if right])
            yield f"{f'  {kind}' if kind else part:10} wrong with no doubt {unflagged}; right and doubted {wasted}"


def ask(model: desktop_vlm.Model, trial: Trial) -> dict[str, Any]:
    tokens = 1 if trial.part == "premises" else ANSWER_TOKENS  # whether it is denied is settled before the first
    answer = model.generate([desktop_vlm.Message("user", trial.question, [trial.picture])], max_tokens=tokens).answer()
    is_questioned = any("could not make out" in doubt for doubt in answer.doubts)
    return {"text": answer.text, "doubtful": answer.is_doubtful, "questioned": is_questioned, "doubts": answer.doubts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    setup.add_options(parser)
    parser.add_argument("--half", choices=HALVES, default=HALVES[1])
    parser.add_argument("--part", action="append", choices=PARTS, help="only this part (repeatable)")
    parser.add_argument("--kind", action="append", choices=list(METRICS), help="of question (repeatable)")
    parser.add_argument("--show", action="store_true", help="print each answer")
    options = parser.parse_args()
    half_of, left_out = halves(read_tasks(options.data)), METRICS.keys() - (options.kind or METRICS)
    trials = [
        trial
        for trial in (*object_trials(options.data), *question_trials(options.data))
        if half_of[trial.picture] == options.half and trial.part in (options.part or PARTS)
        if trial.part not in PARTS[2:] or trial.kind not in left_out
    ]
    trials.sort(key=lambda trial: trial.picture.name)  # so that each picture is read once
    kept = setup.read_json(file := setup.CACHE / f"premises-{options.half}.json", {})
    with desktop_vlm.load(setup.MODEL, device="cpu") as model:
        for trial in trials:
            if trial.key not in kept:
                kept[trial.key] = ask(model, trial)
                setup.write_json(file, kept)
            if options.show:
                got = kept[trial.key]
                print(repr(trial.key), trial.kind, trial.labels, repr(got["text"]), *got["doubts"], flush=True)
    print(f"{options.half} half", *report([(trial, kept[trial.key]) for trial in trials]), sep="\n")
    file.unlink(missing_ok=True)


if __name__ == "__main__":
    main()

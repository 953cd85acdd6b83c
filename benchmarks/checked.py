"""Answers that are checked against the print, beside the language model's own: how right, how honest and how soon."""

import argparse
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import setup
from PIL import Image, ImageChops
from scoring.metrics import METRICS
from scoring.tasks import HALVES, Task, by_picture, halves, read_tasks

import desktop_vlm

_KINDS = {"text": "receipts", "chart": "charts"}
_ROW = "{:34}{:>12}{:>12}"


@dataclass(frozen=True)
class Result:
    task: Task
    answer: desktop_vlm.Answer
    seconds: float

    @property
    def is_right(self) -> bool:
        return bool(METRICS[self.task.kind](self.answer.text, self.task.labels))


def unseen(path: Path, run: int) -> Image.Image:
    """One pixel differs for each run, so that no cache serves it."""
    image = desktop_vlm.open_image(path)
    image.paste(ImageChops.invert(image.crop(spot := (run, 0, run + 1, 1))), spot)
    return image


def ask(model: desktop_vlm.Model, task: Task, image: Image.Image, is_checked: bool) -> Result:
    start = time.perf_counter()
    message = desktop_vlm.Message("user", task.prompt, [image])
    answer = model.generate([message], max_tokens=task.max_tokens, checked=is_checked).answer()
    return Result(task, answer, time.perf_counter() - start)


def share(part: list[Result], whole: list[Result]) -> str:
    return f"{len(part)} of {len(whole)}"


def rows(results: list[Result]) -> dict[str, str]:
    table = {}
    groups = {name: [each for each in results if each.task.kind == kind] for kind, name in _KINDS.items()}
    for name, asked in (groups | {"both": [each for group in groups.values() for each in group]}).items():
        right = [each for each in asked if each.is_right]
        table[f"{name}: right"] = share(right, asked)
        unflagged = [each for each in asked if not each.is_right and not each.answer.is_doubtful]
        table[f"{name}: wrong, with no doubt"] = share(unflagged, asked)
        table[f"{name}: right, and doubted"] = share([each for each in right if each.answer.is_doubtful], right)
    photos = [each for each in results if each.task.kind not in _KINDS]
    return table | {"photos: right": share([each for each in photos if each.is_right], photos)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    setup.add_options(parser)
    parser.add_argument("--half", choices=HALVES, default=HALVES[1])
    parser.add_argument("--kind", action="append", choices=list(METRICS), help="only this kind (repeatable)")
    parser.add_argument("--show", action="store_true", help="print each checked answer")
    options = parser.parse_args()
    everything = read_tasks(options.data)
    half_of, results = halves(everything), defaultdict[bool, list[Result]](list)
    with desktop_vlm.load(setup.MODEL, device="cpu", cache=False) as model:
        warm = next(task for task in everything if task.kind == "text" and half_of[task.picture] == options.half)
        ask(model, warm, unseen(warm.picture, 0), True)
        for place, (picture, tasks) in enumerate(by_picture(everything).items()):
            asked = [
                task for task in tasks if task.kind in (options.kind or METRICS) and half_of[picture] == options.half
            ]
            for number, task in enumerate(asked[: None if asked and asked[0].kind in _KINDS else 1]):
                for is_checked in (True, False)[:: 1 if (place + number) % 2 else -1]:
                    # A chart's second question is not timed, so it may use what was made for the first.
                    run = 1 + is_checked + 2 * number * (task.kind == "text")
                    results[is_checked].append(ask(model, task, unseen(picture, run), is_checked))
                if options.show:
                    last = results[True][-1]
                    print(task.id, last.is_right, repr(last.answer.text), task.labels, *last.answer.doubts, flush=True)
    print(_ROW.format(f"{options.half} half", "checked", "unchecked"))
    for (name, checked), unchecked in zip(rows(results[True]).items(), rows(results[False]).values(), strict=True):
        print(_ROW.format(name, checked, unchecked))
    pairs = list(zip(results[True], results[False], strict=True))
    ratios = {
        "A whole answer about a receipt": [new.seconds / old.seconds for new, old in pairs if new.task.kind == "text"],
        "The first token about a photo": [
            new.answer.first_token_s / old.answer.first_token_s for new, old in pairs if new.task.kind not in _KINDS
        ],
    }
    for name, each in ratios.items():
        if each:
            print(f"{name} takes {median(each):.2f} of the unchecked time ({min(each):.2f} to {max(each):.2f}).")


if __name__ == "__main__":
    main()

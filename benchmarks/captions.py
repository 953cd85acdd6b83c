"""Captions with their checks, beside the language model's own: how often they name what is not there, and how fast.

python benchmarks/captions.py accuracy [--labels model] [--style detailed] [--half tuning] [--show]
python benchmarks/captions.py speed [--style short]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import setup
from PIL import ImageOps
from scoring.chair import Judge, Named
from scoring.tasks import CAPTION, HALVES, halves, read_tasks

import desktop_vlm
from desktop_vlm.api.batch import generate_many
from desktop_vlm.api.request import Messages, Options
from desktop_vlm.cancel import Cancel
from desktop_vlm.folders.request import Question
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER
from desktop_vlm.pictures.loader import read_picture

_TIMED_PICTURES = {"alt": 20, "short": 20, "detailed": 8}
_VERSIONS = (("plain", False, 1.0), ("mirrored", True, 1.0), ("smaller", False, 0.8), ("both", True, 0.8))
_ROW = "{:58}{:>12}{:>12}{:>12}"


@dataclass
class Photo:
    """As a folder job asks about it."""

    path: Path
    question: Question
    batch_size: int = 1

    def read(self) -> list[tuple[Messages, Options]]:
        return [([self.question.about(read_picture(self.path))], Options(self.question.sampling))]

    def is_current(self) -> bool:
        return True


@dataclass(frozen=True)
class Caption:
    path: Path
    text: str
    marks: Sequence[tuple[int, int]] = ()
    is_doubted: bool = False
    is_rewritten: bool = False

    def unflagged(self, absent: Sequence[Named]) -> set[str]:
        """A doubt about something else does not count: a word for the thing itself has to be marked."""
        marked = {each.category for each in absent if any(a < each.end and each.start < b for a, b in self.marks)}
        return {each.category for each in absent} - marked


def accuracy(pictures: list[Path], options: argparse.Namespace) -> None:
    judge, question = Judge(options.data), Question.of_style(style := options.style or "detailed")
    alone, asked, filed = list[Caption](), list[Caption](), list[Caption]()
    with desktop_vlm.load(setup.MODEL, device="cpu") as model:
        for photo, generations in generate_many(lambda: model, (Photo(each, question) for each in pictures), Cancel()):
            assert not isinstance(generations, desktop_vlm.Error)
            first, final = generations[0].answer(), generations[0].revised()
            alone.append(Caption(photo.path, generations[0].output.text))
            asked.append(Caption(photo.path, first.text, first.doubtful_spans, first.is_doubtful))
            filed.append(Caption(photo.path, final.text, final.doubtful_spans, final.is_doubtful, final != first))
            if options.show:
                absent = {each.category for each in judge.absent(photo.path, first.text)}
                left = filed[-1].unflagged(judge.absent(photo.path, final.text))
                unmarked = asked[-1].unflagged(judge.absent(photo.path, first.text))
                print(photo.path.parent.name, photo.path.name, f"unmarked: {unmarked or ''}", end=" ")
                print(f"absent: {absent or ''}", f"left: {left or ''}", *first.doubts, flush=True)
                print(repr(first.text), flush=True)
    columns = alone, asked, filed
    print(_ROW.format(f"{style}, {options.half} half", "unchecked", "asked", "folder job"))
    for name, find in (
        ("Claim a thing that is surely absent, unflagged", judge.surely_absent),
        ("Claim a thing that has no label, unflagged", judge.absent),
        ("Have any word for a thing with no label, unflagged", judge.absent_words),
    ):
        counts = [sum(bool(each.unflagged(find(each.path, each.text))) for each in column) for column in columns]
        print(_ROW.format(name, *(f"{count} of {len(pictures)}" for count in counts)))
    true = [place for place, each in enumerate(alone) if not judge.absent(each.path, each.text)]
    for name, counts in (
        ("Of those whose COCO things are all there: doubted", [sum(c[i].is_doubted for i in true) for c in columns]),
        ("  written again", [sum(c[i].is_rewritten for i in true) for c in columns]),
    ):
        print(_ROW.format(name, "", *(f"{count} of {len(true)}" for count in counts[1:])))
    there = [(each, judge.present_claims(each.path, each.text)) for each in asked]
    named = sum(len({one.category for one in claims}) for _, claims in there)
    wronged = named - sum(len(each.unflagged(claims)) for each, claims in there)
    print(_ROW.format("COCO things that are there, and marked", "", f"{wronged} of {named}", ""))
    print(_ROW.format("Words a caption", *(sum(len(each.text.split()) for each in c) // len(c) for c in columns)))


def versions(pictures: Sequence[Path], folder: Path, kinds: Sequence[tuple[str, bool, float]]) -> list[Path]:
    """Each mirrored or not, and smaller or not. The labels still hold, and the model writes another caption.

    Twenty captions could not tell one in fifty from one in ten.
    """
    made = []
    for name, is_mirrored, scale in kinds:
        (folder / name).mkdir()
        for picture in pictures:
            if scale == 1 and not is_mirrored:
                made.append(picture)
                continue
            image = ImageOps.scale(desktop_vlm.open_image(picture), scale)
            (ImageOps.mirror(image) if is_mirrored else image).save(path := folder / name / picture.name, quality=95)
            made.append(path)
    return made


def speed(pictures: list[Path], styles: Sequence[str]) -> None:
    """Whole commands, with loading, and with no cache of pictures. A first, on two photos, builds the graphs."""

    def seconds(chosen: Sequence[Path], style: str, *flags: str) -> tuple[float, float]:
        """By the clock, and of the processor. Windows does not tell the second."""
        with tempfile.TemporaryDirectory() as folder:
            for picture in chosen:
                shutil.copy(picture, folder)
            command = [sys.executable, "-m", "desktop_vlm", "caption", folder, "--style", style, "--device", "cpu"]
            start, used = time.perf_counter(), _children_s()
            subprocess.run([*command, "--no-cache", "--json", *flags], check=True, stdout=subprocess.DEVNULL)
            return time.perf_counter() - start, _children_s() - used

    seconds(pictures[:2], "detailed", "--max-tokens", "96")
    for style in styles:
        chosen = pictures[: _TIMED_PICTURES[style]]
        (checked, checked_cpu), (unchecked, cpu) = seconds(chosen, style), seconds(chosen, style, "--unchecked")
        print(
            f"{style}, {len(chosen)} photos: {60 * len(chosen) / checked:.1f} captions a minute with checks, "
            f"{60 * len(chosen) / unchecked:.1f} without: {unchecked / checked:.2f} of the speed. "
            f"CPU-seconds: {checked_cpu:.0f} and {cpu:.0f}",
            flush=True,
        )


def _children_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=("accuracy", "speed"))
    setup.add_options(parser)
    parser.add_argument("--half", choices=HALVES, default=HALVES[1])
    parser.add_argument(
        "--style", choices=("alt", "short", "detailed"), help="default: detailed, and for speed short too"
    )
    parser.add_argument(
        "--labels",
        choices=("coco", "model"),
        default="coco",
        help="20 photos in four versions, or 79 model-labelled ones in two",
    )
    parser.add_argument("--show", action="store_true", help="print each caption, and what was found of it")
    options = parser.parse_args()
    tasks = read_tasks(options.data)
    half_of = halves(tasks)
    pictures = [task.picture for task in tasks if task.kind == CAPTION and half_of[task.picture] == options.half]
    if options.labels == "model":  # those that only have ratings are halved as the others are
        labelled = Judge(options.data).model_labelled
        rated = [each for each in labelled if each not in half_of]
        half_of |= {picture: HALVES[place % 2] for place, picture in enumerate(rated)}
        pictures = [each for each in labelled if half_of[each] == options.half]
    for name in (DETECTOR, EMBEDDER):
        store.get(name, Cancel())
    if options.part == "accuracy":
        with tempfile.TemporaryDirectory() as folder:
            kinds = _VERSIONS if options.labels == "coco" else _VERSIONS[2:]
            accuracy(versions(pictures, Path(folder), kinds), options)
    else:
        speed(pictures, [options.style] if options.style else ["short", "detailed"])


if __name__ == "__main__":
    main()

"""How well `rank` agrees with people, whether spoilt copies rank below their originals, and how right the advice is."""

import argparse
import json
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageOps
from scoring.damage import MILD, STRONG, on_a_table, saved
from scoring.tasks import HALVES

from desktop_vlm import open_image
from desktop_vlm.cancel import Cancel
from desktop_vlm.folders.ranking import Ranker
from desktop_vlm.pipelines.ranking.advice import Advice, advice
from desktop_vlm.pipelines.ranking.masks import SIDES, Side
from desktop_vlm.progress import unreported

_ROOT = Path(__file__).resolve().parents[1]
_CUTS: list[tuple[Side, ...]] = [(), *((side,) for side in SIDES), ("left", "top"), ("right", "bottom")]
_ROW = "{:44}{:>16}{:>16}"


def spearman(ones: Iterable[float], others: Iterable[float]) -> str:
    def ranks(values: Iterable[float]) -> np.ndarray:
        _, places, counts = np.unique(list(values), return_inverse=True, return_counts=True)
        return np.asarray((counts.cumsum() - (counts - 1) / 2)[places])

    return f"{np.corrcoef(ranks(ones), ranks(others))[0, 1]:.3f}"


def count(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)} {sum(outcomes) / len(outcomes):4.0%}"


def scores(ranker: Ranker, paths: Sequence[Path]) -> list[float]:
    found = {each.image: each.score for each in ranker.rank(paths, Cancel())}
    return [found[path] for path in paths]


def agreement(shipped: Ranker, learnt: Ranker, ratings: Mapping[Path, float], tested: Sequence[Path]) -> None:
    people = [ratings[path] for path in tested]
    left_out = []
    for path in tested:
        others = {other: rating for other, rating in ratings.items() if other != path}
        left_out += scores(shipped.learn(others, Cancel(), is_stars=False), [path])
    print(f"Spearman with people's ratings of {len(tested)} photos")
    print(_ROW.format("  as shipped", spearman(scores(shipped, tested), people), ""))
    print(_ROW.format("  after learning from the tuning half", spearman(scores(learnt, tested), people), ""))
    print(_ROW.format(f"  after learning from the other {len(ratings) - 1}", spearman(left_out, people), ""))


def spoilt_copies(rankers: Sequence[Ranker], photos: Sequence[Path], folder: Path) -> None:
    print(_ROW.format("A copy ranks below its original", "as shipped", "after learning"))
    originals = [np.array(scores(ranker, photos)) for ranker in rankers]
    for title, group in (("mild", MILD), ("strong", STRONG)):
        totals: list[list[bool]] = [[] for _ in rankers]
        for name, damage in (each for kind in group.values() for each in kind.items()):
            copies = [folder / f"{name} {photo.stem}.jpg" for photo in photos]
            for photo, copy in zip(photos, copies, strict=True):
                damage(open_image(photo)).save(copy, quality=90)
            below = [list(scores(ranker, copies) < own) for ranker, own in zip(rankers, originals, strict=True)]
            totals = [total + each for total, each in zip(totals, below, strict=True)]
            print(_ROW.format(f"  {name}", *map(count, below)))
        print(_ROW.format(f"  all {title}", *map(count, totals)))


def camera_advice(photos: Sequence[Path], pages: Sequence[Path], graphics: Sequence[Path]) -> None:
    seconds = []

    def timed(image: Image.Image) -> tuple[Advice, ...]:
        start, found = time.perf_counter(), advice(image)
        seconds.append(time.perf_counter() - start)
        return found

    def row(title: str, outcomes: Iterable[bool]) -> None:
        print(_ROW.format(f"  {title}", count(list(outcomes)), ""))

    print("Advice, from the pixels alone: hits")
    images = [open_image(path) for path in photos]
    for code, kind in STRONG.items():
        for name, damage in kind.items():
            row(f"{code}: {name}", (code in [each.code for each in timed(saved(damage(image)))] for image in images))
    sheets = [ImageOps.contain(open_image(path), (1100, 1100)) for path in pages]
    trials = enumerate((sheet, cut) for sheet in sheets for cut in _CUTS)
    said = [(cut, timed(on_a_table(sheet, cut, seed))) for seed, (sheet, cut) in trials]
    row("a page cut off, and just those sides", (found == (Advice("cut-off", cut),) for cut, found in said if cut))
    print("False alarms")
    row("whole pages on tables", (bool(found) for cut, found in said if not cut))
    row("photos", (bool(timed(image)) for image in images))
    row("scans", (bool(timed(open_image(path))) for path in pages))
    drawn = [open_image(path) for path in graphics]
    row("charts and screenshots", (bool(timed(image)) for image in drawn))
    row("the same, inverted as a dark theme", (bool(timed(ImageOps.invert(image))) for image in drawn))
    print(f"Median time of the advice: {1000 * np.median(seconds):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=_ROOT.parent / "shared" / "data")
    parser.add_argument("--half", choices=HALVES, default=HALVES[1])
    parser.add_argument("--only", choices=("ranking", "advice"))
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    data, half = options.data, slice(HALVES.index(options.half), None, 2)
    rows = map(json.loads, (data / "quality" / "scores.jsonl").read_bytes().splitlines())
    ratings = dict(sorted((data / "quality" / row["image"], row["score"]) for row in rows))
    rated, others = list(ratings)[half], sorted((data / "questions" / "images").iterdir())[half]
    coco, receipts, charts = (
        [each for each in others if each.name.startswith(kind)] for kind in ("coco", "rec", "chart")
    )
    if options.only != "advice":
        tuning = dict(list(ratings.items())[::2])
        shipped = Ranker.get(options.device, False, unreported, Cancel())
        learnt = shipped.learn(tuning, Cancel(), is_stars=False)
        agreement(shipped, learnt, tuning if options.half == HALVES[0] else ratings, rated)
        with TemporaryDirectory() as folder:
            spoilt_copies([shipped, learnt], rated + coco, Path(folder))
    if options.only != "ranking":
        forms = sorted((data / "documents" / "images").iterdir())[half]
        camera_advice(rated + coco, forms + receipts, charts + sorted((_ROOT / "docs").glob("*.png")))


if __name__ == "__main__":
    main()

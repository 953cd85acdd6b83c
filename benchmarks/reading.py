"""How well and how fast the text reader reads, against RapidOCR on the same networks and cores.

python benchmarks/reading.py [--half tuning] [--pages 500]
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import setup
from common import Peak, ratio
from PIL import Image
from scoring.tasks import HALVES, halves, read_tasks

from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.page import Print
from desktop_vlm.pictures.loader import read_picture
from desktop_vlm.pipelines.reader import Reader
from desktop_vlm.progress import unreported
from desktop_vlm.wording import size
from desktop_vlm.worker.specialists import PROCESS

PEER_PACKAGES = ("rapidocr==3.10.0", "onnxruntime")
# Reads a path from each line of its input, and answers with a line of JSON.
PEER = """
import json, sys
from rapidocr import RapidOCR
threads = {"EngineConfig.onnxruntime.intra_op_num_threads": int(sys.argv[1])}
ocr = RapidOCR(params={"Global.log_level": "critical", **threads})
for line in sys.stdin:
    print(json.dumps(" ".join(ocr(json.loads(line)).txts or ())), flush=True)
"""
# The labels are careless of spaces around punctuation, so words are also counted without it.
WORDS: dict[str, Callable[[str], list[str]]] = {"by spaces": str.split, "alphanumeric": re.compile(r"\w+").findall}

Case = tuple[Path, str]  # a picture and its words
Read = Callable[[Path], str]


def word_f1(found: Sequence[str], right: Sequence[str]) -> float:
    return 2 * (Counter(found) & Counter(right)).total() / max(1, len(found) + len(right))


def turned(image: Image.Image, place: int) -> Image.Image:
    return image.rotate(90 * (1 + place % 3), expand=True)


def skewed(image: Image.Image, place: int) -> Image.Image:
    return image.rotate((4, -8, 15, -25)[place % 4], Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def angled(image: Image.Image, place: int) -> Image.Image:
    """As photographed on a table: narrower at the far edge, askew, and dimmer towards one side."""
    chance, square = random.Random(place), np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    near = np.array([[0.2, 0.12], [0.8, 0.12], [0.94, 0.9], [0.06, 0.9]])
    frame = (image.width * 5 // 4, image.height * 5 // 4)
    seen = (near + np.array([chance.uniform(-0.05, 0.05) for _ in range(8)]).reshape(4, 2)) * frame
    rows = []
    for (x, y), (u, v) in zip(seen, square * image.size, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    terms = np.linalg.solve(rows, (square * image.size).ravel()).tolist()
    photo = image.transform(frame, Image.Transform.PERSPECTIVE, terms, Image.Resampling.BICUBIC, fillcolor="#6b4f36")
    return Image.fromarray((np.asarray(photo) * np.linspace(0.95, 0.65, frame[0])[:, None]).astype(np.uint8))


def labelled(folder: Path) -> list[Case]:
    rows = map(json.loads, (folder / "words.jsonl").read_bytes().splitlines())
    return sorted(((folder / row["image"]).resolve(), " ".join(row["lines"])) for row in rows)


def make_cases(data: Path, half: str, folder: Path) -> dict[str, list[Case]]:
    half_of = halves(read_tasks(data))
    receipts = [case for case in labelled(data / "questions") if half_of[case[0]] == half]
    cases = {"receipts": receipts, "forms": labelled(data / "documents")[HALVES.index(half) :: 2]}
    for change in (turned, skewed, angled):
        changed = cases[f"{change.__name__} receipts"] = []
        for place, (file, words) in enumerate(receipts):
            changed.append((folder / f"{change.__name__}-{file.stem}.jpg", words))
            change(read_picture(file).image, place).save(changed[-1][0], quality=95)
    return cases


@contextmanager
def rapidocr(python: Path | None) -> Iterator[Read]:
    if not python:
        folder = setup.CACHE / "rapidocr"
        python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        if not (stamp := folder / "installed").exists():
            setup.run(sys.executable, "-m", "venv", folder)
            setup.run(python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES)
            stamp.touch()
    command = [str(python), "-c", PEER, str(system.cores())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def read(file: Path) -> str:
            assert process.stdin and process.stdout
            print(json.dumps(str(file)), file=process.stdin, flush=True)
            return str(json.loads(process.stdout.readline() or sys.exit("RapidOCR ended: see its message above.")))

        yield read


class Ours:
    """From the file to the text, as RapidOCR is timed."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.first_lines_s: list[float] = []

    def __call__(self, file: Path) -> str:
        start, shown = time.perf_counter(), []

        def note(so_far: Print) -> None:
            if so_far.lines:
                shown.append(time.perf_counter())

        found = self._reader.read(read_picture(file), Cancel(), note)
        self.first_lines_s.append(min(shown, default=time.perf_counter()) - start)
        return " ".join(line.text for line in found.lines)


def compare(cases: dict[str, list[Case]], readers: dict[str, Read]) -> None:
    """They take turns on each page, which spreads a busy machine's noise evenly."""
    for read in readers.values():
        read(cases["receipts"][0][0])
    print(f"{'':18}{'':10}{'s a page':>9}", *(f"{'F1, ' + name:>17}" for name in WORDS))
    for kind, pages in cases.items():
        texts: dict[str, list[str]] = {name: [] for name in readers}
        seconds: dict[str, list[float]] = {name: [] for name in readers}
        for file, _ in pages:
            for name, read in readers.items():
                time.sleep(0.1)  # the other's threads may still be spinning
                start = time.perf_counter()
                texts[name].append(read(file))
                seconds[name].append(time.perf_counter() - start)
        for name in readers:
            pairs = [(text.lower(), words.lower()) for text, (_, words) in zip(texts[name], pages, strict=True)]
            scores = [statistics.fmean(word_f1(*map(split, pair)) for pair in pairs) for split in WORDS.values()]
            print(f"{kind:18}{name:10}{statistics.fmean(seconds[name]):9.2f}", *(f"{each:17.3f}" for each in scores))
        if len(readers) > 1:
            print(f"{'':18}times as fast: {ratio(seconds['RapidOCR'], seconds['ours'])}", flush=True)


def memory(reader: Reader, files: Sequence[Path], pages: int) -> None:
    """No two pages have the same size, since a runtime keeps things for each shape that it meets."""
    peak, chance = Peak(), random.Random(0)
    peaks: list[int] = []
    for place in range(1, pages + 1):
        image = read_picture(files[place % len(files)]).image
        scale = chance.uniform(0.7, 2)
        reader.read(read_picture(image.resize((round(image.width * scale), round(image.height * scale)))), Cancel())
        if place * 5 // pages > len(peaks):
            peaks.append(peak.take())
    print(f"The child's peak memory in each fifth of {pages} pages:", ", ".join(map(size, peaks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=setup.HERE.parents[1] / "shared" / "data", help="holds questions/ and documents/")
    add("--half", choices=HALVES, default=HALVES[1])
    add("--device", default="auto")
    add("--pages", type=int, default=100, help="over which memory is watched")
    add("--peer-python", type=Path, metavar="PYTHON", help="one with RapidOCR (default: set one up)")
    add("--no-peer", action="store_true")
    options = parser.parse_args()
    reader = Reader.get("latin", options.device, False, unreported, Cancel())
    print(f"The {options.half} half, on {system.cores()} cores of {system.processor()}")
    with tempfile.TemporaryDirectory() as folder:
        cases, ours = make_cases(options.data, options.half, Path(folder)), Ours(reader)
        files = [file for file, _ in cases["receipts"] + cases["forms"]]
        ours(files[0])  # builds the graphs
        PROCESS.close()
        start = time.perf_counter()
        ours(files[0])
        print(f"A first receipt, with the child's start: {time.perf_counter() - start:.2f} s")
        if options.no_peer:
            compare(cases, {"ours": ours})
        else:
            with rapidocr(options.peer_python) as peer:
                compare(cases, {"ours": ours, "RapidOCR": peer})
        print(f"First lines of an upright page after {statistics.median(ours.first_lines_s[3:][: len(files)]):.2f} s")
    memory(reader, files, options.pages)


if __name__ == "__main__":
    main()

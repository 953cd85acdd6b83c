"""Ask about a long scanned PDF, and watch the memory of all the command's processes together."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import setup
from PIL import Image, ImageDraw, ImageFont

from desktop_vlm.wording import size

_WORDS = "tenant shall keep garden windows stairs roof clean repair notice month rent agent door heating water".split()  # noqa: SIM905
_PLANTED = "If the lift breaks down, ring the caretaker on 0113 496 0874."
_QUESTION = "Whom do I ring if the lift breaks down, and on what number?"


def scans(count: int, planted: int) -> Iterator[Image.Image]:
    """A4 at 200 dpi. No two are quite the same size, since a runtime keeps things for each shape that it meets."""
    chance, font = random.Random(0), ImageFont.load_default(30)
    for number in range(1, count + 1):
        page = Image.new("1", (1654 + chance.randrange(60), 2339 + chance.randrange(60)), 1)
        lines = [" ".join(chance.choices(_WORDS, k=chance.randrange(3, 12))) for _ in range(12)]
        for row, line in enumerate([*lines, *[_PLANTED] * (number == planted)]):
            ImageDraw.Draw(page).text((150, 200 + 140 * row), line, 0, font)
        yield page


def resident(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            total += each.memory_info().rss
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=500)
    count = parser.parse_args().pages
    with tempfile.TemporaryDirectory() as folder:
        pages, file = scans(count, planted := count * 4 // 5), Path(folder, "scan.pdf")
        next(pages).save(file, save_all=True, append_images=list(pages), resolution=200)
        command = [sys.executable, "-m", "desktop_vlm", "ask", str(file), _QUESTION, "--model", setup.MODEL]
        start, samples = time.perf_counter(), []
        with psutil.Popen([*command, "--no-cache", "--json"], stdout=subprocess.PIPE) as asking:
            while asking.poll() is None:
                samples.append(resident(asking))
                time.sleep(0.1)
            answer = json.loads(asking.stdout.read())
    print(f"{time.perf_counter() - start:.0f} s for {count} pages: {answer['answer']}")
    print(
        f"Its evidence is on pages {sorted({each['page'] for each in answer['evidence']})}, and should be on {planted}."
    )
    fifths = [max(samples[len(samples) * part // 5 : len(samples) * (part + 1) // 5]) for part in range(5)]
    print("Peak memory of all processes, in each fifth of the time:", ", ".join(map(size, fifths)))


if __name__ == "__main__":
    main()

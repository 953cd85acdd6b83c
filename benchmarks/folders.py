"""Time and memory of scanning, storing, searching, writing and undoing, for a folder and one ten times its size.

No model runs. Each size has a process of its own; memory is its peak so far, less what it began with.
"""

import argparse
import random
import statistics
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil

from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs, undoing, writing
from desktop_vlm.folders.changes import WriteOptions
from desktop_vlm.folders.request import YES_NO, JobRequest, Question
from desktop_vlm.folders.scan import find_pictures
from desktop_vlm.folders.tables import merging
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import Cell, View

WORDS = [f"{start}{end}" for start in ("red", "old", "wet", "big", "sea") for end in range(400)]


def measure(count: int, place: str | None, with_writes: bool) -> dict[str, tuple[float, float]]:
    """For each step, its median seconds and the peak megabytes so far, above those at the start."""
    results, chance, cancel, process = {}, random.Random(0), Cancel(), psutil.Process()
    base = peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while True:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)

    def step(name: str, work: Callable[[], object], times: int = 1) -> None:
        seconds = []
        for _ in range(times):
            start = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - start)
        results[name] = statistics.median(seconds), (peak - base) / 1e6

    def answer_all() -> None:
        with database.writing():
            for id in ids:
                answers.record(id, 0, Cell(" ".join(chance.choices(WORDS, k=15)), chance.random()))
                answers.record(id, 1, Cell(chance.choice(YES_NO), chance.random()))

    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory(dir=place) as top, Database(Path(top, "history.sqlite")) as database:
        (folder := Path(top, "photos")).mkdir()
        for number in range(count):  # neither scanning nor writing opens a file with a picture's extension
            (folder / f"IMG_{number:06}.jpg").touch()
        request = JobRequest((folder,), (Question.of_style("short"), Question.asked("Is there a cat?", YES_NO)))
        step("scan", lambda: deque(find_pictures([folder]), 0), 5)
        step("scan and store a job", lambda: jobs.create(database, request, cancel))
        job = jobs.get(database, 1)
        answers = job.results
        ids = answers.ids()
        step("store two answers each", answer_all)
        step("sort by doubt", lambda: answers.ids(View(sort="doubt")), 3)
        step("search", lambda: answers.ids(View("red1 sea")), 3)
        step("read a page of 100", lambda: answers.rows(chance.sample(ids, 100)), 50)
        step("commit one edit", lambda: answers.edit(chance.choice(ids), 0, "A heron."), 20)
        step("export CSV", lambda: merging.export(job, Path(top, "all.csv")))
        if with_writes:
            step(
                "write .txt and metadata", lambda: deque(writing.write(job, WriteOptions(("txt", "jsonl")), cancel), 0)
            )
            step("undo", lambda: undoing.undo(job, cancel))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=5000, help="in the smaller folder (default: %(default)s)")
    parser.add_argument(
        "--in", dest="place", metavar="FOLDER", help="on the disk to measure (default: a temporary one)"
    )
    parser.add_argument("--writes", action="store_true", help="write and undo too, which waits for the disk per file")
    options = parser.parse_args()
    sizes = options.pictures, 10 * options.pictures
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = (pool.submit(measure, size, options.place, options.writes).result() for size in sizes)
    print(f"{'':26}{sizes[0]:>10,}{sizes[1]:>12,}   ratio   peak memory")
    for name, (seconds, megabytes) in small.items():
        more_seconds, more_megabytes = large[name]
        times = f"{1000 * seconds:7.1f} ms {1000 * more_seconds:8.1f} ms {more_seconds / seconds:7.1f}"
        print(f"{name:26}{times}   {megabytes:.0f} and {more_megabytes:.0f} MB")


if __name__ == "__main__":
    main()

"""A folder job on a local Ray cluster, with one worker and with two in turn, each on one core.

The clock runs from the first picture's sending to the last answer's storing, so it leaves out starting Ray and loading
the model, which a long job does once. A lone worker has the second core for this process and for Ray's own.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import setup
from common import ratio
from peers.pictures import unseen

import desktop_vlm
from desktop_vlm.backends.system import cores, processor
from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs, running
from desktop_vlm.folders.parcels import Parcel, Reply
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.history.database import Database
from desktop_vlm.ray import connect
from desktop_vlm.ray.worker import Setup

TARGET = 1.8


def per_minute(pictures: Sequence[Path], workers: int, options: argparse.Namespace) -> float:
    from desktop_vlm.ray.pool import Pool  # Ray reads its settings when it is imported

    asked, times = (Question.of_style("short"),), []
    request = JobRequest(tuple(pictures), asked, detail="low", model=options.model, is_checked=options.checked)

    def timed(parcels: Iterable[Parcel]) -> Iterator[Parcel]:
        times.append(time.perf_counter())
        yield from parcels

    def send(parcels: Iterable[Parcel], count: int) -> Generator[Reply, None, None]:
        return Pool(Setup(request, "cpu"), 1, workers, print).answer(timed(parcels), count)

    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "history.sqlite")) as database:
        job = jobs.create(database, request, Cancel())
        for event in running.run(job, desktop_vlm.load, Cancel(), send=send):
            times += [time.perf_counter()] * isinstance(event, running.Step)
        if job.results.counts()["done"] != len(pictures):
            sys.exit(f"Not every picture was answered: {job.results.counts()}")
    return 60 * len(pictures) / (times[-1] - times[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    setup.add_options(parser)
    parser.add_argument("--model", default=setup.MODEL)
    parser.add_argument(
        "--pictures", type=int, choices=range(1, 51), default=16, metavar="1..50", help="for each worker, in a round"
    )
    parser.add_argument("--rounds", type=int, choices=range(2, 51), default=6, metavar="2..50")
    parser.add_argument("--checked", action="store_true", help="with the specialists that are installed")
    options = parser.parse_args()
    if cores() < 2:
        sys.exit("This needs two cores.")
    photos, rates = cycle(unseen(options.data)), {1: list[float](), 2: list[float]()}
    desktop_vlm.load(options.model, device="cpu").close()  # which builds its graphs
    with connect("local"):
        for turn in range(options.rounds):
            if turn % 2 == 0:  # in two rounds, a lone worker gets through the pictures that two get in each
                pictures = list(islice(photos, 2 * options.pictures))
            for workers in sorted(rates, reverse=bool(turn % 2)):
                rates[workers].append(
                    per_minute(pictures if workers == 2 else pictures[turn % 2 :: 2], workers, options)
                )
            print(f"  one worker: {rates[1][-1]:.1f} a minute; two: {rates[2][-1]:.1f}", flush=True)
    one, two = map(statistics.harmonic_mean, rates.values())  # which is all the pictures over all the time
    checked = "checked" if options.checked else "unchecked"
    print(f"{options.model} on {processor()}: short captions of unseen photos, one tile each, {checked}")
    print(f"One worker: {one:.1f} a minute. Two: {two:.1f} a minute. By rounds: {ratio(rates[2], rates[1])}")
    print(
        f"Two reach {two / one:.2f} times one; the target of {TARGET} is {'met' if two >= TARGET * one else 'MISSED'}."
    )
    hours = 1e6 / (two / 2) / 60
    print(f"At {two / 2:.1f} a minute on each core, a million pictures take {hours:,.0f} core-hours.")


if __name__ == "__main__":
    main()

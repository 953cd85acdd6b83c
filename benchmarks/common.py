"""What the benchmarks share. They use the models in the app's home, and download one that is missing."""

import argparse
import os
import statistics
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import psutil

from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.engine import Engine
from desktop_vlm.engine.messages import Load
from desktop_vlm.models import store
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.models.catalogue import DEFAULT_MODEL


class Peak:
    """The greatest resident memory of any child process, sampled every 10 ms."""

    def __init__(self) -> None:
        self._bytes = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def take(self) -> int:
        peak, self._bytes = self._bytes, 0
        return peak

    def _watch(self) -> None:
        while True:
            for child in psutil.Process().children():
                try:
                    self._bytes = max(self._bytes, child.memory_info().rss)
                except psutil.NoSuchProcess:
                    continue
            time.sleep(0.01)


def bundle_from_arguments(purpose: str | None) -> Bundle:
    if "hugetlb" not in os.environ.get("GLIBC_TUNABLES", ""):  # engines run here must have what the app's child has
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=system.tuned(os.environ)))
    parser = argparse.ArgumentParser(description=purpose)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    bundle = store.get(parser.parse_args().model, Cancel())
    print(f"{bundle.name} on {system.processor()}")
    return bundle


def open_engine(bundle: Bundle, device: str, precision: str) -> Engine:
    return Engine(Load(bundle, device, precision, cache=False), Cancel(), lambda _: None)


def interleave(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """Seconds for each call. Taking turns spreads a busy machine's noise evenly; a first round warms up."""
    seconds = defaultdict(list)
    for _ in range(rounds + 1):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    return {name: times[1:] for name, times in seconds.items()}


def ratio(ours: Sequence[float], peers: Sequence[float]) -> str:
    low, middle, high = statistics.quantiles([a / b for a, b in zip(ours, peers, strict=True)], n=4)
    return f"{middle:.2f} (quartiles {low:.2f} to {high:.2f})"

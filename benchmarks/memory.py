"""The first load, which builds the graphs, and a full-detail answer: time, and peak memory against the estimate."""

import os
import tempfile
import threading
import time

import numpy as np
import psutil
from common import bundle_from_arguments
from PIL import Image

import desktop_vlm
from desktop_vlm.graph.weights import Checkpoint
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.models.fit import Fit
from desktop_vlm.wording import size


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


def measure(bundle: Bundle, precision: str, peak: Peak) -> None:
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1536, 2048, 3), np.uint8))
    estimate = Fit.of(Checkpoint(bundle.weights).size(lambda _: True), precision).needed
    with tempfile.TemporaryDirectory() as home:
        os.environ["DESKTOP_VLM_HOME"] = home
        peak.take()
        start = time.perf_counter()
        with desktop_vlm.load(bundle.folder, device="cpu", precision=precision) as model:
            print(
                f"{precision}: built and loaded in {time.perf_counter() - start:.0f} s and {size(peak.take())}", end=""
            )
            model.chat(picture, detail="high").ask("What is this?", max_tokens=16)
            answering = peak.take()
    print(f"; answered in {size(answering)}, {answering / estimate:.2f} of the estimate", flush=True)


if __name__ == "__main__":
    model_files, watcher = bundle_from_arguments(__doc__), Peak()
    for each in ("int8", "int4", "f32"):
        measure(model_files, each, watcher)

"""The first load, which builds the graphs, and a full-detail answer: time, and peak memory against the estimate."""

import os
import tempfile
import time

import numpy as np
from common import Peak, bundle_from_arguments
from PIL import Image

import desktop_vlm
from desktop_vlm.graph.weights import Checkpoint
from desktop_vlm.models.bundle import Bundle
from desktop_vlm.models.fit import Fit
from desktop_vlm.wording import size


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
            model.chat(picture, detail="high", checked=False).ask("What is this?", max_tokens=16)
            answering = peak.take()
    print(f"; answered in {size(answering)}, {answering / estimate:.2f} of the estimate", flush=True)


if __name__ == "__main__":
    model_files, peak_memory = bundle_from_arguments(__doc__), Peak()
    for each in ("int8", "int4", "f32"):
        measure(model_files, each, peak_memory)

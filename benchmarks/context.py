"""A token at 2,000 tokens of context against one at 100, on each runtime. A cache that is copied would show here."""

import statistics
from functools import partial

import numpy as np
from common import bundle_from_arguments, interleave, open_engine, ratio

from desktop_vlm.cancel import Cancel
from desktop_vlm.models.bundle import Bundle

SHORT, LONG, ROUNDS, STEPS = 100, 2000, 12, 4


def measure(bundle: Bundle, device: str, precision: str) -> None:
    def steps(length: int) -> None:
        for _ in range(STEPS):
            engines[length].networks.decoder.extend(prompt[:, -1:], Cancel())

    engines = {length: open_engine(bundle, device, precision) for length in (SHORT, LONG)}
    prompt = np.stack([engines[LONG].networks.embed(token) for token in range(1000, 1000 + LONG)])[None]
    for length, engine in engines.items():
        # Begin so that the steps are centred on the length.
        for chunk in np.array_split(prompt[:, : length - ROUNDS * STEPS // 2], 8, axis=1):
            engine.networks.decoder.extend(chunk, Cancel())
    short, long = interleave({str(length): partial(steps, length) for length in engines}, ROUNDS).values()
    rates = " and ".join(f"{STEPS / statistics.median(times):.0f}" for times in (short, long))
    print(f"{device} {precision}: {rates} tokens/s; ratio {ratio(long, short)}", flush=True)


if __name__ == "__main__":
    model = bundle_from_arguments(__doc__)
    print("The target is a ratio of 2.2 at most.")
    for runtime in ("cpu", "openvino"):
        for each in ("int8", "int4", "f32"):
            measure(model, runtime, each)

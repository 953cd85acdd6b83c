"""One tile through the vision encoder: the quantised path against f32, and where the time of each goes."""

import json
import statistics
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from common import bundle_from_arguments, interleave, open_engine, ratio
from PIL import Image

from desktop_vlm.backends.devices import CPU
from desktop_vlm.backends.ort.providers import PROVIDERS
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.graphs import graph_folders
from desktop_vlm.families.family import Tile
from desktop_vlm.graph.builder import GRAPH_FILE
from desktop_vlm.graph.weights import Arrays

PROFILED_RUNS = 4


def profile(folder: Path, inputs: Arrays) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        options = ort.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, f"{scratch}/profile"
        session = ort.InferenceSession(folder / GRAPH_FILE, options, PROVIDERS["cpu"].configure(options))
        for _ in range(PROFILED_RUNS):
            session.run(None, inputs)
        events = json.loads(Path(session.end_profiling()).read_bytes())
    spent: Counter[str] = Counter()
    for event in events:
        if event["cat"] == "Node":
            spent[event["args"]["op_name"]] += event["dur"]
    return ", ".join(f"{name} {time / spent.total():.0%}" for name, time in spent.most_common(6))


def main() -> None:
    bundle = bundle_from_arguments(__doc__)
    engines = {precision: open_engine(bundle, CPU.name, precision) for precision in ("f32", "int8")}
    family, noise = engines["f32"].family, np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8)
    (tile,) = (piece for piece in family.split(Image.fromarray(noise), "low") if isinstance(piece, Tile))
    seconds = interleave({name: partial(each.encode, tile, Cancel()) for name, each in engines.items()}, 15)
    for name, times in seconds.items():
        shares = profile(graph_folders(bundle, CPU.precisions[name])[0], family.encoder_inputs(tile.pixels))
        print(f"{name}: {statistics.median(times):.2f} s a tile; {shares}")
    print(f"int8 / f32: {ratio(seconds['int8'], seconds['f32'])}; the target is 0.60 at most")


if __name__ == "__main__":
    main()

"""One tile through the vision encoder: the quantised path against f32, and where the time of each goes."""

import json
import statistics
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from common import bundle_from_arguments, interleave, ratio
from PIL import Image

from desktop_vlm import kernels
from desktop_vlm.backends.devices import CPU, cpu_precisions
from desktop_vlm.backends.ort.providers import PROVIDERS
from desktop_vlm.backends.ort.runtime import ort
from desktop_vlm.backends.ort.session import options_for
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine.graphs import ensure_graphs, graph_folder
from desktop_vlm.families.family import Tile
from desktop_vlm.families.registry import open_family
from desktop_vlm.graph.builder import GRAPH_FILE
from desktop_vlm.graph.target import Target
from desktop_vlm.graph.weights import Arrays
from desktop_vlm.progress import unreported

PROFILED_RUNS = 4


def profile(folder: Path, target: Target, inputs: Arrays) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        options = options_for(target)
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
    sites = {precision: CPU.precisions[precision][0] for precision in ("f32", "int8")}
    if kernels.are_chosen():
        sites["int8 without our operators"] = cpu_precisions(has_kernels=False)["int8"][0]
    family, noise = open_family(bundle.settings), np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8)
    (tile,) = (piece for piece in family.split(Image.fromarray(noise), "low") if isinstance(piece, Tile))
    inputs, folders, calls = family.encoder_inputs(tile.pixels), {}, {}
    for name, site in sites.items():
        ensure_graphs(bundle, family, {"encoder": site.target}, Cancel(), unreported)
        folders[name] = graph_folder(bundle, "encoder", site.target)
        calls[name] = partial(site.open_encoder(folders[name]).encode, inputs, Cancel())
    seconds = interleave(calls, 15)
    for name, times in seconds.items():
        shares = profile(folders[name], sites[name].target, inputs)
        print(f"{name}: {statistics.median(times):.2f} s a tile; {shares}")
    for name in list(sites)[1:]:
        print(f"{name} / f32: {ratio(seconds[name], seconds['f32'])}; the target is 0.60 at most")


if __name__ == "__main__":
    main()

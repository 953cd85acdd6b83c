"""A model of billions of parameters at its true shape, with random weights: built at int4, and asked a question.

Writes the weights, 4 to 9 GB, and their graphs to a temporary folder.
"""

import argparse
import json
import math
import os
import tempfile
import time
from pathlib import Path

import ml_dtypes
import numpy as np
from common import Peak
from PIL import Image
from published import CONFIGS, weights_of, write_settings

import desktop_vlm
from desktop_vlm.families.registry import open_family
from desktop_vlm.wording import size

TARGET_BYTES = 4e9


def write_weights(file: Path, shapes: dict[str, tuple[int, ...]]) -> None:
    """By hand, since safetensors' own writer wants them all in memory."""
    header, end = {}, 0
    for name, shape in shapes.items():
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [end, end := end + 2 * math.prod(shape)]}
    noise = (0.02 * np.random.default_rng(0).standard_normal(10_000_019)).astype(ml_dtypes.bfloat16).tobytes()
    with file.open("wb") as output:
        described = json.dumps(header).encode()
        described += b" " * (-len(described) % 8)
        output.write(len(described).to_bytes(8, "little") + described)
        for start in range(0, end, len(noise)):
            output.write(noise[: end - start])


def write_tokenizer(folder: Path) -> None:
    """A token for each letter, and the family's own."""
    family = open_family(folder)
    names = dict.fromkeys([*map(chr, range(128)), *(token.name for token in (*family.controls, *family.stops))])
    model = {"type": "BPE", "vocab": {name: index for index, name in enumerate(names)}, "merges": []}
    (folder / "tokenizer.json").write_text(json.dumps({"version": "1.0", "model": model}), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=CONFIGS, default="paligemma2-3b-224")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DESKTOP_VLM_HOME"] = scratch
        (folder := Path(scratch, "model")).mkdir()
        write_settings(folder, CONFIGS[options.shape])
        write_tokenizer(folder)
        write_weights(folder / "model.safetensors", shapes := weights_of(folder))
        print(f"{options.shape}: {sum(map(math.prod, shapes.values())) / 1e9:.2f} billion parameters", flush=True)
        peak, start = Peak(), time.perf_counter()
        with desktop_vlm.load(folder, device=options.device, precision="int4", cache=False) as model:
            print(
                f"built and loaded in {time.perf_counter() - start:.0f} s and {size(first := peak.take())}", flush=True
            )
            answer = model.chat(Image.effect_noise((640, 480), 60)).ask("Who?", max_tokens=16)
            print(f"first token in {answer.first_token_s:.1f} s, then {answer.tokens_per_s:.1f} a second")
            print(f"answered in {size(second := peak.take())}; {max(first, second) / TARGET_BYTES:.2f} of the target")
        for graph in sorted(Path(scratch).glob("cache/graphs/*/*/*/weights.bin")):
            print(f"{graph.parent.name}: {size(graph.stat().st_size)}")


if __name__ == "__main__":
    main()

"""Qwen3.5 at its true shape, on seeded weights, against llama.cpp: the same weights at 8 bits, and the same tokens.

Seeded weights repeat themselves, so speculation is off. Both are greedy. llama.cpp gets the best of its settings.
The weights and their conversions, 4 GB for the smaller model, are kept in the user's cache folder.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
import setup
from large import write_weights
from peers import llama_setup, results
from peers.engine import LLAMA, PROMPT, US, Reply, threads
from peers.llama import Server, Trial
from PIL import Image
from published import CONFIGS, weights_of

import desktop_vlm

# The app's `low` and `auto` details: a picture's size, its tokens, and how many pictures each engine gets.
_DETAILS = {"low": ((512, 512), 256, 3), "auto": ((1024, 768), 768, 1)}
_TOKENS = 40  # fewer than the app takes for a loop
_TARGETS = 2.5, 1.2
_PIXELS = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "patch_size": 16, "merge_size": 2}


@dataclass(frozen=True)
class Settings(Trial):
    folder: Path = Path()

    def options(self, one_tile: bool, slots: int = 1) -> list[str | Path]:
        return [
            *("--model", self.folder / "q8_0.gguf", "--mmproj", self.folder / f"mmproj-{self.projector}.gguf"),
            *("--flash-attn", self.flash_attention, "--threads", str(threads()), "--ctx-size", "1024"),
            *("--temp", "0", "--top-k", "1", "--fit", "off", "--offline", "--reasoning", "off"),
            *("--ctx-checkpoints", "0"),  # its snapshots of the recurrent state, which would only slow it here
        ]


def prepare(shape: str, python: Path) -> Path:
    """Every step is skipped once it is done."""
    folder = setup.CACHE / f"shape-{shape}"
    if not (model := folder / "model").exists():
        shutil.rmtree(draft := folder / "draft", ignore_errors=True)
        draft.mkdir(parents=True)
        config = {**CONFIGS[shape], "architectures": ["Qwen3_5ForConditionalGeneration"]}
        config["vision_config"] = {**config["vision_config"], "patch_size": 16, "spatial_merge_size": 2}
        config["text_config"] = {**config["text_config"], "rms_norm_eps": 1e-6}
        (draft / "config.json").write_text(json.dumps(config), encoding="utf-8")
        (draft / "preprocessor_config.json").write_text(json.dumps(_PIXELS), encoding="utf-8")
        setup.run(python, setup.HERE / "shape_tokenizer.py", llama_setup.SOURCE, draft)
        write_weights(draft / "model.safetensors", weights_of(draft))
        draft.replace(model)
    extras = setup.packages("converter", python, "sentencepiece")
    conversions = {"q8_0": ("--no-mtp", "--outtype", "q8_0")}
    conversions |= {f"mmproj-{kind}": ("--mmproj", "--outtype", kind) for kind in llama_setup.PROJECTORS}
    for name, options in conversions.items():
        if not (file := folder / f"{name}.gguf").exists():
            command = (llama_setup.SOURCE / "convert_hf_to_gguf.py", model, "--outfile", folder / "draft.gguf")
            setup.run(python, *command, *options, env={**os.environ, "PYTHONPATH": str(extras), "HF_HUB_OFFLINE": "1"})
            (folder / "draft.gguf").replace(file)
    return folder


def pictures(folder: Path, size: tuple[int, int]) -> Iterator[Path]:
    """Each is new, so that no cache can help."""
    for seed in count():
        blotches = np.random.default_rng(seed).integers(256, size=(12, 16, 3), dtype=np.uint8)
        Image.fromarray(blotches).resize(size).save(file := folder / f"{size[0]}-{seed}.jpg", quality=90)
        yield file


def timed(answer: Callable[[Path, int], Reply], picture: Path) -> tuple[int, float, float]:
    """The prompt's tokens, the seconds to the first token, and tokens a second after it."""
    reply = answer(picture, _TOKENS)
    if reply.new_tokens != _TOKENS:
        sys.exit(f"An answer ended after {reply.new_tokens} tokens, and so cannot be compared.")
    return reply.prompt_tokens, reply.seconds - (_TOKENS - 1) / reply.tokens_per_s, reply.tokens_per_s


def tune(folder: Path, picture: Path) -> Settings:
    """The settings that give a whole answer soonest."""
    seconds: dict[Settings, float] = {}

    def attempt(settings: Settings) -> None:
        with closing(Server(settings, one_tile=True)) as server:
            _, first, rate = timed(server.answer, picture)
        seconds[settings] = first + _TOKENS / rate
        print(
            f"llama.cpp, {settings.projector} projector, flash {settings.flash_attention}: {first:.2f} s, {rate:.1f}/s"
        )

    *others, last = llama_setup.PROJECTORS
    for flash in ("on", "off"):
        attempt(Settings(8, last, flash, folder=folder))
    for projector in others:
        attempt(replace(min(seconds, key=seconds.__getitem__), projector=projector))
    return min(seconds, key=seconds.__getitem__)


def compare(model: desktop_vlm.Model, folder: Path, scratch: Path, is_quick: bool) -> None:
    def ours(picture: Path, tokens: int) -> Reply:
        start = time.perf_counter()
        answer = model.chat(picture, checked=False).ask(PROMPT, max_tokens=tokens, temperature=0)
        return Reply(time.perf_counter() - start, answer.prompt_tokens, answer.new_tokens, answer.tokens_per_s)

    sources = {detail: pictures(scratch, size) for detail, (size, *_) in _DETAILS.items()}
    ours(next(sources["low"]), 2)
    settings = Settings(8, "q8_0", "on", folder=folder) if is_quick else tune(folder, next(sources["low"]))
    print("\n| Picture's tokens | First token: app, llama.cpp | Ratio | Tokens a second: app, llama.cpp | Ratio |")
    print("|---|---|---|---|---|")
    with closing(Server(settings, one_tile=True)) as server:
        for detail, (_, tokens, rounds) in list(_DETAILS.items())[: 1 if is_quick else None]:
            files = [next(sources[detail]) for _ in range(1 if is_quick else rounds)]
            runs = [(*timed(ours, file), *timed(server.answer, file)) for file in files]
            prompts, firsts, rates, their_prompts, their_firsts, their_rates = zip(*runs, strict=True)
            if prompts != their_prompts:
                sys.exit(f"The prompts differ: {prompts[0]} tokens, and {their_prompts[0]} for llama.cpp.")
            if detail == "low" and not is_quick and folder.name.endswith("0.8b"):  # for compare_peers.py's table
                results.keep({"qwen tile": {US: firsts, LLAMA: their_firsts}})
                results.keep({"qwen tokens": {US: rates, LLAMA: their_rates}})
            first, rate, their_first, their_rate = map(median, (firsts, rates, their_firsts, their_rates))
            print(f"| {tokens} | {first:.2f} s, {their_first:.2f} s | {their_first / first:.2f} ", end="")
            print(f"| {rate:.1f}, {their_rate:.1f} | {rate / their_rate:.2f} |", flush=True)
    print(f"| Target | | {_TARGETS[0]} | | {_TARGETS[1]} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=[name for name in CONFIGS if "qwen3.5" in name], default="qwen3.5-0.8b")
    parser.add_argument("--prepare", action="store_true", help="only write the weights, conversions and graphs")
    parser.add_argument("--quick", action="store_true", help="one picture, and no search for llama.cpp's settings")
    setup.add_options(parser)
    options = parser.parse_args()
    if not (llama_setup.SOURCE if options.prepare else llama_setup.program("llama-server")).exists():
        sys.exit("llama.cpp has not been built yet. Run compare_peers.py first.")
    folder = prepare(options.shape, setup.reference_python(options.reference_python))
    os.environ.update(DESKTOP_VLM_HOME=str(folder / "home"), DESKTOP_VLM_SPECULATION="0", DESKTOP_VLM_SELF_TEST="0")
    with desktop_vlm.load(folder / "model", device="cpu", precision="int8", cache=False) as model:
        if not options.prepare:
            with tempfile.TemporaryDirectory() as scratch:
                compare(model, folder, Path(scratch), options.quick)


if __name__ == "__main__":
    main()

"""The peers that are Python libraries: optimum-intel at 8 bits, and transformers at f32. Neither speculates."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import setup
from json_child import OFFLINE, JsonChild, start_reference

from .engine import PROMPT, Captions, Goal, Reply, peak_bytes, threads

# optimum-intel takes SmolVLM only under transformers 4.
_PACKAGES = ("optimum-intel==2.4.*", "transformers==4.57.6", "torch==2.13.0", "pillow")
_UNWANTED = ("openvino-telemetry", "torchvision")  # the first would report each conversion
_CALIBRATION_PICTURES = 4


@dataclass(frozen=True)
class Loaded:
    child: JsonChild
    split: bool

    def warm_up(self, picture: Path) -> None:
        self._ask(picture, PROMPT, 2, split=False)

    def answer(self, picture: Path, tokens: int) -> Reply:
        return self._ask(picture, PROMPT, tokens, self.split)

    def read(self, text: str) -> Reply:
        return self._ask(None, text, 1, split=False)

    def follow_up(self) -> None:
        return None

    def peak_bytes(self) -> int:
        return peak_bytes(self.child.process.pid)

    def close(self) -> None:
        self.child.close()

    def _ask(self, picture: Path | None, prompt: str, tokens: int, split: bool) -> Reply:
        [reply] = self.child.call(picture=picture, prompts=[(prompt, tokens)], split=split)
        return Reply(reply["seconds"], reply["prompt_tokens"], reply["new_tokens"], reply["tokens_per_s"])


@dataclass(frozen=True)
class Library:
    spawn: Callable[[], JsonChild]

    def open(self, goal: Goal, bits: int = 8) -> Loaded:
        return Loaded(self.spawn(), split=goal == "full")

    def start(self, picture: Path) -> float:
        start = time.perf_counter()
        with closing(self.open("reading")) as loaded:
            loaded.answer(picture, 1)
            return time.perf_counter() - start

    def caption(self, pictures: Sequence[Path], tokens: int, seconds: float) -> Captions:
        """It takes one picture after another, so a few give its rate. Its start is left out, which is in its favour."""
        with closing(self.open("reading")) as loaded:
            loaded.warm_up(pictures[-1])
            start = time.perf_counter()
            in_time = (picture for picture in pictures if time.perf_counter() < start + seconds / 12)
            lengths = [loaded.answer(picture, tokens).new_tokens for picture in in_time]
            return Captions(time.perf_counter() - start, lengths)


def transformers(python: Path, weights: Path) -> Library:
    return Library(lambda: start_reference(python, weights, threads()))


def optimum(weights: Path, calibration: Sequence[Path]) -> Library:
    """Sets it up, once."""
    python, child = setup.environment("optimum-intel", _PACKAGES, _UNWANTED), setup.HERE / "optimum_child.py"
    if not (folder := setup.CACHE / "optimum-intel-model").exists():
        print("Exporting the model for optimum-intel, once.", file=sys.stderr)
        shutil.rmtree(partial_folder := folder.with_suffix(".part"), ignore_errors=True)
        files = [weights, partial_folder, *calibration[:_CALIBRATION_PICTURES]]
        setup.run(python, child, "export", *files, env={**os.environ, **OFFLINE})
        partial_folder.replace(folder)
    return Library(lambda: JsonChild([python, child, folder, str(threads())], OFFLINE))

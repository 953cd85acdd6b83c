"""transformers as an engine. It has one precision, f32, whatever the row."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from json_child import JsonChild, start_reference

from .engine import PROMPT, Detail, Reply, peak_bytes, threads


@dataclass(frozen=True)
class Loaded:
    child: JsonChild
    split: bool

    def warm_up(self, picture: Path) -> None:
        self.child.call(picture=picture, prompts=[(PROMPT, 2)], split=False)

    def answer(self, picture: Path, tokens: int) -> Reply:
        [reply] = self.child.call(picture=picture, prompts=[(PROMPT, tokens)], split=self.split)
        return Reply(reply["seconds"], reply["prompt_tokens"], reply["new_tokens"], reply["tokens_per_s"])

    def follow_up(self) -> None:
        return None

    def peak_bytes(self) -> int:
        return peak_bytes(self.child.process.pid)

    def close(self) -> None:
        self.child.close()


@dataclass(frozen=True)
class Transformers:
    python: Path
    weights: Path

    def open(self, detail: Detail, bits: int, goal: str) -> Loaded:
        return Loaded(start_reference(self.python, self.weights, threads()), split=detail != "low")

    def start(self, picture: Path) -> float:
        start = time.perf_counter()
        with closing(self.open("low", 8, "reading")) as loaded:
            loaded.answer(picture, 1)
            return time.perf_counter() - start

    def caption(self, pictures: Sequence[Path], tokens: int) -> int:
        with closing(self.open("low", 8, "reading")) as loaded:
            return sum(loaded.answer(picture, tokens).new_tokens for picture in pictures)
